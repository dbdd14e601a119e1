"""Exhaustive search: `Brute` estimates every score and reranks, `Naive` measures each pair."""

from typing import Any, Protocol

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Points
from knncore.search.blocks import KernelIndex
from knncore.search.index import RowGroups
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.backend.simd import aligned
from knncore.search.kernels.direct import DirectScorer
from knncore.search.kernels.distance import POWERS, Distance, distance_for
from knncore.search.kernels.plain_loop import search_all
from knncore.search.kernels.product import ProductScorer, suits_product
from knncore.search.kernels.rerank import Margin, padded, rerank_panel
from knncore.search.kernels.sparse_scores import SparseScorer
from knncore.search.kernels.top_k import Output, TopK
from knncore.space.geometry import Geometry

# With few points, a panel takes more queries, until it has this many estimates.
_PANEL_ESTIMATES = 200_000


class _Scorer(Protocol):
    dtype: type
    unit: float
    rows_at_once: int
    pace: float
    """Rough nanoseconds for one estimate."""

    def estimate(
        self, queries: Any, first: int, distance: Distance, lines: Any, errors: Floats
    ) -> float:
        """Fill each query's line and absolute error, from `first`. Returns the relative error."""


class Brute(KernelIndex):
    algorithm = "brute"

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        super().__init__(points, groups, geometry)
        self._points = kernel_rows(points)
        self._scorer: _Scorer
        if sparse.issparse(points):
            self._scorer = SparseScorer(points, distance_for(geometry, self._squarable))
        elif self._squarable and suits_product(geometry, points.shape[1]):
            self._scorer = ProductScorer(points)
        else:
            self._scorer = DirectScorer(points)
        self._queries_at_once = self._scorer.rows_at_once

    def _pace(self, distance: Distance) -> float:
        return (0.3 + self._scorer.pace) * (4 if distance.kind == POWERS else 1)

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        scorer, count, length = self._scorer, queries.shape[0], padded(len(top_k.counts))
        panel = -(-min(count, _PANEL_ESTIMATES // length + 1) // scorer.rows_at_once)
        panel *= scorer.rows_at_once
        lines = aligned((panel, length), scorer.dtype)
        points, rows = kernel_rows(self._points), kernel_rows(queries)
        for first in range(0, count, panel):
            errors = np.empty(min(panel, count - first))
            margin = Margin(scorer.estimate(rows, first, distance, lines, errors), 0.0, scorer.unit)
            done = rerank_panel(lines, errors, margin, points, rows, first, distance, top_k, output)
            if done:
                return done
        return count


class Naive(KernelIndex):
    algorithm = "naive"

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        super().__init__(points, groups, geometry)
        self._points = kernel_rows(points)

    def _pace(self, distance: Distance) -> float:
        return self._values * (20 if distance.kind == POWERS else 2)

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        return search_all(kernel_rows(self._points), kernel_rows(queries), distance, top_k, output)
