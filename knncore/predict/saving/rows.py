"""A fitted estimator's training rows as a Dataset, for whatever reads files or shows tables."""

from dataclasses import replace
from typing import Any, cast

import pandas as pd
from scipy import sparse

from knncore.data import Dataset, Table, Task, column_kinds
from knncore.data.table import unique_names
from knncore.limits import check_shape
from knncore.predict.base import NeighborsBase
from knncore.predict.saving.model import task_of
from knncore.predict.tables import has_names
from knncore.space.features import read_days

_DTYPES = {
    "number": "float64",
    "category": "category",
    "ordered": "category",
    "date": "float64",
    "text": "str",
}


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
