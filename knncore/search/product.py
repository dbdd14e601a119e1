"""Squared distances estimated as |q|² + |x|² - 2 q·x, by a matrix product in float32.

docs/search.md proves the margin. The product is a kernel and not a BLAS call, since BLAS would
start threads of its own inside the pool.
"""

import math
from typing import Any

import numpy as np

from knncore.arrays import Floats
from knncore.search.kernels import inlined, kernel, kernel_rows
from knncore.search.lanes import LANES, aligned, load, spread, store
from knncore.search.ruler import Ruler
from knncore.space.geometry import Geometry

ROWS_AT_ONCE = 4
# Narrower points are as quick to measure directly, and the margin's proof needs the upper limit.
_WIDTHS = range(6, 100_000)
# A query with a larger squared length could overflow float32, so all its points are measured.
_FAR = 1e30
_CENTRE_SAMPLE = 128


def suits_product(geometry: Geometry, width: int) -> bool:
    return geometry.p == 2 and geometry.caps is None and width in _WIDTHS


class ProductScorer:
    dtype: type = np.float32
    pace = 0.025

    def __init__(self, points: Floats) -> None:
        size, width = points.shape
        # Any centre is right. One amid the points keeps their lengths, and so the margin, small.
        sample = np.sort(points[:: -(-size // _CENTRE_SAMPLE)], axis=0)
        self._centre = sample[len(sample) // 2].copy()
        span = max(points.max() - self._centre.min(), self._centre.max() - points.min())
        self._scale = 2.0 ** -max(math.frexp(span)[1] - 30, -480)
        self.unit = self._scale**2
        self._blocks = aligned((-(-size // LANES), width, LANES), np.float32)
        self._lengths = aligned((len(self._blocks) * LANES,), np.float32)
        _pack(kernel_rows(points), self._centre, self._scale, self._blocks, self._lengths)

    def estimate(self, queries: Any, first: int, ruler: Ruler, lines: Any, errors: Floats) -> float:
        width = queries.shape[1]
        rows, lengths = np.zeros((len(lines), width), np.float32), np.zeros(len(lines), np.float32)
        panel = queries[first : first + len(errors)]
        _place(panel, self._centre, self._scale, rows, lengths, errors)
        used = -(-len(errors) // ROWS_AT_ONCE) * ROWS_AT_ONCE
        _multiply(self._blocks, self._lengths, rows[:used], lengths, lines)
        rounding = (2.1 * width + 16) * 2.0**-24
        errors[:] = 3 * rounding * errors + width * 2.0**-60
        return 2 * rounding


@kernel
def _pack(points: Floats, centre: Floats, scale: float, blocks: Floats, lengths: Floats) -> None:
    for row in range(len(lengths)):
        length = 0.0
        for column in range(len(centre)):
            value = (points[min(row, len(points) - 1), column] - centre[column]) * scale
            blocks[row // LANES, column, row % LANES] = value
            length += value * value
        lengths[row] = length


@kernel
def _place(
    queries: Floats, centre: Floats, scale: float, rows: Floats, lengths: Floats, exact: Floats
) -> None:
    """Each query as -2q, and |q|² in both precisions. A far one is zeros, of infinite length."""
    for query in range(len(queries)):
        length = 0.0
        for column in range(len(centre)):
            length += ((queries[query, column] - centre[column]) * scale) ** 2
        exact[query] = length if length < _FAR else np.inf
        if length < _FAR:
            lengths[query] = length
            for column in range(len(centre)):
                rows[query, column] = -2 * scale * (queries[query, column] - centre[column])


@inlined
def four_products(blocks: Floats, block: int, rows: Floats, row: int) -> tuple[Any, Any, Any, Any]:
    """The dot products of a block's sixteen points with each of four rows."""
    a = b = c = d = spread(np.float32(0))
    row_a, row_b, row_c, row_d = rows[row], rows[row + 1], rows[row + 2], rows[row + 3]
    start = block * len(row_a) * LANES
    for column in range(len(row_a)):
        values = load(blocks, start + column * LANES)
        a, b = a + values * row_a[column], b + values * row_b[column]
        c, d = c + values * row_c[column], d + values * row_d[column]
    return a, b, c, d


@kernel
def _multiply(blocks: Floats, own: Floats, rows: Floats, lengths: Floats, lines: Floats) -> None:
    for block in range(len(blocks)):
        start = block * LANES
        for row in range(0, len(rows), ROWS_AT_ONCE):
            a, b, c, d = four_products(blocks, block, rows, row)
            base = load(own, start)
            store(lines[row], start, a + base + lengths[row])
            store(lines[row + 1], start, b + base + lengths[row + 1])
            store(lines[row + 2], start, c + base + lengths[row + 2])
            store(lines[row + 3], start, d + base + lengths[row + 3])
