"""Scores of dense points from their differences."""

from typing import Any

import numpy as np

from knncore.arrays import Floats
from knncore.search.kernels.backend.jit import kernel
from knncore.search.kernels.backend.simd import LANES, in_blocks, store
from knncore.search.kernels.block_scores import point_scores
from knncore.search.kernels.distance import Distance

# With many points, a panel takes fewer queries, to hold about this many estimates.
_MOST_ESTIMATES = 2_000_000


class DirectScorer:
    """Dense points under any geometry, from their differences in float64."""

    dtype: type = np.float64
    unit = 1.0

    def __init__(self, points: Floats) -> None:
        self._blocks = in_blocks(points)
        self.rows_at_once = min(16, _MOST_ESTIMATES // len(points) + 1)
        self.pace = 0.15 * points.shape[1]

    def estimate(
        self, queries: Any, first: int, distance: Distance, lines: Any, errors: Floats
    ) -> float:
        _score_directly(self._blocks, queries[first : first + len(errors)], distance, lines)
        errors[:] = 0
        return 0.0


@kernel
def _score_directly(blocks: Floats, queries: Floats, distance: Distance, lines: Floats) -> None:
    # A run of blocks stays in the cache while every query of the panel reads it.
    run = max(1, 128 // blocks.shape[1])
    for start in range(0, len(blocks), run):
        for query in range(len(queries)):
            for block in range(start, min(start + run, len(blocks))):
                scores = point_scores(distance, blocks, block, queries[query])
                store(lines[query], block * LANES, scores)
