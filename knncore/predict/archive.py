"""The container of a `.knn` file: a zip of JSON documents and the arrays that they refer to.

Whatever JSON lacks is an object with one key, which names the type: `{"$tuple": [1, 2]}`. Only the
types listed here are ever built, so a file can't name code to run.
"""

import datetime
import io
import json
import math
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib import format as npy
from pandas.api.types import infer_dtype
from scipy import sparse

from knncore.data.dates import zone_name
from knncore.data.wording import quoted, shortened
from knncore.errors import KNNError
from knncore.limits import MAX_ROWS, check_shape

Put = Callable[[np.ndarray], str]
"""Stores an array, and returns its name."""

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)

FORMAT = "knn-explorer"
VERSION = 2
MAX_UNPACKED_BYTES = 2**30
# Parsed, JSON can take many times its length.
MAX_JSON_BYTES = 2**25

_HEADER = "knn.json"
_NAME_OFFSET = 30
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    pa.ArrowException,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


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
            return "zoned", [value.tz_convert(None).to_numpy(), zone_name(value.tz)]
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


def _zone(name: str) -> str:
    """Version 1 wrote a zone as Python prints it, which is not always a name."""
    if found := re.fullmatch(r"tzfile\('.*zoneinfo/(.*)'\)", name):
        return found[1]
    try:
        pd.Timestamp(0, tz=name)
    except (LookupError, ValueError):
        return "UTC"
    return name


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
    "zoned": lambda times, zone: pd.array(times).tz_localize("UTC").tz_convert(_zone(zone)),
    "masked": _masked,
    "strings": _strings,
    "object_strings": lambda *parts: np.asarray(_strings(*parts), object),
    "objects": lambda *items: np.fromiter(items, object, len(items)),
    "sparse": _sparse,
}


def is_knn_file(content: bytes) -> bool:
    """Whether the bytes start as a `.knn` file does. One that was cut short still does."""
    return content.startswith(b"PK\x03\x04") and content.startswith(_HEADER.encode(), _NAME_OFFSET)


def write_archive(file: IO[bytes], documents: Mapping[str, Any]) -> None:
    """Each document is a value that `encode` takes. The same documents give the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:

        def member(name: str) -> IO[bytes]:
            entry = zipfile.ZipInfo(name)
            entry.compress_type = zipfile.ZIP_DEFLATED
            return archive.open(entry, "w")

        def put(array: np.ndarray) -> str:
            _check_size(_unpacked(archive) + array.nbytes, MAX_UNPACKED_BYTES, "The model")
            with member(name := f"arrays/{len(archive.filelist)}.npy") as stream:
                npy.write_array(stream, array, version=(1, 0), allow_pickle=False)
            return name

        def put_json(name: str, value: Any) -> None:
            text = json.dumps(value, allow_nan=False).encode()
            _check_size(len(text), MAX_JSON_BYTES, "The model's JSON")
            with member(name) as stream:
                stream.write(text)

        put_json(_HEADER, {"format": FORMAT, "version": VERSION})
        for name, document in documents.items():
            put_json(f"{name}.json", encode(document, put))
        _check_size(_unpacked(archive), MAX_UNPACKED_BYTES, "The model")


class Archive:
    """A `.knn` file, whose size and version are checked before anything else is unpacked."""

    def __init__(self, source: str | os.PathLike[str] | bytes, name: str | None = None) -> None:
        name = name or (None if isinstance(source, bytes) else Path(source).name)
        self.subject = quoted(name) if name else "The file"
        content = source if isinstance(source, bytes) else self._content(Path(source))
        not_ours = KNNError(
            f"{self.subject} is not a .knn file. Choose one from Save project or save_model."
        )
        if not content.startswith(b"PK"):
            raise not_ours
        with self.reading():
            self._zip = zipfile.ZipFile(io.BytesIO(content))
            self.unpacked_bytes = _unpacked(self._zip)
            _check_size(self.unpacked_bytes, MAX_UNPACKED_BYTES, self.subject)
            header = self._json(_HEADER) if _HEADER in self._zip.namelist() else {}
            if header.get("format") != FORMAT:
                raise not_ours
            self.version = header["version"]
            if self.version not in range(1, VERSION + 1):
                raise KNNError(
                    f"{self.subject} has format version {shortened(header['version'], 20)}, and "
                    f"this KNN Explorer reads up to version {VERSION}. Open it in a newer release."
                )

    def has(self, document: str) -> bool:
        return f"{document}.json" in self._zip.namelist()

    def read(self, document: str) -> Any:
        taken: set[str] = set()

        def take(name: str) -> np.ndarray:
            # Otherwise a short document could multiply one array past the measured size.
            if name in taken:
                raise ValueError(f"{name} is used twice")
            taken.add(name)
            return self._array(name)

        with self.reading():
            return decode(self._json(f"{document}.json"), take)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns whatever a malformed file raises into a refusal."""
        try:
            yield
        except KNNError:
            raise
        except _DAMAGE as error:
            raise KNNError(
                f"{self.subject} is damaged ({shortened(error, 100)}). Save or download it again."
            ) from error

    def _content(self, path: Path) -> bytes:
        try:
            _check_size(path.expanduser().stat().st_size, MAX_UNPACKED_BYTES, self.subject)
            return path.expanduser().read_bytes()
        except OSError as error:
            raise KNNError(
                f"{quoted(path)} can't be opened ({error.strerror}). Give a .knn file's path."
            ) from error

    def _member(self, name: str) -> bytes:
        entry = self._zip.getinfo(name)
        # Of zip's methods, only these are unpacked no further than the length asked for.
        if entry.compress_type not in _METHODS:
            raise ValueError(f"{name} is packed by an unknown method")
        with self._zip.open(entry) as stream:
            return stream.read(entry.file_size + 1)

    def _json(self, name: str) -> Any:
        _check_size(self._zip.getinfo(name).file_size, MAX_JSON_BYTES, f"{self.subject}'s JSON")
        return json.loads(self._member(name))

    def _array(self, name: str) -> np.ndarray:
        """`np.load` would allocate whatever the header claims, so the bytes are viewed instead."""
        stream = io.BytesIO(content := self._member(name))
        npy.read_magic(stream)
        shape, is_fortran, dtype = npy.read_array_header_1_0(stream)
        if dtype.kind not in "biufMmU" or min(shape, default=0) < 0:
            raise ValueError(f"{name} is not a plain array")
        values = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
        return values.reshape(shape, order="F" if is_fortran else "C").copy()


def _unpacked(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.infolist())


def _check_size(size: int, most: int, subject: str) -> None:
    if size > most:
        raise KNNError(
            f"{subject} takes {size >> 20:,} MB unpacked, and the limit is {most >> 20:,} MB. "
            "Save a model of fewer rows or columns."
        )
