"""The local outlier factor (Breunig, Kriegel, Ng and Sander, 2000), with their rule for copies.

A row's K-distance reaches its K-th distinct neighbour, and its neighbourhood is every other row
within that, ties and copies included. So no density is infinite, and row order has no part.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.distinct import DistinctRows
from knncore.predict.trained import Trained
from knncore.progress import Progress, part, silent
from knncore.search import Neighbours

# At 12 bytes each. Where ties make more, the search is repeated rather than kept.
_MOST_KEPT_NEIGHBOURS = 10_000_000


def local_outlier_factors(trained: Trained, k: int, progress: Progress | None = None) -> Floats:
    """For each training row, its neighbours' mean density over its own."""
    distinct = DistinctRows(trained)
    graph = _Neighbourhoods(distinct, min(k, len(distinct) - 1), progress)
    reaches = graph.k_distances
    if len(distinct) == 1 or not reaches.any():
        return np.ones(trained.index.size)
    # Distinct rows can be at distance 0, as multiples of one row are under cosine.
    reaches = np.maximum(reaches, reaches[reaches > 0].min())
    mean_reach = graph.means(lambda rows, distances: np.maximum(reaches[rows], distances), 1)
    factors = mean_reach * graph.means(lambda rows, _: 1 / mean_reach[rows], 2)
    (progress or silent)(1.0)
    return factors[distinct.groups.of_row]


class _Neighbourhoods:
    """Every distinct row's neighbourhood, for three passes."""

    def __init__(self, distinct: DistinctRows, k: int, progress: Progress | None) -> None:
        self._distinct, self._k, self._progress = distinct, k, progress
        self._kept: list[Neighbours] | None = []
        self.k_distances = np.empty(len(distinct))
        size = 0
        for block in self._search(0):
            self.k_distances[block.queries] = block.distances[block.starts[1:] - 1]
            size += len(block.groups)
            if self._kept is not None and size <= _MOST_KEPT_NEIGHBOURS:
                # A block's arrays are views of far larger buffers.
                groups, distances = block.groups.copy(), block.distances.copy()
                self._kept.append(replace(block, groups=groups, distances=distances))
            else:
                self._kept = None

    def means(self, value: Callable[[Ints, Floats], Floats], step: int) -> Floats:
        """The mean of `value(neighbours, distances)` over each row's neighbourhood."""
        counts, means = self._distinct.groups.counts, np.empty(len(self._distinct))
        for block in self._kept or self._search(step):
            is_own = block.groups == block.queries.repeat(np.diff(block.starts))
            rows, starts = counts[block.groups] - is_own, block.starts[:-1]
            values = value(block.groups, np.where(is_own, 0, block.distances))
            totals = np.add.reduceat(rows * values, starts)
            means[block.queries] = totals / np.add.reduceat(rows, starts)
        return means

    def _search(self, step: int) -> Iterator[Neighbours]:
        progress = part(self._progress, step, 3)
        return self._distinct.index.search(self._distinct.queries, self._k + 1, progress)
