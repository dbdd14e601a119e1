"""From a project to its table, and from the table to a Dataset."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from knn_explorer.config import MB, config
from knn_explorer.jobs.messages import digest
from knn_explorer.jobs.pool import Pool
from knn_explorer.session.calls import QUICK_CELLS, Calls
from knn_explorer.session.project import File, Project
from knn_explorer.session.settings import DEFAULTS, READING, UPLOAD, Settings
from knn_explorer.store import team
from knncore import Dataset, KNNError, load_dataset, read_table
from knncore.caching import cached_property
from knncore.data import BUILT_IN, Table
from knncore.data.orders import sorted_labels
from knncore.data.wording import quoted
from knncore.evaluation.dependence import find_dependence
from knncore.predict.archive import Archive, write_archive
from knncore.space.text.model_files import is_ready
from knncore.studies.metrics.leaderboard import unsuited_metrics
from knncore.studies.starting_point import StartingPoint, starting_point

_BYTES_A_CELL = 4
_SMALL_BATCH_BYTES = 2**16
_PLAIN_TEXT = (".csv", ".tsv", ".txt", ".data")


@dataclass(frozen=True, eq=False)
class Source:
    """A table, with the fingerprint of its file, or the Dataset that a built-in set comes as."""

    title: str
    table: Table
    built_in: Dataset | None = None
    fingerprint: str | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.table.frame.columns)


@dataclass(frozen=True, eq=False)
class Prepared:
    """The data, with all that the frame around a page needs to know of it."""

    data: Dataset
    start: StartingPoint
    unsuited: dict[str, str]


@dataclass(frozen=True, eq=False)
class Loader:
    """A project's data, each part fetched from the cache or computed when it is first asked for."""

    project: Project
    id: str
    pool: Pool
    locale: str | None
    """The browser's, which helps to detect a file's encoding."""
    inputs: dict[Any, object] = field(default_factory=dict)

    @cached_property
    def file(self) -> File | None:
        """The table's, unless it is built in."""
        if (data := self.project.settings.data).startswith(team.PREFIX):
            return _team_file(data)
        if data == UPLOAD and self.project.table is None:
            raise KNNError("The uploaded file is no longer here. Upload it again.")
        return self.project.table

    @cached_property
    def source(self) -> Source:
        settings, label = self.project.settings, "Reading the table"
        reading, is_public = reading_of(settings), settings.data != UPLOAD
        calls = Calls(self.pool, self.id, is_public, None, 0, self.inputs)
        if self.file is None:
            source = calls.run(label, _built_in_source, settings.data, reading)
        else:
            file = replace(self.file, reading=reading | {"locale": self.locale})
            source = sized_for(file, calls).run(label, _read_source, keyed(file, calls))
        calls.known(source.table, calls.key(source))
        return source

    @property
    def batches(self) -> list[File]:
        return batches_of(self.project)

    @cached_property
    def calls(self) -> Calls:
        is_public = self.project.settings.data != UPLOAD and not self.batches
        table, cells = digest(self.source, self.inputs), self.source.table.frame.size
        cells += sum(batch.size for batch in self.batches) // _BYTES_A_CELL
        return Calls(self.pool, self.id, is_public, table, cells, self.inputs)

    @cached_property
    def added(self) -> pd.DataFrame | None:
        batches = [keyed(batch, self.calls) for batch in self.batches]
        return self.calls.run("Reading the added rows", rows_in, batches) if batches else None

    @cached_property
    def prepared(self) -> Prepared:
        calls, choices = self.calls, self.project.settings.group("dataset")
        found = calls.run("Preparing the columns", _prepare, self.source, choices, self.added)
        # Some studies try texts by meaning too, once the model for that has arrived.
        calls.known(found.data, calls.key(found, found.start.has_text and is_ready()))
        return found

    def release(self) -> None:
        """Hold nothing, so that an idle tab takes no memory that the cache can't give up."""
        for name in ("source", "added", "prepared"):
            vars(self).pop(name, None)
        self.inputs.clear()


def keyed(file: File, calls: Calls) -> File:
    """The file, which calls now know by its fingerprint, wherever its bytes are."""
    return calls.known(file, calls.key(file.name, file.fingerprint, sorted(file.reading.items())))


