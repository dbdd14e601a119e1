"""Saves a fitted estimator as its parameters, its typed rows and what it learned, and loads it."""

import os
from dataclasses import fields, replace
from typing import Any

import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from knncore.data import Dataset, Table, conform
from knncore.data.wording import listed
from knncore.errors import KNNError
from knncore.files import written_whole
from knncore.predict.base import NeighborsBase
from knncore.predict.estimators import KNNClassifier, KNNRegressor
from knncore.predict.examples import Examples
from knncore.predict.nearest_neighbors import NearestNeighbors
from knncore.predict.saving.archive import Archive, write_archive
from knncore.predict.saving.learned import restore_intervals, stored_intervals, stored_map
from knncore.predict.saving.texts import check_text_model, stored_text_model
from knncore.predict.tables import has_names
from knncore.predict.trained import Trained
from knncore.progress import Progress
from knncore.space.features import Features
from knncore.space.learned.learned_map import LearnedMap

MODEL = "model"
"""The name of the document."""


class _Saved(NeighborsBase):
    """What a loaded estimator adds to a fitted one."""

    table_: Table | None = None
    """The columns and the dialect of the file that it was fitted on, without rows."""

    def features(self, X: Any) -> Features:
        """A DataFrame's columns, spellings, units and dates are matched to training's first."""
        check_is_fitted(self)
        is_named = has_names(self._table) and (isinstance(X, Table) or has_names(X))
        return super().features(conform(X, self._table) if is_named else X)

    def _new_engine(self, examples: Examples, progress: Progress | None) -> Trained:
        # The stored map serves the fit on loading alone. Any later fit learns its own.
        return Trained(self.params(), examples, progress, self.__dict__.pop("_stored_map", None))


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
