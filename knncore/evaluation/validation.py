"""The named ways to hold rows out, as one small value that a link or a script can carry."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection

from knncore.arrays import Ints
from knncore.data import Dataset, date_columns
from knncore.errors import KNNError, require_choice
from knncore.evaluation.folds import split

METHODS = ("folds", "repeated", "loo", "split", "ordered_split", "time", "groups")
REPEATS = 3


@dataclass(frozen=True)
class Validation:
    """`column` names the groups for "groups". For "time" it names the clock, or is None for the
    file's order. It may be any column of the table, a left-out one too."""

    method: str = "folds"
    folds: int = 5
    test_share: float = 0.3
    column: str | None = None
    seed: int = 0

    def cv(self, data: Dataset) -> Any:
        """What `sweep_k` and the other studies take as `cv`."""
        require_choice("method", self.method, METHODS)
        if self.method == "loo":
            return "loo"
        if self.method in ("split", "ordered_split"):
            return [self.one_split(data)]
        targets = pd.factorize(data.y)[0]
        if self.method == "time":
            order = self._time_order(data)
            pairs = split(model_selection.TimeSeriesSplit(self.folds), targets)
            return [(order[train], order[test]) for train, test in pairs]
        if self.method == "groups":
            groups = self._groups(data)
            folds = min(self.folds, groups.max() + 1)
            return split(model_selection.GroupKFold(folds), targets, groups)
        # The first run of repeated folds is the plain shuffled folds of the same seed.
        is_classification = data.task == "classification"
        kind = model_selection.StratifiedKFold if is_classification else model_selection.KFold
        runs = range(REPEATS if self.method == "repeated" else 1)
        splitters = [kind(self.folds, shuffle=True, random_state=self.seed + run) for run in runs]
        return [pair for splitter in splitters for pair in split(splitter, targets)]

    def one_split(self, data: Dataset) -> tuple[Ints, Ints]:
        """A single split in the same spirit: the last rows, whole groups, or else shuffled rows."""
        rows = len(data.y)
        if self.method == "groups":
            groups = self._groups(data)
            _, tested = hold_out(groups.max() + 1, self.test_share, self.seed)
            return np.flatnonzero(~np.isin(groups, tested)), np.flatnonzero(np.isin(groups, tested))
        shuffle = self.method not in ("time", "ordered_split")
        train, test = hold_out(rows, self.test_share, self.seed, shuffle)
        order = self._time_order(data) if self.method == "time" else np.arange(rows)
        return order[train], order[test]

    def _groups(self, data: Dataset) -> Ints:
        groups = pd.factorize(self._column(data), use_na_sentinel=False)[0]
        if groups.max() == 0:
            raise KNNError(f"Column {self.column!r} has only one group. Pick another.")
        return groups

    def _column(self, data: Dataset) -> pd.Series:
        if self.column not in data.table.frame.columns:
            raise KNNError(
                "Folds by group need a column that names the groups. Pick one."
                if self.column is None
                else f"The table has no column {self.column!r}. Pick one that it has."
            )
        return data.table.frame[self.column].reindex(data.X.index)

    def _time_order(self, data: Dataset) -> Ints:
        if self.column is None:
            return np.arange(len(data.y))
        clock = self._column(data)
        if not pd.api.types.is_numeric_dtype(clock):
            clock = date_columns(clock.to_frame()).get(self.column)
        if clock is None:
            raise KNNError(f"Column {self.column!r} holds neither dates nor numbers. Pick another.")
        return clock.reset_index(drop=True).sort_values(kind="stable").index.to_numpy()


def hold_out(rows: int, test_share: float, seed: int, shuffle: bool = True) -> tuple[Ints, Ints]:
    """One split into training and test rows, each with at least one."""
    if not 0 < test_share < 1:
        raise KNNError(f"The test share is {test_share}. It must lie between 0 and 1.")
    tested = min(max(1, int(np.ceil(round(rows * test_share, 9)))), rows - 1)
    train, test = model_selection.train_test_split(
        np.arange(rows), test_size=tested, shuffle=shuffle, random_state=seed if shuffle else None
    )
    return np.sort(train), np.sort(test)
