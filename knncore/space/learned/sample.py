"""What the learned metric learns from: targets, a sample of the rows, and splits of it.

Gradient descent magnifies the least difference. So for row and column order to change nothing,
it must see the very same arrays however the table was sorted.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.util import hash_array
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from knncore.arrays import Floats, Ints
from knncore.sampling import MOST_CELLS, MOST_FITTED_ROWS, affordable
from knncore.space.features import Features

Hashes = NDArray[np.uint64]

FOLDS = 4
"""The splits for early stopping, each of which trains a map."""
# A number with no more values than this repeats as a category does.
_FEW_NUMBERS = 20


@dataclass(frozen=True, eq=False)
class Supervision:
    """Each array has one entry a training row."""

    targets: np.ndarray
    """Numbers, or with `classify` the codes of classes."""
    classify: bool
    weights: Floats | None = None
    """The weight of each row's class."""
    groups: Ints | None = None
    """Rows with the same number stay on one side of every split."""
    times: Ints | None = None
    """Ranks in time. Held-out rows come after the training rows."""


@dataclass(frozen=True, eq=False)
class Sample:
    """`rows` and `positions` index the training table. `groups` has a number for each of `rows`,
    from 0 up, which copies share, as do the rows of one given group."""

    rows: Ints
    positions: Ints
    groups: Ints


def draw_sample(
    training: Features, positions: Ints, supervision: Supervision, rng: np.random.Generator
) -> Sample:
    """All the rows, or of a big table a bounded number, and the features at `positions`."""
    row_keys, column_keys = content_keys(
        training, positions, supervision.targets, supervision.times
    )
    names = np.array([str(training.schema.names[position]) for position in positions])
    positions = positions[np.lexsort((names, column_keys))]

    groups = _joined(_copies(training, positions), supervision.groups)
    group_keys = np.zeros(groups.max() + 1, np.uint64)
    np.add.at(group_keys, groups, hash_array(row_keys))
    rows = np.lexsort((row_keys, groups, group_keys[groups]))
    most = affordable(MOST_FITTED_ROWS, len(positions), 2 * MOST_CELLS)
    if len(rows) > most:
        rows = rows[np.sort(rng.choice(len(rows), most, replace=False))]
    return Sample(rows, positions, pd.factorize(groups[rows])[0])


def early_stopping_splits(groups: Ints, times: Ints | None) -> list[tuple[Ints, Ints]]:
    """Up to `FOLDS` pairs of training and held-out rows. `groups` are numbered in random order.

    No group is on both sides, and with `times` every held-out row is later than every training
    row. A split is left out if it holds nothing out, or trains on fewer than two groups.
    """
    is_early = is_late = np.ones(len(groups), bool)
    if times is not None and times.min() < times.max():
        cut = np.sort(times)[len(times) - max(1, len(times) // FOLDS)]
        is_late = times >= cut if cut > times.min() else times > cut
        is_early = ~is_late
    # A group with no early rows costs the training nothing, so every split holds it out.
    is_new = ~np.isin(groups, groups[is_early])
    splits: list[tuple[Ints, Ints]] = []
    for fold in range(FOLDS):
        is_held = is_late & (is_new | (groups % FOLDS == fold))
        is_trained = is_early & ~np.isin(groups, groups[is_held])
        if is_held.any() and len(np.unique(groups[is_trained])) > 1:
            splits.append((np.flatnonzero(is_trained), np.flatnonzero(is_held)))
    return splits


def content_keys(
    training: Features, positions: Ints, targets: np.ndarray, times: Ints | None = None
) -> tuple[Hashes, Hashes]:
    """A hash of each row, and of each column at `positions`, whatever their order and names."""
    outcomes = hashed_numbers(targets)
    if times is not None:
        outcomes = hash_array(outcomes) + hashed_numbers(times)

    # A column is known by what it holds in each row, and a row by what it holds in each column.
    # A second round separates columns that hold the same values beside the same targets.
    row_keys = outcomes
    for _ in range(2):
        column_keys = np.empty(len(positions), np.uint64)
        contents = np.zeros(len(training), np.uint64)
        for column, position in enumerate(positions):
            cells = _hashed_cells(training, position)
            column_keys[column] = hash_array(cells + hash_array(row_keys)).sum()
            contents += hash_array(cells + column_keys[column])
        row_keys = hash_array(contents) + outcomes
    return row_keys, column_keys


def level_keys(training: Features, position: int) -> Hashes:
    """A hash of each level's label, by its code, whose own value depends on the row order.

    The last is for a missing value, whose code is -1.
    """
    labels = [f"{label}" for label in training.schema.levels[position]]
    return np.append(hash_array(np.array(labels, dtype=object)), np.uint64(0))


def hashed_numbers(numbers: Floats | Ints) -> Hashes:
    # Zero and NaN each have more than one pattern of bits.
    return hash_array(np.where(np.isnan(numbers), np.inf, numbers + 0.0))


def _hashed_cells(training: Features, position: int) -> Hashes:
    column = training.values[:, position]
    if training.schema.kinds[position] == "category":
        return level_keys(training, position)[column.astype(np.int64)]
    return hashed_numbers(column)


def _copies(training: Features, positions: Ints) -> Ints:
    """The same number for rows that agree in every feature.

    Where the table has most of the combinations that its features' few values allow, rows agree
    by necessity, as new rows will, and none is a copy.
    """
    keys, combinations = np.zeros(len(training), np.uint64), 1.0
    for position in positions:
        cells = hashed_numbers(training.values[:, position])
        keys = hash_array(keys) + cells
        if combinations <= 2 * len(training):
            values = len(pd.unique(cells))
            is_few = training.schema.kinds[position] == "category" or values <= _FEW_NUMBERS
            combinations *= values if is_few else np.inf
    copies, distinct = pd.factorize(keys)
    return np.arange(len(training)) if combinations <= 2 * len(distinct) else copies


def _joined(copies: Ints, groups: Ints | None) -> Ints:
    """The finest grouping that splits neither copies nor groups."""
    if groups is None:
        return copies
    nodes = 2 * len(copies)
    ends = (copies, len(copies) + pd.factorize(groups)[0])
    links = sparse.coo_array((np.ones(len(copies), bool), ends), shape=(nodes, nodes))
    return connected_components(links, directed=False)[1][copies]
