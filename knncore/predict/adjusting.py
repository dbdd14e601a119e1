"""The adjusted mean: each neighbour's target, corrected for how it differs from the query.

A ridge line is fitted to the K neighbours. With zᵢ a neighbour's difference from the query, and wᵢ
its weight, where the weights add up to 1:

    the slopes b minimise  Σ wᵢ (yᵢ − a − b·zᵢ)²  +  Σ wᵢ² · Σ wᵢ ‖zᵢ‖² · ‖b‖²
    the answer is          Σ wᵢ (yᵢ − b·zᵢ)

The penalty grows where the neighbours are few, or far from the query. So one neighbour is never
corrected, and the corrections fade as the query leaves its neighbours behind. If the answer would
still fall outside the training targets, the slopes are scaled down until it doesn't.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints, Points
from knncore.compiling import kernels_of
from knncore.errors import KNNError
from knncore.predict.averages import Values
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.ties import (
    NeighbourBatch,
    Search,
    TieWeights,
    compiled,
    empty_tie_weights,
    sum_entries,
    weigh_by_kernel,
    weigh_ties,
)
from knncore.sampling import MOST_CELLS
from knncore.search import RowGroups
from knncore.space.features import Features
from knncore.space.metrics import get_metric
from knncore.space.space import Space

# The slopes are solved for until the residual is this fraction of the first.
_PRECISION = 1e-13


class Coordinates(NamedTuple):
    """The columns of the points that differences are taken in."""

    of_group: Floats
    """Infinite where the rows of a pool disagree: in a category, in which none is the query's."""
    caps: Floats
    """As in `Geometry`. A category's difference is its cap, or 0."""


class _Neighbourhood(NamedTuple):
    """Scratch for one query, with an entry for each group of identical neighbours."""

    differences: Floats
    """[column, entry]"""
    rows: Ints
    totals: Floats
    """Of the targets of each entry's rows."""
    weights: Floats
    """Of one of its rows."""


def why_not_adjusted(params: Params, features: Features) -> str | None:
    """Why neighbours can't be corrected under these parameters. None if they can."""
    metric, weights = get_metric(params.metric), params.feature_weights
    names = (features.schema.names[at] for at in features.blocks)
    if any(not isinstance(weights, Mapping) or weights.get(name, 1) for name in names):
        return (
            "An adjusted answer corrects for the difference in each feature, and text or sparse "
            "data has no such difference. Use the mean or the median, or leave the text out."
        )
    if not metric.can_adjust:
        return (
            f"An adjusted answer corrects for the difference in each feature, which the "
            f"{metric.label} metric doesn't measure. Use the mean or the median, or Euclidean."
        )
    return None


def group_coordinates(space: Space, groups: RowGroups) -> Coordinates:
    if not isinstance(space.points, np.ndarray):
        raise KNNError(
            "This metric has a column for each category value, and there are too many to adjust "
            "for. Use the mean or the median, or Euclidean."
        )
    # The forest's leaves choose the neighbours, but have no direction to correct along.
    members = space.points[groups.rows, : space.geometry.axes or None]
    lows, highs = (each.reduceat(members, groups.starts[:-1]) for each in (np.minimum, np.maximum))
    caps = space.geometry.caps
    caps = np.full(members.shape[1], np.inf) if caps is None else np.array(caps)
    return Coordinates(np.where(lows == highs, lows, np.inf), caps)


def adjust(
    values: Values, coordinates: Coordinates, queries: Points, search: Search, ks: int
) -> Predictions:
    """The adjusted means of the points `queries`, at each of the search's Ks."""
    points, results = np.array(queries, order="C"), np.empty((queries.shape[0], ks))
    search(lambda b: _adjusted_means(b, empty_tie_weights(b), values, coordinates, points, results))
    return Predictions(results)


def corrections(
    space: Space,
    values: Values,
    coordinates: Coordinates,
    query: Features,
    neighbours: Features,
    targets: Floats,
    weights: Floats,
    own_row: int,
) -> Floats:
    """Neighbours by features: what is added to each target, for its difference in that feature."""
    point, caps = np.asarray(space.transform(query))[0], coordinates.caps

    def differences(rows: Features) -> Floats:
        return _differences(np.asarray(space.transform(rows)), np.arange(len(rows)), point, caps)

    whole = differences(neighbours)
    unit = np.abs(whole).max() or 1.0
    ones = np.ones(len(targets), np.int64)
    near, slopes = _Neighbourhood(whole / unit, ones, targets, weights), np.empty(len(caps))
    _fit_line(near, len(targets), *_limits(values, own_row), slopes)

    # A difference is a sum over the features. One's part is that of a row which has this feature
    # from the neighbour, and all others from the query.
    used = np.array(space.used, dtype=np.int64)
    rows, columns = np.nonzero(neighbours.values[:, used] != query.values[:, used])
    found, step = np.zeros(neighbours.values.shape), MOST_CELLS // query.values.shape[1]
    for start in range(0, len(rows), step):
        cells = rows[start : start + step], used[columns[start : start + step]]
        copies = query.take(np.zeros_like(cells[0]))
        changed = copies.values.copy(order="F")
        changed[np.arange(len(changed)), cells[1]] = neighbours.values[cells]
        found[cells] -= slopes @ (differences(replace(copies, values=changed)) / unit)
    return found


