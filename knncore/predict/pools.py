"""A search that keeps large ties short, for categories with many levels.

A query matches few rows on a rare level, and thousands of distinct rows tie behind those. So rows
that differ only in rare levels form a pool. A query gets its matches one by one, from inverted
lists, and then each pool as a single entry that stands for all its other rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.progress import Progress, part
from knncore.search import Index, Neighbours, RowGroups, index_points
from knncore.space.geometry import Geometry

# A match costs about as much as 200 distances by brute force, so a level is rare only up to this
# share of the groups, or up to a count that is cheap in any table.
_RARE_SHARE, _RARE_COUNT = 1 / 200, 16
_FEWEST_GROUPS_A_POOL = 8
_SAMPLE, _MANY_LEVELS = 512, 64
# In caps: farther than any query's code, so that no query matches a pool on a rare level.
_BEYOND = 1e9
_CELLS_AT_ONCE = 1_000_000
_NO_POOLS = np.empty(0, np.int64)


class Pools:
    """`groups` holds the groups of identical rows and then the pools, which overlap them."""

    def __init__(self, points: Floats, groups: RowGroups, geometry: Geometry) -> None:
        """`points` has one row for each group."""
        assert geometry.caps is not None
        self._points, self._p, self._caps = points, geometry.p, geometry.caps
        self._rare_levels: dict[int, Floats] = {}
        pooled = points.copy()
        for column in np.flatnonzero(np.isfinite(self._caps)).tolist():
            levels, of_point, counts = np.unique(
                points[:, column], return_inverse=True, return_counts=True
            )
            is_rare = counts <= max(_RARE_COUNT, _RARE_SHARE * len(points))
            if is_rare.any():
                self._rare_levels[column] = levels[is_rare]
                pooled[is_rare[of_point], column] = levels[-1] + _BEYOND * self._caps[column]
        self._index = index_points(pooled[groups.of_row], geometry)
        pools = self._index.groups
        self._pool_of_group = len(points) + pools.of_row[groups.first_rows]
        levels = self._one_hot(points)
        self._inverted = levels.T.tocsr()
        # A group with no rare level is all of its pool, and no query matches it. It must come under
        # its own number, or a row of it that is left out would not be recognised.
        self._entry_of_pool = len(points) + np.arange(len(pools.counts))
        alone = np.flatnonzero(np.diff(levels.indptr) == 0)
        self._entry_of_pool[self._pool_of_group[alone] - len(points)] = alone
        self.groups = replace(
            groups,
            starts=np.concatenate([groups.starts, len(groups.rows) + pools.starts[1:]]),
            rows=np.concatenate([groups.rows, pools.rows]),
            counts=np.concatenate([groups.counts, pools.counts]),
        )

    def blocks(
        self,
        queries: Floats,
        k: int,
        progress: Progress | None,
        finish: Callable[[Neighbours, Ints], Any],
    ) -> Iterator[Any]:
        """`finish` of each block and, for each of its entries, the entry of its pool or -1."""
        levels = self._one_hot(queries)
        most_entries = (levels @ np.diff(self._inverted.indptr)).max(initial=0) + 1
        step = max(1, _CELLS_AT_ONCE // int(most_entries * queries.shape[1]))
        for done, start in enumerate(starts := range(0, len(queries), step)):

            def with_matches(block: Neighbours, start: int = start) -> Any:
                rows = start + block.queries
                matches = levels[rows] @ self._inverted
                return finish(*self._merged(replace(block, queries=rows), matches, queries))

            some, report = queries[start : start + step], part(progress, done, len(starts))
            yield from self._index.blocks(some, k, report, with_matches)

    def _one_hot(self, points: Floats) -> sparse.csr_array:
        """Points by rare levels."""
        blocks = [sparse.csr_array((len(points), 0), dtype=bool)]
        for column, levels in self._rare_levels.items():
            at = np.searchsorted(levels, points[:, column]).clip(max=len(levels) - 1)
            rows = np.flatnonzero(levels[at] == points[:, column])
            cells = np.ones(len(rows), bool), (rows, at[rows])
            blocks.append(sparse.csr_array(cells, shape=(len(points), len(levels))))
        return sparse.hstack(blocks, format="csr")

    def _merged(
        self, pools: Neighbours, matches: sparse.csr_array, queries: Floats
    ) -> tuple[Neighbours, Ints]:
        """Each query's matches and nearest pools, in one list by distance."""
        numbers = np.arange(len(pools.queries))
        of_match, of_pool = (numbers.repeat(np.diff(at)) for at in (matches.indptr, pools.starts))
        distances = self._distances(queries[pools.queries[of_match]], matches.indices)
        distances = np.concatenate([distances, pools.distances])
        groups = np.concatenate([matches.indices, self._entry_of_pool[pools.groups]])
        owners = np.concatenate([of_match, of_pool])
        order = np.lexsort((distances, owners))
        groups, distances = groups[order].astype(np.int32), distances[order]
        owners, starts = owners[order], matches.indptr + pools.starts

        # Queries by groups: one more than the entry that each has, so that 0 means none.
        places = np.arange(len(groups)) - starts[owners] + 1
        entries = sparse.csr_array(
            (places, (owners, groups)), shape=(len(numbers), len(self.groups.counts))
        )
        pool_entries = np.full(len(groups), -1)
        if (is_match := groups < len(self._points)).any():
            pool_of_match = self._pool_of_group[groups[is_match]]
            pool_entries[is_match] = entries[owners[is_match], pool_of_match] - 1
        return Neighbours(pools.queries, starts, groups, distances), pool_entries

    def _distances(self, queries: Floats, groups: Ints) -> Floats:
        differences = np.minimum(np.abs(queries - self._points[groups]), self._caps)
        # In units of the largest difference, so that a high p can't overflow.
        largest = differences.max(axis=1, initial=0)
        ratios = differences / np.where(largest > 0, largest, 1)[:, None]
        return largest * np.linalg.norm(ratios, self._p, axis=1)


