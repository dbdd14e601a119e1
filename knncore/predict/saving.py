"""Saves a fitted estimator as its parameters, its rows and what it learned, and loads it."""

import os
from dataclasses import asdict, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, TypeAdapter
from scipy import sparse

from knncore.data import Dataset, column_kinds
from knncore.data.formats import PLAIN, ColumnFormat, TableFormat
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError
from knncore.files import written_whole
from knncore.predict.archive import Archive, write_archive
from knncore.predict.estimators import (
    KNNClassifier,
    KNNModel,
    KNNRegressor,
    NeighborsBase,
    check_is_current,
)
from knncore.predict.intervals import Calibration, Intervals
from knncore.predict.nearest_neighbors import NearestNeighbors
from knncore.progress import Progress
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.learned.space import LearnedSpace
from knncore.space.text.model import text_model
from knncore.space.text.model_files import DOWNLOAD_COMMAND, INSTALL_COMMAND, is_ready
from knncore.space.warping import DEFAULT_WINDOW

MODEL = "model"
"""The name of the document."""

_ESTIMATORS: dict[str, type[NeighborsBase]] = {
    "classification": KNNClassifier,
    "regression": KNNRegressor,
    "similarity": NearestNeighbors,
}
_COLUMN_FORMAT = TypeAdapter(ColumnFormat)


class _Typed(BaseModel):
    model_config = ConfigDict(strict=True, arbitrary_types_allowed=True)


class _Params(_Typed):
    """Each estimator has some of these, and checks their values itself."""

    n_neighbors: int
    metric: str
    p: float
    scaling: str
    feature_weights: dict[Any, float] | None
    algorithm: str
    text: str = "words"
    window: float = DEFAULT_WINDOW
    weights: str = "uniform"
    tie_break: str = "nearest"
    class_weight: str | dict[Any, float] | None = None
    costs: dict[tuple[Any, Any], float] | None = None
    threshold: tuple[Any, float] | None = None
    aggregate: str = "mean"
    radius: float = 1.0
    n_jobs: int | None = None


class _Format(_Typed):
    columns: dict[Any, dict[str, Any]]
    header: tuple[str, ...]
    separator: str | None
    decimal: Literal[".", ","]


class _Calibration(_Typed):
    rows: np.ndarray
    errors: np.ndarray
    difficulties: np.ndarray


class _Intervals(_Typed):
    splits: list[tuple[np.ndarray, np.ndarray]] | None
    calibration: _Calibration | None


class _Document(_Typed):
    """`model.json`."""

    task: Literal["classification", "regression", "similarity"]
    params: _Params
    X: pd.DataFrame | sparse.csr_array
    format: _Format
    y: np.ndarray | None
    target: str | int | float | tuple[Any, ...] | None
    classes: np.ndarray | None
    learned: dict[str, np.ndarray] | None
    intervals: _Intervals | None
    text_model: str | None


def save_model(
    model: NeighborsBase, path: str | os.PathLike[str], data: Dataset | None = None
) -> None:
    """Write a fitted estimator to a `.knn` file, which holds its training rows and no code.

    Parameters
    ----------
    model : a fitted KNNClassifier, KNNRegressor or NearestNeighbors
    path : path
        Written whole or not at all.
    data : Dataset, optional
        Gives the table's layout and the target's name, to a model that was not fitted on `data.X`.
    """
    document = model_document(model, data)
    with written_whole(path) as file:
        write_archive(file, {MODEL: document})


def load_model(source: str | os.PathLike[str] | bytes) -> Any:
    """The fitted estimator in a `.knn` file. Nothing in the file is run, and nothing is fetched.

    Parameters
    ----------
    source : path or bytes

    Returns
    -------
    KNNClassifier, KNNRegressor or NearestNeighbors, which answers as the one that was saved
    """
    return model_in(Archive(source))


def model_document(
    model: NeighborsBase, data: Dataset | None = None, progress: Progress | None = None
) -> dict[str, Any]:
    """All that `model_in` needs. The format names every kind, so that nothing is guessed again."""
    _check_can_be_saved(model)
    state, X = model.trained_, model._table
    spelling = state.space.schema.format
    if data is not None:
        spelling = replace(data.format, columns={**data.format.columns, **spelling.columns})
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        X.attrs = {}
    intervals = None
    if isinstance(model, KNNRegressor):
        calibration = model.intervals_.calibration(model.n_neighbors, progress)
        intervals = {
            "splits": model.intervals_.splits,
            "calibration": calibration and vars(calibration),
        }
    embedded = (column.source.model for column in state.training.features.texts.values())
    return {
        "task": task_of(model),
        "params": model.get_params(deep=False),
        "X": X,
        "format": asdict(spelling),
        "y": getattr(model, "_targets", None),
        "target": getattr(model, "target_name_", None) if data is None else data.target,
        "classes": getattr(model, "classes_", None),
        "learned": stored_map(model),
        "intervals": intervals,
        "text_model": next(filter(None, embedded), None),
    }


