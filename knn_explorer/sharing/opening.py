"""Opens a `.knn` file in a tab. Nothing is changed until all of it has been read and tried."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from knn_explorer.session.calls import Calls
from knn_explorer.session.corrections import corrected
from knn_explorer.session.picks import keep_picks
from knn_explorer.session.project import File, Project, key_of
from knn_explorer.session.session import Session
from knn_explorer.session.settings import DEFAULTS, UPLOAD, USUAL_K, Settings
from knn_explorer.session.stored import Stored
from knn_explorer.session.tables import check_size, reading_of, rows_file, rows_in, sized_for
from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.library_models import as_project, training_dataset
from knn_explorer.sharing.project import PROJECT
from knncore import Dataset, KNNError, Pick
from knncore.data import BUILT_IN
from knncore.data.wording import counted, listed, quoted
from knncore.evaluation.picks import Search
from knncore.predict.archive import Archive
from knncore.predict.estimators import NeighborsBase
from knncore.predict.saving import model_in, stored_map

_SEARCH_OF_A_PAGE: dict[str, Search] = {"tune": "tuning", "metrics": "leaderboard"}
_SEARCHED = ("metric", "p", "scaling", "weights", "feature_weights", "aggregate", "text")


class _Beside(BaseModel):
    """What the file holds beside the project's document."""

    model_config = ConfigDict(strict=True)
    contents: dict[str, bytes]
    records: list[list[str]]


@dataclass(frozen=True, eq=False)
class _Unpacked:
    document: dict[str, Any]
    contents: dict[str, bytes]
    records: list[tuple[str, str, str]]
    is_version_1: bool
    params: dict[str, object]
    cells: str
    learned: np.ndarray | None


def open_project(tab: Session, file: File) -> None:
    # It belongs to no project yet, so what is computed from it is dropped at once.
    calls = sized_for(file, Calls(tab.pool, tab.id, False, None))
    found = calls.run("Opening the project", _unpacked, file)
    tab.pool.forget(tab.id)
    project, picks, notices = _read(tab, found, quoted(file.name))
    key = key_of(project.settings)
    notices += _differences(corrected(tab.workspace(key, project).checked()), found)
    tab.act(f"opening {file.name}", lambda own: _joined(own, project), key)
    tab.settle()
    if tab.refusal is None:
        keep_picks(tab.work.history, picks)
        kept = tab.work.history.records()
        for kind, name, document in found.records:
            if (kind, name) not in kept:
                tab.work.history.keep(kind, name, document)
        # A link that was waiting for this very table goes on to open.
        is_awaited = tab.awaited is not None and key_of(tab.awaited.table()) == key
        tab.awaited, tab.notices = tab.awaited if is_awaited else None, notices


def picks_of(stored: Stored, work: Workspace) -> list[Pick]:
    """Those that a stored view's model, in `work`, comes from. Raises ValueError for a bad one."""
    if stored.version >= 3:
        return stored.picks(work.source.columns)
    # Earlier versions named the page that picked. The search is scored again, from the defaults.
    page = stored.picked.get("by") if isinstance(stored.picked, dict) else None
    if (search := _SEARCH_OF_A_PAGE.get(str(page))) is None or not work.data.has_target:
        return []
    asked = work.project.settings.changed(**{name: getattr(DEFAULTS, name) for name in _SEARCHED})
    start = work.with_dataset(asked).model_any_k.set_params(n_neighbors=USUAL_K)
    return [Pick.of(search, start, work.model, work.data)]


def _unpacked(file: File) -> _Unpacked:
    archive = Archive(file.content(), file.name)
    model = model_in(archive)
    with archive.reading():
        if not archive.has(PROJECT):
            document = _of_one_table(*as_project(model, file.name))
        elif archive.version == 1:
            document = _from_version_1(archive.read(PROJECT))
        else:
            document = archive.read(PROJECT)
        beside, learned = _Beside.model_validate(document), stored_map(model)
        for each in Project.of_document(document, beside.contents.__getitem__).all_files():
            if File.of(each.name, each.content()).fingerprint != each.fingerprint:
                raise ValueError(f"{each.name} is not the file that was saved")
        return _Unpacked(
            document,
            beside.contents,
            [(kind, name, text) for kind, name, text in beside.records],
            archive.version == 1,
            _params(model),
            _cells(training_dataset(model)),
            None if learned is None else learned["vectors"],
        )


