"""Any `cv` as a list of folds, and the model that each fold trains."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold

from knncore.arrays import Ints
from knncore.errors import KNNError
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.trained import Trained
from knncore.progress import Progress


@dataclass(frozen=True, eq=False)
class Fold:
    """Positions in the examples. No `train` means leave-one-out: all the other rows."""

    train: Ints | None
    test: Ints

    def fit(self, params: Params, examples: Examples) -> Trained:
        return Trained(params, examples if self.train is None else examples.take(self.train))

    def predict(
        self,
        trained: Trained,
        examples: Examples,
        ks: Sequence[int],
        shares: bool = False,
        progress: Progress | None = None,
    ) -> Predictions:
        """The held-out answers for the test rows, from the model that `fit` gave."""
        if self.train is None:
            return trained.predict_left_out(self.test, ks, shares, progress)
        return trained.predict(examples.features.take(self.test), ks, shares, progress)


@dataclass(frozen=True, eq=False)
class Folds:
    """The folds, in `repeats` equal runs that each test the same rows."""

    folds: tuple[Fold, ...]
    repeats: int
    smallest_training: int
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.folds)

    @property
    def rows_scored(self) -> int:
        return sum(len(fold.test) for fold in self.folds) // self.repeats


def make_folds(
    cv: Any,
    examples: Examples,
    groups: Any = None,
    seed: int = 0,
    max_scored_rows: int | None = None,
) -> Folds:
    """`cv` is a number of shuffled folds, "loo", a splitter, or (train, test) pairs.

    With `max_scored_rows`, a seeded sample of each fold's test rows is scored. A fold always
    trains on all its rows.
    """
    rows, notes = len(examples), []
    if rows < 2:
        raise KNNError("There is only 1 row, so none is left to test on. Add rows.")
    if groups is not None and np.shape(groups)[:1] != (examples.given_rows,):
        raise KNNError(
            f"X has {examples.given_rows} rows, but groups has {np.size(groups)}. "
            "Give one group a row."
        )
    if isinstance(cv, LeaveOneOut) or (isinstance(cv, str) and cv == "loo"):
        folds = [Fold(None, np.arange(rows))]
        notes.append("Leave-one-out fits the scaling and the filling once, on all rows.")
    else:
        folds = [Fold(*pair) for pair in _pairs(cv, examples, groups, seed)]
    if not folds:
        raise KNNError("cv gives no folds. Pass a list, since a generator can be read only once.")

    times_tested = np.bincount(np.concatenate([fold.test for fold in folds]))
    repeats = int(times_tested.max())
    if (times_tested[times_tested > 0] != repeats).any() or len(folds) % repeats:
        repeats = 1
    tested = int(np.count_nonzero(times_tested))
    if max_scored_rows is not None and tested > max_scored_rows:
        scored = np.zeros(rows, dtype=bool)
        scored[np.flatnonzero(times_tested)[sample(tested, max_scored_rows, seed)]] = True
        folds = [
            Fold(fold.train, fold.test[scored[fold.test]] if scored[fold.test].any() else fold.test)
            for fold in folds
        ]
        notes.append(
            f"The scores come from a sample of {max_scored_rows:,} of the {tested:,} held-out "
            "rows. Each model trains on all of its rows."
        )
    smallest = min(rows - 1 if fold.train is None else len(fold.train) for fold in folds)
    return Folds(tuple(folds), repeats, smallest, tuple(notes))


def require_whole_groups(folds: Iterable[Fold], groups: np.ndarray) -> Ints:
    """Each row's group as a code, unless a fold tests a group that it also trains on."""
    codes = pd.factorize(groups.ravel(), use_na_sentinel=False)[0]
    for fold in folds:
        if fold.train is None:
            is_split = np.bincount(codes).max() > 1
        else:
            is_split = np.isin(codes[fold.test], codes[fold.train], kind="table").any()
        if is_split:
            raise KNNError("This cv would split the groups, which flatters. Give cv=GroupKFold().")
    return codes


def sample(rows: int, most: int, seed: int = 0) -> Ints:
    """All of `rows` positions, or a seeded sample of `most` of them, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def split(splitter: Any, targets: np.ndarray, groups: Any = None) -> list[tuple[Ints, Ints]]:
    """A scikit-learn splitter's pairs, with its refusals as ours."""
    try:
        with warnings.catch_warnings():
            # A class with fewer rows than folds is simply absent from some test folds.
            warnings.filterwarnings("ignore", "The least populated class")
            pairs = splitter.split(np.empty((len(targets), 0)), targets, groups)
            return [(train.astype(np.int32), test.astype(np.int32)) for train, test in pairs]
    except ValueError as error:
        raise KNNError(
            f"These {len(targets):,} rows can't be split that way. {error} "
            "Use fewer folds or leave-one-out, or add rows."
        ) from error


def _pairs(cv: Any, examples: Examples, groups: Any, seed: int) -> list[tuple[Ints, Ints]]:
    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise KNNError(f"cv is {cv}, but folds come in twos at least. Use 2 or more.")
        kind = KFold if examples.classes is None else StratifiedKFold
        return split(kind(int(cv), shuffle=True, random_state=seed), examples.targets)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise KNNError(
            f"cv is {cv!r}. Give a number of folds, 'loo', a splitter, or (train, test) pairs."
        )
    if hasattr(cv, "split"):
        kept_groups = None if groups is None else np.asarray(groups)[examples.rows]
        return split(cv, examples.targets, kept_groups)
    return [_checked_pair(train, test, examples) for train, test in cv]


def _checked_pair(train: Any, test: Any, examples: Examples) -> tuple[Ints, Ints]:
    """A caller's pair counts rows of X, which include any that were dropped for no target."""
    place_of_row = np.full(examples.given_rows, -1, dtype=np.int32)
    place_of_row[examples.rows] = np.arange(len(examples))
    try:
        train, test = (place_of_row[np.asarray(rows)] for rows in (train, test))
    except IndexError as error:
        raise KNNError(f"A fold names no rows, or rows that X lacks ({error}). Mend it.") from error
    train, test = train[train >= 0], test[test >= 0]
    if not len(train) or not len(test):
        raise KNNError("A fold has no training rows or no test rows. Give both some.")
    if np.isin(test, train, kind="table").any():
        raise KNNError("A fold tests rows that it trains on, which flatters it. Keep them apart.")
    return train, test
