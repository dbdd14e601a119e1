"""One tab: the settings that it shows, and the data that they open."""

import time
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from knn_explorer.state.browser import Browser
from knn_explorer.state.browsers import COOKIE, browsers
from knn_explorer.state.changes import after_change
from knn_explorer.state.loading import Loaded, Loader, reading_key
from knn_explorer.state.runs import adoption
from knn_explorer.state.settings import DEFAULTS, UPLOAD, Settings
from knn_explorer.state.sources import Source, Upload, source_key
from knn_explorer.state.store import Held, Store
from knn_explorer.state.stored import Stored
from knn_explorer.state.tables import Added, KeptTable, Tables
from knn_explorer.state.workspace import Workspace
from knncore import KNNError
from knncore.data import BUILT_IN


@dataclass(frozen=True)
class Refusal:
    """Settings that couldn't be opened, and why."""

    settings: Settings
    message: str


class Visitor:
    """Controls change `settings`. The frame then calls `open`, which keeps them or goes back.

    All that would be missed after a reload is in `browser`, and a tab holds only what it shows.
    """

    def __init__(self, browser: Browser | None = None) -> None:
        context = get_script_run_ctx(suppress_warning=True)
        self.session_id = context.session_id if context else ""
        self.browser = browser or browsers.get(None)
        self.tour_tables: Tables | None = None
        """During the tour, these stand in for the browser's built-in sets."""
        self.refusal: Refusal | None = None
        self.awaited: Stored | None = None
        """A link or settings file still to be opened, perhaps for want of its upload."""
        self.awaited_project: Upload | None = None
        """A `.knn` file. The frame opens it, since a widget's callback can't show progress."""
        self.notices: list[str] = []
        self.tab_items, self.page_items = Store(), Store()
        self._page, self._loader = "", Loader()
        self.settings = self.latest_settings()
        self.browser.add_tab(self)

    @property
    def work(self) -> Workspace | None:
        current = self._loader.current
        return current.work if current else None

    @property
    def table(self) -> KeptTable:
        """The one on show."""
        current = self._loader.current
        return current.table if current else self.table_of(self.settings.data, self.settings.file)

    @property
    def added(self) -> Added | None:
        """The added rows that `work` has. Another tab may have added more since."""
        current = self._loader.current
        return current.added if current else None

    @property
    def is_connected(self) -> bool:
        return not Runtime.exists() or Runtime.instance().is_active_session(self.session_id)

    def all_notices(self) -> list[str]:
        return [*filter(None, [self.browser.notice]), *self.notices]

    def table_of(self, data: str, file: str | None = None) -> KeptTable:
        tables = self.tour_tables if data in BUILT_IN else None
        return (tables or self.browser.tables).get(data, file)

    def lacks_file(self, settings: Settings) -> bool:
        is_upload = settings.data == UPLOAD and settings.file is not None
        return is_upload and self.table_of(UPLOAD, settings.file).upload is None

    def latest_settings(self) -> Settings:
        """Those of the table that the browser last worked on, or else of the default one."""
        latest = self.browser.latest
        if latest is None or self.lacks_file(latest.settings):
            return self.table_of(DEFAULTS.data).settings
        return latest.settings

    def show(self, settings: Settings) -> None:
        self.settings, self.refusal, self.notices = settings, None, []

    def receive(self, upload: Upload) -> None:
        """Keep an uploaded table, and show it."""
        for refused in [table for table in self.browser.tables.all() if table.is_refused]:
            self.browser.remove(refused)
        upload = browsers.shared_copy(upload)
        with browsers.room_for({id(upload.content): len(upload.content)}):
            table = self.table_of(UPLOAD, upload.fingerprint)
            table.upload = upload
        self.browser.notice = None
        self.show(table.settings_after(self.settings))

    def add_rows(self, rows: pd.DataFrame) -> None:
        """Append labelled rows, in the table's columns. Rows that the data refuses don't stay."""
        if (current := self._loader.current) is None:
            return
        table, key = current.table, reading_key(current.asked, current.work.source)
        with table.adding:
            earlier = table.added.get(key)
            added = Added.of(
                pd.concat([earlier.rows if earlier else None, rows], ignore_index=True)
            )
            self._loader.load(current.asked, table, self.browser.id, added)
            with browsers.room_for({id(added): added.size}, replacing=[id(earlier)]):
                table.added[key] = added

    def remove_added(self, is_last_only: bool = False) -> None:
        if (current := self._loader.current) is None:
            return
        table, key = current.table, reading_key(current.asked, current.work.source)
        with table.adding:
            if is_last_only and (earlier := table.added.get(key)) and len(earlier.rows) > 1:
                table.added[key] = Added.of(earlier.rows.iloc[:-1])
            else:
                table.added.pop(key, None)

    def source_for(self, settings: Settings) -> Source:
        return self._loader.source(settings, self.table_of(settings.data, settings.file))

    def workspace_for(self, settings: Settings) -> Workspace:
        return self._load(settings).work

    def open(self) -> Workspace:
        """The workspace of the settings. If they are refused, the earlier ones survive."""
        earlier, asked = self._loader.current, self.settings
        try:
            loaded = self._load(asked)
        except KNNError as error:
            self.refusal = Refusal(asked, str(error))
            table = self.table_of(asked.data, asked.file)
            table.is_refused = asked.data == UPLOAD and not table.has_opened
            loaded = earlier or self._load_default()
            self.settings = loaded.asked
        else:
            # A tab that only redraws must not undo what was changed in another.
            if earlier is None or earlier.asked != asked:
                self._remember(loaded)
        if earlier is None or source_key(earlier.asked) != source_key(loaded.asked):
            self.tab_items.clear()
            self.page_items.clear()
        self._loader.current = loaded
        if self.refusal is None:
            self._loader.drop_tried()
        return loaded.work

    def turn_to(self, page: str) -> None:
        self.browser.last_active = time.monotonic()
        if page != self._page:
            self._page = page
            self.page_items.clear()

    def close_data(self, table: KeptTable | None = None) -> None:
        """Let go of what is open, or only of that table. The next run opens the settings anew."""
        current = self._loader.current
        self._loader.drop_tried()
        if table is None or (current is not None and current.table is table):
            self._loader, self.refusal = Loader(), None
            self.tab_items.clear()
            self.page_items.clear()
        if table is None and self.tour_tables is not None:
            self.tour_tables = Tables()

    def held(self) -> Held:
        of_the_tour = self.tour_tables.held() if self.tour_tables else {}
        return self._loader.held() | self.tab_items.held() | self.page_items.held() | of_the_tour

    def _load(self, settings: Settings) -> Loaded:
        table = self.table_of(settings.data, settings.file)
        return self._loader.load(settings, table, self.browser.id)

    def _load_default(self) -> Loaded:
        try:
            return self._load(self.table_of(DEFAULTS.data).settings)
        except KNNError:
            return self._load(DEFAULTS)

    def _remember(self, loaded: Loaded) -> None:
        table = loaded.table
        table.settings, table.has_opened, table.is_refused = loaded.asked, True, False
        if self.tour_tables is None or loaded.asked.data not in BUILT_IN:
            self.browser.latest = table


def visitor() -> Visitor:
    if "visitor" not in st.session_state:
        st.session_state.visitor = Visitor(browsers.get(st.context.cookies.get(COOKIE)))
    return st.session_state.visitor


def workspace() -> Workspace:
    """The workspace that the frame opened for this run."""
    work = visitor().work
    if work is None:
        # Another tab has removed the table since.
        st.rerun()
    return work


def update(**changes: Any) -> None:
    """Change settings, from a widget's callback. Elsewhere, follow it with `st.rerun()`.

    Adopting a pick, which comes with `tuned`, saves the run before it.
    """
    person = visitor()
    if changes.get("tuned") is not None:
        person.table.runs.keep_before(adoption(changes), person.settings)
    show(after_change(person.settings, changes))


def show(settings: Settings) -> None:
    """Replace the settings altogether, as `update` changes some."""
    person = visitor()
    person.show(settings)
    person.browser.notice = None
