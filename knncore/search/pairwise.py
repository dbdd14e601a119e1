"""Exact search under a distance that is not made of differences, by measuring every pair."""

from typing import Protocol

import numpy as np
from numba.extending import is_jitted
from scipy import sparse

from knncore.arrays import Floats, Points
from knncore.errors import KNNError
from knncore.search.blocks import KernelIndex
from knncore.search.index import RowGroups
from knncore.search.kernels import ratios
from knncore.search.kernels.arrays import SparseRows, kernel_rows, read_only
from knncore.search.kernels.backend.simd import aligned, in_blocks
from knncore.search.kernels.distance import Distance, can_square, distance_for
from knncore.search.kernels.pair_function import measure_with
from knncore.search.kernels.postings import column_lists, postings_per_row
from knncore.search.kernels.rerank import padded, select_panel
from knncore.search.kernels.top_k import Output, TopK
from knncore.space.geometry import Geometry, PairFunction
from knncore.space.series import series_of
from knncore.space.warping import warping_distances

_PANEL_QUERIES = 16
_PANEL_DISTANCES = 2_000_000
# Rough nanoseconds for one call of a function that is not compiled.
_PYTHON_CALL = 3_000


class _Measurer(Protocol):
    pace: float
    """Rough nanoseconds for one distance."""

    def measure(self, queries: Points, lines: Floats) -> None:
        """Fill a line of distances to all the points, for each query."""


class Pairwise(KernelIndex):
    """Stands in for `auto`, `brute` and `naive` where the geometry has a `pair`."""

    def __init__(
        self, points: Points, groups: RowGroups, geometry: Geometry, algorithm: str = "brute"
    ) -> None:
        if algorithm not in ("auto", "brute", "naive"):
            raise KNNError(
                f"The {algorithm} index doesn't suit Canberra, Bray-Curtis, Jaccard, DTW or a "
                "function of your own, under which every pair is compared. Use auto or brute."
            )
        super().__init__(points, groups, geometry)
        self.algorithm = "naive" if algorithm == "naive" else "brute"
        self._measurer = _measurer(points, geometry, self.algorithm)

    def _distance(self, queries: Points) -> Distance:
        # The lines hold finished distances, which Manhattan's rules leave as they are.
        return distance_for(Geometry(p=1), can_square(queries))

    def _pace(self, distance: Distance) -> float:
        return self._measurer.pace

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        count, length = queries.shape[0], padded(len(top_k.counts))
        panel = min(count, _PANEL_QUERIES, _PANEL_DISTANCES // length + 1)
        lines = aligned((panel, length))
        for first in range(0, count, panel):
            asked = queries[first : first + panel]
            self._measurer.measure(asked, lines)
            if done := select_panel(lines[: asked.shape[0]], first, distance, top_k, output):
                return done
        return count


def _measurer(points: Points, geometry: Geometry, algorithm: str) -> _Measurer:
    if callable(geometry.pair):
        return _ByFunction(points, geometry.pair)
    if geometry.pair == "dtw":
        return _ByWarping(points, geometry)
    if algorithm == "naive":
        return _ByPairs(points, geometry)
    return (_ByLists if sparse.issparse(points) else _ByBlocks)(points, geometry)


class _ByFunction:
    """A caller's own function."""

    def __init__(self, points: Floats, function: PairFunction) -> None:
        self._points, self._function = points, function
        self.pace = 5.0 + points.shape[1] if is_jitted(function) else _PYTHON_CALL

    def measure(self, queries: Points, lines: Floats) -> None:
        measure_with(self._function, kernel_rows(self._points), kernel_rows(queries), lines)


class _ByWarping:
    """Dynamic time warping of one whole pair at a time: the definition."""

    def __init__(self, points: Floats, geometry: Geometry) -> None:
        self._points, self._geometry = points, geometry
        self.pace = 20 + 3 * geometry.steps * (1 + min(2 * geometry.window, 1) * geometry.steps)

    def measure(self, queries: Points, lines: Floats) -> None:
        geometry, points = self._geometry, self._points
        lengths = geometry.lengths(points)
        for query, line in zip(series_of(queries, geometry), lines, strict=False):
            warping_distances(query, points, lengths, geometry.window, line)


class _ByBlocks:
    """A ratio of dense points, with SIMD."""

    def __init__(self, points: Floats, geometry: Geometry) -> None:
        self._blocks, self._geometry = in_blocks(points), geometry
        self.pace = 0.5 + 0.2 * points.shape[1]

    def measure(self, queries: Points, lines: Floats) -> None:
        ratios.measure_blocks(*_ratio(self._geometry), self._blocks, kernel_rows(queries), lines)


class _ByPairs:
    """A ratio, one pair at a time: the definition."""

    def __init__(self, points: Points, geometry: Geometry) -> None:
        self._points, self._geometry = kernel_rows(sparse.csr_array(points)), geometry
        self.pace = 1 + 5 * len(self._points.values) / points.shape[0]

    def measure(self, queries: Points, lines: Floats) -> None:
        rows = kernel_rows(sparse.csr_array(queries))
        ratios.measure_pairs(*_ratio(self._geometry), kernel_rows(self._points), rows, lines)


class _ByLists:
    """A ratio of sparse points, through each column's list of rows."""

    def __init__(self, points: sparse.csr_array, geometry: Geometry) -> None:
        self._points, self._geometry = kernel_rows(points), geometry
        self._lists = column_lists(self._points, points.shape[1])
        self._sums = self._against_zero(self._points)
        self.pace = 3 + 5 * postings_per_row(self._lists, points.shape[0])

    def measure(self, queries: Points, lines: Floats) -> None:
        rows = kernel_rows(queries)
        stored = kernel_rows(self._points), self._lists, self._sums
        asked, scratch = (rows, self._against_zero(rows)), np.empty(len(self._sums))
        ratios.measure_lists(*_ratio(self._geometry), *stored, *asked, scratch, lines)

    def _against_zero(self, rows: SparseRows) -> Floats:
        sums = np.empty(len(rows.starts) - 1)
        ratios.sums_against_zero(*_ratio(self._geometry), rows, sums)
        return sums


def _ratio(geometry: Geometry) -> tuple[int, Floats]:
    assert isinstance(geometry.pair, str)
    assert geometry.weights is not None
    return ratios.KINDS[geometry.pair], read_only(geometry.weights, np.float64)
