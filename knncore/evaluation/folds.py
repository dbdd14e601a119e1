"""The ways to divide rows into training and test rows."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import model_selection

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.predict.training import TrainingData

Split = tuple[Ints, Ints]
"""The positions of the training rows, and those of the test rows."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions in the training data. No `train` means leave-one-out: all the other rows."""

    train: Ints | None
    test: Ints


@dataclass(frozen=True, eq=False)
class Rows:
    """All that a split depends on."""

    count: int
    labels: Ints | None = None
    """Each row's class, to stratify by. None for regression."""
    groups: Ints | None = None
    """Rows with the same number stay on one side."""
    times: Ints | None = None
    """Each row's rank in time. Test rows come after training rows."""
    along: Floats | None = None
    """Where the groups are blocks of consecutive rows: how far along each lies, from 0 to 1."""

    @classmethod
    def of(cls, training_data: TrainingData) -> "Rows":
        labels = None if training_data.classes is None else training_data.targets
        return cls(len(training_data), labels, training_data.groups, training_data.times)

    @property
    def are_independent(self) -> bool:
        return self.groups is None and self.times is None

    def take(self, rows: Ints) -> "Rows":
        arrays: tuple[Any, ...] = (self.labels, self.groups, self.times, self.along)
        return Rows(len(rows), *(None if array is None else array[rows] for array in arrays))


class Splits(list[Split]):
    """A `cv` that also tells the groups and times that it respects, so that whatever splits a
    fold's training rows again can respect them too."""

    def __init__(self, splits: Iterable[Split], rows: Rows) -> None:
        super().__init__(splits)
        self.rows = rows


def k_folds(rows: Rows, count: int, seed: int = 0) -> list[Split]:
    """In time order or in blocks if the rows have those, and else shuffled. Groups stay whole."""
    if rows.times is not None:
        return forward_folds(rows, count, seed)
    if rows.along is not None:
        return _each_against_the_rest(np.unique((rows.along * count).astype(int), False, True)[1])
    # Scikit-learn refuses more folds than the largest class has rows.
    are_classes_small = rows.labels is not None and np.bincount(rows.labels).max() < count
    if rows.groups is not None or (are_classes_small and count <= rows.count):
        return assigned_folds(rows, count, seed)
    kind = model_selection.KFold if rows.labels is None else model_selection.StratifiedKFold
    splitter = kind(count, shuffle=True, random_state=seed)
    return run_splitter(splitter, np.empty((rows.count, 0)), rows.labels)


def assigned_folds(rows: Rows, count: int, seed: int = 0) -> list[Split]:
    """Up to `count` shuffled folds. Unlike scikit-learn's, they exist for any two rows."""
    return _each_against_the_rest(assign_folds(rows, count, seed))


def assign_folds(rows: Rows, count: int, seed: int = 0) -> Ints:
    """Each row's fold, of up to `count`, which keep groups whole and classes in proportion."""
    groups = np.arange(rows.count) if rows.groups is None else rows.groups
    _, firsts, group_of_row, sizes = np.unique(groups, True, True, True)
    keys = [np.random.default_rng(seed).permutation(len(sizes)), -sizes]
    order = np.lexsort(keys if rows.labels is None else [*keys, rows.labels[firsts]])
    part_of_group = np.empty(len(order), dtype=np.intp)
    part_of_group[order] = np.arange(len(order)) % count
    return part_of_group[group_of_row]


def forward_folds(rows: Rows, count: int, seed: int = 0) -> list[Split]:
    """Up to `count` periods, each tested by all before it, as in `TimeSeriesSplit`."""
    assert rows.times is not None
    ordered, size = np.sort(rows.times), max(1, rows.count // (count + 1))
    starts = ordered[max(1, rows.count - count * size) :: size]
    ends = [*starts[1:], np.inf]
    splits = (_period(rows, start, end, seed) for start, end in zip(starts, ends, strict=False))
    return [(train, test) for train, test in splits if len(train) and len(test)]


def hold_out(rows: Rows, test_share: float, seed: int = 0) -> Split:
    """One split, which tests the last rows, whole groups, or else shuffled rows."""
    if not 0 < test_share < 1:
        raise KNNError(f"The test share is {test_share}. It must lie between 0 and 1.")
    if rows.along is not None:
        return _sides(rows.along >= np.clip(1 - test_share, *np.unique(rows.along)[[1, -1]]))
    units = rows.count if rows.groups is None or rows.times is not None else rows.groups.max() + 1
    tested = min(max(1, int(np.ceil(round(units * test_share, 9)))), units - 1)
    if rows.times is not None:
        start = max(np.sort(rows.times)[-tested], rows.times.min() + 1)
        return _period(rows, start, np.inf, seed)
    _, test = model_selection.train_test_split(
        np.arange(units), test_size=tested, random_state=seed
    )
    return _sides(np.isin(np.arange(units) if rows.groups is None else rows.groups, test))


def run_splitter(splitter: Any, X: Any, y: Any = None, groups: Any = None) -> list[Split]:
    """A scikit-learn splitter's splits, with its errors raised as `KNNError`."""
    try:
        with warnings.catch_warnings():
            # A class with fewer rows than folds is simply absent from some test folds.
            warnings.filterwarnings("ignore", "The least populated class")
            splits = splitter.split(X, y, groups)
            return [(np.asarray(a, np.int32), np.asarray(b, np.int32)) for a, b in splits]
    except ValueError as error:
        raise KNNError(
            f"These {np.shape(X)[0]:,} rows can't be split that way. {error} "
            "Use fewer folds or leave-one-out, or add rows."
        ) from error


def splits_groups(fold: Fold, groups: Ints) -> bool:
    """Whether the fold tests a group that it also trains on."""
    if fold.train is None:
        return bool(np.bincount(groups).max() > 1)
    return bool(np.isin(groups[fold.test], groups[fold.train], kind="table").any())


def trains_on_future(fold: Fold, times: Ints) -> bool:
    return fold.train is None or bool(times[fold.train].max() > times[fold.test].min())


def linked(count: int, first: Ints, second: Ints) -> Ints:
    """The group of each of `count` things, where each pair of `first` and `second` shares one."""
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _each_against_the_rest(parts: Ints) -> list[Split]:
    return [_sides(parts == part) for part in range(parts.max() + 1)] if parts.any() else []


def _sides(is_test: np.ndarray) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _period(rows: Rows, start: float, end: float, seed: int) -> Split:
    """Tests the times from `start` up to `end`, so rows of one time stay together."""
    assert rows.times is not None
    train = np.flatnonzero(rows.times < start)
    test = np.flatnonzero((rows.times >= start) & (rows.times < end))
    if rows.groups is None:
        return train, test
    # Of the groups on both sides, half leave the training rows and half the test rows.
    shared = np.random.default_rng(seed).permutation(
        np.intersect1d(rows.groups[train], rows.groups[test])
    )
    return (
        train[~np.isin(rows.groups[train], shared[::2])],
        test[~np.isin(rows.groups[test], shared[1::2])],
    )
