"""Excel and OpenDocument workbooks.

Calamine reads the values. Two things come from the file itself: each sheet's extent, to refuse
one that is too large, and the number formats, without which 64% is 0.64 and 00007 is 7.
"""

import datetime
import io
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import xlrd
from numpy.typing import NDArray
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from knncore.data.reading.cells import CellOptions, build_table
from knncore.data.reading.grid import Grid
from knncore.data.reading.layout import find_table
from knncore.data.reading.refusals import SheetError, check_size, not_a_table
from knncore.data.table import Table
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError

_Range = tuple[tuple[int, int], tuple[int, int]]
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_NO_WORKBOOKS = {"word/document.xml": "a Word document", "ppt/presentation.xml": "a presentation"}
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_EXCEL_TAG = re.compile(
    rb"<(?:\w+:)?(row|c)(?=[\s>/])(?:[^>]*?\sr\s*=\s*[\"']([A-Za-z]*)(\d*))?[^>]*?(/?)>"
)
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s>/])([^>]*)>")
_REPEATED = re.compile(rb"number-(?:rows|columns)-repeated\s*=\s*[\"'](\d+)")
_PERCENT = -1
"""A format is this, 0 for any other, or the number of digits that zeros pad a cell to."""

_Formatted = Iterator[tuple[int | slice, int | slice, int]]
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_STYLE = re.compile(rb"\ss\s*=\s*[\"'](\d+)")
_ODS_PADDED = re.compile(rb"\s*<text:p>(0\d{1,29})</text:p>")


def is_workbook(data: bytes) -> bool:
    """Whether the bytes are an .xls, .xlsx or .ods file."""
    if not data.startswith(b"PK\x03\x04"):
        return data.startswith(_OLD_EXCEL)
    names = set(zipfile.ZipFile(io.BytesIO(data)).namelist())
    return "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= names