def make_pools(points: Points, groups: RowGroups, geometry: Geometry) -> Pools | None:
    """Pools of these training points, where they would hold many groups each."""
    if geometry.caps is None or not isinstance(points, np.ndarray) or len(groups.counts) < _SAMPLE:
        return None
    sample = np.sort(points[groups.first_rows[:: len(groups.counts) // _SAMPLE + 1]], axis=0)
    has_many_values = (np.diff(sample, axis=0) != 0).sum(axis=0) >= _MANY_LEVELS
    is_category = np.isfinite(geometry.caps)
    # Rows that differ in a continuous number seldom tie.
    if not has_many_values[is_category].any() or has_many_values[~is_category].any():
        return None
    pools = Pools(points[groups.first_rows], groups, geometry)
    count = len(pools.groups.counts) - len(groups.counts)
    return pools if count * _FEWEST_GROUPS_A_POOL <= len(groups.counts) else None


def pooled_blocks(
    index: Index,
    pools: Pools | None,
    queries: Points,
    k: int,
    progress: Progress | None,
    finish: Callable[[Neighbours, Ints], Any],
) -> Iterator[Any]:
    """As `Pools.blocks`. Without pools the index answers, and the entries of pools are empty."""
    if pools is not None:
        return pools.blocks(queries, k, progress, finish)
    return index.blocks(queries, k, progress, lambda found: finish(found, _NO_POOLS))


def own_share(
    totals: np.ndarray, found: Neighbours, pool_entries: Ints, listed: np.ndarray | None = None
) -> np.ndarray:
    """A total for each entry, with each pool's less those of its rows that have their own entries.

    `listed` is what each such entry added to its pool's total, if that is not its own total.
    """
    if not len(matches := np.flatnonzero(pool_entries >= 0)):
        return totals
    pools = np.repeat(found.starts[:-1], np.diff(found.starts))[matches] + pool_entries[matches]
    return totals - np.bincount(pools, (totals if listed is None else listed)[matches], len(totals))


def distance_holding(found: Neighbours, sizes: np.ndarray, count: int) -> Floats:
    """For each query, the distance at which its entries' sizes reach `count`, or else its last."""
    running = np.r_[0, np.cumsum(sizes)]
    reached = np.searchsorted(running, running[found.starts[:-1]] + count) - 1
    return found.distances[np.minimum(reached, found.starts[1:] - 1)]
