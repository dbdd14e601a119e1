"""What a browser keeps for one table: its file, its settings, added rows, runs and results."""

import secrets
import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from knn_explorer.hosting.cache import size_of
from knn_explorer.state.changes import carried, with_same_view
from knn_explorer.state.runs import Runs
from knn_explorer.state.settings import DEFAULTS, Settings
from knn_explorer.state.sources import Upload
from knn_explorer.state.store import Held, Store

TableId = tuple[str, str | None]
"""The settings' `data` and `file`."""


@dataclass(frozen=True, eq=False)
class Added:
    """Labelled rows that follow a table's own. They never go into a link."""

    rows: pd.DataFrame
    size: int
    token: str

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Added":
        return cls(rows, size_of(rows), secrets.token_hex(8))


@dataclass(eq=False)
class KeptTable:
    """A built-in set, a team file or an upload. Only an open tab holds it parsed."""

    settings: Settings
    """As last changed in any tab."""
    upload: Upload | None = None
    has_opened: bool = False
    is_refused: bool = False
    """It has never opened, and failed to. It stays only until the next upload."""
    added: dict[Hashable, Added] = field(default_factory=dict)
    """By reading, since rows added to one sheet don't fit another."""
    adding: threading.Lock = field(default_factory=threading.Lock)
    """Held while `added` is read and replaced, so that two tabs both get their rows in."""
    runs: Runs = field(default_factory=Runs)
    items: Store = field(default_factory=Store)
    _inherited: dict[str, Any] = field(default_factory=lambda: DEFAULTS.group("model"))

    def settings_after(self, leaving: Settings) -> Settings:
        """For someone who comes from another table. A model that was set here stays."""
        settings = with_same_view(self.settings, leaving)
        if settings.group("model") == self._inherited:
            settings = settings.changed(**carried(leaving, settings.data))
            self.settings, self._inherited = settings, settings.group("model")
        return settings

    def free(self) -> None:
        """Drop all but the settings and the saved runs."""
        self.upload, self.added = None, {}
        self.items.clear()

    def held(self) -> Held:
        held = self.items.held() | {id(each): each.size for each in self.added.copy().values()}
        if (upload := self.upload) is not None:
            held[id(upload.content)] = len(upload.content)
        return held


class Tables:
    """Kept tables by id. One is made when it is first asked for."""

    def __init__(self) -> None:
        self._tables: dict[TableId, KeptTable] = {}

    def get(self, data: str, file: str | None = None) -> KeptTable:
        fresh = KeptTable(DEFAULTS.changed(data=data, file=file))
        return self._tables.setdefault((data, file), fresh)

    def remove(self, table: KeptTable) -> None:
        self._tables.pop((table.settings.data, table.settings.file), None)
        table.free()

    def all(self) -> list[KeptTable]:
        return list(self._tables.copy().values())

    def held(self) -> Held:
        return {key: size for table in self.all() for key, size in table.held().items()}
