"""One tab: the project that it shows, and the actions that its controls ask for.

A control's callback only queues an action, since trying one may take a job, and a callback can't
show progress. The frame then settles the queue. An action is saved if the project that it makes
opens, and is otherwise refused with nothing changed.
"""

import json
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from knn_explorer.jobs.pool import Job, Pool
from knn_explorer.session.calls import Unfinished
from knn_explorer.session.changes import after_change, carried, label_of
from knn_explorer.session.picks import keep_picks
from knn_explorer.session.project import File, Project, blank, key_of, with_same_view
from knn_explorer.session.settings import DEFAULTS, UPLOAD, Settings
from knn_explorer.session.stored import Stored
from knn_explorer.session.tables import Loader, check_size
from knn_explorer.session.workspace import Workspace
from knn_explorer.store.database import Store, StoreError
from knn_explorer.store.history import Entry, Head, History, State, entries, idle_owners, unused
from knncore import KNNError, Pick

Change = Callable[[Project], Project]

SCRATCH = "scratch:"
"""Starts the key of a project that is erased once its tab leaves it."""
_NO_COOKIE = "tab:"
_EXPIRED = "expired"
"""The key of a notice that the time limit has removed someone's work."""
_ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Refusal:
    """Why an action was refused, and the settings that it asked for."""

    settings: Settings
    message: str


@dataclass(frozen=True, eq=False)
class _Queued:
    order: tuple[int, bool]
    do: Callable[[], object]
    changes: dict[str, Any] = field(default_factory=dict)


