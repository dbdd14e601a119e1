"""Hubs: in many dimensions a few rows become everyone's neighbour, and many no one's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from knncore.arrays import Floats, Points
from knncore.predict.base import NeighborsBase
from knncore.progress import Progress, silent
from knncore.search import index_points
from knncore.space.geometry import TIE_TOLERANCE, Geometry
from knncore.studies.dimensions.count import sampled_features, space_of, table_dimensions

DIMENSIONS = (1, 2, 5, 10, 20, 50, 100)
_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Hubs:
    """Each array has, for every row, how many of the other rows have it among their K."""

    k: int
    own: Floats
    own_dimensions: int
    random: dict[int, Floats]
    """For as many Gaussian random rows under the Euclidean metric, by their dimension."""


def skew(chosen: Floats) -> float:
    """The third standardised moment, and 0 where every row is chosen equally often."""
    return float(stats.skew(chosen)) if np.ptp(chosen) > 1e-9 else 0.0


def never_chosen(chosen: Floats) -> float:
    return float((chosen < 1e-9).mean())


def times_chosen(points: Points, geometry: Geometry, k: int) -> Floats:
    """Rows tied for the last seats share them, or the first of many twins would pass for a hub."""
    index = index_points(points, geometry)
    counts, group_of_row = index.groups.counts, index.groups.of_row
    of_group, own_seat = np.zeros(len(counts)), np.zeros(len(group_of_row))
    for block in index.search(points, k + 1):
        starts, sizes = block.starts[:-1], np.diff(block.starts)
        entries = slice(block.starts[-1])
        groups, distances = block.groups[entries], block.distances[entries]
        query = np.repeat(block.queries, sizes)
        is_own = groups == group_of_row[query]
        others = counts[groups] - is_own
        passed = np.concatenate([[0], np.cumsum(others)])
        kth = np.repeat(distances[np.searchsorted(passed, passed[starts] + k) - 1], sizes)
        inside = distances < kth * (1 - TIE_TOLERANCE)
        tied = ~inside & (distances <= kth * (1 + TIE_TOLERANCE))
        left = k - np.add.reduceat(others * inside, starts)
        seats = inside + tied * np.repeat(left / np.add.reduceat(others * tied, starts), sizes)
        of_group += np.bincount(groups, seats, len(counts))
        own_seat[query[is_own]] = seats[is_own]
    return np.maximum(of_group[group_of_row] - own_seat, 0)


def hubs(model: NeighborsBase, X: Any, seed: int = 0, progress: Progress | None = None) -> Hubs:
    space = space_of(model.params(), sampled_features(X, _ROWS, seed))
    rows = space.points.shape[0]
    k = min(model.n_neighbors, rows - 1)
    cloud, random = np.random.default_rng(seed).standard_normal((rows, DIMENSIONS[-1])), {}
    for step, width in enumerate(DIMENSIONS):
        (progress or silent)(step / len(DIMENSIONS))
        random[width] = times_chosen(np.ascontiguousarray(cloud[:, :width]), Geometry(), k)
    return Hubs(
        k, times_chosen(space.points, space.geometry, k), table_dimensions(model, X), random
    )
