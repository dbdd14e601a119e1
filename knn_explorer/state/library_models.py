"""A model from `save_model` as a project: its rows as a table, and its parameters as settings."""

import json
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from knn_explorer.state.decision import class_labels
from knn_explorer.state.project import Project
from knn_explorer.state.settings import CODECS, UPLOAD
from knn_explorer.state.sources import Upload
from knn_explorer.state.stored import Stored
from knncore import Dataset
from knncore.data.table import unique_names
from knncore.predict.estimators import NeighborsBase
from knncore.predict.saving import training_data
from knncore.predict.tables import has_names


def as_project(model: NeighborsBase, name: str) -> Project:
    """Nothing is left to be guessed. A parameter that no setting can hold is left out."""
    data = training_data(model)
    frame = pd.concat([data.X, data.y], axis=1)
    names = unique_names(frame.columns)
    features = names[: data.X.shape[1]]
    frame.columns, frame.attrs = pd.Index(names), {}
    kinds = dict(zip(features, data.kinds.values(), strict=True))
    for column, own_name in zip(features, data.X.columns, strict=True):
        is_date = data.X.attrs.get("times", {}).get(own_name, "clock") != "clock"
        frame[column] = _writable(frame[column], is_date)
    content = frame.to_parquet(index=False)
    upload = Upload.of(f"{PurePath(name).stem}.parquet", content)
    codes = data.missing_codes
    values = {
        "data": UPLOAD,
        "file": upload.fingerprint,
        "keep_case": True,
        "task": data.task,
        "kinds": kinds,
        "orders": {name: _order(frame[name]) for name in features if kinds[name] == "ordered"},
        "missing_codes": {name: codes[name] for name in names if name in codes},
    }
    if data.has_target:
        values["target"] = names[-1]
    return Project(upload, Stored(values | _model_settings(model, data, features)))


def _writable(column: pd.Series, is_date: bool) -> pd.Series:
    """Counts of days become dates again. Labels of any objects become strings, for Parquet."""
    if is_date:
        return pd.to_datetime((column * 86_400_000).round(), unit="ms")
    if column.dtype == "category" and column.cat.categories.dtype == object:
        labels = column.cat.categories.astype("str").unique()
        return column.astype("str").astype(pd.CategoricalDtype(labels))
    return column


def _order(column: pd.Series) -> list[int]:
    """As the setting has it: each label's place among the sorted labels."""
    labels = column.cat.remove_unused_categories().cat.categories
    return labels.argsort().argsort().tolist()


def _model_settings(model: NeighborsBase, data: Dataset, features: list[str]) -> dict[str, Any]:
    params = model.get_params() | {"k": model.n_neighbors, "metric": model.params().metric}
    params["class_weight"] = "balanced" if params.get("class_weight") == "balanced" else "none"
    own_names = data.X.columns if has_names(model._table) else getattr(model._table, "columns", ())
    columns = dict(zip(own_names, features, strict=False))
    weights = params["feature_weights"] or {}
    params["feature_weights"] = {columns[n]: w for n, w in weights.items() if n in columns}
    classes = class_labels(data, model._table.shape[0])
    places = {label: place for place, label in enumerate(classes)}
    costs, threshold = params.get("costs") or {}, params.get("threshold")
    params["costs"] = [
        [places[actual], places[predicted], cost]
        for (actual, predicted), cost in costs.items()
        if {actual, predicted} <= places.keys()
    ]
    params["threshold"] = threshold and [places.get(threshold[0]), threshold[1]]
    return {
        name: json.loads(json.dumps(value, default=_plain))
        for name, value in params.items()
        if name in CODECS and value is not None
    }


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else str(value)