def model_in(archive: Archive) -> Any:
    stored = archive.read(MODEL)
    with archive.reading():
        stored = _from_version_1(stored) if archive.version == 1 else stored
        document = _Document.model_validate(stored)
        estimator = _ESTIMATORS[document.task]
        known = estimator().get_params()
        params = {n: v for n, v in stored["params"].items() if n in known or v is not None}
        if unknown := sorted(params.keys() - known.keys()):
            raise KNNError(
                f"{archive.subject} uses {listed(unknown)}, which this KNN Explorer lacks. "
                "Open it in a newer release."
            )
        model, X = estimator(**params), document.X
        if isinstance(X, pd.DataFrame):
            columns = document.format.columns.items()
            formats = {name: _COLUMN_FORMAT.validate_python(each) for name, each in columns}
            replace(TableFormat(**dict(document.format)), columns=formats).attach(X)
            _check_text_model(archive.subject, document, X)
        if not isinstance(model, KNNModel):
            return model.fit(X)
        learned = None if document.learned is None else LearnedMap.from_arrays(document.learned)
        if document.y is None or (document.intervals is None) == isinstance(model, KNNRegressor):
            raise ValueError("its parts are not those of its task")
        model._fit_batch(X, document.y, [document.classes], learned)
        model.target_name_ = document.target
        if document.intervals is not None:
            model.intervals_ = _restored_intervals(model, document.intervals)
    return model


def stored_map(model: NeighborsBase) -> dict[str, np.ndarray] | None:
    """The learned metric, before any feature weights."""
    space = model.trained_.space
    return space.map.arrays() if isinstance(space, LearnedSpace) else None


def task_of(model: NeighborsBase) -> str:
    return next(task for task, kind in _ESTIMATORS.items() if isinstance(model, kind))


def _restored_intervals(model: KNNModel, stored: _Intervals) -> Intervals:
    positions, calibrated = [rows for split in stored.splits or () for rows in split], None
    if (found := stored.calibration) is not None:
        is_aligned = found.rows.shape == found.errors.shape == found.difficulties.shape
        if not is_aligned or not np.isfinite(found.errors).all():
            raise ValueError("its held-out errors don't match its rows")
        calibrated = model.n_neighbors, Calibration(**dict(found))
        positions.append(found.rows)
    every = np.arange(len(model.trained_.training))
    if not all(r.ndim == 1 and r.dtype.kind == "i" and np.isin(r, every).all() for r in positions):
        raise ValueError("its folds name rows that it lacks")
    return Intervals(model.trained_, stored.splits, calibrated)


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept the format in the rows' `attrs` and in an empty table."""
    X, table = stored["X"], stored["table"] or {}
    attrs, columns = getattr(X, "attrs", {}), dict[Any, ColumnFormat]()

    def note(name: Any, **values: Any) -> None:
        columns[name] = replace(columns.get(name, PLAIN), **values)

    if isinstance(X, pd.DataFrame):
        X.attrs = {}
        for name, kind in column_kinds(X).items():
            # It took only strings of three words or more for text, unless told.
            if (
                kind == "text"
                and X[name].dropna().astype("str").drop_duplicates().str.count(" ").mean() < 2
            ):
                note(name, kind="category")
    for name in attrs.get("text", ()):
        note(name, kind="text")
    for name in attrs.get("dates", ()):
        note(name, kind="date", time="date")
    for name, time in attrs.get("times", {}).items():
        note(name, time="clock" if time == "clock" else "date", day_first=time == "day first")
    fields = {"units": "unit", "missing_marks": "missing_marks", "missing_codes": "missing_code"}
    for key, field in fields.items():
        for name, value in attrs.get(key, {}).items():
            note(name, **{field: value})
    header = tuple(table["frame"].columns) if table else ()
    spelling = TableFormat(columns, header, table.get("separator"), table.get("decimal", "."))
    return {"text_model": None} | stored | {"format": asdict(spelling)}


def _check_can_be_saved(model: Any) -> None:
    if type(model) not in _ESTIMATORS.values():
        raise KNNError(
            f"The model is a {type(model).__name__}. Give one of knncore's three estimators."
        )
    if functions := [name for name, value in model.get_params().items() if callable(value)]:
        raise KNNError(
            f"The model's {functions[0]} is a function, which a .knn file can't hold, since "
            f"opening one runs no code. Choose a {functions[0]} by its name."
        )
    check_is_current(model)


def _check_text_model(subject: str, document: _Document, X: pd.DataFrame) -> None:
    """A file names its text model, which opening it checks and never fetches."""
    if document.params.text != "meaning" or "text" not in column_kinds(X).values():
        return
    if not is_ready():
        raise KNNError(
            f"{subject} compares texts by meaning, and the text model is not on this machine. "
            f"Get it with {INSTALL_COMMAND} and {DOWNLOAD_COMMAND}."
        )
    if document.text_model not in (None, text_model().fingerprint):
        raise KNNError(
            f"{subject} was fitted with another text model, whose fingerprint is "
            f"{quoted(document.text_model)}. Set KNN_TEXT_MODEL to that one, or fit it again."
        )
