"""Locality-sensitive hashing: measure only the points that most often share the query's bucket.

Each table cuts the space by random hyperplanes through its middle. This is the one index that may
miss a neighbour. What it returns are real rows at their exact distances.
"""

from numbers import Integral
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from knncore.arrays import Ints, Points
from knncore.errors import KNNError
from knncore.search.blocks import KernelIndex
from knncore.search.groups import RowGroups, sort_by_label
from knncore.search.hyperplanes import Hyperplanes
from knncore.search.index import Index
from knncore.search.kernels import INLINED, inlined, kernel, kernel_rows, unsigned
from knncore.search.lanes import prefetch
from knncore.search.ruler import NO_BOUND, Ruler, key_between
from knncore.search.shortlist import Answers, Shortlist, append, close
from knncore.space.geometry import TIE_TOLERANCE, Geometry
from knncore.threads import ordered_map

EFFORTS = range(1, 11)
DEFAULT_EFFORT = 4
_TABLES_PER_EFFORT = 16
_BUCKET_SIZE = 32
_SPARE_CANDIDATES = 35
# Candidates lie all over memory, so each is fetched while those before it are measured.
_FETCH_AHEAD = 3


class LSH(KernelIndex):
    """`effort` buys recall with time: each step adds tables, and candidates to measure."""

    algorithm = "lsh"

    def __init__(
        self,
        points: Points,
        groups: RowGroups,
        geometry: Geometry,
        effort: int = DEFAULT_EFFORT,
        seed: int = 0,
    ) -> None:
        _check(geometry, effort, seed)
        super().__init__(points, groups, geometry)
        size, tables = points.shape[0], int(effort) * _TABLES_PER_EFFORT
        self._points, self._effort = kernel_rows(points), int(effort)
        self._planes = Hyperplanes(points, tables, (size // _BUCKET_SIZE).bit_length(), seed)
        self._starts = np.zeros((tables, self._planes.buckets + 1), np.int64)
        self._members = np.empty((tables, size), np.int32)
        codes = self._planes.codes_on_pool(points)

        def fill(table: int) -> None:
            sort_by_label(codes[table].astype(np.int32), self._starts[table], self._members[table])

        list(ordered_map(fill, range(tables)))

    def _pace(self, ruler: Ruler) -> float:
        return 40 + self._values * (10 if self.intake.is_sparse else 1)

    def _looks(self, k: int) -> float:
        return min(len(self.groups.counts), 2 * self._effort * (k + _SPARE_CANDIDATES))

    def _answer(self, queries: Points, ruler: Ruler, best: Shortlist, answers: Answers) -> int:
        size = len(best.counts)
        tables = (self._planes.codes(queries), self._starts, self._members)
        levels = np.empty(len(self._starts) + 1, np.int64)
        ballot = (np.zeros(size, np.uint8), np.empty(size + 1, np.int32), levels)
        wanted = self._effort * (best.k + _SPARE_CANDIDATES)
        points, rows = kernel_rows(self._points), kernel_rows(queries)
        return _search(tables, ballot, wanted, points, rows, ruler, best, answers)


def recall(index: Index, exact: Index, queries: Any, k: int) -> float:
    """The share of the K rows found that are no farther than the exact K-th, so ties count."""
    found, truth = index.query(queries, k)[0], exact.query(queries, k)[0]
    return float(np.mean(found <= truth[:, -1:] * (1 + TIE_TOLERANCE)))


def _check(geometry: Geometry, effort: object, seed: object) -> None:
    if geometry.p != 2 or geometry.caps is not None:
        raise KNNError(
            "The lsh index only suits cosine, or Euclidean distance without category columns. "
            "Choose one of those, or use auto."
        )
    if isinstance(effort, bool) or not isinstance(effort, Integral) or effort not in EFFORTS:
        raise KNNError(f"effort is {effort!r}. Give a whole number from 1 to {EFFORTS[-1]}.")
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise KNNError(f"seed is {seed!r}. Give a whole number, 0 or more.")


@kernel
def _search(
    tables: tuple[Ints, Ints, Ints],
    ballot: tuple[Ints, Ints, Ints],
    wanted: int,
    points: Any,
    queries: Any,
    ruler: Ruler,
    best: Shortlist,
    answers: Answers,
) -> int:
    candidates = ballot[1]
    for query in range(len(answers.starts) - 1):
        count = _elect(tables, query, ballot, best.k, wanted)
        if count < best.k:
            count = len(best.counts)
            for group in range(count):
                candidates[group] = group
        size = 0
        for slot in range(count):
            _fetch(points, candidates[min(slot + _FETCH_AHEAD, count - 1)])
            group = candidates[slot]
            key = key_between(ruler, queries, query, points, group, True)
            if key <= NO_BOUND:
                size = append(best, size, key, group)
        if close(best, ruler, size, answers, query, count):
            break
    return query + 1


def _fetch(points: Any, row: int) -> None:
    """In a kernel, start to bring a dense row into the cache."""


@overload(_fetch, strict=False, jit_options=INLINED)
def _compiled_fetch(points: Any, row: Any) -> Any:
    def every_cache_line(points: Any, row: Any) -> None:
        for column in range(0, points.shape[1], 8):
            prefetch(points[row], column)

    return every_cache_line if isinstance(points, types.Array) else lambda points, row: None


@inlined
def _elect(
    tables: tuple[Ints, Ints, Ints],
    query: int,
    ballot: tuple[Ints, Ints, Ints],
    k: int,
    wanted: int,
) -> int:
    """List about `wanted` groups, those that share the most buckets with the query.

    Groups with equal votes are taken all or none, so that row order can't matter. A crowd of them
    is chance, and is taken only when there are too few without it.
    """
    (codes, starts, members), (votes, candidates, levels) = tables, ballot
    for table in range(len(codes)):
        prefetch(members[table], starts[table, codes[table, query]])
    touched = 0
    for table in range(len(codes)):
        code = codes[table, query]
        for group in members[table, starts[table, code] : starts[table, code + 1]]:
            candidates[unsigned(touched)] = group
            touched += votes[unsigned(group)] == 0
            votes[unsigned(group)] += 1
    for level in range(len(levels)):
        levels[level] = 0
    for group in candidates[:touched]:
        levels[votes[unsigned(group)]] += 1
    needed, count = len(levels), 0
    while needed > 1 and count < wanted:
        if count >= max(k, wanted // 4) and count + levels[needed - 1] > 3 * wanted:
            break
        needed -= 1
        count += levels[needed]
    count = 0
    for slot in range(touched):
        group = unsigned(candidates[slot])
        candidates[unsigned(count)] = group
        count += votes[group] >= needed
        votes[group] = 0
    return count
