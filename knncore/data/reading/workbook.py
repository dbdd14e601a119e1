"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from knncore.data.reading.cells import build_table
from knncore.data.reading.extents import check_extents
from knncore.data.reading.grid import Grid, check_size, no_rows
from knncore.data.reading.layout import find_table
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
    data: bytes, sheet: str | None, decimal: str | None, header: bool | None, verbatim: bool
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
        elif sheet not in names:
            raise KNNError(
                f"There is no sheet {quoted(sheet)}. Choose one of: {listed(names, 20)}."
            )
        try:
            cells = book.get_sheet_by_name(sheet, load_merged_cells=True)
            merged = cells.merged_cell_ranges
        except MergedCellsNotSupported:
            cells, merged = book.get_sheet_by_name(sheet, load_merged_cells=False), []
        grid = _grid(cells, merged, decimal or ".", verbatim)
    others = [name for name in names if name != sheet]
    note = f"Read the sheet {quoted(sheet)}" + (f", and not {listed(others)}." if others else ".")
    table = build_table(find_table(replace(grid, notes=[note]), header), decimal, verbatim)
    if verbatim and not decimal:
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


def _grid(sheet: CalamineSheet, merged: list[_Range], decimal: str, verbatim: bool) -> Grid:
    if sheet.start is None:
        raise no_rows()
    check_size(sheet.height, sheet.width)

    def written(cell: object) -> str:
        if isinstance(cell, float):
            text = f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e16 else repr(cell)
            # One more zero, and the number 1.234 can't be taken for the text 1.234, or 1234.
            if not verbatim and _LIKE_THOUSANDS.fullmatch(text):
                text += "0"
            return text.replace(".", decimal)
        if isinstance(cell, datetime.timedelta):
            return written(cell.total_seconds())
        return str(cell).upper() if isinstance(cell, bool) else str(cell)

    rows = (list(map(written, row[-sheet.width :])) for row in sheet.iter_rows())
    return Grid.of(
        enumerate(_filled_down(rows, merged, sheet.start[1]), 1), sheet.width, unit="row"
    )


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
