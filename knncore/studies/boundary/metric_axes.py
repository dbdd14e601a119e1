"""How a specialised metric, which may mean nothing on just any two axes, is drawn."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import pandas as pd

from knncore.arrays import Floats
from knncore.data import Dataset
from knncore.space.features import Schema, read_features
from knncore.space.metrics import MetricLike, get_metric, why_unsuited

RowsAt: TypeAlias = Callable[[Floats], pd.DataFrame]


def own_axes(metric: MetricLike, data: Dataset) -> tuple[str, ...] | None:
    """The only two features that the metric reads, such as a longitude and a latitude."""
    find, names = get_metric(metric).own_axes, tuple(data.kinds)
    positions = find(Schema(names, tuple(data.kinds.values()))) if find else None
    return tuple(names[at] for at in positions) if positions else None


def suits_axes(metric: MetricLike, X: pd.DataFrame, axes: tuple[str, ...]) -> bool:
    """Whether the metric means anything on these axes alone. No axes stand for the components."""
    if not get_metric(metric).is_specialised:
        return True
    return bool(axes) and not why_unsuited(metric, read_features(X[list(axes)]))


def with_binary_rounded(rows_at: RowsAt, metric: MetricLike, X: pd.DataFrame) -> RowsAt:
    """For a discrete metric, a spot stands for the nearer of 0 and 1 in columns that hold only
    those. Otherwise no spot would equal any row."""
    if not get_metric(metric).is_discrete:
        return rows_at
    numbers = X.select_dtypes("number")
    is_binary = (numbers.isin([0, 1]) | numbers.isna()).all()
    return partial(_rounded, rows_at, list(numbers.columns[is_binary]))


def _rounded(rows_at: RowsAt, columns: list[str], spots: Floats) -> pd.DataFrame:
    rows = rows_at(spots)
    rows[columns] = rows[columns].clip(0, 1).round()
    return rows
