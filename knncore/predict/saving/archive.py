"""The container of a `.knn` file: a zip of JSON documents and the arrays that they refer to."""

import io
import json
import math
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from knncore.data.wording import quoted, shortened
from knncore.errors import KNNError
from knncore.predict.saving.values import decode, encode

FORMAT = "knn-explorer"
VERSION = 1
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
            if header["version"] not in range(1, VERSION + 1):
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
