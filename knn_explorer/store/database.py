"""The store's folder: one SQLite database, and the files that its rows name.

A file's row is committed before its bytes are written, and deleted after they are gone. So a kill
at any moment leaves no file that a later start can't find and erase. Several servers may share it.
"""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from knn_explorer.config import MB
from knncore import KNNError

MIGRATIONS = (
    """
    CREATE TABLE projects (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, key TEXT NOT NULL, head INTEGER NOT NULL,
        made REAL NOT NULL, changed REAL NOT NULL, used REAL NOT NULL
    );
    CREATE INDEX projects_by_owner ON projects (owner);
    CREATE TABLE steps (
        project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE, number INTEGER NOT NULL,
        label TEXT, name TEXT NOT NULL, target TEXT, files TEXT NOT NULL, document TEXT NOT NULL,
        PRIMARY KEY (project, number)
    );
    CREATE TABLE records (
        project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE, kind TEXT NOT NULL,
        key TEXT NOT NULL, document TEXT NOT NULL, PRIMARY KEY (project, kind, key)
    );
    CREATE TABLE files (
        project TEXT NOT NULL, digest TEXT NOT NULL, bytes INTEGER NOT NULL, writing_since REAL,
        PRIMARY KEY (project, digest)
    )
    """,
    """
    CREATE TABLE shared (
        token TEXT PRIMARY KEY, project TEXT NOT NULL UNIQUE REFERENCES projects ON DELETE CASCADE,
        digest TEXT NOT NULL, name TEXT NOT NULL, target TEXT NOT NULL, row_count INTEGER NOT NULL,
        example TEXT NOT NULL, changed REAL NOT NULL
    )
    """,
)
"""The statements that lead from each version to the next. Their number is the store's version."""

# Left free of files, so that on a nearly full disk one can still change settings or remove work.
_SPARE_BYTES = 4 * MB
_PRAGMAS = """
    PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=200; PRAGMA synchronous=FULL;
    PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON
"""
_LONGEST_WRITE_SECONDS = 3600
_UNUSED_FILES = """
    SELECT project, digest FROM files
    WHERE project GLOB ? AND (writing_since IS NULL OR writing_since < ?) AND digest NOT IN (
        SELECT value FROM steps, json_each(steps.files) WHERE steps.project = files.project
        UNION SELECT shared.digest FROM shared WHERE shared.project = files.project
    )
"""


class StoreError(KNNError):
    """The store can't be read or written. What it held before is unchanged."""


class Store:
    """Opens the store in `home`, or makes it. Only the user who runs the server can read it."""

    def __init__(self, home: Path, most_bytes: int) -> None:
        self.home, self.most_bytes = home, most_bytes
        self._lock = threading.RLock()
        with self._explained():
            home.mkdir(0o700, parents=True, exist_ok=True)
            path = home / "projects.sqlite"
            if not path.exists():
                # SQLite gives its journal the permissions of this file.
                path.touch(0o600)
            self._db = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
            self._version()
            self._db.executescript(_PRAGMAS)
            (home / "files").mkdir(0o700, exist_ok=True)
        with self.transaction() as db:
            version = self._version()
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                for statement in (*script.split(";"), f"PRAGMA user_version={number}"):
                    db.execute(statement)
        self.erase_unused()

    def close(self) -> None:
        self._db.close()

    def rows(self, query: str, *values: object) -> list[tuple]:
        with self._lock, self._explained():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes are on the disk when it ends, or else none."""
        with self._lock, self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def path(self, project: str, digest: str) -> Path:
        """Each project has its own copy of a file, so removing one touches no other."""
        return self.home / "files" / f"{project}-{digest}"

    def add_file(self, project: str, digest: str, content: bytes) -> None:
        """Write a file, for a step to name next. One that no step names is erased later."""
        row, where = (project, digest), "WHERE project = ? AND digest = ?"
        with self.transaction() as db:
            if not db.execute(f"SELECT 1 FROM files {where}", row).fetchone():
                self._require_room(len(content))
            values = *row, len(content), time.time()
            db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", values)
        try:
            with self._explained():
                _write_durably(self.path(*row), content)
        except StoreError:
            self.rows(f"UPDATE files SET writing_since = NULL {where}", *row)
            self.drop_unused_files(project)
            raise

    def drop_unused_files(self, project: str = "*") -> None:
        terms = project, time.time() - _LONGEST_WRITE_SECONDS
        with self.transaction() as db:
            for row in db.execute(_UNUSED_FILES, terms).fetchall():
                self.path(*row).unlink(missing_ok=True)
                db.execute("DELETE FROM files WHERE project = ? AND digest = ?", row)

    def erase_unused(self, project: str = "*") -> None:
        """Leave no trace of deleted rows: their files, or their old pages in the journal."""
        self.drop_unused_files(project)
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def _version(self) -> int:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            self._db.close()
            raise StoreError(
                f"The store in {self.home} has version {version}, and this KNN Explorer reads up "
                f"to version {len(MIGRATIONS)}. Run a newer release, or set KNN_HOME to another "
                "folder."
            )
        return version

    def _require_room(self, size: int) -> None:
        [(used,)] = self.rows("SELECT total(bytes) FROM files")
        if used + size > self.most_bytes:
            cause = f"its store is full, at the {self.most_bytes / MB:,.0f} MB of KNN_STORE_MB"
        elif size + _SPARE_BYTES > shutil.disk_usage(self.home).free:
            cause = "its disk is full"
        else:
            return
        raise StoreError(
            f"The server can't keep this file, because {cause}. Remove one of your projects, or "
            "ask whoever hosts this for more room."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(
                f"The server's store can't be used ({cause}). Whoever hosts this should check "
                f"the folder {self.home}, or set KNN_HOME to another."
            ) from error


def _write_durably(path: Path, content: bytes) -> None:
    # Not truncated: a file that is there already has these very bytes, and may be in use.
    def opener(name: str, flags: int) -> int:
        return os.open(name, flags & ~os.O_TRUNC, 0o600)

    with open(path, "wb", opener=opener) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
