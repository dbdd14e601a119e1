"""Brute force: score a panel of queries against every point, then sift each query's line."""

from typing import Any, Protocol

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Points
from knncore.search.blocks import KernelIndex
from knncore.search.groups import RowGroups
from knncore.search.kernels import kernel, kernel_rows
from knncore.search.lanes import LANES, aligned, in_blocks, store
from knncore.search.product import ProductScorer, suits_product
from knncore.search.ruler import POWERS, Ruler, ruler_for
from knncore.search.scan import point_scores
from knncore.search.shortlist import Answers, Shortlist, close
from knncore.search.sift import Margin, padded, sift
from knncore.search.sparse_scores import SparseScorer
from knncore.space.geometry import Geometry

# With few points, a panel takes more queries, until it has this many estimates.
_PANEL_ESTIMATES = 200_000
# With many, it takes fewer, to keep its memory to about this many.
_MOST_ESTIMATES = 2_000_000


class Scorer(Protocol):
    dtype: type
    unit: float
    rows_at_once: int
    pace: float
    """Rough nanoseconds for one estimate."""

    def estimate(self, queries: Any, first: int, ruler: Ruler, lines: Any, errors: Floats) -> float:
        """Fill a line and its absolute error for each query from `first`. Returns the relative."""


class DirectScorer:
    """Dense points under any geometry, from their differences in float64."""

    dtype: type = np.float64
    unit = 1.0

    def __init__(self, points: Floats) -> None:
        self._blocks = in_blocks(points)
        self.rows_at_once = min(16, _MOST_ESTIMATES // len(points) + 1)
        self.pace = 0.15 * points.shape[1]

    def estimate(self, queries: Any, first: int, ruler: Ruler, lines: Any, errors: Floats) -> float:
        _score_directly(self._blocks, queries[first : first + len(errors)], ruler, lines)
        errors[:] = 0
        return 0.0


class Brute(KernelIndex):
    algorithm = "brute"

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        super().__init__(points, groups, geometry)
        self._points = kernel_rows(points)
        self._scorer: Scorer
        if sparse.issparse(points):
            self._scorer = SparseScorer(points, ruler_for(geometry, self._squarable))
        elif self._squarable and suits_product(geometry, points.shape[1]):
            self._scorer = ProductScorer(points)
        else:
            self._scorer = DirectScorer(points)
        self._queries_at_once = self._scorer.rows_at_once

    def _pace(self, ruler: Ruler) -> float:
        return (0.3 + self._scorer.pace) * (4 if ruler.kind == POWERS else 1)

    def _answer(self, queries: Points, ruler: Ruler, best: Shortlist, answers: Answers) -> int:
        scorer, count, length = self._scorer, queries.shape[0], padded(len(best.counts))
        panel = -(-min(count, _PANEL_ESTIMATES // length + 1) // scorer.rows_at_once)
        panel *= scorer.rows_at_once
        lines = aligned((panel, length), scorer.dtype)
        points, rows = kernel_rows(self._points), kernel_rows(queries)
        for first in range(0, count, panel):
            errors = np.empty(min(panel, count - first))
            margin = Margin(scorer.estimate(rows, first, ruler, lines, errors), 0.0, scorer.unit)
            done = _sift_panel(lines, errors, margin, points, rows, first, ruler, best, answers)
            if done:
                return done
        return count


@kernel
def _score_directly(blocks: Floats, queries: Floats, ruler: Ruler, lines: Floats) -> None:
    # A run of blocks stays in the cache while every query of the panel reads it.
    run = max(1, 128 // blocks.shape[1])
    for start in range(0, len(blocks), run):
        for query in range(len(queries)):
            for block in range(start, min(start + run, len(blocks))):
                scores = point_scores(ruler, blocks, block, queries[query])
                store(lines[query], block * LANES, scores)


@kernel
def _sift_panel(
    lines: Floats,
    errors: Floats,
    shared: Margin,
    points: Any,
    queries: Any,
    first: int,
    ruler: Ruler,
    best: Shortlist,
    answers: Answers,
) -> int:
    """Returns the number of queries in the block if it is now full, and otherwise 0."""
    for line in range(len(errors)):
        margin = Margin(shared.relative, errors[line], shared.unit)
        size = sift(lines[line], margin, points, queries, first + line, ruler, best)
        if close(best, ruler, size, answers, first + line, len(best.counts)):
            return first + line + 1
    return 0