def read_workbook(
    data: bytes, sheet: str | None, header: bool | None, options: CellOptions
) -> Table:
    """One sheet: the one named, or else the first that holds a sizeable table."""
    with _as_refusal():
        if not data.startswith(_OLD_EXCEL):
            _check_extents(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [found for found in book.sheets_metadata if found.typ == SheetTypeEnum.WorkSheet]
        names = tuple(found.name for found in sheets)
        if sheet is None:
            shown = [found.name for found in sheets if found.visible == SheetVisibleEnum.Visible]
            sheet = _main_sheet(book, shown or list(names))
    try:
        if sheet not in names:
            raise KNNError(
                f"There is no sheet {quoted(sheet)}. Choose one of: {listed(names, 20)}."
            )
        with _as_refusal():
            grid = _grid(data, book, sheet, options)
        others = [name for name in names if name != sheet]
        note = f"Read the sheet {quoted(sheet)}{f', and not {listed(others)}' if others else ''}."
        table = build_table(find_table(replace(grid, notes=[note, *grid.notes]), header), options)
    except KNNError as error:
        raise SheetError(str(error), names, sheet) from error
    if options.verbatim and not options.decimal:
        # A cell that is a number was written out with a point, however ambiguous that looks.
        notes = tuple(note for note in table.notes if "thousands separator" not in note)
        table = replace(table, decimal=".", notes=notes)
    return replace(table, sheets=names, sheet=sheet)


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except (KNNError, KeyboardInterrupt, SystemExit):
        raise
    # Calamine is written in Rust, and its panics don't derive from Exception.
    except BaseException as error:
        raise KNNError(
            f"The file is not a workbook, or is damaged or locked by a password ({error}). "
            "Save it again as .xlsx or CSV."
        ) from error


def _main_sheet(book: CalamineWorkbook, names: list[str]) -> str:
    """The first sheet with at least a quarter of the largest one's cells, so not a cover page."""
    if len(names) == 1:
        return names[0]
    sizes = {}
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        sizes[name] = sheet.height * (sheet.width - 0.9)
    return next(name for name, size in sizes.items() if size >= max(sizes.values()) / 4)


def _grid(data: bytes, book: CalamineWorkbook, name: str, options: CellOptions) -> Grid:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    if sheet.start is None or sheet.end is None:
        other = "another sheet" if len(book.sheet_names) > 1 else "a file that holds a table"
        raise KNNError(f"The sheet {quoted(name)} is empty. Choose {other}.")
    check_size(sheet.height, sheet.width)
    shape = sheet.end[0] + 1, sheet.end[1] + 1
    notes = []
    try:
        formats = _number_formats(data, name, book.sheet_names.index(name), shape)
    # Other programs write malformed styles around sound values, and parsers fail in many ways.
    except Exception:  # noqa: BLE001
        formats = np.zeros(shape, np.int8)
        notes.append("The number formats can't be read, so a cell that shows 64% is read as 0.64.")
    rows = _written_rows(sheet, formats[:, -sheet.width :], options)
    filled = enumerate(_filled_down(rows, merged, sheet.start[1]), 1)
    return replace(Grid.of(filled, sheet.width, unit="row").unescaped(), notes=notes)


def _written_rows(
    sheet: CalamineSheet, formats: NDArray[np.int8], options: CellOptions
) -> Iterator[list[str]]:
    """Each row as text: a percentage as 64%, and in a verbatim table a padded number as 00007."""

    def written(cell: object) -> str:
        if isinstance(cell, float):
            text = f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e16 else repr(cell)
            # Written as 1.2340, the number can't be mistaken for 1234 with a thousands point.
            if not options.verbatim and _LIKE_THOUSANDS.fullmatch(text):
                text += "0"
            return text.replace(".", options.decimal or ".")
        if isinstance(cell, datetime.timedelta):
            return written(cell.total_seconds())
        return str(cell).upper() if isinstance(cell, bool) else str(cell)

    percentages = _percentage_columns(sheet, formats)
    padded = np.flatnonzero((formats > 0).any(axis=0)).tolist() if options.verbatim else []
    for row, codes in zip(sheet.iter_rows(), formats, strict=True):
        values = row[-sheet.width :]
        cells = list(map(written, values))
        for place in percentages:
            # A fraction that was pasted in without the column's format is a percentage too.
            if (value := _number(values[place])) is not None and (
                codes[place] == _PERCENT or abs(value) <= 1
            ):
                cells[place] = written(float(Decimal(repr(value)).scaleb(2))) + "%"
        for place in padded:
            if _number(values[place]) is not None and cells[place].isdigit():
                cells[place] = cells[place].zfill(codes[place])
        yield cells


def _percentage_columns(sheet: CalamineSheet, formats: NDArray[np.int8]) -> list[int]:
    """The columns in which at least half of the numbers are shown as percentages."""
    is_percent = formats == _PERCENT
    margins = dict.fromkeys(np.flatnonzero(is_percent.any(axis=0)).tolist(), 0)
    for row, shown in zip(sheet.iter_rows(), is_percent, strict=True) if margins else ():
        for place in margins:
            if _number(row[place - sheet.width]) is not None:
                margins[place] += 1 if shown[place] else -1
    return [place for place, count in margins.items() if count >= 0]


def _number(cell: object) -> float | None:
    return cell if isinstance(cell, int | float) and not isinstance(cell, bool) else None


def _filled_down(
    rows: Iterator[list[str]], merged: list[_Range], first_column: int
) -> Iterator[list[str]]:
    """Repeat a cell that is merged down several rows, which is stored only in the first."""
    starting: dict[int, dict[int, int]] = defaultdict(dict)
    for (top, left), (bottom, _) in merged:
        starting[top][left - first_column] = bottom
    last_rows: dict[int, int] = {}
    above: list[str] = []
    for number, row in enumerate(rows):
        last_rows = {place: last for place, last in last_rows.items() if last >= number}
        for place in last_rows:
            if 0 <= place < len(row):
                row[place] = above[place]
        last_rows |= starting.get(number, {})
        yield (above := row)


def _check_extents(archive: zipfile.ZipFile) -> None:
    """Refuse an .xlsx or .ods file in which a sheet's cells span more than the limits allow.

    Calamine allocates the whole rectangle, so two cells in far corners would end the process.
    """
    for name in archive.namelist():
        if name in _NO_WORKBOOKS:
            raise not_a_table(_NO_WORKBOOKS[name])
        if name == "xl/workbook.bin":
            raise KNNError("The file is a binary .xlsb workbook. Save it as .xlsx or CSV.")
        content = archive.read(name)
        if name == "content.xml":
            widths: dict[int, int] = {}
            for sheet, rows, columns, _ in _ods_cells(content):
                widths[sheet] = max(widths.get(sheet, 0), columns.stop)
                check_size(rows.stop, widths[sheet])
        elif b"sheetData" in content:
            last_row = last_column = 0
            for row, column, _ in _excel_cells(content):
                last_row = row if row > last_row else last_row
                last_column = column if column > last_column else last_column
            check_size(last_row, last_column)


def _excel_cells(sheet: bytes) -> Iterator[tuple[int, int, re.Match[bytes]]]:
    """The row and column, counted from 1, and the tag of each cell that has a value."""
    row = column = 0
    numbers: dict[bytes, int] = {}
    for found in _EXCEL_TAG.finditer(sheet):
        tag, letters, digits, empty = found.groups()
        if tag == b"row":
            row, column = int(digits) if digits else row + 1, 0
            continue
        if letters and letters not in numbers:
            numbers[letters] = sum((c - 64) * 26**p for p, c in enumerate(letters.upper()[::-1]))
        column = numbers[letters] if letters else column + 1
        if not empty:
            yield int(digits) if digits else row, column, found


def _ods_cells(content: bytes) -> Iterator[tuple[int, slice, slice, re.Match[bytes]]]:
    """The sheet, the rows and columns, and the tag of each run of cells that has a value."""
    sheet, rows, column = -1, slice(0, 0), 0
    for found in _ODS_TAG.finditer(content):
        tag, attributes = found.groups()
        repeated = _REPEATED.search(attributes)
        count = int(repeated[1]) if repeated else 1
        if tag == b"table":
            sheet, rows = sheet + 1, slice(0, 0)
        elif tag == b"table-row":
            rows, column = slice(rows.stop, rows.stop + count), 0
        else:
            column += count
            if b"value" in attributes or b"formula" in attributes:
                yield sheet, rows, slice(column - count, column), found


def _number_formats(data: bytes, name: str, sheet: int, shape: tuple[int, int]) -> NDArray[np.int8]:
    """The format of each cell from A1 on. `sheet` is its position among all the sheets."""
    if not data.startswith(b"PK"):
        cells = _xls_formats(data, name)
    elif "content.xml" in (archive := zipfile.ZipFile(io.BytesIO(data))).namelist():
        cells = _ods_formats(archive.read("content.xml"), sheet)
    else:
        cells = _xlsx_formats(archive, sheet)
    formats = np.zeros(shape, np.int8)
    for rows, columns, code in cells:
        # A formatted cell without a value can lie outside the sheet's values.
        with suppress(IndexError):
            formats[rows, columns] = code
    return formats


def _format_code(number_format: str) -> int:
    positive = _LITERAL.sub("", number_format).split(";")[0].strip()
    if "%" in positive:
        return _PERCENT
    return len(positive) if re.fullmatch("0{2,30}", positive) else 0


def _xlsx_formats(archive: zipfile.ZipFile, sheet: int) -> _Formatted:
    def elements(part: str, path: str) -> list[ElementTree.Element]:
        return ElementTree.fromstring(archive.read(part)).findall(path)

    if "xl/styles.xml" not in archive.namelist():
        return
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    named = _BUILT_IN | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    codes = {
        str(style).encode(): code
        for style, each in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (code := _format_code(named.get(each.get("numFmtId", ""), "")))
    }
    if not codes:
        return
    entry = elements("xl/workbook.xml", "{*}sheets/{*}sheet")[sheet]
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    (target,) = elements("xl/_rels/workbook.xml.rels", f"*[@Id='{link}']")
    part = posixpath.normpath(posixpath.join("/xl", target.attrib["Target"])).lstrip("/")
    for row, column, tag in _excel_cells(archive.read(part)):
        if (found := _STYLE.search(tag[0])) and found[1] in codes:
            yield row - 1, column - 1, codes[found[1]]


def _ods_formats(content: bytes, sheet: int) -> _Formatted:
    if b"percentage" not in content and b"<text:p>0" not in content:
        return
    for table, rows, columns, tag in _ods_cells(content):
        if table == sheet and re.search(rb"value-type\s*=\s*[\"']percentage", tag[0]):
            yield rows, columns, _PERCENT
        elif table == sheet and (shown := _ODS_PADDED.match(content, tag.end())):
            yield rows, columns, len(shown[1])


def _xls_formats(data: bytes, sheet: str) -> _Formatted:
    options = {"formatting_info": True, "on_demand": True, "ignore_workbook_corruption": True}
    with xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), **options) as book:
        named = {key: each.format_str or "" for key, each in book.format_map.items()}
        codes = [_format_code(named.get(style.format_key, "")) for style in book.xf_list]
        if not any(codes):
            return
        cells = book.sheet_by_name(sheet)
        for row in range(cells.nrows):
            for column, cell in enumerate(cells.row(row)):
                if code := codes[cell.xf_index]:
                    yield row, column, code
