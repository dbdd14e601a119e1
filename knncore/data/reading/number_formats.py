"""Finds the cells of a sheet whose number format shows a percentage or leading zeros.

Calamine gives a cell's value without its format, so that 64% is 0.64 and 00007 is 7.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
import xlrd
from numpy.typing import NDArray

from knncore.data.reading.extents import excel_cells, ods_cells

PERCENT = -1
"""A format is this, 0 for any other, or the number of digits that zeros pad a cell to."""

_Formatted = Iterator[tuple[int | slice, int | slice, int]]
_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_STYLE = re.compile(rb"\ss\s*=\s*[\"'](\d+)")
_ODS_PADDED = re.compile(rb"\s*<text:p>(0\d{1,29})</text:p>")


def number_formats(data: bytes, name: str, sheet: int, shape: tuple[int, int]) -> NDArray[np.int8]:
    """The format of each cell from A1 on. `sheet` is its position among all the sheets."""
    if not data.startswith(b"PK"):
        cells = _in_xls(data, name)
    elif "content.xml" in (archive := zipfile.ZipFile(io.BytesIO(data))).namelist():
        cells = _in_ods(archive.read("content.xml"), sheet)
    else:
        cells = _in_xlsx(archive, sheet)
    formats = np.zeros(shape, np.int8)
    for rows, columns, code in cells:
        # A formatted cell without a value can lie outside the sheet's values.
        with suppress(IndexError):
            formats[rows, columns] = code
    return formats


def _code(number_format: str) -> int:
    positive = _LITERAL.sub("", number_format).split(";")[0].strip()
    if "%" in positive:
        return PERCENT
    return len(positive) if re.fullmatch("0{2,30}", positive) else 0


def _in_xlsx(archive: zipfile.ZipFile, sheet: int) -> _Formatted:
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
        if (code := _code(named.get(each.get("numFmtId", ""), "")))
    }
    if not codes:
        return
    entry = elements("xl/workbook.xml", "{*}sheets/{*}sheet")[sheet]
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    (target,) = elements("xl/_rels/workbook.xml.rels", f"*[@Id='{link}']")
    part = posixpath.normpath(posixpath.join("/xl", target.attrib["Target"])).lstrip("/")
    for row, column, tag in excel_cells(archive.read(part)):
        if (found := _STYLE.search(tag[0])) and found[1] in codes:
            yield row - 1, column - 1, codes[found[1]]


def _in_ods(content: bytes, sheet: int) -> _Formatted:
    if b"percentage" not in content and b"<text:p>0" not in content:
        return
    for table, rows, columns, tag in ods_cells(content):
        if table == sheet and re.search(rb"value-type\s*=\s*[\"']percentage", tag[0]):
            yield rows, columns, PERCENT
        elif table == sheet and (shown := _ODS_PADDED.match(content, tag.end())):
            yield rows, columns, len(shown[1])


def _in_xls(data: bytes, sheet: str) -> _Formatted:
    options = {"formatting_info": True, "on_demand": True, "ignore_workbook_corruption": True}
    with xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), **options) as book:
        named = {key: each.format_str or "" for key, each in book.format_map.items()}
        codes = [_code(named.get(style.format_key, "")) for style in book.xf_list]
        if not any(codes):
            return
        cells = book.sheet_by_name(sheet)
        for row in range(cells.nrows):
            for column, cell in enumerate(cells.row(row)):
                if code := codes[cell.xf_index]:
                    yield row, column, code
