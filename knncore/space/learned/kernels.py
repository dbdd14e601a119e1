"""The compiled loops of the learned metric.

None uses BLAS, whose rounding depends on the thread count and on a row's place in its batch.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from knncore.arrays import Ints
from knncore.compiling import kernels_of

Singles = NDArray[np.float32]

# Keeps a gradient finite where two points coincide.
_LEAST_SQUARED_DISTANCE = np.float32(1e-6)
# Keeps one mislabelled row from ruling a step.
_LEAST_PROBABILITY = np.float32(1e-3)
_FAR = np.float32(1e9)
_ZERO, _ONE = np.float32(0), np.float32(1)

# Sums are vectorised only if they may be reordered. The order is still the same in every run.
_OPTIONS: Any = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_training_kernel = kernels_of([__file__], **_OPTIONS)
# A part that is called has one copy in the process that compiled it and another in the cache, and
# the two sum in different orders.
_inlined = njit(**_OPTIONS, forceinline=True)


@kernels_of([__file__], nogil=True)
def sum_vectors(vectors: np.ndarray, below: Ints, fractions: np.ndarray) -> np.ndarray:
    """Each row's point: the sum over its features of a vector between two knots' vectors."""
    points = np.zeros((len(below), vectors.shape[1]), vectors.dtype)
    for row in range(len(below)):
        point = points[row]
        for feature in range(below.shape[1]):
            knot, fraction = below[row, feature], fractions[row, feature]
            low, high = vectors[knot], vectors[knot + (fraction > 0)]
            for axis in range(len(point)):
                point[axis] += low[axis] + fraction * (high[axis] - low[axis])
    return points


@_training_kernel
def spread_gradient(gradient: Singles, below: Ints, fractions: Singles, knots: int) -> Singles:
    """The gradient by the knots' vectors, from that by the points of `sum_vectors`."""
    by_vectors = np.zeros((knots, gradient.shape[1]), np.float32)
    for row in range(len(below)):
        by_point = gradient[row]
        for feature in range(below.shape[1]):
            knot, fraction = below[row, feature], fractions[row, feature]
            low, high = by_vectors[knot], by_vectors[knot + (fraction > 0)]
            for axis in range(len(by_point)):
                low[axis] += (_ONE - fraction) * by_point[axis]
            for axis in range(len(by_point)):
                high[axis] += fraction * by_point[axis]
    return by_vectors


@_training_kernel
def neighbour_loss(
    axes: Singles,
    targets: Singles,
    weights: Singles,
    groups: Ints,
    queries: int,
    classify: bool,
    training: bool,
) -> tuple[float, Singles]:
    """The mean loss of predicting the first `queries` points, and if `training` its gradient.

    `axes` has a column a point, and a multiple of 4 rows. A point of another group votes with its
    weight times exp(-distance), and the queries vote only in training. The loss is log loss or
    squared error, times the query's weight.
    """
    count = axes.shape[1]
    gradient = np.zeros_like(axes)
    distances, votes = np.empty(count, np.float32), np.empty(count, np.float32)
    first_voter, loss = 0 if training else queries, 0.0
    for query in range(queries):
        _squared_distances(axes, query, distances)
        group, target = groups[query], targets[query]
        for at in range(count):
            may_vote = (groups[at] != group) & (at >= first_voter)
            distances[at] = np.sqrt(distances[at]) if may_vote else _FAR
        nearest, total, weighted = _least(distances), _ZERO, _ZERO
        for at in range(count):
            vote = votes[at] = weights[at] * _exp_minus(distances[at] - nearest)
            total += vote
            weighted += vote * (np.float32(targets[at] == target) if classify else targets[at])
        predicted, share = weighted / total, weights[query] / np.float32(queries)
        if classify:
            loss -= share * np.log(predicted + _LEAST_PROBABILITY)
            slope = -_ONE / (predicted + _LEAST_PROBABILITY)
        else:
            loss += share * (predicted - target) ** 2
            slope = np.float32(2) * (predicted - target)
        if training:
            factor = -share * slope / total
            for at in range(count):
                value = np.float32(targets[at] == target) if classify else targets[at]
                votes[at] *= factor * (value - predicted) / distances[at]
            _add_differences(axes, query, votes, gradient)
    return loss, gradient


@_inlined
def _squared_distances(axes: Singles, query: int, out: Singles) -> None:
    out[:] = _LEAST_SQUARED_DISTANCE
    for axis in range(0, len(axes), 4):
        a, b, c, d = axes[axis], axes[axis + 1], axes[axis + 2], axes[axis + 3]
        qa, qb, qc, qd = a[query], b[query], c[query], d[query]
        for at in range(len(out)):
            out[at] += (a[at] - qa) ** 2 + (b[at] - qb) ** 2 + (c[at] - qc) ** 2 + (d[at] - qd) ** 2


@_inlined
def _add_differences(axes: Singles, query: int, factors: Singles, gradient: Singles) -> None:
    """Add to each point its factor times its offset from the query, and take it off the query."""
    for axis in range(len(axes)):
        values, out = axes[axis], gradient[axis]
        origin, total = values[query], _ZERO
        for at in range(len(factors)):
            term = factors[at] * (values[at] - origin)
            out[at] += term
            total += term
        out[query] -= total


@_inlined
def _least(positive: Singles) -> np.float32:
    # Positive floats sort as their bits do, and a minimum of integers is vectorised.
    bits = positive.view(np.int32)
    least = bits[0]
    for at in range(len(bits)):
        least = min(least, bits[at])
    return np.int32(least).view(np.float32)


@_inlined
def _exp_minus(x: np.float32) -> np.float32:
    """exp(-x) for x from 0 to 30, as a series to the 64th power: a call to exp isn't vectorised."""
    x = min(x, np.float32(30)) * np.float32(-1 / 64)
    y = _ONE + x * (
        _ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24)))
    )
    for _ in range(6):
        y *= y
    return y
