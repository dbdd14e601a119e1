"""Reads JSON: a list of records, or one record a line."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from knncore.data.reading.grid import Grid
from knncore.data.reading.refusals import no_rows
from knncore.data.table import unique_names
from knncore.data.wording import listed
from knncore.errors import KNNError
from knncore.limits import MAX_CELLS, MAX_ROWS, check_shape

# White space, and the comment lines and code fences that come with pasted JSON.
_BETWEEN = re.compile(r"(?:\s++|(?://|#|```)[^\n]*+)*+")
_START = re.compile(_BETWEEN.pattern + r'(?:\[\s*[\[{]|\{\s*")')
# Numbers stay as written, so that they are typed as any other file's cells are.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_MOST_NESTED = 3 * MAX_ROWS


def is_json(text: str) -> bool:
    """Whether the text starts as a JSON list or record does."""
    return bool(_START.match(text))


def read_json(text: str) -> Grid:
    """One row a record, and one column a key. Keys that hold lists or records are skipped."""
    try:
        _check_counts(text)
        records = _records(text)
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        check_shape(len(records), len(keys))
        # As an Arrow array, a name is checked to be valid Unicode, as the cells are.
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


def _check_counts(text: str) -> None:
    """Refuse too many records or values before parsing, which takes 30 times the text's memory."""
    if text.count("{") + text.count("[") <= MAX_ROWS and text.count(",") <= MAX_CELLS:
        return
    first = _BETWEEN.match(text)
    text = text[first.end() if first else 0 :].replace("\\\\", "").replace('\\"', "")
    opened, values, depth, quotes = np.zeros(5, np.int64), 0, 0, 0
    for start in range(0, len(text), 2**21):
        block = text[start : start + 2**21].encode().translate(None, _NOT_STRUCTURE)
        marks = np.frombuffer(block, np.uint8)
        marks = marks[(quotes + np.cumsum(marks == ord('"'))) % 2 == 0]
        opens, closes = (np.isin(marks, list(pair)) for pair in (b"[{", b"]}"))
        depths = depth + np.cumsum(opens.astype(np.int64) - closes)
        opened += np.bincount(depths[opens].clip(0, 4), minlength=5)
        values += int((marks == ord(",")).sum())
        depth, quotes = int(depth + opens.sum() - closes.sum()), quotes + block.count(b'"')
        # Records lie at depth 1 in JSON Lines, 2 in a list, and 3 in a list inside a record.
        records = opened[1] if opened[1] > 1 else opened[2 if text[0] == "[" else 3]
        for count, limit, unit in (
            (records, MAX_ROWS, "rows"),
            (opened.sum(), _MOST_NESTED, "lists and records"),
            (values, MAX_CELLS, "values"),
        ):
            if count > limit:
                raise KNNError(
                    f"The JSON has more than {limit:,} {unit}, which is the limit. "
                    "Use a sample of the rows, or fewer columns."
                )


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
    end = 0
    while (skipped := _BETWEEN.match(text, end)) and skipped.end() < len(text):
        value, end = _DECODER.raw_decode(text, skipped.end())
        yield value
        # Bare numbers, which `_check_counts` does not count, could go on for the whole file.
        if not isinstance(value, dict | list):
            raise _not_records()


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
