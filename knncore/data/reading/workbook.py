"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from knncore.data.reading.cells import CellOptions, build_table
from knncore.data.reading.extents import check_extents
from knncore.data.reading.grid import Grid, check_size
from knncore.data.reading.layout import find_table
from knncore.data.reading.number_formats import PERCENT, number_formats
from knncore.data.reading.refusals import SheetError
from knncore.data.table import Table
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError

_Range = tuple[tuple[int, int], tuple[int, int]]
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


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
    with _refusing_damage():
        if not data.startswith(_OLD_EXCEL):
            check_extents(zipfile.ZipFile(io.BytesIO(data)))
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
        with _refusing_damage():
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
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (KNNError, KeyboardInterrupt, SystemExit):
        raise
    # The reader is written in Rust, and its panics are no Exception.
    except BaseException as error:
        raise KNNError(
            f"The file is not a workbook, or is damaged or locked by a password ({error}). "
            "Save it again as .xlsx or CSV."
        ) from error


def _main_sheet(book: CalamineWorkbook, names: list[str]) -> str:
    """Cover pages and notes are small beside the data."""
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
        formats = number_formats(data, name, book.sheet_names.index(name), shape)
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
            # One more zero, and the number 1.234 can't be taken for the text 1.234, or 1234.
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
                codes[place] == PERCENT or abs(value) <= 1
            ):
                cells[place] = written(float(Decimal(repr(value)).scaleb(2))) + "%"
        for place in padded:
            if _number(values[place]) is not None and cells[place].isdigit():
                cells[place] = cells[place].zfill(codes[place])
        yield cells


def _percentage_columns(sheet: CalamineSheet, formats: NDArray[np.int8]) -> list[int]:
    """The columns in which at least half of the numbers are shown as percentages."""
    is_percent = formats == PERCENT
    lead = dict.fromkeys(np.flatnonzero(is_percent.any(axis=0)).tolist(), 0)
    for row, shown in zip(sheet.iter_rows(), is_percent, strict=True) if lead else ():
        for place in lead:
            if _number(row[place - sheet.width]) is not None:
                lead[place] += 1 if shown[place] else -1
    return [place for place, count in lead.items() if count >= 0]


def _number(cell: object) -> float | None:
    return cell if isinstance(cell, int | float) and not isinstance(cell, bool) else None


def _filled_down(
    rows: Iterator[list[str]], merged: list[_Range], first_column: int
) -> Iterator[list[str]]:
    """A cell that is merged down several rows is stored in the first, and meant for them all."""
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
