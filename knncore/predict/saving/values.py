"""Python, numpy and pandas values as JSON and plain arrays, and back, with their types.

Whatever JSON lacks is an object with one key, which names the type: `{"$tuple": [1, 2]}`. Only the
types listed here are ever built, so a file can't name code to run.
"""

import datetime
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype
from scipy import sparse

from knncore.data.wording import quoted
from knncore.errors import KNNError
from knncore.limits import MAX_ROWS, check_shape

Put = Callable[[np.ndarray], str]
"""Stores an array, and returns its name."""

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def encode(value: Any, put: Put) -> Any:
    """What `json.dumps` takes. A value of an unknown type is refused."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    is_finite = isinstance(value, float) and math.isfinite(value)
    if value is None or is_finite or isinstance(value, bool | int | str):
        return value
    if isinstance(value, list):
        return [encode(each, put) for each in value]
    if isinstance(value, Mapping) and all(isinstance(k, str) and k[:1] != "$" for k in value):
        return {key: encode(each, put) for key, each in value.items()}
    if isinstance(value, np.ndarray) and value.dtype != object:
        return {"$array": put(value)}
    tag, parts = _parts(value)
    return {f"${tag}": encode(parts, put)}


def decode(stored: Any, take: Callable[[str], np.ndarray]) -> Any:
    """The inverse of `encode`. `take` gives the array of a name."""
    if isinstance(stored, list):
        return [decode(each, take) for each in stored]
    if not isinstance(stored, dict):
        return stored
    if not (tag := next(iter(stored), "")).startswith("$"):
        return {key: decode(each, take) for key, each in stored.items()}
    if tag == "$array":
        return take(stored[tag])
    return _BUILDERS[tag[1:]](*decode(stored[tag], take))


def _parts(value: Any) -> tuple[str, list[Any]]:
    """The tag, and the arguments of its builder."""
    match value:
        case float():
            return "float", [repr(value)]
        case tuple():
            return "tuple", list(value)
        case set() | frozenset():
            return "set", sorted(value, key=repr)
        case Mapping():
            return "dict", [list(pair) for pair in value.items()]
        case bytes():
            return "bytes", [np.frombuffer(value, np.uint8)]
        case Decimal():
            return "decimal", [str(value)]
        case _ if value is pd.NA or value is pd.NaT:
            return "float", ["nan"]
        case datetime.datetime():
            return "timestamp", [value.isoformat()]
        case datetime.date():
            return "date", [value.isoformat()]
        case datetime.time():
            return "time", [value.isoformat()]
        case pd.Period():
            return "period", [str(value), value.freqstr]
        case pd.Interval():
            return "interval", [value.left, value.right, value.closed]
        case pd.DataFrame():
            columns = [_cells(column) for _, column in value.items()]
            return "frame", [value.columns, value.index, columns, value.attrs]
        case pd.Series():
            return "series", [value.name, value.index, _cells(value)]
        case pd.RangeIndex():
            return "range", [value.start, value.stop, value.step, value.name]
        case pd.Index():
            return "index", [_cells(value.to_flat_index()), value.name]
        case pd.Categorical():
            return "categories", [value.codes, value.categories, bool(value.ordered)]
        case pd.arrays.DatetimeArray():
            return "zoned", [value.tz_convert(None).to_numpy(), str(value.tz)]
        case _ if isinstance(value, _MASKED):
            return "masked", [value.to_numpy(value.dtype.numpy_dtype, na_value=0), value.isna()]
        case np.ndarray() if infer_dtype(value, skipna=False) == "string":
            return "object_strings", _string_parts(value)
        case np.ndarray():
            return "objects", value.tolist()
        case pd.api.extensions.ExtensionArray() if isinstance(value.dtype, pd.StringDtype):
            return "strings", _string_parts(value)
        case _ if sparse.issparse(value):
            rows = sparse.csr_array(value)
            return "sparse", [rows.data, rows.indices, rows.indptr, rows.shape]
    raise KNNError(
        f"{quoted(repr(value))} is a {type(value).__name__}, which a .knn file can't hold, since "
        "it holds data and no code. Use names, numbers, lists and dicts."
    )


def _cells(column: pd.Series | pd.Index) -> Any:
    """Its array. One of pandas' rarer types, such as an Arrow one, gives way to numpy's nearest."""
    dtype = column.dtype
    is_kept = isinstance(dtype, pd.CategoricalDtype | pd.StringDtype | pd.DatetimeTZDtype)
    return column.array if is_kept or isinstance(column.array, _MASKED) else column.to_numpy()


def _string_parts(values: Any) -> list[np.ndarray]:
    """All the UTF-8 bytes, where each string starts and ends in them, and which are missing."""
    strings = pa.array(np.asarray(values, object), pa.large_string(), from_pandas=True)
    strings = strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings
    _, offsets, text = strings.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(strings) + 1)
    return [np.frombuffer(text, np.uint8, offsets[-1]), offsets, np.asarray(strings.is_null())]


def _strings(text: np.ndarray, offsets: np.ndarray, is_missing: np.ndarray) -> Any:
    buffers = pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(text)
    strings = pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)
    strings.validate(full=True)
    return pd.Series(strings, dtype="str").mask(is_missing).array


def _series(name: Any, index: pd.Index, cells: Any) -> pd.Series:
    if len(cells) != len(index):
        raise ValueError("a column's length is not its table's")
    # Without the dtype, pandas would make strings of objects.
    return pd.Series(cells, index, cells.dtype, name, copy=False)


def _frame(names: pd.Index, index: pd.Index, columns: list[Any], attrs: Any) -> pd.DataFrame:
    check_shape(len(index), len(names))
    rows = pd.RangeIndex(len(index))
    frame = pd.DataFrame({at: _series(None, rows, cells) for at, cells in enumerate(columns)}, rows)
    frame.index, frame.columns, frame.attrs = index, names, attrs
    return frame


def _range(start: int, stop: int, step: int, name: Any) -> pd.RangeIndex:
    if len(range(start, stop, step)) > MAX_ROWS:
        raise ValueError("an index is too long")
    return pd.RangeIndex(start, stop, step, name=name)


def _masked(values: np.ndarray, is_missing: np.ndarray) -> Any:
    return _MASKED[{"f": 1, "b": 2}.get(values.dtype.kind, 0)](values, is_missing)


def _sparse(data: np.ndarray, indices: np.ndarray, starts: np.ndarray, shape: Any) -> Any:
    matrix = sparse.csr_array((data, indices, starts), shape)
    # The compiled loops check no bounds.
    matrix.check_format(full_check=True)
    return matrix


_BUILDERS: dict[str, Callable[..., Any]] = {
    "float": float,
    "tuple": lambda *items: items,
    "set": lambda *items: frozenset(items),
    "dict": lambda *pairs: dict(pairs),
    "bytes": lambda array: array.tobytes(),
    "decimal": Decimal,
    "timestamp": pd.Timestamp,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "period": pd.Period,
    "interval": pd.Interval,
    "frame": _frame,
    "series": _series,
    "range": _range,
    "index": lambda cells, name: pd.Index(cells, cells.dtype, name=name, tupleize_cols=False),
    "categories": pd.Categorical.from_codes,
    "zoned": lambda times, zone: pd.array(times).tz_localize("UTC").tz_convert(zone),
    "masked": _masked,
    "strings": _strings,
    "object_strings": lambda *parts: np.asarray(_strings(*parts), object),
    "objects": lambda *items: np.fromiter(items, object, len(items)),
    "sparse": _sparse,
}
