"""Rows that were entered twice. A model that has seen one copy is flattered by the other."""

import numpy as np
import pandas as pd

from knncore.arrays import Ints
from knncore.evaluation.folds import Fold
from knncore.predict.examples import Examples
from knncore.search.groups import group_rows

# Equal rows are copies when independent columns would give such a row fewer twins than this.
_CHANCE_TWINS = 1e-3


def originals(examples: Examples) -> Ints:
    """For each row, the first row that it is a copy of, or itself.

    Among a few categories, equal rows are separate cases that agree by chance, and new rows will
    agree with them as often. Those are not copies.
    """
    rows, features = len(examples), examples.features
    columns = [*features.values.T, examples.targets]
    columns += [group_rows(block).of_row for block in features.blocks.values()]
    kind_of_row = np.zeros(rows, dtype=np.int64)
    log_twins = np.full(rows, np.log(rows))
    for column in columns:
        codes, seen = pd.factorize(column, use_na_sentinel=False)
        kind_of_row, kinds = pd.factorize(kind_of_row * len(seen) + codes)
        if len(kinds) == rows:
            return np.arange(rows)
        log_twins += np.log(np.bincount(codes) / rows)[codes]
    first = np.unique(kind_of_row, return_index=True)[1][kind_of_row]
    return np.where(log_twins < np.log(_CHANCE_TWINS), first, np.arange(rows))


def kept_together(fold: Fold, original: Ints) -> Fold:
    """The fold with no test row's copy in training. It may be left with no rows on one side."""
    if fold.train is None:
        return Fold(None, fold.test[np.bincount(original)[original[fold.test]] == 1])
    is_first = original == np.arange(len(original))
    # A copy follows its original: into training if that trains, and otherwise out of the fold.
    is_train = np.zeros(len(original), dtype=bool)
    is_train[fold.train] = True
    followers = np.flatnonzero(is_train[original] & ~is_train)
    train = np.concatenate([fold.train[is_train[original[fold.train]]], followers])
    return Fold(train, fold.test[is_first[fold.test]])
