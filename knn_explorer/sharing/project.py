"""Saves the workspace as one `.knn` file, which is both the project and the model."""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

from knn_explorer.hosting import team
from knn_explorer.hosting.jobs import turn
from knn_explorer.state.project import PROJECT, project_document
from knn_explorer.state.settings import UPLOAD, Settings
from knn_explorer.state.sources import Upload, team_file
from knn_explorer.state.visitor import Visitor
from knn_explorer.state.workspace import Workspace
from knncore import KNNError
from knncore.predict.archive import write_archive
from knncore.predict.estimators import NeighborsBase
from knncore.predict.saving import MODEL, model_document
from knncore.progress import Progress


def project_name(work: Workspace) -> str:
    name = work.settings.data if work.source.built_in else PurePath(work.source.title).name
    return f"{name.partition('.')[0] or 'project'}.knn"


def project_writer(person: Visitor, work: Workspace) -> Callable[[], bytes]:
    """Takes what is on show now. The function that it returns needs no Streamlit."""
    upload = _table_file(person, work)
    added = person.added.rows if person.added else None
    settings = _portable(person.settings, work)
    runs = [replace(r, settings=_portable(r.settings, work)) for r in person.table.runs.all]

    def write() -> bytes:
        with turn(work.is_big) as wait:

            def take_turns(done: float) -> None:
                wait(lambda place: None)

            take_turns(0)
            documents = {
                MODEL: model_document(_fitted(work, take_turns), work.data, take_turns),
                PROJECT: project_document(upload, settings, added, runs),
            }
            write_archive(file := io.BytesIO(), documents)
        return file.getvalue()

    return write


def _fitted(work: Workspace, progress: Progress) -> NeighborsBase:
    if not work.data.has_target:
        return work.settings.finder().fit(work.data.X)
    return work.drawn_validation.fit(work.model, work.data, progress)


def _table_file(person: Visitor, work: Workspace) -> Upload | None:
    if work.source.built_in is not None:
        return None
    data = work.settings.data
    upload = person.table.upload if data == UPLOAD else team_file(data.removeprefix(team.PREFIX))
    if upload is None or upload.fingerprint != work.source.fingerprint:
        raise KNNError("The table's file has changed since it was opened. Reload the page.")
    return upload


def _portable(settings: Settings, work: Workspace) -> Settings:
    """A team file becomes an upload, and a pick's held-out score stays valid if it was."""
    if not settings.data.startswith(team.PREFIX):
        return settings
    moved = settings.changed(data=UPLOAD, file=work.source.fingerprint)
    if (tuned := settings.tuned) is None or tuned.of != settings.digest():
        return moved
    is_of_these_rows = tuned.rows == work.rows_digest
    rows = replace(work, settings=moved).rows_digest if is_of_these_rows else tuned.rows
    return moved.changed(tuned=replace(tuned, of=moved.digest(), rows=rows))
