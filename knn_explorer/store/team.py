"""The team folder: tables that everyone can pick, and so link to."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from knncore import KNNError

PREFIX = "team:"
_MOST_TABLES = 500
_DEEPEST = 3
_SUFFIXES = {
    ".csv", ".tsv", ".txt", ".data", ".dat", ".xlsx", ".xlsm", ".xls", ".ods",
    ".parquet", ".arff", ".json", ".jsonl", ".ndjson", ".gz", ".zip",
}  # fmt: skip


def tables(folder: Path | None) -> dict[str, Path]:
    """The folder's tables, by their path within it."""
    if folder is None:
        return {}
    found = islice(_walk(folder, _DEEPEST), _MOST_TABLES)
    return {path.relative_to(folder).as_posix(): path for path in found}


def find(folder: Path | None, name: str) -> Path:
    """A name is only ever looked up in the listing. It is never joined to a path."""
    path = tables(folder).get(name)
    if path is None:
        raise KNNError(f"The team folder has no table {name!r}. Pick one from the list.")
    return path


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError:
        return
    for path in paths:
        # A symbolic link could lead outside. "~$" starts the lock file of an open workbook.
        if path.name.startswith((".", "~$")) or path.is_symlink():
            continue
        if path.is_dir() and depth > 1:
            yield from _walk(path, depth - 1)
        elif path.is_file() and path.suffix.lower() in _SUFFIXES:
            yield path
