"""Seeded samples that keep a study's time bounded on a big table."""

import numpy as np
import pandas as pd

from knncore.arrays import Ints
from knncore.space.features import Features

FEWEST_ROWS = 400
_MOST_CELLS = 2_000_000
_FEWEST_GROUPS = 30


def cells_per_row(features: Features) -> float:
    """A text column counts as the words in an average row."""
    words = sum(block.nnz for block in features.blocks.values()) / len(features)
    return features.values.shape[1] + words


def affordable_rows(features: Features, most: int, added_columns: int = 0) -> int:
    """At most `most`, and fewer of a wide table."""
    cells = cells_per_row(features) + added_columns
    return int(min(len(features), most, max(FEWEST_ROWS, _MOST_CELLS / cells)))


def sample_groups(groups: Ints, most: int) -> Ints:
    """About `most` rows, as whole groups. Large groups are cut short, so that many fit."""
    if len(groups) <= most:
        return np.arange(len(groups))
    places = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    each = max(2, most // min(_FEWEST_GROUPS, len(np.unique(groups))))
    rows = np.flatnonzero(pd.Series(groups).groupby(groups).cumcount() <= each)
    return np.sort(rows[np.argsort(places[rows], kind="stable")[:most]])


def spread_ks(largest: int, count: int = 28) -> list[int]:
    """Ks from 1 to `largest` in growing steps."""
    return np.unique(np.geomspace(1, largest, count).round().astype(int)).tolist()
