"""Squared distances estimated as |q|² + |x|² - 2 q·x, by a matrix product in float32.

The product is a kernel and not a BLAS call, since BLAS would start threads of its own inside the
pool.

The margin. Let q and x have w columns, after centring and scaling by a power of two in float64. Let
u = 2⁻²⁴, N = |q|² + |x|² and s = |q − x|². The estimate is |q|² + |x|² − 2 q·x.

1. Rounding q and x to float32 moves 2 q·x by at most about 2u · 2|q||x| ≤ 2uN.
2. A dot product of w terms errs by at most γ · 2|q||x| ≤ γN, in any order of summation, where γ =
   wu / (1 − wu). For w under 100,000, γ < 1.01·wu.
3. The squared lengths are summed in float64 and rounded once, which adds uN. The two final sums are
   of values up to 2N, which adds 4uN. Centring in float64 adds far less than uN.

So the error is under (1.01w + 8)·uN, and the code allows c = (2.1w + 16)·u. Since |x| ≤ |q| + √s, N
≤ 3|q|² + 2s. Hence r = 2c and a = 3c·|q|², to which w·2⁻⁶⁰ is added for underflow. No other point's
length appears, so an outlier widens nobody else's margin. A query too far away for float32 gets a =
∞, and all its points are measured.
"""

import math
from typing import Any

import numpy as np

from knncore.arrays import Floats
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import LANES, aligned, broadcast, load, store
from knncore.search.kernels.distance import Distance
from knncore.space.geometry import Geometry

ROWS_AT_ONCE = 6
# Narrower points are as quick to measure directly, and the margin's proof needs the upper limit.
_WIDTHS = range(6, 100_000)
# A query with a larger squared length could overflow float32, so all its points are measured.
_FAR = 1e30
_CENTRE_SAMPLE = 128
# A panel of wide points takes up to 24 queries, to read them less often. With more points than
# this it takes 6, to bound its memory.
_LONGEST_LINES = 600_000


def suits_product(geometry: Geometry, width: int) -> bool:
    return geometry.p == 2 and geometry.caps is None and width in _WIDTHS


class ProductScorer:
    dtype: type = np.float32

    def __init__(self, points: Floats) -> None:
        size, width = points.shape
        self.rows_at_once = ROWS_AT_ONCE * (1 + min(3, width // 16, _LONGEST_LINES // size))
        self.pace = 0.025 * width
        # Any centre is right. One amid the points keeps their lengths, and so the margin, small.
        sample = np.sort(points[:: -(-size // _CENTRE_SAMPLE)], axis=0)
        self._centre = sample[len(sample) // 2].copy()
        span = 2 * _largest(kernel_rows(points).ravel())
        self._scale = 2.0 ** -max(math.frexp(span)[1] - 30, -480)
        self.unit = self._scale**2
        self._blocks = aligned((-(-size // LANES), width, LANES), np.float32)
        self._lengths = aligned((len(self._blocks) * LANES,), np.float32)
        _pack(kernel_rows(points), self._centre, self._scale, self._blocks, self._lengths)

    def estimate(
        self, queries: Any, first: int, distance: Distance, lines: Any, errors: Floats
    ) -> float:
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
def _largest(values: Floats) -> float:
    # Without their signs, floats order as their bits do, and a loop over integers vectorises.
    bits: Any = 0
    for position in range(len(values)):
        bits = max(bits, np.float64(abs(values[position])).view(np.int64))
    return np.int64(bits).view(np.float64)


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
def six_products(blocks: Floats, block: int, rows: Floats, row: int) -> tuple[Any, ...]:
    """The dot products of a block's points with each of six rows, which fill AVX2's registers."""
    a = b = c = d = e = f = broadcast(np.float32(0))
    six, start = rows[row : row + ROWS_AT_ONCE], block * rows.shape[1] * LANES
    for column in range(rows.shape[1]):
        values = load(blocks, start + column * LANES)
        a, b = a + values * six[0, column], b + values * six[1, column]
        c, d = c + values * six[2, column], d + values * six[3, column]
        e, f = e + values * six[4, column], f + values * six[5, column]
    return a, b, c, d, e, f


@kernel
def _multiply(blocks: Floats, own: Floats, rows: Floats, lengths: Floats, lines: Floats) -> None:
    for block in range(len(blocks)):
        start = block * LANES
        for row in range(0, len(rows), ROWS_AT_ONCE):
            products = six_products(blocks, block, rows, row)
            for offset in range(ROWS_AT_ONCE):
                line = unsigned(row + offset)
                store(lines[line], start, products[offset] + load(own, start) + lengths[line])
