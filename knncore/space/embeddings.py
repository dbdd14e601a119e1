"""Each metric as a transform of the points, after which a `Geometry` measures it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from knncore.arrays import Bools, Floats, Points
from knncore.space import transforms
from knncore.space.geometry import Geometry, PairFunction
from knncore.space.transforms import unit_rows, whiten, whitening_matrix

_CELLS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class ColumnInfo:
    """What a metric needs to know of each column of the training points."""

    weights: Floats
    is_category: Bools
    parts: Floats
    """How much of a feature each column is: 1, but a date's columns together count as one."""

    def factors(self, p: float) -> Floats:
        """The weights, for a metric that adds up p-th powers."""
        return self.weights * self.parts ** (1 / p)


@dataclass(frozen=True, eq=False)
class Embedding:
    """A metric fitted to training points: `embed` transforms rows for `geometry` to measure."""

    geometry: Geometry
    embed: Callable[[Points], Points]
    embed_training_apart: Callable[[Points], Points] | None = None
    """Only where a training row is transformed differently from the same row as a query."""
    terms: Callable[[Points, Points], Points] | None = None
    """What each column adds to the distance between paired points, up to a factor for each pair.

    Only where that is not the p-th power of its difference.
    """

    def embed_training(self, points: Points) -> Points:
        return (self.embed_training_apart or self.embed)(points)


def minkowski(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """(Σ |a - b|^p)^(1/p), where two categories differ by 0 or 1."""
    factors, caps = _spaced_codes(columns.factors(p), columns.is_category)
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
        partial(unit_rows, weights=columns.factors(2), are_queries=q) for q in (True, False)
    )
    return Embedding(Geometry(cosine=True), query, training)


def correlation(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """1 - Pearson's r between the two rows' values, and 1 where either is flat."""
    return _cosine_of_centred(transforms.unchanged, columns.factors(2))


def spearman(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """`correlation` of the ranks within each row."""
    return _cosine_of_centred(partial(rankdata, axis=1), columns.factors(2))


def mahalanobis(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """√((a - b)ᵀ S⁺ (a - b)), with S the sample covariance before the weights apply."""
    matrix = columns.weights[:, None] * whitening_matrix(points)
    return Embedding(Geometry(), partial(whiten, centre=transforms.middle(points), matrix=matrix))


def hamming(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """The fraction of features that differ."""
    caps = columns.factors(1) / columns.parts.sum()
    values = [np.unique(column) for column in points.T]
    return Embedding(
        Geometry(1.0, caps), partial(transforms.coded, values=values, factors=2 * caps)
    )


def gower(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """The mean of |a - b| / range over numbers and of mismatches over categories."""
    ranges = np.ptp(points, axis=0)
    ranges = np.where(columns.is_category | (ranges == 0), 1.0, ranges)
    weights = columns.factors(1) / ranges / columns.parts.sum()
    factors, caps = _spaced_codes(weights, columns.is_category)
    return Embedding(Geometry(1.0, caps), _stretched(points, factors))


def canberra(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """Σ |a - b| / (|a| + |b|), where 0 / 0 is 0."""
    # Two categories differ in two of their one-hot columns.
    weights = columns.factors(1) / np.where(columns.is_category, 2, 1)
    terms = partial(_canberra_terms, weights=weights)
    return Embedding(Geometry(pair="canberra", weights=weights), transforms.unchanged, terms=terms)


def bray_curtis(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """Σ |a - b| / Σ |a + b|, and 0 between two rows of zeros."""
    geometry = Geometry(pair="braycurtis", weights=_relative(columns.factors(1)))
    terms = partial(_absolute_terms, weights=columns.factors(1))
    return Embedding(geometry, transforms.unchanged, terms=terms)


def jaccard(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """Of the columns where either row is not zero, the fraction where only one is."""
    geometry = Geometry(pair="jaccard", weights=_relative(columns.weights))
    terms = partial(_absolute_terms, weights=columns.weights)
    return Embedding(geometry, transforms.presence, terms=terms)


def own_function(
    function: PairFunction, points: Points, columns: ColumnInfo, p: float
) -> Embedding:
    """function(a, b), with each column times its weight."""
    weighted = partial(transforms.stretched, centre=None, factors=columns.weights)
    return Embedding(Geometry(pair=function), weighted, terms=partial(_function_terms, function))


def _relative(weights: Floats) -> Floats:
    """For a formula in which a common factor cancels, and could only overflow."""
    return weights / weights.max()


def _cosine_of_centred(prepare: Callable[[Floats], Floats], weights: Floats) -> Embedding:
    query, training = (
        partial(_centred_units, prepare=prepare, weights=_relative(weights), are_queries=q)
        for q in (True, False)
    )
    return Embedding(Geometry(cosine=True), query, training)


def _centred_units(
    points: Floats, prepare: Callable[[Floats], Floats], weights: Floats, are_queries: bool
) -> Points:
    # A few rows at a time, since ranking and centring each take several copies of them.
    units, step = np.empty((len(points), len(weights) + 2)), _CELLS_AT_ONCE // len(weights) + 1
    for start in range(0, len(points), step):
        rows = np.ascontiguousarray(prepare(points[start : start + step]), dtype=np.float64)
        centred = transforms.centred_rows(rows, weights**2)
        units[start : start + step] = unit_rows(centred, weights, are_queries)
    return units


def _absolute_terms(first: Points, second: Points, weights: Floats) -> Points:
    return transforms.stretched(abs(first - second), None, weights)


def _canberra_terms(first: Points, second: Points, weights: Floats) -> Points:
    sizes = sparse.csr_array(abs(first) + abs(second))
    sizes.data = 1 / sizes.data
    return sparse.csr_array(sizes.multiply(_absolute_terms(first, second, weights)))


def _function_terms(function: PairFunction, first: Floats, second: Floats) -> Floats:
    """A function has no terms, so each is how far the distance falls when its column agrees."""
    falls = np.zeros_like(first)
    for pair, (a, b) in enumerate(zip(first, second, strict=True)):
        whole = function(a, b)
        for column in np.flatnonzero(a != b):
            agreeing = a.copy()
            agreeing[column] = b[column]
            falls[pair, column] = whole - function(agreeing, b)
    return np.fmax(falls, 0)


def _spaced_codes(factors: Floats, is_category: Bools) -> tuple[Floats, Floats | None]:
    """Factors and caps. Codes stand two caps apart, so rounding never brings them under one."""
    if not is_category.any():
        return factors, None
    return np.where(is_category, 2 * factors, factors), np.where(is_category, factors, np.inf)


def _stretched(points: Points, factors: Floats) -> Callable[[Points], Points]:
    # Multiplying far from the origin would lose the digits that differences depend on.
    centre = None if sparse.issparse(points) else transforms.middle(points)
    return partial(transforms.stretched, centre=centre, factors=factors)
