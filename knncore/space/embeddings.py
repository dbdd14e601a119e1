"""Each metric as a transform of the points, after which a `Geometry` measures it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from knncore.arrays import Bools, Floats, Points
from knncore.space import transforms
from knncore.space.geometry import Geometry
from knncore.space.unit_rows import unit_rows
from knncore.space.whitening import whiten, whitening_matrix


@dataclass(frozen=True, eq=False)
class ColumnInfo:
    """What a metric needs to know of each column of the training points."""

    weights: Floats
    is_category: Bools


@dataclass(frozen=True, eq=False)
class Embedding:
    """A metric fitted to training points: `embed` transforms rows for `geometry` to measure."""

    geometry: Geometry
    embed: Callable[[Points], Points]
    embed_training_apart: Callable[[Points], Points] | None = None
    """Only where a training row is transformed differently from the same row as a query."""

    def embed_training(self, points: Points) -> Points:
        return (self.embed_training_apart or self.embed)(points)


def minkowski(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """(Σ |a - b|^p)^(1/p), where two categories differ by 0 or 1."""
    factors, caps = _spaced_codes(columns.weights, columns.is_category)
    if caps is None and (factors == 1).all():
        return Embedding(Geometry(p), transforms.unchanged)
    return Embedding(Geometry(p, caps), _stretched(points, factors))


def euclidean(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """√Σ (a - b)²"""
    return minkowski(points, columns, 2.0)


def manhattan(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """Σ |a - b|"""
    return minkowski(points, columns, 1.0)


def chebyshev(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """max |a - b|"""
    return minkowski(points, columns, math.inf)


def cosine(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """1 - a·b / (|a| |b|), and 1 where either is all zeros."""
    query, training = (
        partial(unit_rows, weights=columns.weights, are_queries=q) for q in (True, False)
    )
    return Embedding(Geometry(cosine=True), query, training)


def mahalanobis(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """√((a - b)ᵀ S⁺ (a - b)), with S the sample covariance before the weights apply."""
    matrix = columns.weights[:, None] * whitening_matrix(points)
    return Embedding(Geometry(), partial(whiten, centre=transforms.middle(points), matrix=matrix))


def hamming(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """The share of features that differ."""
    caps = columns.weights / len(columns.weights)
    values = [np.unique(column) for column in points.T]
    return Embedding(
        Geometry(1.0, caps), partial(transforms.coded, values=values, factors=2 * caps)
    )


def gower(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """The mean of |a - b| / range over numbers and of mismatches over categories."""
    ranges = np.ptp(points, axis=0)
    ranges = np.where(columns.is_category | (ranges == 0), 1.0, ranges)
    factors, caps = _spaced_codes(columns.weights / ranges / len(ranges), columns.is_category)
    return Embedding(Geometry(1.0, caps), _stretched(points, factors))


def _spaced_codes(factors: Floats, is_category: Bools) -> tuple[Floats, Floats | None]:
    """Factors and caps. Codes stand two caps apart, so rounding never brings them under one."""
    if not is_category.any():
        return factors, None
    return np.where(is_category, 2 * factors, factors), np.where(is_category, factors, np.inf)


def _stretched(points: Points, factors: Floats) -> Callable[[Points], Points]:
    # Multiplying far from the origin would lose the digits that differences depend on.
    centre = None if sparse.issparse(points) else transforms.middle(points)
    return partial(transforms.stretched, centre=centre, factors=factors)