class Session:
    """It holds no work of its own, so a reload, a second tab or a restart finds all the same."""

    def __init__(self, store: Store, pool: Pool, owner: str | None, locale: str | None) -> None:
        """A tab with no `owner` has no cookie, and is a browser of its own."""
        self.store, self.pool, self.locale, self.id = store, pool, locale, secrets.token_hex(16)
        self.owner = owner or _NO_COOKIE + self.id
        self.refusal: Refusal | None = None
        self.notices: list[str] = []
        self.awaited: Stored | None = None
        """A link or settings file still to be opened, perhaps for want of its upload."""
        self.awaited_project: File | None = None
        """A `.knn` file still to be opened."""
        self.drafts: dict[str, Any] = {}
        """What pages remember while this tab shows this project, such as a half-typed row."""
        self.jobs: dict[Job[Any], int] = {}
        """Those that its pages have waited for, each with the `turn` in which one last did."""
        self._queue: list[_Queued] = []
        self.turn, self._is_hearing, self._lock = 0, False, threading.RLock()
        self._restore: Callable[[], object] | None = None
        self.key = self.latest_key()
        self.work = self.workspace(self.key, self.stored(self.key))
        """Of the project as this tab last drew it."""

    @property
    def settings(self) -> Settings:
        """As asked for, with the changes that are still queued."""
        settings = self.work.project.settings
        for each in list(self._queue):
            settings = after_change(settings, each.changes)
        return settings

    @property
    def has_actions(self) -> bool:
        return bool(self._queue)

    def history(self, key: str) -> History:
        return History(self.store, self.owner, key)

    def stored(self, key: str) -> Project:
        return _read(self.history(key))[1]

    def workspace(self, key: str, project: Project) -> Workspace:
        history = self.history(key)
        return Workspace(project, history, Loader(project, history.id, self.pool, self.locale))

    def workspace_for(self, settings: Settings) -> Workspace:
        """Of the project of their table, under these settings. Nothing is saved or checked."""
        key = self.key if key_of(settings) == key_of(self.settings) else key_of(settings)
        return self.workspace(key, replace(self.stored(key), settings=settings))

    def projects(self) -> list[Entry]:
        """Those that hold work, the last used first."""
        return [each for each in entries(self.store, self.owner) if each.name and each.holds_work]

    def latest_key(self) -> str:
        """The project that the browser last used, or else the default one."""
        listed = (each for each in entries(self.store, self.owner) if each.name)
        return next((each.key for each in listed if each.target is not None), DEFAULTS.data)

    def all_notices(self) -> list[str]:
        expired = self.history(_EXPIRED).head()
        return [expired.document, *self.notices] if expired else self.notices

    def steps(self) -> tuple[str | None, str | None]:
        """What Undo and Redo would take back or do again, in words that follow them."""
        head = self.work.history.head() or Head("", None, None)
        return "removing the project" if self._restore else head.undo, head.redo

    def act(self, label: str | None, change: Change, key: str | None = None) -> None:
        """Change the project on show or, with `key`, change that one and show it.

        `label` follows "Undo". Without one, or if only the view changes, it makes no step.
        """
        self._enqueue(partial(self._apply, key or self.key, label, change, key is not None))

    def update(self, **changes: Any) -> None:
        """Change some settings, and with them any that they outdate."""
        self.adopt(label_of(self.settings, changes), **changes)

    def adopt(self, label: str, /, **changes: Any) -> None:
        """As `update`, with the words that follow "Undo"."""

        def change(project: Project) -> Project:
            return replace(project, settings=after_change(project.settings, changes))

        self._enqueue(partial(self._apply, self.key, label, change, False), changes)

    def show(self, label: str, settings: Settings, key: str | None = None) -> None:
        """Replace all settings of the project of their table, or of `key`, and show it."""
        self.act(label, partial(replace, settings=settings), key or key_of(settings))

    def keep_picks(self, picks: Iterable[Pick]) -> None:
        """Add to those of the project that is on show once the queued actions are done."""
        self._queue.append(_Queued((self.turn, True), lambda: keep_picks(self.work.history, picks)))

    def switch(self, key: str, **view: Any) -> None:
        """Show another project. One that has no steps of its own takes the sidebar's choices."""

        def change(project: Project) -> Project:
            head, settings = self.history(key).head(), project.settings.changed(**view)
            if not (self.key.startswith(SCRATCH) or (head and (head.undo or head.redo))):
                settings = settings.changed(**carried(self.work.project.settings, settings.data))
            return replace(project, settings=settings)

        self.act(None, change, key)

    def receive(self, file: File) -> None:
        """Keep an uploaded table, and show it."""
        self.switch(self.keep_table(file), **{"data.part": None})

    def keep_table(self, file: File) -> str:
        """Save an upload at once, so that it can be read another way if it is refused.

        Returns its project's key.
        """
        check_size(file.name, file.size)
        history = self.history(key := key_of(DEFAULTS.changed(data=UPLOAD, file=file.fingerprint)))
        table = replace(file, reading={})
        self.history(_EXPIRED).erase()
        while True:
            head, project = _read(history)
            target = next((each.target for each in self.projects() if each.key == key), None)
            if history.write(replace(project, table=table).state(file.name, target), None, head):
                return key

    def undo(self) -> None:
        self._enqueue(self._restore or partial(self.work.history.move, -1))
        self._restore = None

    def redo(self) -> None:
        self._enqueue(partial(self.work.history.move, 1))

    def remove(self, key: str, is_undoable: bool = False) -> None:
        """Erase a project, and all that was computed from it. One that `is_undoable` stays in this
        tab's memory until its next action."""

        def erase() -> None:
            restore = self._restorer(key) if is_undoable else None
            _erase(self.history(key), self.pool)
            self._restore = restore
            if key == self.key:
                self.leave()

        self._enqueue(erase)

    def remove_all(self) -> None:
        others = {each.key for each in entries(self.store, self.owner)} - {self.key}
        for key in (*others, self.key):
            self.remove(key)

    def leave(self) -> None:
        """Turn at once from a project that is gone to the latest one."""
        self._turn_to(key := self.latest_key(), with_same_view(self.stored(key), self.work.project))

    def drop_option(self, name: str) -> None:
        """While a page is drawn: forget one of its options, which this table has no use for."""
        project = self.work.project
        project = replace(project, settings=project.settings.changed(**{name: None}))
        self.work = replace(self.work, project=project)

    @contextmanager
    def hearing(self) -> Iterator[None]:
        """Actions queued inside come before those of this run's widgets. Streamlit calls a
        component back last, though a click on a button is what ends Explore's Play."""
        self._is_hearing = True
        try:
            yield
        finally:
            self._is_hearing = False

    def settle(self) -> None:
        """Carry out the queued actions. One whose wait is cut short by a rerun stays queued."""
        with self._lock:
            self.turn += 1
            while self._queue:
                first = min(self._queue, key=lambda each: each.order)
                try:
                    first.do()
                except (KNNError, Unfinished) as error:
                    self.refuse(error)
                except Exception:
                    self._queue.remove(first)
                    raise
                self._queue.remove(first)

    def open(self) -> Workspace:
        """The workspace of the project as it is now. If that no longer opens, the default's."""
        with self._lock:
            self.settle()
            for key in dict.fromkeys([self.key, DEFAULTS.data]):
                self._turn_to(key, project := self._viewed(key, self.stored(key)))
                with suppress(StoreError):
                    self.work.history.touch()
                try:
                    self.work = self._opened(key, project)
                    return self.work
                except (KNNError, Unfinished) as error:
                    self.refuse(error, project.settings)
            self._turn_to(DEFAULTS.data, blank(DEFAULTS.data))
            return self.work

    def refuse(self, error: KNNError | Unfinished, settings: Settings | None = None) -> None:
        """`settings` are those that were asked for, if they are the cause."""
        if isinstance(error, Unfinished):
            error.job.discard()
            settings = None
        self.refusal = Refusal(settings or self.work.project.settings, str(error))

    def _enqueue(self, do: Callable[[], object], changes: dict[str, Any] | None = None) -> None:
        self.refusal, self.notices = None, []
        self._queue.append(_Queued((self.turn, not self._is_hearing), do, changes or {}))

    def _apply(self, key: str, label: str | None, change: Change, shows: bool) -> None:
        history, is_saved = self.history(key), False
        # Another tab may change the project meanwhile. The action is then made again, on that.
        while not is_saved:
            head, stored = _read(history)
            after = change(before := self._viewed(key, stored))
            try:
                work = self._opened(key, after)
            except (KNNError, Unfinished) as error:
                return self.refuse(error, after.settings)
            name = "" if key.startswith(SCRATCH) else work.source.title
            state = work.project.state(name, work.data.target or "")
            step = label if _differ(before, after) else None
            if step and head is None and name and not before.lacks_table:
                history.write(before.state(name, state.target), None, None)
                continue
            try:
                is_saved = history.write(state, step, head)
            except StoreError:
                # With a full disk, one can still look around.
                if step:
                    raise
                break
        if step:
            self._restore = None
            self.history(_EXPIRED).erase()
        if shows or key == self.key:
            self._turn_to(key, work.project)
        return None

    def _opened(self, key: str, project: Project) -> Workspace:
        """A detected encoding becomes a setting, so that every browser reads the same table."""
        table = (work := self.workspace(key, project)).source.table
        if table.encoding_sample and project.settings.encoding is None:
            settings = project.settings.changed(encoding=table.encoding)
            work = self.workspace(key, replace(project, settings=settings))
        return work.checked()

    def _restorer(self, key: str) -> Callable[[], None]:
        stored, records = self.stored(key), self.history(key).records()
        contents = {file.fingerprint: file.content() for file in stored.all_files()}
        whole = Project.of_document(stored.document(), contents.__getitem__)

        def restore() -> None:
            self._apply(key, None, lambda _: whole, True)
            for place, document in records.items():
                self.history(key).keep(*place, document)

        return restore

    def _viewed(self, key: str, project: Project) -> Project:
        """The pages' options and the size of type are each tab's own."""
        if key != self.key:
            return with_same_view(project, self.work.project)
        shown = self.work.project.settings
        own = project.settings.changed(options=shown.options, present=shown.present)
        return replace(project, settings=own)

    def _turn_to(self, key: str, project: Project) -> None:
        if key != self.key:
            self.drafts = {}
            if self.key.startswith(SCRATCH):
                _erase(self.work.history, self.pool)
        self.key, self.work = key, self.workspace(key, project)