def _of_one_table(table: File | None, settings: Any, *added: File) -> dict[str, Any]:
    project = Project(Settings(), table, added)
    contents = {file.fingerprint: file.content() for file in project.all_files()}
    return project.document() | {"settings": settings, "contents": contents, "records": []}


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """It had the table's file, the rows added to the sheet in use, the settings and the runs."""
    table = old["file"] and File.of(old["file"]["name"], old["file"]["content"])
    added = [] if old["added"] is None else [rows_file(pd.DataFrame(old["added"]), {})]
    return _of_one_table(table, old["settings"], *added) | {"runs": old["runs"]}


def _read(tab: Session, found: _Unpacked, subject: str) -> tuple[Project, list[Pick], list[str]]:
    """The project, with its settings checked against its table, and a notice for each bad one."""
    unchecked = Project.of_document(found.document, found.contents.__getitem__)
    for file in [*filter(None, [unchecked.table]), *unchecked.files.values()]:
        check_size(file.name, file.size)
    # The table is the one in the file, and never one that the settings point to on the server.
    if (table := unchecked.table) is None and unchecked.settings.data not in BUILT_IN:
        raise KNNError(f"{subject} lacks its table. Save it again, or use a newer release.")
    named = (
        {"data": UPLOAD, "file": table.fingerprint} if table else {"data": unchecked.settings.data}
    )
    notices: list[list[str]] = []
    picks: list[Pick] = []

    def checked(stored: Stored) -> Settings:
        settings, bad_values = replace(stored, values=stored.values | named).opened(
            lambda reading: tab.workspace(key_of(reading), Project(reading, table)).source.table
        )
        notices.append(bad_values)
        if stored.picked is not None:
            # A saved run that the table refuses has no score to flatter.
            with suppress(ValueError):
                picks.extend(
                    picks_of(stored, tab.workspace(key_of(settings), Project(settings, table)))
                )
        return settings

    project = Project.of_document(found.document, found.contents.__getitem__, checked)
    if found.is_version_1:
        reading = reading_of(project.settings)
        project = replace(project, added=tuple(replace(f, reading=reading) for f in project.added))
    return project, picks, notices[0]


def _joined(own: Project, opened: Project) -> Project:
    """The browser may have this table already, and then keeps what it made for it."""
    reading = reading_of(opened.settings)
    ours, theirs = ([f for f in each.added if f.reading == reading] for each in (own, opened))
    if ours:
        rows = rows_in(ours).astype(object)
        if not theirs or not rows_in(theirs).iloc[: len(rows)].astype(object).equals(rows):
            raise KNNError(
                f"You have added {counted(len(rows), 'row')} to this table, and the project lacks "
                "some. To open it, first save your own project, and remove them on Predict."
            )
    kept = [batch for batch in own.added if batch.reading != reading]
    new = [batch for batch in opened.added if all(batch.reading != k.reading for k in kept)]
    settings = opened.settings.changed(present=own.settings.present)
    joined = Project(settings, opened.table, (*kept, *new), {**own.files, **opened.files}, own.runs)
    return joined.with_runs(opened.runs).corrected([*own.corrections, *opened.corrections])


def _differences(work: Workspace, found: _Unpacked) -> list[str]:
    """Notices of whatever makes the app's model another than the file's."""
    consequence = "so its predictions here may differ from those of the file itself."
    notices, ours = [], _params(work.finder)
    if work.run("Checking the table", _cells, work.data) != found.cells:
        notices.append(f"The table is read differently than when it was saved, {consequence}")
    if names := [name for name, value in found.params.items() if ours[name] != value]:
        notices.append(f"The app can't take the model's {listed(names)}, {consequence}")
    if not notices and found.learned is not None:
        # The app learns from the rows again, and another processor may round differently.
        again = stored_map(work.fitted())
        if again is None or not np.array_equal(again["vectors"], found.learned):
            notices.append(f"The metric is learned a little differently here, {consequence}")
    return notices


def _params(model: NeighborsBase) -> dict[str, object]:
    params = model.params()
    # Columns may have been renamed.
    weights = sorted((params.feature_weights or {}).values())
    return vars(params) | {"K": model.n_neighbors, "feature_weights": weights}


def _cells(data: Dataset) -> str:
    """Stands for the numbers, and for which labels are equal, whatever their spelling."""
    digest = hashlib.sha256()
    for _, column in pd.concat([data.X, data.y], axis=1).items():
        coded = column.to_numpy() if column.dtype.kind in "iuf" else pd.factorize(column)[0]
        digest.update(np.nan_to_num(coded + 0.0, nan=np.inf).astype(float).tobytes())
    return digest.hexdigest()
