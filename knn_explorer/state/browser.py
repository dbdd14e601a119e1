"""What belongs to one browser, whichever of its tabs made it."""

import secrets
import threading
import time
import weakref
from typing import Protocol

from knn_explorer.hosting import shared
from knn_explorer.state.settings import UPLOAD
from knn_explorer.state.sources import Upload
from knn_explorer.state.store import Held
from knn_explorer.state.tables import KeptTable, Tables
from knn_explorer.state.workspace import Workspace
from knncore.space.learned.cache import clear_learned_maps
from knncore.space.text.cache import forget_texts


class Tab(Protocol):
    """What a browser needs of a `Visitor`."""

    session_id: str

    @property
    def is_connected(self) -> bool: ...

    @property
    def work(self) -> Workspace | None: ...

    def held(self) -> Held: ...

    def close_data(self, table: KeptTable | None = None) -> None: ...


class Browser:
    def __init__(self) -> None:
        self.id = secrets.token_hex(16)
        """Owns its cached results. It is not the cookie, which therefore goes nowhere else."""
        self.tables = Tables()
        self.latest: KeptTable | None = None
        """Where a new tab starts, unless it comes by a link."""
        self.last_active = time.monotonic()
        self.notice: str | None = None
        """Why the server freed its data. Every tab shows it until the person next acts."""
        self._tabs: weakref.WeakSet[Tab] = weakref.WeakSet()
        self._lock = threading.Lock()

    def add_tab(self, tab: Tab) -> None:
        with self._lock:
            self._tabs.add(tab)

    def remove_tab(self, tab: Tab) -> None:
        with self._lock:
            self._tabs.discard(tab)

    def tabs(self) -> list[Tab]:
        with self._lock:
            return list(self._tabs)

    @property
    def is_here(self) -> bool:
        return any(tab.is_connected for tab in self.tabs())

    def uploads(self) -> dict[str, Upload]:
        """Its files by fingerprint, oldest first, without one that was refused."""
        files = (table.upload for table in self.tables.all() if not table.is_refused)
        return {upload.fingerprint: upload for upload in files if upload is not None}

    def remove(self, table: KeptTable) -> None:
        """Drop a table with its settings, and all that was computed from it."""
        self.tables.remove(table)
        for tab in self.tabs():
            tab.close_data(table)
        if self.latest is table:
            self.latest = None
        if table.has_opened and table.settings.data == UPLOAD:
            shared.results.forget(self.id)
            clear_learned_maps()
            forget_texts()

    def forget(self) -> None:
        """Drop everything, settings too."""
        self.free(None)
        self.tables, self.latest = Tables(), None

    def free(self, notice: str | None) -> None:
        """Drop all data. Settings stay, and hold again when their file is uploaded again."""
        if self.tables.held():
            self.notice = notice
            clear_learned_maps()
            forget_texts()
        for table in self.tables.all():
            table.free()
        for tab in self.tabs():
            tab.close_data()
        shared.results.forget(self.id)

    def held(self) -> Held:
        held = self.tables.held()
        for tab in self.tabs():
            held |= tab.held()
        return held
