"""Reads JSON: a list of records, or one record a line."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from knncore.data.reading.grid import Grid, check_size, no_rows
from knncore.data.table import unique_names
from knncore.data.wording import listed
from knncore.errors import KNNError
from knncore.limits import check_shape

# White space, and the comment lines and code fences that come with pasted JSON.
_BETWEEN = re.compile(r"(?:\s++|(?://|#|```)[^\n]*+)*+")
_START = re.compile(_BETWEEN.pattern + r'(?:\[\s*[\[{]|\{\s*")')
# Numbers stay as written, so that they are typed as any other file's cells are.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def is_json(text: str) -> bool:
    """Whether the text starts as a JSON list or record does."""
    return bool(_START.match(text))


def read_json(text: str) -> Grid:
    """One row a record, and one column a key. Keys that hold lists or records are skipped."""
    try:
        records = _records(text)
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        check_shape(len(records), len(keys))
        # As an Arrow array, a name is checked to be sound Unicode, as the cells are.
        names = pa.array(unique_names(keys), pa.string()).to_pylist()
        columns = {name: _column(records, key) for name, key in zip(names, keys, strict=True)}
    except json.JSONDecodeError as error:
        raise KNNError(
            f"The JSON is malformed on line {error.lineno:,}, at character {error.colno:,} "
            f"({error.msg}). Correct it there."
        ) from error
    except (RecursionError, UnicodeError) as error:
        raise KNNError(f"The JSON can't be read ({error}). Save its table as CSV.") from error
    if not keys:
        raise no_rows()
    flat = {name: cells for name, cells in columns.items() if cells is not None}
    if not flat:
        raise _not_records()
    notes = ["Read the file as JSON."]
    if nested := [name for name in names if name not in flat]:
        notes.append(f"Skipped columns of lists or records: {listed(nested)}.")
    cells = pa.table(flat)
    return Grid(cells, np.arange(len(records)) + 1, notes, unit="record")


def _records(text: str) -> list[dict[str, Any]]:
    records = list(_values(text))
    if len(records) == 1:
        # An API wraps its list in one record, beside details such as a count.
        inner = records[0].values() if isinstance(records[0], dict) else records
        lists = [value for value in inner if isinstance(value, list) and _are_records(value)]
        records = lists[0] if len(lists) == 1 else records
    if not _are_records(records):
        raise _not_records()
    return records


def _values(text: str) -> Iterator[Any]:
    end = count = 0
    while (skipped := _BETWEEN.match(text, end)) and skipped.end() < len(text):
        value, end = _DECODER.raw_decode(text, skipped.end())
        check_size(count := count + 1, 1)
        yield value


def _are_records(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, dict) for value in values)


def _column(records: list[dict[str, Any]], key: str) -> pa.Array | None:
    cells = [record.get(key) for record in records]
    types = set(map(type, cells))
    if types & {list, dict}:
        return None
    if bool in types:
        cells = [json.dumps(cell) if isinstance(cell, bool) else cell for cell in cells]
    return pa.array([cell or None for cell in cells], pa.large_string())


def _not_records() -> KNNError:
    return KNNError(
        'The JSON is not a list of flat records, such as [{"a": 1, "b": 2}]. '
        'Save it that way (in pandas, with orient="records"), or as CSV.'
    )
