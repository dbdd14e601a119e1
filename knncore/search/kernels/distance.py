"""A `Geometry` as the kernels measure it.

Kernels compare reduced distances (`rdist`, as in scikit-learn), which rank as the distance does and
are cheaper: the sum of squares where p is 2, and otherwise the distance itself.
"""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import overload

from knncore.arrays import Floats, Points
from knncore.errors import KNNError
from knncore.search.kernels.arrays import SparseRows, read_only
from knncore.search.kernels.backend.jit import INLINED, inlined, kernel
from knncore.space.geometry import COSINE_ZERO, TIE_TOLERANCE, Geometry

SQUARES, SUM, LARGEST, POWERS = range(4)

NO_BOUND = sys.float_info.max
"""Above every reduced distance, yet finite, so that infinity can mark what to leave out."""

# Between these, neither the square of a difference nor a sum of them leaves float64's range.
_SQUARABLE = (1e-130, 1e150)
_MEASURABLE = 1e300


class Ties(NamedTuple):
    slack: float
    """A reduced distance ties with the K-th up to this multiple of it."""
    zero: float
    """Reduced distances up to this stand for a distance of 0."""


class Distance(NamedTuple):
    kind: int
    p: float
    caps: Floats
    """Empty if no column has one."""
    cosine: bool
    diameter: float
    """Of the sphere along which chords become arcs, or 0."""
    ties: Ties


def distance_for(geometry: Geometry, squarable: bool) -> Distance:
    """The quickest formula that is right. Values that can't be squared take the general one."""
    p = float(geometry.p)
    caps = read_only(np.empty(0) if geometry.caps is None else geometry.caps, np.float64)
    slack, diameter = 1 + TIE_TOLERANCE, 2.0 * (geometry.sphere_radius or 0)
    if geometry.cosine:
        return Distance(
            SQUARES, p, caps, True, diameter, Ties(slack, math.nextafter(2 * COSINE_ZERO, 0))
        )
    if p == 2 and squarable and (not len(caps) or can_square(caps[caps < np.inf])):
        return Distance(SQUARES, p, caps, False, diameter, Ties(slack**2, 0.0))
    kind = {1.0: SUM, math.inf: LARGEST}.get(p, POWERS)
    return Distance(kind, p, caps, False, diameter, Ties(slack, 0.0))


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
def tie_bound(ties: Ties, rdist: float) -> float:
    """The largest reduced distance that ties with this one."""
    return ties.zero if rdist <= ties.zero else rdist * ties.slack


@inlined
def rdist_to_dist(distance: Distance, rdist: float) -> float:
    if distance.cosine:
        return 0.0 if rdist <= distance.ties.zero else rdist / 2
    return math.sqrt(rdist) if distance.kind == SQUARES else rdist


@inlined
def chords_to_arcs(distance: Distance, lengths: Floats) -> None:
    """Apart from `rdist_to_dist`, where an arcsine would keep every metric's loop from SIMD."""
    for slot in range(len(lengths) if distance.diameter else 0):
        lengths[slot] = distance.diameter * math.asin(min(lengths[slot] / distance.diameter, 1.0))


@inlined
def _added(
    distance: Distance, total: float, peak: float, diff: float, column: int
) -> tuple[float, float]:
    """The running total and the largest difference, after one more column.

    Powers above 1 are summed in units of the largest difference so far, so they can't overflow.
    """
    diff = min(abs(diff), distance.caps[column]) if len(distance.caps) else abs(diff)
    if distance.kind == SQUARES:
        return total + diff * diff, peak
    if distance.kind == SUM:
        return total + diff, peak
    if distance.kind == LARGEST:
        return max(total, diff), peak
    if distance.p < 1:
        return total + diff**distance.p, 1.0
    if diff > peak:
        return 1 + total * (peak / diff) ** distance.p, diff
    return total + (diff / peak) ** distance.p if diff else total, peak


@inlined
def _finished(distance: Distance, total: float, peak: float) -> float:
    return peak * total ** (1 / distance.p) if distance.kind == POWERS else total


@inlined
def dense_rdist(distance: Distance, left: Floats, right: Floats) -> float:
    total = peak = 0.0
    for column in range(len(left)):
        total, peak = _added(distance, total, peak, left[column] - right[column], column)
    return _finished(distance, total, peak)


@inlined
def sparse_rdist(distance: Distance, left: SparseRows, i: int, right: SparseRows, j: int) -> float:
    a, a_end, b, b_end = left.starts[i], left.starts[i + 1], right.starts[j], right.starts[j + 1]
    total = peak = 0.0
    while a < a_end or b < b_end:
        in_left = b == b_end or (a < a_end and left.columns[a] <= right.columns[b])
        in_right = a == a_end or (b < b_end and right.columns[b] <= left.columns[a])
        diff = (left.values[a] if in_left else 0.0) - (right.values[b] if in_right else 0.0)
        column = left.columns[a] if in_left else right.columns[b]
        total, peak = _added(distance, total, peak, diff, column)
        a, b = a + in_left, b + in_right
    return _finished(distance, total, peak)


@njit(**INLINED, fastmath={"reassoc", "contract"})
def _sum_of_squares(left: Floats, right: Floats) -> float:
    total = 0.0
    for column in range(len(left)):
        total += (left[column] - right[column]) ** 2
    return total


def rdist_between(distance: Distance, left: Any, i: int, right: Any, j: int, quick: bool) -> float:
    """In a kernel, the reduced distance between row i of `left` and row j of `right`.

    With `quick`, dense squares may be added in any order, which lets the loop vectorise.
    """
    raise TypeError("rdist_between is compiled into kernels, and can't be called from Python.")


@overload(rdist_between, strict=False, jit_options=INLINED)
def _rdist_between(distance: Any, left: Any, i: Any, right: Any, j: Any, quick: Any) -> Any:
    def between_dense(distance: Any, left: Any, i: Any, right: Any, j: Any, quick: Any) -> float:
        if quick and distance.kind == SQUARES and not len(distance.caps):
            return _sum_of_squares(left[i], right[j])
        return dense_rdist(distance, left[i], right[j])

    def between_sparse(distance: Any, left: Any, i: Any, right: Any, j: Any, quick: Any) -> float:
        return sparse_rdist(distance, left, i, right, j)

    return between_dense if isinstance(left, types.Array) else between_sparse
