"""Frozen copies of projects that their owners have shared with everyone on the server.

A copy is a `.knn` file among its project's files, so it goes when the project is erased.
"""

import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from knn_explorer.store.database import Store
from knn_explorer.store.history import History

_SELECT = """
    SELECT token, project, key, digest, name, target, row_count, example, shared.changed
    FROM shared JOIN projects ON project = id
"""


@dataclass(frozen=True)
class Shared:
    token: str
    """Names it in its link and its API, and stays the same when it is updated."""
    project: str
    key: str
    digest: str
    name: str
    target: str
    """Empty for none."""
    row_count: int
    example: str
    """One row's features, as the JSON of a request."""
    changed: float

    def path(self, store: Store) -> Path:
        return store.path(self.project, self.digest)


def all_shared(store: Store) -> list[Shared]:
    """The newest first."""
    return [Shared(*row) for row in store.rows(f"{_SELECT} ORDER BY shared.changed DESC")]


def find_shared(store: Store, token: str) -> Shared | None:
    return next((Shared(*row) for row in store.rows(f"{_SELECT} WHERE token = ?", token)), None)


def shared_of(store: Store, history: History) -> Shared | None:
    rows = store.rows(f"{_SELECT} WHERE project = ?", history.id)
    return next((Shared(*row) for row in rows), None)


def publish(
    store: Store, history: History, digest: str, content: bytes, about: tuple[str, str, int, str]
) -> None:
    """Share a saved project, or replace its copy. `about` is `Shared`'s from name to example."""
    query = """
        INSERT INTO shared SELECT ?, id, ?, ?, ?, ?, ?, ? FROM projects WHERE id = ?
        ON CONFLICT (project) DO UPDATE SET (digest, name, target, row_count, example, changed) = (
            excluded.digest, excluded.name, excluded.target, excluded.row_count, excluded.example,
            excluded.changed
        )
    """
    store.add_file(history.id, digest, content)
    with store.transaction() as db:
        db.execute(query, (secrets.token_hex(8), digest, *about, time.time(), history.id))
        written = "UPDATE files SET writing_since = NULL WHERE project = ? AND digest = ?"
        db.execute(written, (history.id, digest))
    store.drop_unused_files(history.id)


def withdraw(store: Store, history: History) -> None:
    store.rows("DELETE FROM shared WHERE project = ?", history.id)
    store.erase_unused(history.id)
