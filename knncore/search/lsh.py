"""Locality-sensitive hashing: measure only the points that most often share the query's bucket.

Each table cuts the space by random hyperplanes through its middle. This is the one index that may
miss a neighbour. What it returns are real rows at their exact distances.
"""

from numbers import Integral
from typing import Any

import numpy as np

from knncore.arrays import Floats, Points
from knncore.errors import KNNError
from knncore.search.blocks import KernelIndex
from knncore.search.index import Index, RowGroups
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.buckets import search_buckets
from knncore.search.kernels.distance import Distance
from knncore.search.kernels.hashing import sort_by_label
from knncore.search.kernels.hyperplanes import Hyperplanes
from knncore.search.kernels.top_k import Output, TopK
from knncore.space.geometry import TIE_TOLERANCE, Geometry
from knncore.threads import ordered_map

EFFORTS = range(1, 11)
DEFAULT_EFFORT = 4
_TABLES_PER_EFFORT = 16
_BUCKET_SIZE = 32
_SPARE_CANDIDATES = 35


class LSH(KernelIndex):
    """Each step of `effort` adds tables and candidates, which raises both recall and time."""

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

    def _pace(self, distance: Distance) -> float:
        return 40 + self._values * (10 if self.validator.is_sparse else 1)

    def _groups_per_query(self, k: int) -> float:
        return min(len(self.groups.counts), 2 * self._effort * (k + _SPARE_CANDIDATES))

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        size = len(top_k.counts)
        tables = (self._planes.codes(queries), self._starts, self._members)
        levels = np.empty(len(self._starts) + 1, np.int64)
        scratch = (np.zeros(size, np.uint8), np.empty(size + 1, np.int32), levels)
        wanted = self._effort * (top_k.k + _SPARE_CANDIDATES)
        points, rows = kernel_rows(self._points), kernel_rows(queries)
        return search_buckets(tables, scratch, wanted, points, rows, distance, top_k, output)


def recall(index: Index, exact: Index, queries: Any, k: int) -> float:
    """The fraction of the K rows found that are no farther than the exact K-th, so ties count."""
    return recall_of(index.query(queries, k)[0], exact.query(queries, k)[0])


def recall_of(distances: Floats, exact: Floats) -> float:
    """`recall`, from the two searches' distances."""
    return float(np.mean(distances <= exact[:, -1:] * (1 + TIE_TOLERANCE)))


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
