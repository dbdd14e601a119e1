"""The local outlier factor (Breunig, Kriegel, Ng and Sander, 2000), with their rule for copies.

A row's K-distance reaches its K-th distinct neighbour, and its neighbourhood is every other row
within that, ties and copies included. So no density is infinite, and row order has no part. Where
distinct rows are few, that would reach the outliers themselves, so it stops at 90% of the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.fitted import DistinctRows, FittedState
from knncore.predict.pools import distance_holding, make_pools, own_share, pooled_blocks
from knncore.progress import Progress, part, silent
from knncore.search import Neighbours
from knncore.space.geometry import TIE_TOLERANCE

_MOST_OF_THE_ROWS = 0.9
# At 20 bytes each. Where ties make more, the search is repeated rather than kept.
_MOST_KEPT_NEIGHBOURS = 6_000_000


def local_outlier_factors(state: FittedState, k: int, progress: Progress | None = None) -> Floats:
    """For each training row, its neighbours' mean density over its own."""
    distinct = DistinctRows(state)
    if len(distinct) == 1:
        return np.ones(state.index.size)
    graph = _Neighbourhoods(distinct, min(k, len(distinct) - 1), progress)
    if not (reaches := graph.k_distances).any():
        return np.ones(state.index.size)
    # Distinct rows can be at distance 0, as multiples of one row are under cosine.
    mean_reach = graph.means(np.maximum(reaches, reaches[reaches > 0].min()), True, 1)
    factors = mean_reach * graph.means(1 / mean_reach, False, 2)
    (progress or silent)(1.0)
    return factors[distinct.groups.of_row]


@dataclass(frozen=True, eq=False)
class _Block:
    found: Neighbours
    pool_entries: Ints


class _Neighbourhoods:
    """Every distinct row's neighbourhood, for three passes."""

    def __init__(self, distinct: DistinctRows, k: int, progress: Progress | None) -> None:
        self._distinct, self._k, self._progress = distinct, k, progress
        index, self._copies = distinct.index, distinct.groups.counts
        self._pools = make_pools(distinct.points, index.groups, index.geometry)
        self._groups = (self._pools or index).groups
        self._kept: list[_Block] | None = []
        self.k_distances = np.empty(len(distinct))
        size, most = 0, max(k, int(_MOST_OF_THE_ROWS * self._copies.sum()))
        rows = np.add.reduceat(self._copies[self._groups.rows], self._groups.starts[:-1])
        for block in self._search(0):
            found = block.found
            sizes = own_share(self._groups.counts[found.groups], found, block.pool_entries)
            first, reach = (distance_holding(found, sizes, count) for count in (2, k + 1))
            held = distance_holding(
                found, own_share(rows[found.groups], found, block.pool_entries), most + 1
            )
            self.k_distances[found.queries] = np.clip(held, first, reach)
            size += len(found.groups)
            if self._kept is not None and size <= _MOST_KEPT_NEIGHBOURS:
                self._kept.append(block)
            else:
                self._kept = None

    def means(self, values: Floats, at_least_distance: bool, step: int) -> Floats:
        """The mean of the neighbours' values, each raised to its distance if that is asked."""
        groups, means = self._groups, np.empty(len(self._distinct))
        # Each group's members in order of value, so that running sums serve any distance.
        levels, ranks = np.unique(values, return_inverse=True)
        keys = (
            np.repeat(np.arange(len(groups.counts)), groups.counts) * len(levels)
            + ranks[groups.rows]
        )
        members = groups.rows[np.argsort(keys, kind="stable")]
        keys.sort()
        rows = np.r_[0, self._copies[members].cumsum()]
        is_pool = groups.counts > 1
        # Sums start afresh in each pool, so that one vast value costs no other its digits.
        weighted = (self._copies * values)[members]
        above = weighted.copy()
        for start, end in zip(groups.starts[:-1][is_pool], groups.starts[1:][is_pool], strict=True):
            above[start:end] = weighted[start:end][::-1].cumsum()[::-1]

        def totals(entries: Ints, distances: Floats) -> Floats:
            start, end = groups.starts[entries], groups.starts[entries + 1]
            floor = distances if at_least_distance else np.zeros(len(entries))
            first = start + (values[members[start]] < floor)
            if (pools := np.flatnonzero(is_pool[entries])).size:
                wanted = entries[pools].astype(np.int64) * len(levels)
                first[pools] = np.searchsorted(keys, wanted + np.searchsorted(levels, floor[pools]))
            rest = np.where(first < end, above[np.minimum(first, end - 1)], 0)
            return (rows[first] - rows[start]) * floor + rest

        for block in self._kept or self._search(step):
            found, starts = block.found, block.found.starts[:-1]
            owners = found.queries.repeat(np.diff(found.starts))
            is_own = found.groups == owners
            distances = np.where(is_own, 0, found.distances)
            is_within = distances <= self.k_distances[owners] * (1 + TIE_TOLERANCE)
            sums = totals(found.groups, distances)
            counts = rows[groups.starts[found.groups + 1]] - rows[groups.starts[found.groups]]
            if len(block.pool_entries):
                # A pool counts its rows at its own distance, so that is where its matches leave it.
                pool = np.repeat(starts, np.diff(found.starts)) + np.maximum(block.pool_entries, 0)
                sums = own_share(
                    sums, found, block.pool_entries, totals(found.groups, distances[pool])
                )
                counts = own_share(counts, found, block.pool_entries)
            total = np.add.reduceat(sums * is_within, starts) - values[found.queries]
            means[found.queries] = total / (np.add.reduceat(counts * is_within, starts) - 1)
        return means

    def _search(self, step: int) -> Iterator[_Block]:
        def finish(found: Neighbours, pool_entries: Ints) -> _Block:
            # A block's arrays are views of far larger buffers.
            end = found.starts[-1]
            entries = found.groups[:end].copy(), found.distances[:end].copy()
            return _Block(Neighbours(found.queries, found.starts, *entries), pool_entries)

        distinct, progress = self._distinct, part(self._progress, step, 3)
        return pooled_blocks(
            distinct.index, self._pools, distinct.queries, self._k + 1, progress, finish
        )
