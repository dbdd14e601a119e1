"""Saves a project whole as one `.knn` file, which is also its fitted model."""

import io
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from knn_explorer.jobs.pool import Request
from knn_explorer.session.corrections import corrected
from knn_explorer.session.project import File, Project
from knn_explorer.session.settings import UPLOAD
from knn_explorer.session.tables import keyed
from knn_explorer.session.workspace import Workspace
from knn_explorer.store import team
from knncore import Dataset, Validation
from knncore.predict.archive import write_archive
from knncore.predict.estimators import KNNModel, NeighborsBase
from knncore.predict.saving import MODEL, model_document
from knncore.progress import Progress, part

PROJECT = "project"
"""The name of the document."""


def project_name(work: Workspace) -> str:
    name = work.settings.data if work.source.built_in else PurePath(work.source.title).name
    return f"{name.partition('.')[0] or 'project'}.knn"


def saving(work: Workspace) -> Request[bytes]:
    """The job that gives the file of what is on show now."""
    project, calls = _portable(work), work.private
    records = [[*place, document] for place, document in work.history.records().items()]
    files = [keyed(file, calls) for file in project.all_files()]
    work = corrected(work)
    terms = work.finder, work.data, work.drawn_validation
    document = project.document() | {"records": records}
    return calls.request("Saving the project", _file, *terms, document, files)


def _file(
    model: NeighborsBase,
    data: Dataset,
    validation: Validation,
    document: dict[str, Any],
    files: list[File],
    progress: Progress | None = None,
) -> bytes:
    if isinstance(model, KNNModel):
        validation.fit(model, data, part(progress, 0, 3))
    else:
        model.fit(data.X)
    documents = {
        MODEL: model_document(model, data, part(progress, 1, 3)),
        PROJECT: document | {"contents": {file.fingerprint: file.content() for file in files}},
    }
    write_archive(written := io.BytesIO(), documents)
    return written.getvalue()


def _portable(work: Workspace) -> Project:
    """A team file becomes an upload."""
    project = work.project
    if not project.settings.data.startswith(team.PREFIX):
        return project
    table: dict[str, Any] = {"data": UPLOAD, "file": work.source.fingerprint}
    runs = tuple(replace(run, settings=run.settings.changed(**table)) for run in project.runs)
    settings = project.settings.changed(**table)
    return replace(project, settings=settings, table=work.loader.file, runs=runs)
