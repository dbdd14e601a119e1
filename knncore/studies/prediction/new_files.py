"""Reads a file of new rows, using the data's column names to find its header."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from knncore.data import Dataset, Table, read_table
from knncore.data.numbers import decimal_votes
from knncore.data.table import casefold
from knncore.errors import KNNError

_NUMBERED = re.compile(r"column \d+")


def read_new_rows(content: bytes, name: str, data: Dataset, **options: Any) -> Table:
    """A file's cells as written. One with no header takes the names of the data's columns."""
    given = {option: value for option, value in options.items() if value is not None}
    table = _read(content, name, data, given)
    is_same_dialect = table.separator is not None and table.separator == data.table.separator
    if is_same_dialect and "decimal" not in given and table.decimal != data.table.decimal:
        # A few rows may not show their decimal mark, as with 1,234 or only whole numbers.
        sample = table.frame.iloc[:: len(table.frame) // 200 + 1].to_numpy().ravel()
        if not any(decimal_votes(pa.array([cell.strip() for cell in sample])).values()):
            return _read(content, name, data, given | {"decimal": data.table.decimal})
    return table


def _read(content: bytes, name: str, data: Dataset, given: dict[str, Any]) -> Table:
    read = partial(read_table, content, name=name, verbatim=True, **given)
    if "header" not in given:
        # A header of labels over a few rows of labels can't be told from data, except by name.
        with suppress(KNNError):
            if _names_the_data(headed := read(header=True), data):
                return headed
    if list(data.kinds.values()) == ["text"] and not given.keys() & {"header", "separator"}:
        with suppress(KNNError):
            if _has_fields((table := read()).frame):
                return _named(table, data)
        # One text a line, in which a comma is only a comma.
        with suppress(KNNError):
            if _names_the_data(headed := read(header=True, separator="\t"), data):
                return headed
        return _named(read(header=False, separator="\t"), data)
    return _named(read(), data)


def _names_the_data(table: Table, data: Dataset) -> bool:
    names = set(map(casefold, table.frame.columns))
    # An empty cell in a first row of data would be numbered too, so that alone is no sign.
    known = {casefold(name) for name in data.table.frame.columns if not _NUMBERED.fullmatch(name)}
    return bool(names & known) or names >= set(map(casefold, data.X.columns))


def _has_fields(frame: pd.DataFrame) -> bool:
    """Whether beside the text stands a column of single words, such as IDs or labels."""
    is_single = [cells.str.fullmatch(r"\s*\S+\s*").all() for _, cells in frame.items()]
    return any(is_single) and not all(is_single)


def _named(table: Table, data: Dataset) -> Table:
    width, columns = table.frame.shape[1], list(data.table.frame.columns)
    if list(table.frame.columns) != [f"column {place}" for place in range(1, width + 1)]:
        return table
    layouts = {
        "the data's columns": columns,
        "the data's columns without the target": [n for n in columns if n != data.y.name],
        "the features": list(data.X.columns),
    }
    for layout, names in layouts.items():
        if len(names) == width:
            notes = (*table.notes, f"Took its columns to be {layout}, in order.")
            return replace(table, frame=table.frame.set_axis(names, axis="columns"), notes=notes)
    raise KNNError(
        f"The new rows have no header, and their {width:,} columns match neither the data's "
        f"{len(columns):,} nor its {data.X.shape[1]:,} features. Add a header row."
    )
