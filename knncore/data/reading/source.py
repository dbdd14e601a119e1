"""Loads and unpacks a file, and decodes its text."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import chardetng_py

from knncore.data.reading.refusals import EncodingError, not_a_table, other_format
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
_BYTE_ORDER_MARKS = {b"\xef\xbb\xbf": "utf-8", b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}
# The detector uses the web's names, which stand for Windows' larger code pages.
_CODECS = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "Big5": "cp950"}
# Its hint is a country's domain. One of each code page stands for all the languages that use it.
_LANGUAGES = {
    "cz": "bs cs hr hu pl ro sk sl sq", "ru": "be bg kk ky mk mn ru sr uk", "tr": "az tr",
    "lt": "lt lv", "gr": "el", "il": "he", "eg": "ar fa ur", "th": "th", "vn": "vi", "jp": "ja",
    "kr": "ko", "cn": "zh", "tw": "zh-hant zh-hk zh-mo zh-tw",
}  # fmt: skip
_DOMAINS = {tag: domain for domain, tags in _LANGUAGES.items() for tag in tags.split()}
_WESTERN = "uk"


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


def decode(
    data: bytes, encoding: str | None, locale: str | None
) -> tuple[str, str, tuple[str, ...]]:
    """The text with plain line ends, its codec, and `Table.encoding_sample`."""
    if what := other_format(data[:4096]):
        raise not_a_table(what)
    marked = next((c for mark, c in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
    encoding = encoding or marked or _detect(data, locale)
    try:
        text, encoding = data.decode(encoding), codecs.lookup(encoding).name
    except (LookupError, ValueError) as error:
        raise EncodingError(
            f"The file can't be read as {quoted(encoding)} ({error}). Choose another encoding."
        ) from error
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    start = text[:4096]
    if what := other_format(start.encode(errors="replace")):
        raise not_a_table(what)
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > 0.05 * len(start) + 1:
        raise EncodingError(
            "The file is full of control characters, so it is not text, or is in another "
            "encoding. Save it as CSV in UTF-8, or set its encoding."
        )
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    words = [] if encoding.startswith("utf") else _words_beyond_ascii(data)[:6]
    return text, encoding, tuple(word.decode(encoding, "replace")[:24] for word in words)


def _detect(data: bytes, locale: str | None) -> str:
    """The detector is made for prose. Given a whole table, it takes a column of £ for Chinese."""
    language, *rest = re.split("[-_.]", (locale or "").lower())
    domain = _DOMAINS.get("-".join([language, *rest[:1]])) or _DOMAINS.get(language, _WESTERN)
    sample, detector = b" ".join(_words_beyond_ascii(data)), chardetng_py.EncodingDetector()
    detector.feed((b" " + sample + b" ")[: 2**14], last=False)
    found = detector.guess(tld=domain.encode(), allow_utf8=True)
    is_expected = found in ("UTF-8", "windows-1252") or domain != _WESTERN
    if not is_expected and sum(byte > 127 for byte in sample) < 3:
        raise EncodingError(
            "The file is neither Unicode nor Western text, and has too few other letters to tell "
            "what it is. Set its encoding, or save it as UTF-8."
        )
    return _CODECS.get(found, found)


def _words_beyond_ascii(data: bytes) -> list[bytes]:
    """The first distinct ones. Bytes below 0x40 are never the second half of a character."""
    file = io.BytesIO(data)
    blocks = iter(lambda: file.read(2**16), b"")
    start = next((block for block in blocks if not block.isascii()), b"") + file.read(2**16)
    # A price level such as €€€ would pass for a word in Cyrillic.
    words = re.split(rb"[\0-\x3f]+", re.sub(rb"(?<![\x40-\xff])([\x80\xa3])\1+", rb"\1", start))
    # The last word may be cut in the middle of a character.
    whole = words[:-1] if file.read(1) and len(words[-1]) < 2**14 else words
    return [word for word in dict.fromkeys(whole) if not word.isascii()][:200]


def file_name(source: Source) -> str | None:
    return Path(source).name if isinstance(source, str | os.PathLike) else None


def _subject(name: str | None) -> str:
    return quoted(name) if name else "The file"


def read_bytes(source: Source, name: str | None) -> bytes:
    """A file as it is stored."""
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
    # Two layers cover a zipped workbook or a zipped .gz. An archive can be made to hold itself.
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
    formats = {}
    for name in (tables or members)[:20]:
        with archive.open(name) as member:
            formats[name] = other_format(member.read(4096))
    if formats and all(formats.values()):
        name, what = next(iter(formats.items()))
        raise KNNError(
            f"{subject} is an archive in which {quoted(name)} is {what}, and no table was found. "
            "Choose a table, with a row for each item and a column for each feature."
        )
    if len(tables) != 1:
        holds = f"{len(tables):,} files: {listed(tables)}" if tables else "no table"
        raise KNNError(f"{subject} is an archive of {holds}. Unpack it, and choose one table.")
    return tables[0]
