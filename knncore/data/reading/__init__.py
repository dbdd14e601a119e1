"""Reads a file of any supported format into a Table.

`source` unpacks and decodes it, a format's module makes a `Grid` of strings, `layout` finds the
table among titles and totals, and `cells` types its columns.
"""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from knncore.data.reading.arff import is_arff, read_arff
from knncore.data.reading.cells import CellOptions, build_table
from knncore.data.reading.delimited import read_delimited
from knncore.data.reading.json_records import is_json, read_json
from knncore.data.reading.layout import find_table
from knncore.data.reading.source import Source, decode, file_name, load, read_bytes
from knncore.data.reading.typed import is_parquet, read_parquet, read_statistics, statistics_format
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
    locale: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    keep_case: bool | None = None,
    verbatim: bool = False,
) -> Table:
    """The table in a file. Its content decides the format, and any option left as None.

    Parameters
    ----------
    source : path, bytes or binary file
    name : str, optional
        What messages call the file.
    sheet : str, optional
    encoding : str, optional
        A Python codec, such as "cp1251".
    locale : str, optional
        The user's language, such as "pl-PL", which helps to detect the encoding.
    separator : str, optional
        One character. " " is any run of spaces and tabs, and "  " a tab or two spaces or more.
    decimal : "." or ",", optional
    header : bool, optional
    keep_case : bool, optional
        Whether "Aa" and "aa" are two labels.
    verbatim : bool, default False
        Give the same rows and columns as the strings that the file holds, an empty cell as "".

    Returns
    -------
    Table, whose `notes` say what was detected and what was skipped

    Raises
    ------
    KNNError
        With the cause. It is an `EncodingError` or a `SheetError` where that option can help.
    """
    if decimal is not None:
        require_choice("The decimal mark", decimal, (".", ","))
    for option, value in {"header": header, "keep_case": keep_case}.items():
        if value not in (None, True, False):
            raise KNNError(
                f"{option} is {value!r}. Choose True, False, or None to have it guessed."
            )
    options = CellOptions(decimal, keep_case, verbatim)
    content = read_bytes(source, name)
    data, notes = load(content, name or file_name(source))
    if is_parquet(data):
        table = read_parquet(data, options)
    elif program := statistics_format(data):
        table = read_statistics(data, program, encoding, options)
    elif is_workbook(data):
        table = read_workbook(data, sheet, header, options)
    else:
        text, encoding, sample = decode(data, encoding, locale)
        del data
        notes.append(f"Read the text as {encoding.upper() if 'utf' in encoding else encoding}.")
        if is_arff(text) or is_json(text):
            grid = read_arff(text, verbatim) if is_arff(text) else read_json(text)
            # Both formats fix the decimal mark.
            table = build_table(grid, replace(options, decimal="."))
        else:
            grid, mark = read_delimited(text, separator, header)
            del text
            table = build_table(find_table(grid, header), options, mark)
        table = replace(table, encoding=encoding, encoding_sample=sample)
    table = replace(table, notes=(*notes, *table.notes))
    if verbatim:
        return table

    path = Path(source).expanduser().resolve() if isinstance(source, str | os.PathLike) else None
    kept = path if path and path.is_file() and len(content) > _MOST_KEPT_BYTES else content
    again = partial(read_table, kept, sheet=table.sheet, encoding=encoding, separator=separator)
    again = partial(again, decimal=decimal, header=header, keep_case=keep_case)
    return replace(table, origin=Origin(again, len(table.frame)))
