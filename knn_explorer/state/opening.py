"""Opens a `.knn` file in a tab. Nothing is changed until all of it has been read and tried."""

from dataclasses import replace

import numpy as np
import pandas as pd

from knn_explorer.hosting.config import MB, config
from knn_explorer.hosting.jobs import job
from knn_explorer.state.browsers import browsers
from knn_explorer.state.library_models import as_project, training_dataset
from knn_explorer.state.loading import FILE_GROWTH, Loader, reading_key
from knn_explorer.state.migrations import with_guesses_of
from knn_explorer.state.project import PROJECT, Project, project_in
from knn_explorer.state.runs import Run
from knn_explorer.state.settings import UPLOAD, Settings
from knn_explorer.state.sources import Source, source_key
from knn_explorer.state.stored import Stored
from knn_explorer.state.tables import Added, KeptTable
from knn_explorer.state.visitor import Visitor
from knn_explorer.state.workspace import Workspace
from knncore import Dataset, KNNError
from knncore.data import BUILT_IN
from knncore.data.wording import counted, listed
from knncore.predict.archive import Archive, is_knn_file
from knncore.predict.estimators import NeighborsBase
from knncore.predict.saving import model_in, stored_map

_LARGE_FILE = 20 * MB


def is_project(name: str, content: bytes) -> bool:
    """The name counts too, so that a file damaged at its start is refused as a project."""
    return is_knn_file(content) or name.lower().endswith(".knn")


def open_project(person: Visitor, name: str, content: bytes) -> None:
    archive = Archive(content, name)
    browsers.require({id(content): FILE_GROWTH * archive.unpacked_bytes})
    with job("Opening the project", is_heavy=archive.unpacked_bytes > _LARGE_FILE):
        model = model_in(archive)
        with archive.reading():
            project = project_in(archive) if archive.has(PROJECT) else as_project(model, name)
    reader = _Reader(project, archive.subject)
    settings, notices = reader.settings(project.stored)
    runs = [Run.of(r.name, reader.settings(r.stored)[0], r.is_automatic) for r in project.runs]
    added = None if project.added is None else Added.of(project.added)
    with archive.reading():
        work = reader.loader.load(settings, reader.table, person.browser.id, added).work
        notices += _differences(work, model)
    _take_in(person, name, reader.table, settings, work, added, runs)
    person.awaited, person.notices = None, notices


class _Reader:
    """Reads a project's table apart from the browser's own."""

    def __init__(self, project: Project, subject: str) -> None:
        upload, most = project.upload, config().max_file_bytes
        if upload is not None and len(upload.content) > most:
            raise KNNError(
                f"The table in {subject} is {len(upload.content) / MB:,.0f} MB, and this server's "
                f"limit is {most // MB} MB. Open it on a server with a higher limit."
            )
        named, _ = project.stored.settings(None)
        # The table is the one in the file, and never one that the settings point to on the server.
        if upload is None and named.data not in BUILT_IN:
            raise KNNError(f"{subject} lacks its table. Save it again, or use a newer release.")
        self._id = {"data": UPLOAD, "file": upload.fingerprint} if upload else {"data": named.data}
        self.loader = Loader()
        self.table = KeptTable(named.changed(**self._id), upload and browsers.shared_copy(upload))
        self._sources: dict[object, Source] = {}

    def settings(self, stored: Stored) -> tuple[Settings, list[str]]:
        stored = replace(stored, values=stored.values | self._id)
        reading, _ = stored.settings(None)
        if (key := source_key(reading)) not in self._sources:
            self._sources = {key: self.loader.source(reading, self.table)}
        source = self._sources[key]
        settings, notices = stored.settings(source.columns)
        return with_guesses_of(stored.version, settings, source.table.frame), notices


def _take_in(
    person: Visitor,
    name: str,
    opened: KeptTable,
    settings: Settings,
    work: Workspace,
    added: Added | None,
    runs: list[Run],
) -> None:
    """The browser may have this table already, and then keeps what it made for it."""
    table, key = person.table_of(settings.data, settings.file), reading_key(settings, work.source)
    wanted = {id(added): added.size} if added else {}
    if opened.upload is not None:
        wanted[id(opened.upload.content)] = len(opened.upload.content)
    with table.adding, browsers.room_for(wanted):
        if (own := table.added.get(key)) and not _starts_with(added, own):
            raise KNNError(
                f"You have added {counted(len(own.rows), 'row')} to this table, and the project "
                "lacks some. To open it, first save your own project, and remove them on Predict."
            )
        table.runs.add(runs)
        if table.has_opened and not Run.of(name, settings).is_of(table.settings):
            table.runs.keep_before(f"opening {name}", table.settings)
        table.upload, table.is_refused = opened.upload, False
        if added is not None:
            table.added[key] = added
    person.browser.notice = None
    person.show(settings.changed(present=person.settings.present))
    person.open()


def _starts_with(added: Added | None, own: Added) -> bool:
    first = None if added is None else added.rows.iloc[: len(own.rows)].astype(object)
    return first is not None and first.equals(own.rows.astype(object))


def _differences(work: Workspace, model: NeighborsBase) -> list[str]:
    """Notices of whatever makes the app's model another than the file's."""
    consequence = "so its predictions here may differ from those of the file itself."
    saved, shown = training_dataset(model), work.data
    notices = []
    if not _same_cells(saved, shown):
        notices.append(f"The table is read differently than when it was saved, {consequence}")
    ours, theirs = _params(work.finder), _params(model)
    if names := [name for name in theirs if ours[name] != theirs[name]]:
        notices.append(f"The app can't take the model's {listed(names)}, {consequence}")
    if not notices and (learned := stored_map(model)) is not None:
        # The app learns from the rows again, and another processor may round differently.
        with work.job("Learning the metric", work.model.fit) as extras:
            again = stored_map(work.drawn_validation.fit(work.model, shown, **extras))
        if again is None or not np.array_equal(again["vectors"], learned["vectors"]):
            notices.append(f"The metric is learned a little differently here, {consequence}")
    return notices


def _params(model: NeighborsBase) -> dict[str, object]:
    params = model.params()
    # Columns may have been renamed.
    weights = sorted((params.feature_weights or {}).values())
    return vars(params) | {"K": model.n_neighbors, "feature_weights": weights}


def _same_cells(*both: Dataset) -> bool:
    first, second = (pd.concat([data.X, data.y], axis=1) for data in both)
    if first.shape != second.shape:
        return False
    pairs = zip(first.items(), second.items(), strict=True)
    return all(np.array_equal(_coded(a), _coded(b), equal_nan=True) for (_, a), (_, b) in pairs)


def _coded(column: pd.Series) -> np.ndarray:
    """Numbers as they are, and labels by which of them are equal, whatever their spelling."""
    return column.to_numpy() if column.dtype.kind in "iuf" else pd.factorize(column)[0]
