"""Measure a workbook's sheets before they are loaded.

The reader reserves the whole rectangle around a sheet's cells. Two cells in far corners, a file
of a few kilobytes, would ask it for hundreds of gigabytes and end the process.
"""

import re
import zipfile
from collections.abc import Iterator

from knncore.data.reading.grid import check_size
from knncore.errors import KNNError

_EXCEL_TAG = re.compile(
    rb"<(?:\w+:)?(row|c)(?=[\s>/])(?:[^>]*?\sr\s*=\s*[\"']([A-Za-z]*)(\d*))?[^>]*?(/?)>"
)
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s>/])([^>]*)>")
_REPEATED = re.compile(rb"number-(?:rows|columns)-repeated\s*=\s*[\"'](\d+)")


def check_extents(archive: zipfile.ZipFile) -> None:
    """Refuse an .xlsx or .ods file in which a sheet's cells span more than the limits allow."""
    for name in archive.namelist():
        if name == "xl/workbook.bin":
            raise KNNError("The file is a binary .xlsb workbook. Save it as .xlsx or CSV.")
        content = archive.read(name)
        if name == "content.xml":
            _check_ods(content)
        elif b"sheetData" in content:
            _check_excel(content)


def excel_cells(sheet: bytes) -> Iterator[tuple[int, int, re.Match[bytes]]]:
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


def ods_cells(content: bytes) -> Iterator[tuple[int, slice, slice, re.Match[bytes]]]:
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


def _check_excel(sheet: bytes) -> None:
    last_row = last_column = 0
    for row, column, _ in excel_cells(sheet):
        if row > last_row:
            last_row = row
        if column > last_column:
            last_column = column
    check_size(last_row, last_column)


def _check_ods(content: bytes) -> None:
    widths: dict[int, int] = {}
    for sheet, rows, columns, _ in ods_cells(content):
        widths[sheet] = max(widths.get(sheet, 0), columns.stop)
        check_size(rows.stop, widths[sheet])
