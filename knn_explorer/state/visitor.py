"""One visitor's state: their settings, their upload and the data that comes of the two."""

import secrets
import threading
import time
import weakref
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from knn_explorer.hosting import shared
from knn_explorer.hosting.config import MB, config
from knn_explorer.hosting.jobs import HEAVY_CELLS, job
from knn_explorer.state.changes import after_change
from knn_explorer.state.settings import DEFAULTS, UPLOAD, Settings
from knn_explorer.state.sources import Source, Upload, make_dataset, open_source
from knn_explorer.state.stored import Stored, from_link, to_link
from knn_explorer.state.workspace import Workspace, resolved
from knncore import Dataset, KNNError
from knncore.data import BUILT_IN
from knncore.studies.starting_point import StartingPoint, check_suits, starting_point

# A file takes about this many times its size once read. A packed one is measured afterwards.
FILE_GROWTH = 3
_LARGE_FILE = 10 * MB

_visitors: "weakref.WeakSet[Visitor]" = weakref.WeakSet()
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Added:
    """Labelled rows that the visitor added to one table. They never go into a link."""

    table_key: Hashable
    rows: pd.DataFrame
    token: str


@dataclass(frozen=True)
class Refusal:
    """Settings that couldn't be opened, and why."""

    settings: Settings
    message: str