@compiled
def _adjusted_means(
    batch: NeighbourBatch,
    ties: TieWeights,
    values: Values,
    coordinates: Coordinates,
    queries: Floats,
    results: Floats,
) -> None:
    rows, kernel_weights, insides, edges, fractions = ties
    totals, weights = np.empty(len(rows)), np.empty(len(rows))
    slopes = np.empty(len(coordinates.caps))
    for query in range(len(batch.queries)):
        row, first = batch.queries[query], batch.starts[query]
        own_entry = weigh_ties(batch, query, ties)
        sum_entries(batch, query, own_entry, values.sums, values.of_row, totals)
        groups = batch.groups[first : first + edges[-1]]
        differences = _differences(coordinates.of_group, groups, queries[row], coordinates.caps)
        # In these units no square overflows or vanishes.
        unit = np.abs(differences).max()
        differences /= unit if unit else 1.0
        near = _Neighbourhood(differences, rows, totals, weights)
        low, high = _limits(values, batch.own_rows[row])
        for j in range(len(insides)):
            if len(batch.bandwidths):
                weigh_by_kernel(batch, query, ties, j)
            for entry in range(edges[j]):
                tie_weight = 1.0 if entry < insides[j] else fractions[j]
                weights[entry] = kernel_weights[entry] * tie_weight if rows[entry] else 0.0
            results[row, j] = _fit_line(near, edges[j], low, high, slopes)


@compiled
def _differences(points: Floats, rows: Ints, query: Floats, caps: Floats) -> Floats:
    """Columns by `rows`: each of those points less the query."""
    differences = np.empty((len(caps), len(rows)))
    for at, row in enumerate(rows):
        for column, cap in enumerate(caps):
            difference = points[row, column] - query[column]
            differences[column, at] = difference if cap == np.inf else min(abs(difference), cap)
    return differences


@compiled
def _limits(values: Values, own_row: int) -> tuple[float, float]:
    """The least and the greatest training target, without that of a row which is left out."""
    least, next_least, next_greatest, greatest = values.extremes
    own = values.of_row[own_row] if own_row >= 0 else np.nan
    return next_least if own == least else least, next_greatest if own == greatest else greatest


# Sums are vectorised only if they may be reordered, which changes nothing but their rounding.
@kernels_of([__file__], nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _fit_line(near: _Neighbourhood, count: int, low: float, high: float, slopes: Floats) -> float:
    """Fill `slopes` from the first `count` entries, and return the answer.

    It solves by conjugate gradients, which need no matrix of columns by columns. The penalty keeps
    the system so well conditioned that a few steps do, however wide the points are.
    """
    differences, width = near.differences, len(slopes)
    total = mean = concentration = 0.0
    for entry in range(count):
        total += near.weights[entry] * near.rows[entry]
        mean += near.weights[entry] * near.totals[entry]
    mean /= total
    weights, along = np.empty(count), np.empty(count)
    for entry in range(count):
        weight = near.weights[entry] / total
        weights[entry] = weight * near.rows[entry]
        concentration += weight * weights[entry]
        along[entry] = weight * (near.totals[entry] - mean * near.rows[entry])

    centre, residual, direction, product = np.empty((4, width))
    penalty = scale = 0.0
    for column in range(width):
        values, middle, squares, covariance = differences[column], 0.0, 0.0, 0.0
        for entry in range(count):
            middle += weights[entry] * values[entry]
            squares += weights[entry] * values[entry] * values[entry]
            covariance += along[entry] * values[entry]
        centre[column], residual[column], slopes[column] = middle, covariance, 0.0
        penalty, scale = penalty + concentration * squares, max(scale, abs(covariance))
    # With one entry, or with all at the query, there is no slope to be seen.
    if count == 1 or not (penalty > 1e-300 and scale > 0):
        return mean

    # The system is divided by the penalty, and its right side by `scale`, so both are near 1.
    size = 0.0
    for column in range(width):
        direction[column] = residual[column] = residual[column] / scale
        size += residual[column] ** 2
    enough = size * _PRECISION**2
    for _ in range(4 * min(width, count) + 8):
        offset = 0.0
        for column in range(width):
            offset += direction[column] * centre[column]
        along[:] = -offset
        for column in range(width):
            values, factor = differences[column], direction[column]
            for entry in range(count):
                along[entry] += factor * values[entry]
        for entry in range(count):
            along[entry] *= weights[entry] / penalty
        curvature = 0.0
        for column in range(width):
            values, covariance = differences[column], 0.0
            for entry in range(count):
                covariance += along[entry] * values[entry]
            product[column] = covariance + direction[column]
            curvature += direction[column] * product[column]
        step, before, size = size / curvature, size, 0.0
        for column in range(width):
            slopes[column] += step * direction[column]
            residual[column] -= step * product[column]
            size += residual[column] ** 2
        if size <= enough:
            break
        for column in range(width):
            direction[column] = residual[column] + size / before * direction[column]

    correction = 0.0
    for column in range(width):
        slopes[column] *= scale / penalty
        correction -= slopes[column] * centre[column]
    answer = min(max(mean + correction, min(low, mean)), max(high, mean))
    if answer != mean + correction:
        slopes *= (answer - mean) / correction
    return answer
