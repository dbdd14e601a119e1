"""A project as it is stored: what a `.knn` file holds beside the model."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from knn_explorer.state.runs import MAX_RUNS, Run
from knn_explorer.state.settings import Settings
from knn_explorer.state.sources import Upload
from knn_explorer.state.stored import Stored, from_file, to_file
from knncore.predict.archive import Archive

PROJECT = "project"
"""The name of the document."""


@dataclass(frozen=True)
class StoredRun:
    name: str
    stored: Stored
    is_automatic: bool


@dataclass(frozen=True, eq=False)
class Project:
    upload: Upload | None
    """None for a built-in set, which the settings name."""
    stored: Stored
    added: pd.DataFrame | None = None
    runs: tuple[StoredRun, ...] = ()


class _Checked(BaseModel):
    model_config = ConfigDict(strict=True, arbitrary_types_allowed=True)


class _File(_Checked):
    name: str = Field(max_length=1_000)
    content: bytes


class _Run(_Checked):
    name: str = Field(min_length=1)
    settings: dict[str, Any]
    is_automatic: bool


class _Document(_Checked):
    file: _File | None
    settings: dict[str, Any]
    added: pd.DataFrame | None
    runs: list[_Run] = Field(max_length=MAX_RUNS)


def project_document(
    upload: Upload | None, settings: Settings, added: pd.DataFrame | None, runs: list[Run]
) -> dict[str, Any]:
    """Settings are as in a settings file, so that its migrations serve them too."""
    return {
        "file": upload and {"name": upload.name, "content": upload.content},
        "settings": json.loads(to_file(settings)),
        "added": added,
        "runs": [vars(run) | {"settings": json.loads(to_file(run.settings))} for run in runs],
    }


def project_in(archive: Archive) -> Project:
    def stored(settings: dict[str, Any]) -> Stored:
        return from_file(json.dumps(settings).encode())

    with archive.reading():
        found = _Document.model_validate(archive.read(PROJECT))
        upload = Upload.of(found.file.name, found.file.content) if found.file else None
        runs = (StoredRun(run.name, stored(run.settings), run.is_automatic) for run in found.runs)
        return Project(upload, stored(found.settings), found.added, tuple(runs))
