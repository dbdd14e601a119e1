"""Groups of near-duplicates, and the cells in which their rows differ."""

from typing import Any

import numpy as np
import pandas as pd

from knncore.arrays import Ints
from knncore.data import Dataset
from knncore.predict.base import NeighborsBase
from knncore.predict.duplicates import NearestRows, nearest_rows
from knncore.progress import Progress
from knncore.studies.similar.neighbours import indexed


def nearest(model: NeighborsBase, X: Any, y: Any, progress: Progress | None = None) -> NearestRows:
    return nearest_rows(indexed(model, X, y), progress)


def largest_first(groups: list[Ints]) -> list[Ints]:
    return sorted(groups, key=len, reverse=True)


def differing_cells(data: Dataset, groups: list[Ints]) -> pd.DataFrame:
    """For the groups' rows in turn: whether each cell differs from that of its group's first."""
    rows = np.concatenate(groups)
    firsts = np.repeat([group[0] for group in groups], [len(group) for group in groups])
    own, first = (
        data.table.frame.loc[data.X.index[some]].astype("str").fillna("").reset_index(drop=True)
        for some in (rows, firsts)
    )
    return own != first
