"""A `Geometry` as the kernels measure it.

Kernels compare keys, which rise with the distance and are cheaper: for Euclidean and cosine the
sum of squares, and otherwise the distance itself.
"""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import overload

from knncore.arrays import Floats, Points
from knncore.errors import KNNError
from knncore.search.kernels import INLINED, SparseRows, inlined, kernel, read_only
from knncore.space.geometry import COSINE_ZERO, TIE_TOLERANCE, Geometry

SQUARES, SUM, LARGEST, POWERS = range(4)

NO_BOUND = sys.float_info.max
"""Above every key, yet finite, so that infinity can mark what must never be admitted."""

# Between these, neither the square of a difference nor a sum of them leaves float64's range.
_SQUARABLE = (1e-130, 1e150)
_MEASURABLE = 1e300


class Ties(NamedTuple):
    slack: float
    """A key ties with the K-th up to this multiple of it."""
    zero: float
    """Keys up to this stand for a distance of 0."""


class Ruler(NamedTuple):
    kind: int
    p: float
    caps: Floats
    """Empty if no column has one."""
    cosine: bool
    ties: Ties


def ruler_for(geometry: Geometry, squarable: bool) -> Ruler:
    """The quickest ruler that is right. Values that can't be squared take the general formula."""
    p = float(geometry.p)
    caps = read_only(np.empty(0) if geometry.caps is None else geometry.caps, np.float64)
    slack = 1 + TIE_TOLERANCE
    if geometry.cosine:
        return Ruler(SQUARES, p, caps, True, Ties(slack, math.nextafter(2 * COSINE_ZERO, 0)))
    if p == 2 and squarable and (not len(caps) or can_square(caps[caps < np.inf])):
        return Ruler(SQUARES, p, caps, False, Ties(slack**2, 0.0))
    return Ruler({1.0: SUM, math.inf: LARGEST}.get(p, POWERS), p, caps, False, Ties(slack, 0.0))


def can_square(points: Points) -> bool:
    """Whether every value is ordinary. Kernels check no bounds, so NaN and the like end here."""
    values = (points if isinstance(points, np.ndarray) else points.data).ravel(order="K")
    if not _count_unsquarable(read_only(values, np.float64)):
        return True
    if not (peak := np.abs(values).max()) <= _MEASURABLE:
        raise KNNError(
            f"Once scaled and weighted, a value is {peak:g}, which is too large to measure. Look "
            "for a value far outside its column's range, or lower the feature weights."
        )
    return False


@kernel
def _count_unsquarable(values: Floats) -> int:
    count = len(values)
    for position in range(len(values)):
        size = abs(values[position])
        count -= (size == 0) | ((size >= _SQUARABLE[0]) & (size <= _SQUARABLE[1]))
    return count


@inlined
def tie_bound(ties: Ties, key: float) -> float:
    """The largest key that ties with this one."""
    return ties.zero if key <= ties.zero else key * ties.slack


@inlined
def distance_of(ruler: Ruler, key: float) -> float:
    if ruler.cosine:
        return 0.0 if key <= ruler.ties.zero else key / 2
    return math.sqrt(key) if ruler.kind == SQUARES else key


@inlined
def _added(ruler: Ruler, total: float, peak: float, gap: float, column: int) -> tuple[float, float]:
    """The running total and the largest gap, after one more column.

    Powers above 1 are summed in units of the largest gap so far, so that no p can overflow them.
    """
    gap = min(abs(gap), ruler.caps[column]) if len(ruler.caps) else abs(gap)
    if ruler.kind == SQUARES:
        return total + gap * gap, peak
    if ruler.kind == SUM:
        return total + gap, peak
    if ruler.kind == LARGEST:
        return max(total, gap), peak
    if ruler.p < 1:
        return total + gap**ruler.p, 1.0
    if gap > peak:
        return 1 + total * (peak / gap) ** ruler.p, gap
    return total + (gap / peak) ** ruler.p if gap else total, peak


@inlined
def _finished(ruler: Ruler, total: float, peak: float) -> float:
    return peak * total ** (1 / ruler.p) if ruler.kind == POWERS else total


@inlined
def dense_key(ruler: Ruler, left: Floats, right: Floats) -> float:
    total = peak = 0.0
    for column in range(len(left)):
        total, peak = _added(ruler, total, peak, left[column] - right[column], column)
    return _finished(ruler, total, peak)


@inlined
def sparse_key(ruler: Ruler, left: SparseRows, i: int, right: SparseRows, j: int) -> float:
    a, a_end, b, b_end = left.starts[i], left.starts[i + 1], right.starts[j], right.starts[j + 1]
    total = peak = 0.0
    while a < a_end or b < b_end:
        in_left = b == b_end or (a < a_end and left.columns[a] <= right.columns[b])
        in_right = a == a_end or (b < b_end and right.columns[b] <= left.columns[a])
        gap = (left.values[a] if in_left else 0.0) - (right.values[b] if in_right else 0.0)
        column = left.columns[a] if in_left else right.columns[b]
        total, peak = _added(ruler, total, peak, gap, column)
        a, b = a + in_left, b + in_right
    return _finished(ruler, total, peak)


@njit(**INLINED, fastmath={"reassoc", "contract"})
def _sum_of_squares(left: Floats, right: Floats) -> float:
    total = 0.0
    for column in range(len(left)):
        total += (left[column] - right[column]) ** 2
    return total


def key_between(ruler: Ruler, left: Any, i: int, right: Any, j: int, quick: bool) -> float:
    """In a kernel, the key between row i of `left` and row j of `right`, dense or sparse.

    With `quick`, dense squares may be added in any order, which lets the loop vectorise.
    """
    raise TypeError("key_between is compiled into kernels, and can't be called from Python.")


@overload(key_between, strict=False, jit_options=INLINED)
def _key_between(ruler: Any, left: Any, i: Any, right: Any, j: Any, quick: Any) -> Any:
    def between_dense(ruler: Any, left: Any, i: Any, right: Any, j: Any, quick: Any) -> float:
        if quick and ruler.kind == SQUARES and not len(ruler.caps):
            return _sum_of_squares(left[i], right[j])
        return dense_key(ruler, left[i], right[j])

    def between_sparse(ruler: Any, left: Any, i: Any, right: Any, j: Any, quick: Any) -> float:
        return sparse_key(ruler, left, i, right, j)

    return between_dense if isinstance(left, types.Array) else between_sparse
