"""Reading and preparing one tab's data. Tabs that open the same bytes share one copy."""

from collections.abc import Hashable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from knn_explorer.hosting import team
from knn_explorer.hosting.config import MB
from knn_explorer.hosting.jobs import HEAVY_CELLS, job
from knn_explorer.state.browsers import browsers
from knn_explorer.state.settings import UPLOAD, Settings
from knn_explorer.state.sources import (
    Source,
    Upload,
    built_in_source,
    make_dataset,
    read_source,
    source_key,
    team_file,
)
from knn_explorer.state.store import Held
from knn_explorer.state.tables import Added, KeptTable
from knn_explorer.state.workspace import Workspace, resolved
from knncore import Dataset, KNNError
from knncore.studies.starting_point import StartingPoint, check_suits, starting_point

# A file takes about this many times its size once read. A packed one is measured afterwards.
FILE_GROWTH = 3
_LARGE_FILE = 10 * MB


@dataclass(frozen=True, eq=False)
class _Prepared:
    data: Dataset
    start: StartingPoint


@dataclass(frozen=True, eq=False)
class Loaded:
    """A workspace, with the settings as they were asked for and the table that it is of."""

    asked: Settings
    table: KeptTable
    work: Workspace
    prepared: _Prepared
    added: Added | None


# Each key holds the file's fingerprint, so only someone who has the file can reach its entry.
_sources: WeakValueDictionary[Hashable, Source] = WeakValueDictionary()
_prepared: WeakValueDictionary[Hashable, _Prepared] = WeakValueDictionary()


class Loader:
    """Holds what is open, and at most one other table that is being tried."""

    def __init__(self) -> None:
        self.current: Loaded | None = None
        self._tried: tuple[Hashable, Source] | None = None
        self._reserved: Held = {}

    def source(self, settings: Settings, table: KeptTable) -> Source:
        """The table of these settings, read again only if they describe another."""
        key, current, tried = source_key(settings), self.current, self._tried
        if current is not None and key == source_key(current.asked):
            return current.work.source
        if tried is not None and key == tried[0]:
            return tried[1]
        self._tried = None
        if settings.data.startswith(team.PREFIX):
            return self._read(settings, team_file(settings.data.removeprefix(team.PREFIX)))
        if settings.data != UPLOAD:
            with job("Reading the table"):
                return built_in_source(settings)
        if (upload := table.upload) is None:
            raise KNNError("The uploaded file is no longer here. Upload it again.")
        return self._read(settings, upload)

    def load(
        self, settings: Settings, table: KeptTable, owner: str, added: Added | None = None
    ) -> Loaded:
        """The workspace of these settings, or a refusal. `added` tries other added rows."""
        source, current = self.source(settings, table), self.current
        reading = reading_key(settings, source)
        added = added or table.added.get(reading)
        key = (reading, source.title, *settings.group("dataset").values(), added and added.token)
        prepared = _prepared.get(key) or _prepare(key, source, settings, added)
        data, start = prepared.data, prepared.start
        is_own = settings.data == UPLOAD or added is not None
        work = Workspace(
            resolved(settings, data, start), source, data, start, key, owner if is_own else None
        )
        if current is None or work.fit_key != current.work.fit_key:
            check_suits(work.finder, data)
        return Loaded(settings, table, work, prepared, added)

    def drop_tried(self) -> None:
        self._tried = None

    def held(self) -> Held:
        held, current, tried = dict(self._reserved), self.current, self._tried
        if tried is not None:
            held |= _with_a_dataset(tried[1])
        if current is not None and (size := current.work.source.own_bytes):
            held |= {id(current.work.source): size, id(current.prepared): size}
        return held

    def _read(self, settings: Settings, upload: Upload) -> Source:
        key = source_key(settings), upload.fingerprint, upload.name
        if (source := _sources.get(key)) is not None:
            self._tried = source_key(settings), source
            return source
        content = upload.content
        with job("Reading the table", is_heavy=len(content) > _LARGE_FILE):
            guess = {id(content): len(content), id(self): (FILE_GROWTH - 1) * len(content)}
            try:
                with browsers.room_for(guess):
                    self._reserved = guess
                # Another tab may have read it while this one waited for its turn.
                source = _sources.get(key) or _sources.setdefault(
                    key, read_source(settings, upload)
                )
            finally:
                self._reserved = {}
            with browsers.room_for(_with_a_dataset(source)):
                self._tried = source_key(settings), source
        return source


def reading_key(settings: Settings, source: Source) -> Hashable:
    """Stands for every cell of `source`. A team file may change under the same name."""
    return source_key(settings), source.fingerprint


def _with_a_dataset(source: Source) -> Held:
    """The table, and room for a Dataset unless one has been made of it."""
    made = (ref() for ref in _prepared.valuerefs())
    dataset = next(
        (each for each in made if each and each.data.table is source.table), source.table
    )
    return {id(source): source.own_bytes, id(dataset): source.own_bytes}


def _prepare(key: Hashable, source: Source, settings: Settings, added: Added | None) -> _Prepared:
    with job("Preparing the columns", is_heavy=source.table.frame.size > HEAVY_CELLS):
        data = make_dataset(source, settings, added.rows if added else None)
        return _prepared.setdefault(key, _Prepared(data, starting_point(data)))