def sized_for(file: File, calls: Calls) -> Calls:
    """Calls that read this file. One that isn't plain text may unpack to any size."""
    least = 0 if file.name.lower().endswith(_PLAIN_TEXT) else QUICK_CELLS + 1
    return replace(calls, cells=max(calls.cells, least, file.size // _BYTES_A_CELL))


def reading_of(settings: Settings) -> dict[str, Any]:
    """The settings that shape the table, where they differ from their defaults."""
    # The seed shapes a generated table. For any other it only moves the splits.
    is_generated = settings.data in BUILT_IN and BUILT_IN[settings.data].generated
    names = ("rows", "overlap", "seed") if is_generated else READING
    return {n: value for n in names if (value := getattr(settings, n)) != getattr(DEFAULTS, n)}


def _built_in_source(name: str, reading: dict[str, Any]) -> Source:
    data = load_dataset(name, **{n: value for n, value in reading.items() if n not in READING})
    return Source(BUILT_IN[name].title, data.table, data)


def _read_source(file: File) -> Source:
    table = read_table(file.source, name=file.name, **file.reading)
    return Source(file.name, table, fingerprint=file.fingerprint)


def _team_file(data: str) -> File:
    """`data` is the setting that names it."""
    name = data.removeprefix(team.PREFIX)
    path = team.find(config().data_dir, name)
    try:
        status = path.stat()
        check_size(name, status.st_size)
        return File(name, _fingerprint(path, status.st_mtime_ns, status.st_size), path)
    except OSError as error:
        raise KNNError(f"{name} can't be read: {error.strerror}. Check its permissions.") from error


def check_size(name: str, size: int) -> None:
    if size > (most := config().max_file_bytes):
        raise KNNError(
            f"{quoted(name)} is {size / MB:,.1f} MB, and this server's limit for a table is "
            f"{most // MB} MB. Use a sample of the rows."
        )


def batches_of(project: Project) -> list[File]:
    """Its added rows. Those that were added to one sheet don't fit another."""
    return [batch for batch in project.added if batch.reading == reading_of(project.settings)]


def with_rows(project: Project, rows: pd.DataFrame) -> Project:
    """They join the last batch while that is small, so that no step stores all the rows again."""
    small = [batch for batch in batches_of(project)[-1:] if batch.size < _SMALL_BATCH_BYTES]
    return _rebatched(project, small, pd.concat([rows_in(small), rows]) if small else rows)


def without_last_row(project: Project) -> Project:
    last = batches_of(project)[-1:]
    return _rebatched(project, last, rows_in(last).iloc[:-1] if last else None)


def without_rows(project: Project) -> Project:
    return _rebatched(project, batches_of(project), None)


def _rebatched(project: Project, old: list[File], rows: pd.DataFrame | None) -> Project:
    added = [batch for batch in project.added if not any(batch is each for each in old)]
    if rows is not None and len(rows):
        added.append(rows_file(rows.reset_index(drop=True), reading_of(project.settings)))
    project = replace(project, added=tuple(added))
    if not any(each.is_added for each in project.corrections):
        return project
    # A row that is added later must not inherit the correction of one that was removed.
    reading, batches = reading_of(project.settings), batches_of(project)
    left = len(rows_in(batches)) if batches else 0
    kept = (
        c for c in project.corrections if not c.is_added or c.reading != reading or c.row < left
    )
    return replace(project, corrections=tuple(kept))


def rows_file(rows: pd.DataFrame, reading: dict[str, Any]) -> File:
    """A batch of added rows, in the container of a `.knn` file, which keeps every cell's type."""
    write_archive(file := io.BytesIO(), {"rows": rows})
    return replace(File.of("added rows", file.getvalue()), reading=reading)


def rows_in(batches: Sequence[File]) -> pd.DataFrame:
    archives = (Archive(file.content(), file.name) for file in batches)
    return pd.concat([archive.read("rows") for archive in archives], ignore_index=True)


def _prepare(source: Source, choices: dict[str, Any], added: pd.DataFrame | None) -> Prepared:
    """`choices` are the settings of the Dataset, and `added` follows the table's own rows."""
    data = _dataset(source, dict(choices), added)
    if data.has_target:
        # Every page asks, and this is where the wait shows its progress.
        find_dependence(data)
    return Prepared(data, starting_point(data), unsuited_metrics(data.X))


def _dataset(source: Source, choices: dict[str, Any], added: pd.DataFrame | None) -> Dataset:
    if source.built_in is not None:
        if added is None and not any(choices.values()):
            return source.built_in
        if choices["task"] != "similarity":
            choices["target"] = choices["target"] or source.built_in.y.name
    frame, codes = source.table.frame, choices["missing_codes"]
    choices["kinds"] = dict(choices["kinds"])
    choices["missing_codes"] = None if codes is None else dict(codes)
    choices["orders"] = {name: _labels_at(frame[name], at) for name, at in choices["orders"]}
    data = Dataset.from_table(source.table, **choices)
    if added is None:
        return data
    # The added rows must not change how a column is read or typed, or which is the target.
    kinds = dict.fromkeys(data.left_out, "left_out") | data.kinds
    choices |= {"target": data.target, "task": data.task, "kinds": kinds}
    choices |= {"missing_codes": data.missing_codes, "orders": data.orders}
    frame = pd.concat([frame, added], ignore_index=True)[frame.columns]
    longer = Dataset.from_table(replace(source.table, frame=frame), **choices)
    return replace(longer, left_out=data.left_out)


def _labels_at(column: pd.Series, places: tuple[int, ...]) -> list[object]:
    labels = sorted_labels(column)
    if sorted(places) != list(range(len(labels))):
        raise KNNError(f"The order of {quoted(column.name)} was set for other labels than it has.")
    return [labels[place] for place in places]


@lru_cache(maxsize=500)
def _fingerprint(path: Path, modified: int, size: int) -> str:
    """A team file may change under the same name."""
    return File.of(path.name, path.read_bytes()).fingerprint
