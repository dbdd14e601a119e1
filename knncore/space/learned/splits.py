"""The splits of the training rows on which training is stopped early."""

import numpy as np

from knncore.arrays import Ints

FOLDS = 4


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
