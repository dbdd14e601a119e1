"""Saves a fitted estimator as its parameters, its typed rows and what it learned, and loads it."""

import os
from dataclasses import fields, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from knncore.data import Dataset, Table, Task, column_kinds, conform
from knncore.data.table import unique_names
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError
from knncore.files import written_whole
from knncore.limits import check_shape
from knncore.predict.archive import Archive, write_archive
from knncore.predict.estimators import KNNClassifier, KNNRegressor, NeighborsBase
from knncore.predict.fitted import FittedState
from knncore.predict.intervals import Calibration, Intervals
from knncore.predict.nearest_neighbors import NearestNeighbors
from knncore.predict.tables import has_names
from knncore.predict.training import TrainingData
from knncore.progress import Progress
from knncore.space.features import Features, read_days
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.learned.space import LearnedSpace
from knncore.space.text.model import text_model
from knncore.space.text.model_files import DOWNLOAD_COMMAND, INSTALL_COMMAND, is_ready

MODEL = "model"
"""The name of the document."""

_DTYPES = {
    "number": "float64",
    "category": "category",
    "ordered": "category",
    "date": "float64",
    "text": "str",
}


def stored_map(model: NeighborsBase) -> dict[str, np.ndarray] | None:
    """The learned metric, before any feature weights."""
    space = model.trained_.space
    return space.map.arrays() if isinstance(space, LearnedSpace) else None


def stored_intervals(model: NeighborsBase, progress: Progress | None) -> dict[str, Any] | None:
    """A regressor's held-out errors at its K, and the folds that any other K would use."""
    if not isinstance(model, KNNRegressor):
        return None
    calibration = model.intervals_.calibration(model.n_neighbors, progress)
    return {"splits": model.intervals_.splits, "calibration": calibration and vars(calibration)}


def restore_intervals(model: KNNRegressor, stored: dict[str, Any]) -> None:
    splits, calibrated = stored["splits"], None
    positions = [rows for split in splits or () for rows in split]
    if stored["calibration"] is not None:
        found = Calibration(**stored["calibration"])
        is_aligned = found.rows.shape == found.errors.shape == found.difficulties.shape
        if not is_aligned or not np.isfinite(found.errors).all():
            raise ValueError("its held-out errors don't match its rows")
        calibrated = model.n_neighbors, found
        positions.append(found.rows)
    every = np.arange(len(model.trained_.training))
    if not all(r.ndim == 1 and r.dtype.kind == "i" and np.isin(r, every).all() for r in positions):
        raise ValueError("its folds name rows that it lacks")
    model.intervals_ = Intervals(model.trained_, splits, calibrated)


def stored_text_model(model: NeighborsBase) -> str | None:
    """The fingerprint of the one that embedded the training rows, if any did."""
    columns = model.trained_.training.features.texts.values()
    return next(filter(None, (column.source.model for column in columns)), None)


def check_text_model(subject: str, params: dict[str, Any], X: Any, stored: object) -> None:
    is_by_meaning = params.get("text") == "meaning" and isinstance(X, pd.DataFrame)
    if not is_by_meaning or "text" not in column_kinds(X).values():
        return
    if not is_ready():
        raise KNNError(
            f"{subject} compares texts by meaning, and the text model is not on this machine. "
            f"Get it with {INSTALL_COMMAND} and {DOWNLOAD_COMMAND}."
        )
    if stored not in (None, text_model().fingerprint):
        raise KNNError(
            f"{subject} was fitted with another text model, whose fingerprint is "
            f"{quoted(stored)}. Set KNN_TEXT_MODEL to that one, or fit it again."
        )


class _Saved(NeighborsBase):
    """What a loaded estimator adds to a fitted one."""

    table_: Table | None = None
    """The columns and the dialect of the file that it was fitted on, without rows."""

    def features(self, X: Any) -> Features:
        """A DataFrame's columns, spellings, units and dates are matched to training's first."""
        check_is_fitted(self)
        is_named = has_names(self._table) and (isinstance(X, Table) or has_names(X))
        return super().features(conform(X, self._table) if is_named else X)

    def _new_engine(self, training_data: TrainingData, progress: Progress | None) -> FittedState:
        # The stored map serves the fit on loading alone. Any later fit learns its own.
        return FittedState(
            self.params(), training_data, progress, self.__dict__.pop("_stored_map", None)
        )


class SavedClassifier(_Saved, KNNClassifier):
    """A `KNNClassifier` from `load_model`."""


class SavedRegressor(_Saved, KNNRegressor):
    """A `KNNRegressor` from `load_model`."""


class SavedNeighbors(_Saved, NearestNeighbors):
    """A `NearestNeighbors` from `load_model`."""


_ESTIMATORS: dict[str, tuple[type, type]] = {
    "classification": (KNNClassifier, SavedClassifier),
    "regression": (KNNRegressor, SavedRegressor),
    "similarity": (NearestNeighbors, SavedNeighbors),
}


def save_model(
    model: NeighborsBase, path: str | os.PathLike[str], data: Dataset | None = None
) -> None:
    """Write a fitted estimator to a `.knn` file, which holds its training rows.

    With the `data` that it was fitted on, new files may lack a header, as on the Predict page.
    """
    document = model_document(model, data)
    with written_whole(path) as file:
        write_archive(file, {MODEL: document})


