"""A project in the store: each state that it has had, and the records that no Undo takes back.

A state is a JSON document with the files that it names. What the document means is the session's
business, so the store's version changes only with its tables.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from knn_explorer.store.database import Store

Value = TypeVar("Value")

MAX_UNDO = 100


@dataclass(frozen=True)
class State:
    document: str
    name: str
    target: str | None
    """For the list of projects. It is empty for no target, and None until the table has opened."""
    files: Mapping[str, bytes | None] = field(default_factory=dict)
    """By digest: a new file's content, or None for one that the project has."""


@dataclass(frozen=True)
class Head:
    """The present state's document, and the labels of the steps that Undo and Redo would take."""

    document: str
    undo: str | None
    redo: str | None


@dataclass(frozen=True)
class Entry:
    """A line of someone's list of projects."""

    key: str
    name: str
    target: str | None
    made: float
    changed: float
    holds_work: bool
    """It has a file, a record, a shared copy or a step to undo, and was not just looked at."""


def owner_of(cookie: str) -> str:
    """The store holds only this hash, so that a copy of it opens nobody's work."""
    return hashlib.sha256(cookie.encode()).hexdigest()


def entries(store: Store, owner: str) -> list[Entry]:
    """The last used first."""
    query = """
        SELECT key, name, target, made, changed, files != '[]'
            OR EXISTS (SELECT 1 FROM steps WHERE project = id AND number > 0)
            OR EXISTS (SELECT 1 FROM records WHERE project = id)
            OR EXISTS (SELECT 1 FROM shared WHERE project = id)
        FROM projects JOIN steps ON project = id AND number = head
        WHERE owner = ? ORDER BY used DESC
    """
    return [Entry(*row) for row in store.rows(query, owner)]


def idle_owners(store: Store, seconds: float) -> list[str]:
    query = "SELECT owner FROM projects GROUP BY owner HAVING max(used) < ?"
    return [owner for (owner,) in store.rows(query, time.time() - seconds)]


def unused(store: Store, seconds: float) -> list["History"]:
    rows = store.rows("SELECT owner, key FROM projects WHERE used < ?", time.time() - seconds)
    return [History(store, *row) for row in rows]


class History:
    """The project that `owner` has under `key`. It needn't exist yet: the first write makes it."""

    def __init__(self, store: Store, owner: str, key: str) -> None:
        self.owner, self.key, self._store = owner, key, store
        self.id = hashlib.sha256(json.dumps([owner, key]).encode()).hexdigest()[:32]

    def head(self) -> Head | None:
        query = """
            SELECT now.document, iif(before.number IS NULL, NULL, now.label), next.label
            FROM projects JOIN steps now ON now.project = id AND now.number = head
            LEFT JOIN steps before ON before.project = id AND before.number = head - 1
            LEFT JOIN steps next ON next.project = id AND next.number = head + 1
            WHERE id = ?
        """
        return next((Head(*row) for row in self._store.rows(query, self.id)), None)

    def path(self, digest: str) -> Path:
        return self._store.path(self.id, digest)

    def write(self, state: State, label: str | None, after: Head | None) -> bool:
        """Make `state` the present one, as a step to undo or, with no `label`, in place.

        Returns False and changes nothing if another tab has changed the project since `after`.
        """
        for digest, content in state.files.items():
            if content is not None:
                self._store.add_file(self.id, digest, content)
        with self._store.transaction() as db:
            held = db.execute("SELECT digest FROM files WHERE project = ?", (self.id,))
            if not state.files.keys() <= {digest for (digest,) in held} or self.head() != after:
                return False
            self._put(db, state, label if after else None)
        self._store.drop_unused_files(self.id)
        return True

    def move(self, by: int) -> bool:
        """Undo with -1, and redo with 1. Returns whether there was such a step."""
        query = """
            UPDATE projects SET head = head + ?, changed = ? WHERE id = ?
            AND EXISTS (SELECT 1 FROM steps WHERE project = id AND number = head + ?)
        """
        with self._store.transaction() as db:
            return db.execute(query, (by, time.time(), self.id, by)).rowcount > 0

    def touch(self) -> None:
        """Count it as in use, and so as its owner's latest."""
        self._store.rows("UPDATE projects SET used = ? WHERE id = ?", time.time(), self.id)

    def keep(self, kind: str, key: str, document: str) -> None:
        """Add or replace a record. One that comes for a project that is gone is dropped."""
        query = "INSERT OR REPLACE INTO records SELECT id, ?, ?, ? FROM projects WHERE id = ?"
        self._store.rows(query, kind, key, document, self.id)

    def records(self) -> dict[tuple[str, str], str]:
        """The documents by kind and key, oldest first."""
        query = "SELECT kind, key, document FROM records WHERE project = ? ORDER BY rowid"
        return {(kind, key): document for kind, key, document in self._store.rows(query, self.id)}

    def erase(self, but: State | None = None) -> None:
        """Erase its states, records and files, or leave it with the one state `but`."""
        if self.head() is None:
            return
        with self._store.transaction() as db:
            db.execute("UPDATE files SET writing_since = NULL WHERE project = ?", (self.id,))
            if but is None:
                db.execute("DELETE FROM projects WHERE id = ?", (self.id,))
            else:
                for table in ("steps", "records", "shared"):
                    db.execute(f"DELETE FROM {table} WHERE project = ?", (self.id,))
                db.execute("UPDATE projects SET head = 0 WHERE id = ?", (self.id,))
                self._put(db, but, None)
        self._store.erase_unused(self.id)

    def _put(self, db: sqlite3.Connection, state: State, label: str | None) -> None:
        row = {"id": self.id, "owner": self.owner, "key": self.key, "now": time.time()}
        row |= vars(state) | {"label": label, "files": json.dumps(list(state.files))}
        row["most"] = MAX_UNDO
        for statement in (_ENSURE, *(() if label is None else _ADVANCE), _PUT, _WRITTEN):
            db.execute(statement, row)


class Record(Generic[Value]):
    """A kind of result that a project keeps by key. No Undo takes one back, and a `.knn` file has
    them all. `kind` and the JSON of `form` are part of both formats."""

    def __init__(self, kind: str, form: type[Value]) -> None:
        self._kind, self._adapter = kind, TypeAdapter(form)

    def keep(self, history: History, key: str, value: Value) -> None:
        history.keep(self._kind, key, self._adapter.dump_json(value).decode())

    def all(self, history: History) -> dict[str, Value]:
        """Oldest first. One from a damaged file is passed over."""
        found = {}
        for (kind, key), document in history.records().items():
            if kind == self._kind:
                with suppress(ValidationError):
                    found[key] = self._adapter.validate_json(document)
        return found


_HEAD = "(SELECT head FROM projects WHERE id = :id)"
_ENSURE = "INSERT OR IGNORE INTO projects VALUES (:id, :owner, :key, 0, :now, :now, :now)"
_ADVANCE = (
    f"DELETE FROM steps WHERE project = :id AND number NOT BETWEEN {_HEAD} - :most + 1 AND {_HEAD}",
    "UPDATE projects SET head = head + 1, changed = :now WHERE id = :id",
)
_PUT = f"""
    INSERT INTO steps VALUES (:id, {_HEAD}, :label, :name, :target, :files, :document)
    ON CONFLICT DO UPDATE SET name = :name, target = :target, files = :files, document = :document
"""
_WRITTEN = """
    UPDATE files SET writing_since = NULL
    WHERE project = :id AND digest IN (SELECT value FROM json_each(:files))
"""
