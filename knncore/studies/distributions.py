"""What each column holds, in a few bars."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.sampling import MOST_FITTED_ROWS, sample

_BINS = 30
_MOST_LABELS = 10
_MOST_CLASSES_APART = 10


@dataclass(frozen=True, eq=False)
class Distribution:
    """Bars between `edges` for numbers, or else one for each of the commonest `labels`."""

    name: str
    counts: Ints
    """Classes by bars, or a single row where the classes are not told apart."""
    edges: Floats | None = None
    labels: tuple[str, ...] = ()
    counts_words: bool = False
    counts_days: bool = False


@dataclass(frozen=True, eq=False)
class Distributions:
    columns: tuple[Distribution, ...]
    classes: tuple[object, ...]
    """In label order. Empty for regression, and for too many classes to stack."""
    rows_used: int


def distributions(data: Dataset, names: Sequence[str]) -> Distributions:
    """The distributions of some features. Text is described by its length in words."""
    rows = sample(len(data.X), MOST_FITTED_ROWS)
    groups, classes = np.zeros(len(rows), dtype=np.intp), ()
    if data.task == "classification" and data.y.nunique() <= _MOST_CLASSES_APART:
        codes, labels = pd.factorize(data.y, sort=True)
        groups, classes = codes[rows], tuple(labels.tolist())
    columns, kinds, layers = [], data.kinds, max(1, len(classes))
    for name in names:
        column = data.X[name].iloc[rows]
        if kinds[name] in ("category", "ordered"):
            columns.append(_bars(column, groups, layers))
        else:
            found = _histogram(column, groups, layers, kinds[name] == "text")
            columns.append(replace(found, counts_days=kinds[name] == "date"))
    return Distributions(tuple(columns), classes, len(rows))


def target_distribution(data: Dataset) -> Distribution:
    """Every class in label order, or a histogram of the values."""
    if data.task == "regression":
        return _histogram(data.y, np.zeros(len(data.y), dtype=np.intp), 1, False)
    sizes = data.y.value_counts().sort_index()
    return Distribution(data.y.name, sizes.to_numpy()[None], labels=tuple(map(str, sizes.index)))


def summaries(frame: pd.DataFrame) -> pd.DataFrame:
    """For each column: its `missing`, its `distinct` values, and for numbers `least` and `most`."""
    numbers = frame.select_dtypes("number", exclude="timedelta")
    ends = {"least": numbers.min().astype(float), "most": numbers.max().astype(float)}
    return pd.DataFrame({"missing": frame.isna().sum(), "distinct": frame.nunique(), **ends})


def _histogram(column: pd.Series, groups: Ints, layers: int, is_text: bool) -> Distribution:
    values = (column.str.count(r"\S+") if is_text else column).to_numpy(float, na_value=np.nan)
    present = ~np.isnan(values)
    edges = _edges(values[present])
    bars = np.searchsorted(edges[1:-1], values[present], side="right")
    counts = _count(groups[present], bars, layers, len(edges) - 1)
    return Distribution(column.name, counts, edges, counts_words=is_text)


def _edges(values: Floats) -> Floats:
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    if low == high or (values == np.rint(values)).all():
        # Each bar covers as many whole numbers, or some would stand twice as tall.
        width = np.ceil((high - low + 1) / _BINS)
        return low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    return np.linspace(low, high, _BINS + 1)


def _bars(column: pd.Series, groups: Ints, layers: int) -> Distribution:
    codes, labels = pd.factorize(column, sort=column.cat.ordered, use_na_sentinel=False)
    commonest = np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LABELS]
    if column.cat.ordered:
        commonest.sort()
    bar_of_code = np.full(len(labels), len(commonest))
    bar_of_code[commonest] = np.arange(len(commonest))
    names = ["(missing)" if pd.isna(labels[code]) else str(labels[code]) for code in commonest]
    if len(labels) > len(commonest):
        names.append("(others)")
    counts = _count(groups, bar_of_code[codes], layers, len(names))
    return Distribution(column.name, counts, labels=tuple(names))


def _count(groups: Ints, bars: Ints, layers: int, width: int) -> Ints:
    return np.bincount(groups * width + bars, minlength=layers * width).reshape(layers, width)
