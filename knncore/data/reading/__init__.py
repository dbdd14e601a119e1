"""Reads a file of any supported format into a Table."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from knncore.data.reading.arff import is_arff, read_arff
from knncore.data.reading.cells import CellOptions, build_table
from knncore.data.reading.delimited import read_delimited
from knncore.data.reading.json_records import is_json, read_json
from knncore.data.reading.layout import find_table
from knncore.data.reading.parquet import is_parquet, read_parquet
from knncore.data.reading.source import Source, decode, file_name, load, read_bytes
from knncore.data.reading.workbook import is_workbook, read_workbook
from knncore.data.table import Origin, Table
from knncore.errors import KNNError, require_choice

# For `Table.written`, a larger file is opened again by its path and not held in memory.
_MOST_KEPT_BYTES = 2**24


def read_table(
    source: Source,
    *,
    name: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    keep_case: bool | None = None,
    verbatim: bool = False,
) -> Table:
    """Read a path, bytes or a binary file. The content decides the format; `name` is for messages.

    Whatever is left as None is worked out from the file, and `notes` says what was found.
    A `separator` of " " means any run of spaces and tabs. `keep_case` says whether "Aa" and "aa"
    are two labels. With `verbatim`, the same rows and columns come back as the strings that the
    file holds, an empty cell as "".
    """
    if decimal is not None:
        require_choice("The decimal mark", decimal, (".", ","))
    for option, value in {"header": header, "keep_case": keep_case}.items():
        if value not in (None, True, False):
            raise KNNError(
                f"{option} is {value!r}. Choose True, False, or None to have it guessed."
            )
    given: dict[str, Any] = {"encoding": encoding, "separator": separator, "decimal": decimal}
    options = CellOptions(decimal, keep_case, verbatim)
    content = read_bytes(source, name)
    data, notes = load(content, name or file_name(source))
    if is_parquet(data):
        table = read_parquet(data, options)
    elif is_workbook(data):
        table = read_workbook(data, sheet, header, options)
    else:
        text, encoding = decode(data, encoding)
        del data
        notes.append(f"Read the text as {encoding}.")
        if is_arff(text) or is_json(text):
            # Both formats fix the decimal mark.
            grid = read_arff(text) if is_arff(text) else read_json(text)
            table = build_table(grid, replace(options, decimal="."))
        else:
            grid, separator = read_delimited(text, separator, header)
            del text
            table = build_table(find_table(grid, header), options, separator)
    table = replace(table, notes=(*notes, *table.notes))
    if verbatim:
        return table
    if isinstance(source, str | os.PathLike) and len(content) > _MOST_KEPT_BYTES:
        kept: Source = Path(source).expanduser().resolve()
    else:
        kept = content
    again = partial(
        read_table, kept, sheet=table.sheet, header=header, keep_case=keep_case, **given
    )
    return replace(table, origin=Origin(again, len(table.frame)))
