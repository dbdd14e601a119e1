"""A model from `save_model` as a project: its rows as a table, and its parameters as settings."""

import json
from dataclasses import replace
from pathlib import PurePath
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from knn_explorer.session.project import File
from knn_explorer.session.settings import CODECS, DEFAULTS, UPLOAD
from knn_explorer.session.stored import to_document
from knn_explorer.session.workspace import class_labels
from knncore import Dataset
from knncore.data import Table, Task
from knncore.data.dates import as_moments
from knncore.data.schema import read_training_rows
from knncore.data.table import unique_names
from knncore.limits import check_shape
from knncore.predict.estimators import NeighborsBase
from knncore.predict.saving import task_of


def as_project(model: NeighborsBase, name: str) -> tuple[File, dict[str, Any]]:
    """The table, and the settings as a settings file has them. Nothing is left to be guessed, and
    a parameter that no setting can hold is left out."""
    data = training_dataset(model)
    frame = pd.concat([data.X, data.y], axis=1)
    names = unique_names(frame.columns)
    features = names[: data.X.shape[1]]
    frame.columns = pd.Index(names)
    kinds = dict(zip(features, data.kinds.values(), strict=True))
    for column, own_name in zip(features, data.X.columns, strict=True):
        is_date = data.format[own_name].time == "date"
        frame[column] = _writable(frame[column], is_date, data.format[own_name].zone)
    content = frame.to_parquet(index=False)
    upload = File.of(f"{PurePath(name).stem}.parquet", content)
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
    values |= _model_settings(model, data, features)
    return upload, to_document(DEFAULTS) | {"settings": values}


def training_dataset(model: NeighborsBase) -> Dataset:
    """The model's rows, typed. Columns without names are numbered, as in a headerless file."""
    rows = model._table
    if sparse.issparse(rows):
        check_shape(*rows.shape)
        rows = rows.toarray()
    typed = read_training_rows(rows)
    X, schema = typed.frame().reset_index(drop=True), typed.schema
    if not schema.has_names:
        X.columns = pd.Index(unique_names([""] * X.shape[1]))
        formats = {name: schema.format[own] for name, own in zip(X, schema.names, strict=True)}
        replace(schema.format, columns=formats).attach(X)
    y = None
    if (task := task_of(model)) != "similarity":
        wanted = model.target_name_ if isinstance(model.target_name_, str) else "target"
        y = pd.Series(model._targets, name=unique_names([*X, wanted])[-1]).dropna().infer_objects()
        X = X.loc[y.index]
    return Dataset(X, y, cast(Task, task), Table(X))


def _writable(column: pd.Series, is_date: bool, zone: str | None) -> pd.Series:
    """Counts of days become dates again. Labels of any objects become strings, for Parquet."""
    if is_date:
        moments = pd.Series(as_moments(column.to_numpy()), column.index)
        return moments if zone is None else moments.dt.tz_localize("UTC").dt.tz_convert(zone)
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
    own_names = getattr(model._table, "columns", ())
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