def expire(store: Store, pool: Pool, idle_seconds: float | None) -> None:
    """Erase scratch projects that were abandoned and, if the operator has set a limit, all but the
    settings and saved runs of those who have been idle for so long."""
    for history in unused(store, _ABANDONED_SECONDS):
        if history.key.startswith(SCRATCH) or history.owner.startswith(_NO_COOKIE):
            _erase(history, pool)
    if idle_seconds is None:
        return
    notice = (
        f"After {idle_seconds / 60:g} idle minutes, your files, added rows and results were "
        "removed from the server. Your settings are kept."
    )
    for owner in idle_owners(store, idle_seconds):
        for entry in [each for each in entries(store, owner) if each.holds_work]:
            project = _read(history := History(store, owner, entry.key))[1]
            if project.all_files() or history.records():
                History(store, owner, _EXPIRED).write(State(notice, "", None), None, None)
            kept = Project(project.settings, runs=project.runs)
            _erase(history, pool, kept.state("" if project.table else entry.name, entry.target))


def _erase(history: History, pool: Pool, but: State | None = None) -> None:
    pool.forget(history.id)
    history.erase(but)


def _read(history: History) -> tuple[Head | None, Project]:
    if (head := history.head()) is None:
        return None, blank(DEFAULTS.data if history.key.startswith(SCRATCH) else history.key)
    return head, Project.of_document(json.loads(head.document), history.path)


def _differ(*both: Project) -> bool:
    """In more than the view: the probe, the kind of picture, the pages' options and the like."""
    view = DEFAULTS.group("view") | {"options": ()}
    del view["axes"], view["edits"]
    first, second = (replace(each, settings=each.settings.changed(**view)) for each in both)
    return first != second