def load_model(source: str | os.PathLike[str] | bytes) -> Any:
    """The fitted estimator in a `.knn` file. Nothing in the file is run."""
    return model_in(Archive(source))


def model_document(
    model: NeighborsBase, data: Dataset | None = None, progress: Progress | None = None
) -> dict[str, Any]:
    """All that `model_in` needs. The rows are stored typed, so that nothing is guessed again."""
    _check_can_be_saved(model)
    table = getattr(model, "table_", None) if data is None else data.table
    return {
        "task": task_of(model),
        "params": model.get_params(deep=False),
        "X": model._table,
        "y": getattr(model, "_targets", None),
        "target": getattr(model, "target_name_", None) if data is None else data.target,
        "classes": getattr(model, "classes_", None),
        "learned": stored_map(model),
        "intervals": stored_intervals(model, progress),
        "text_model": stored_text_model(model),
        "table": table and vars(replace(table, frame=table.frame.iloc[:0], empty_rows=())),
    }


def model_in(archive: Archive) -> Any:
    document = archive.read(MODEL)
    with archive.reading():
        estimator = _ESTIMATORS[document["task"]][1]
        known = estimator().get_params()
        params = {n: v for n, v in document["params"].items() if n in known or v is not None}
        if unknown := sorted(params.keys() - known.keys()):
            raise KNNError(
                f"{archive.subject} uses {listed(unknown)}, which this KNN Explorer lacks. "
                "Open it in a newer release."
            )
        model = estimator(**params)
        if (learned := document["learned"]) is not None:
            model._stored_map = LearnedMap.from_arrays(learned)
        check_text_model(archive.subject, params, document["X"], document.get("text_model"))
        if isinstance(model, NearestNeighbors):
            model.fit(document["X"])
        else:
            # Unlike `fit`, this takes fewer rows than K, and classes yet to be seen.
            model.partial_fit(document["X"], document["y"], document["classes"])
        if isinstance(model, KNNRegressor):
            restore_intervals(model, document["intervals"])
        model.target_name_ = document["target"]
        if (table := document["table"]) is not None:
            model.table_ = Table(
                **{f.name: table[f.name] for f in fields(Table) if f.name in table}
            )
            if not isinstance(model.table_.frame, pd.DataFrame):
                raise TypeError("its table has no columns")
    return model


def as_fitted(model: NeighborsBase) -> Any:
    """The same fit as a plain estimator, for rows that are already typed."""
    plain = _ESTIMATORS[task_of(model)][0]()
    vars(plain).update(vars(model))
    return plain


def task_of(model: NeighborsBase) -> str:
    return next(task for task, (kind, _) in _ESTIMATORS.items() if isinstance(model, kind))


def _check_can_be_saved(model: Any) -> None:
    if not any(type(model) in kinds for kinds in _ESTIMATORS.values()):
        raise KNNError(
            f"The model is a {type(model).__name__}. Give one of knncore's three estimators."
        )
    if functions := [name for name, value in model.get_params().items() if callable(value)]:
        raise KNNError(
            f"The model's {functions[0]} is a function, which a .knn file can't hold, since "
            f"opening one runs no code. Choose a {functions[0]} by its name."
        )
    check_is_current(model)


def check_is_current(model: NeighborsBase) -> None:
    """Refuse a model that is not fitted, or whose parameters are no longer those of its fit."""
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise KNNError("The model is not fitted. Call fit first.") from error
    if model.params() != model.trained_.params:
        raise KNNError("The model's parameters have changed since it was fitted. Fit it again.")


def training_data(model: NeighborsBase) -> Dataset:
    """Columns without names are numbered, as in a file without a header."""
    X: Any = model._table
    if sparse.issparse(X):
        check_shape(*X.shape)
        X = pd.DataFrame(X.toarray())
    kinds, attrs = list(column_kinds(X).values()), X.attrs
    names = list(X.columns) if has_names(X) else unique_names([""] * X.shape[1])
    X = X.set_axis(names, axis="columns").reset_index(drop=True)
    dates = [name for name, kind in zip(names, kinds, strict=True) if kind == "date"]
    X = X.assign(**{name: read_days(X[name], name) for name in dates})
    X = X.astype({name: _DTYPES[kind] for name, kind in zip(names, kinds, strict=True)})
    X.attrs = attrs | {"text": [n for n, kind in zip(names, kinds, strict=True) if kind == "text"]}
    if dates:
        X.attrs["dates"] = dates
        X.attrs["times"] = dict.fromkeys(dates, "month first") | attrs.get("times", {})
    y = None
    if (task := task_of(model)) != "similarity":
        wanted = getattr(model, "target_name_", None)
        target = unique_names([*names, wanted if isinstance(wanted, str) else "target"])[-1]
        y = pd.Series(model._targets, name=target).dropna().infer_objects()
        X = X.loc[y.index]
    table = getattr(model, "table_", None) or Table(pd.concat([X, y], axis=1).iloc[:0])
    return Dataset(X, y, cast(Task, task), replace(table, notes=()))