class Visitor:
    """Controls change `settings`. The frame then calls `open`, which keeps them or goes back."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(16)
        context = get_script_run_ctx(suppress_warning=True)
        self.session_id = context.session_id if context else ""
        self.last_active = time.monotonic()
        self._empty()
        weakref.finalize(self, shared.forget, self.id)
        with _lock:
            _visitors.add(self)

    def _empty(self) -> None:
        self.settings = DEFAULTS
        self.work: Workspace | None = None
        self.uploads: dict[str, Upload] = {}
        """By fingerprint: the last that opened, and at most one that has not."""
        self.upload_settings: Settings | None = None
        """What the last upload that opened was left with, to come back to."""
        self.added: Added | None = None
        self.refusal: Refusal | None = None
        self.awaited: Stored | None = None
        """A link or settings file still to be opened, perhaps for want of its upload."""
        self.notices: list[str] = []
        self.private: dict[str, Any] = {}
        """What pages keep that comes from the data. It is emptied when the table changes."""
        self.for_this_page: dict[str, Any] = {}
        """The same, for what is too large to keep once they turn to another page."""
        self._address = ""
        self._opened = DEFAULTS
        self._source: tuple[Hashable, Source] | None = None
        self._private_bytes: dict[str, int] = {}

    @property
    def holds_own_data(self) -> bool:
        is_file = self.work is not None and self.work.source.built_in is None
        return bool(is_file or self.uploads or self.added or self._private_bytes)

    def release(self) -> None:
        """Free all their data. The view is kept as a link, to open again when they return."""
        link = to_link(self._opened, self.work.source.columns) if self.work else None
        self._empty()
        shared.forget(self.id)
        self.awaited = None if link is None else from_link(link)
        self.notices = [
            f"After {config().idle_seconds / 60:g} idle minutes, your files and added rows were "
            "removed from the server's memory. Your settings are kept."
        ]

    def turn_to(self, address: str) -> None:
        self.last_active = time.monotonic()
        if address != self._address:
            self._address, self.for_this_page = address, {}
            self._private_bytes.pop("page", None)

    def claim_private(self, content: bytes) -> None:
        """Make room in the server's budget for a file that a page keeps in `private`."""
        shared.ledger.claim(self.id, "incoming", FILE_GROWTH * len(content))
        self.count_private("file", FILE_GROWTH * len(content))

    def count_private(self, what: str, size: int) -> None:
        """Count something large in `private` against the budget, from the next run on."""
        self._private_bytes[what] = size

    def receive(self, upload: Upload) -> None:
        shared.ledger.claim(self.id, "incoming", FILE_GROWTH * len(upload.content))
        kept = self.upload_settings.file if self.upload_settings else None
        self.uploads = {name: each for name, each in self.uploads.items() if name == kept}
        self.uploads[upload.fingerprint] = upload

    def add_rows(self, rows: pd.DataFrame | None) -> None:
        """Set the rows that follow the table's own, in its columns. None removes them."""
        table_key = _table_key(self.settings)
        self.added = None if rows is None else Added(table_key, rows, secrets.token_hex(8))

    def source_for(self, settings: Settings) -> Source:
        """The table of these settings, read again only if they describe another."""
        key = _table_key(settings)
        if self.work is not None and key == _table_key(self._opened):
            return self.work.source
        if self._source is None or self._source[0] != key:
            self._source = None
            upload = self.uploads.get(settings.file or "")
            is_large = upload is not None and len(upload.content) > _LARGE_FILE
            with job("Reading the table", is_heavy=is_large):
                source = open_source(settings, upload)
                if source.own_bytes:
                    size = source.own_bytes + (len(upload.content) if upload else 0)
                    shared.ledger.claim(self.id, "incoming", size)
                self._source = key, source
        return self._source[1]

    def workspace_for(self, settings: Settings) -> Workspace:
        source, table_key = self.source_for(settings), _table_key(settings)
        added = self.added if self.added and self.added.table_key == table_key else None
        key = (
            table_key,
            source.fingerprint,
            *settings.group("dataset").values(),
            added and added.token,
        )
        data, start = self._dataset(key, source, settings, added)
        owner = self.id if settings.data == UPLOAD or added else None
        work = Workspace(resolved(settings, data, start), source, data, start, key, owner)
        if self.work is None or work.fit_key != self.work.fit_key:
            check_suits(work.model, data)
        return work

    def open(self) -> Workspace:
        """The workspace of the settings. If they are refused, the earlier ones survive."""
        asked = self.settings
        try:
            work = self.workspace_for(asked)
        except KNNError as error:
            self.refusal = Refusal(asked, str(error))
            self.settings = asked = self._opened
            work = self.work or self.workspace_for(asked)
        if _table_key(asked) != _table_key(self._opened):
            self.private, self.for_this_page, self._private_bytes = {}, {}, {}
        if asked.data == UPLOAD:
            if self.upload_settings and self.upload_settings.file != asked.file:
                self.uploads.pop(self.upload_settings.file or "", None)
                shared.results.forget(self.id)
            self.upload_settings = asked
        self._opened, self.work = asked, work
        if self.refusal is None:
            self._source = None
        files = sum(len(upload.content) for upload in self.uploads.values())
        kept = files + work.source.own_bytes + (self._source[1].own_bytes if self._source else 0)
        shared.ledger.settle(self.id, kept=kept + sum(self._private_bytes.values()), incoming=0)
        return work

    def _dataset(
        self, key: Hashable, source: Source, settings: Settings, added: Added | None
    ) -> tuple[Dataset, StartingPoint]:
        if self.work is not None and self.work.key == key:
            return self.work.data, self.work.start
        with job("Preparing the columns", is_heavy=source.table.frame.size > HEAVY_CELLS):
            data = make_dataset(source, settings, added.rows if added else None)
            return data, starting_point(data)


def everyone() -> list[Visitor]:
    with _lock:
        return list(_visitors)


def visitor() -> Visitor:
    if "visitor" not in st.session_state:
        st.session_state.visitor = Visitor()
    return st.session_state.visitor


def workspace() -> Workspace:
    """The workspace that the frame opened for this run."""
    work = visitor().work
    assert work is not None
    return work


def update(**changes: Any) -> None:
    """Change settings, from a widget's callback. Elsewhere, follow it with `st.rerun()`."""
    show(after_change(visitor().settings, changes))


def show(settings: Settings) -> None:
    """Replace the settings altogether, as `update` changes some."""
    person = visitor()
    person.settings, person.refusal, person.notices = settings, None, []


def _table_key(settings: Settings) -> Hashable:
    # The seed shapes a generated table. For any other it only moves the splits.
    is_generated = settings.data in BUILT_IN and BUILT_IN[settings.data].generated
    shaping = settings if is_generated else settings.changed(seed=DEFAULTS.seed)
    return tuple(shaping.group("table").values())
