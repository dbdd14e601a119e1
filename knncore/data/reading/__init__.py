"""Reads a file of any supported format into a Table."""

from dataclasses import replace

from knncore.data.reading.arff import is_arff, read_arff
from knncore.data.reading.cells import build_table
from knncore.data.reading.delimited import read_delimited
from knncore.data.reading.layout import find_table
from knncore.data.reading.parquet import is_parquet, read_parquet
from knncore.data.reading.source import Source, decode, load
from knncore.data.reading.workbook import is_workbook, read_workbook
from knncore.data.table import Table
from knncore.errors import KNNError, require_choice


def read_table(
    source: Source,
    *,
    name: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    verbatim: bool = False,
) -> Table:
    """Read a path, bytes or a binary file. The content decides the format; `name` is for messages.

    Whatever is left as None is worked out from the file, and `notes` says what was found.
    A `separator` of " " means any run of spaces and tabs. With `verbatim`, the same rows and
    columns come back as the strings that the file holds, an empty cell as "".
    """
    if decimal is not None:
        require_choice("The decimal mark", decimal, (".", ","))
    if header not in (None, True, False):
        raise KNNError(f"header is {header!r}. Choose True, False, or None to have it guessed.")
    data, notes = load(source, name)
    if is_parquet(data):
        table = read_parquet(data, decimal, verbatim)
    elif is_workbook(data):
        table = read_workbook(data, sheet, decimal, header, verbatim)
    else:
        text, encoding = decode(data, encoding)
        del data
        notes.append(f"Read the text as {encoding}.")
        if is_arff(text):
            table = read_arff(text, verbatim)
        else:
            grid, separator = read_delimited(text, separator, header)
            del text
            table = build_table(find_table(grid, header), decimal, verbatim, separator)
    return replace(table, notes=(*notes, *table.notes))
