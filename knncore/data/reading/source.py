"""Loads and unpacks a file, and decodes its text."""

import bz2
import gzip
import io
import lzma
import math
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import charset_normalizer

from knncore.data.reading.refusals import EncodingError
from knncore.data.reading.workbook import is_workbook
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError
from knncore.limits import MAX_FILE_BYTES

Source = str | os.PathLike[str] | bytes | IO[bytes]

_LIMIT = f"the limit of {MAX_FILE_BYTES >> 20} MB. Use a sample of the rows, or fewer columns."
_STREAMS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
_COMPANION = re.compile(r"^(?:readme|licen[cs]e|index$)|\.(?:names|md|pdf|html?)$", re.IGNORECASE)
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_NOT_TABLES = {
    "HTML or XML": r"(?i)\s*<(?:!doctype|html|\?xml|table)",
    "a PDF": r"%PDF-",
    "a tar archive": r"(?s).{257}ustar[\0 ][0 ]",
}


def load(source: Source, name: str | None) -> tuple[bytes, list[str]]:
    """A file's bytes, unpacked if need be, and notes on that."""
    subject = _subject(name or file_name(source))
    data = read_bytes(source, name)
    if len(data) > MAX_FILE_BYTES:
        raise KNNError(f"{subject} is over {_LIMIT}")
    try:
        data, notes = _unpack(data, subject)
    except KNNError:
        raise
    except _DAMAGE as error:
        raise KNNError(
            f"{subject} is a damaged or locked archive ({error}). Save or download it again."
        ) from error
    if not data or data.isspace():
        raise KNNError(f"{subject} is empty. Choose a file that holds a table.")
    return data, notes


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with plain line ends, and the name of its encoding."""
    if encoding is None:
        # The library scores how natural a sample looks, and finds "12 €" odder than "12 â‚¬".
        # With the least sample, what counts is only whether all the bytes decode.
        best = charset_normalizer.from_bytes(
            data,
            cp_isolation=list(_ENCODINGS),
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            preemptive_behaviour=False,
        ).best()
        if best is None:
            raise EncodingError(
                f"The file is not text in {', '.join(_ENCODINGS.values())}, nor a workbook or "
                "Parquet. If it is text, set its encoding or save it as UTF-8."
            )
        text, encoding = str(best), _ENCODINGS.get(best.encoding, best.encoding)
    else:
        try:
            text = data.decode(encoding)
        except (LookupError, ValueError) as error:
            raise EncodingError(
                f"The file can't be read as {quoted(encoding)} ({error}). Choose another encoding."
            ) from error
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    _check_is_table(text[:4096])
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text, encoding


def _check_is_table(start: str) -> None:
    for what, pattern in _NOT_TABLES.items():
        if re.match(pattern, start):
            raise KNNError(f"The file is {what}. Save its table as CSV, Excel or Parquet.")
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > 0.05 * len(start) + 1:
        raise EncodingError(
            "The file is full of control characters, so it is binary or in another encoding. "
            "Save it as CSV in UTF-8, or set its encoding."
        )


def file_name(source: Source) -> str | None:
    return Path(source).name if isinstance(source, str | os.PathLike) else None


def _subject(name: str | None) -> str:
    return quoted(name) if name else "The file"


def read_bytes(source: Source, name: str | None) -> bytes:
    subject = _subject(name or file_name(source))
    if isinstance(source, bytes | bytearray):
        return bytes(source)
    if isinstance(source, str | os.PathLike):
        try:
            path = Path(source).expanduser()
            if path.stat().st_size > MAX_FILE_BYTES:
                raise KNNError(f"{subject} is over {_LIMIT}")
            with path.open("rb") as file:
                return _capped(file)
        except OSError as error:
            raise KNNError(
                f"{quoted(source)} can't be opened ({error.strerror}). Give a local file's path."
            ) from error
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise KNNError(
            f"The source is a {type(source).__name__}. Give a path, bytes, or a binary file."
        )
    # An upload is read again whenever an option changes.
    if source.seekable():
        source.seek(0)
    return _capped(source)


def _capped(file: IO[bytes]) -> bytes:
    """All the bytes, or just enough of them to show that they are over the limit."""
    kept = io.BytesIO()
    while kept.tell() <= MAX_FILE_BYTES and (block := file.read(2**22)):
        kept.write(block)
    return kept.getvalue()


def _unpack(data: bytes, subject: str) -> tuple[bytes, list[str]]:
    notes: list[str] = []
    # Two layers cover a zipped workbook or a zipped .gz. An archive can hold itself for ever.
    for _ in range(3):
        if data.startswith(b"PK\x03\x04") or data.startswith(b"PK\x05\x06"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
                raise KNNError(f"{subject} unpacks to more than {_LIMIT}")
            if is_workbook(data):
                return data, notes
            member = _only_table(archive, subject)
            notes.append(f"Unpacked {quoted(member)} from a zip archive.")
            stream = archive.open(member)
        elif kinds := [kind for kind, (magic, _) in _STREAMS.items() if re.match(magic, data)]:
            notes.append(f"Unpacked the file from {kinds[0]}.")
            stream = _STREAMS[kinds[0]][1](io.BytesIO(data))
        else:
            return data, notes
        with stream:
            data = _capped(stream)
        if len(data) > MAX_FILE_BYTES:
            raise KNNError(f"{subject} unpacks to more than {_LIMIT}")
    raise KNNError(f"{subject} holds archives inside archives. Unpack it, and choose the table.")


def _only_table(archive: zipfile.ZipFile, subject: str) -> str:
    members = [
        name
        for name in archive.namelist()
        if not name.endswith("/")
        and not re.search(r"(?:^|/)(?:__MACOSX/|\.[^./]|Thumbs\.db)", name)
    ]
    tables = [name for name in members if not _COMPANION.search(PurePosixPath(name).name)]
    if len(tables) != 1:
        holds = f"{len(tables)} files: {listed(tables)}" if tables else "no table"
        raise KNNError(f"{subject} is an archive of {holds}. Unpack it, and choose one table.")
    return tables[0]
