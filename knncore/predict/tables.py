"""Matching later rows to the table that a model was fitted on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from knncore.data.schema import column_kinds
from knncore.errors import KNNError
from knncore.space.features import as_table, read_days
from knncore.space.transforms import tidy


def has_names(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and all(isinstance(c, str) for c in table.columns)


def in_order_of(training: Any, X: Any, model_name: str) -> Any:
    """X as a table with the training columns: by label where both have them, else by position."""
    table = as_table(X)
    both_frames = isinstance(training, pd.DataFrame) and isinstance(table, pd.DataFrame)
    if has_names(training) and has_names(table):
        missing = [name for name in training.columns if name not in table.columns]
        if missing:
            raise KNNError(
                f"The new rows lack {', '.join(map(repr, missing))}, which the model was fitted "
                "on. Add each as a column; its cells may be empty."
            )
        return table[training.columns]
    if table.shape[1] != training.shape[1]:
        raise KNNError(
            f"X has {table.shape[1]} features, but {model_name} is expecting "
            f"{training.shape[1]} features as input. Give the columns that it was fitted on."
        )
    if not both_frames:
        return table
    if isinstance(X, pd.DataFrame) and set(table.columns) == set(training.columns):
        return table[training.columns]
    return table.set_axis(training.columns, axis="columns")


def stacked(earlier: Any, later: Any) -> Any:
    """Both tables' rows in one, in which each column stays of the kind that it was."""
    if sparse.issparse(earlier) or sparse.issparse(later):
        return tidy(sparse.vstack([tidy(earlier), tidy(later)]))
    categories = earlier.select_dtypes("category").columns
    table = pd.concat([earlier, later]).astype(dict.fromkeys(categories, "category"))
    for name in categories:
        if earlier[name].cat.ordered:
            table[name] = table[name].cat.set_categories(earlier[name].cat.categories, ordered=True)
    table.attrs = earlier.attrs
    for name, kind in column_kinds(earlier).items():
        if kind == "date" and earlier[name].dtype != later[name].dtype:
            table[name] = np.append(read_days(earlier[name], name), read_days(later[name], name))
            table.attrs["dates"] = [*table.attrs.get("dates", ()), name]
    return table
