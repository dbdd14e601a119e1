"""The samples on which a table is tested for dependent rows."""

import numpy as np
import pandas as pd

from knncore.arrays import Ints
from knncore.sampling import affordable, cells_per_row
from knncore.space.features import Features

_FEWEST_GROUPS = 30


def affordable_rows(features: Features, most: int) -> int:
    return affordable(min(len(features), most), cells_per_row(features))


def sample_groups(groups: Ints, most: int) -> Ints:
    """About `most` rows, as whole groups. Large groups are cut short, so that many fit."""
    if len(groups) <= most:
        return np.arange(len(groups))
    places = np.random.default_rng(0).permutation(groups.max() + 1)[groups]
    each = max(2, most // min(_FEWEST_GROUPS, len(np.unique(groups))))
    rows = np.flatnonzero(pd.Series(groups).groupby(groups).cumcount() <= each)
    return np.sort(rows[np.argsort(places[rows], kind="stable")[:most]])
