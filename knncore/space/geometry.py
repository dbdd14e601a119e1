"""The forms of distance that the indexes search. Every metric is brought to one of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from knncore.arrays import Floats, Ints

TIE_TOLERANCE = 1e-9
"""Two distances, or two votes, tie when they are this close, relatively."""

COSINE_ZERO = 1e-15
"""A cosine distance under this is 0."""

PairFunction: TypeAlias = Callable[[Floats, Floats], float]
"""The distance from a query to a training row."""
Ratio: TypeAlias = Literal["canberra", "braycurtis", "jaccard"]


@dataclass(frozen=True, eq=False)
class Geometry:
    """The distance (Σ min(|a - b|, cap)^p)^(1/p) over the columns of two points.

    A category is one column of codes, spaced wider than its cap, so that any two codes differ by
    exactly the cap however many there are. `caps` is None where no column has one, and otherwise
    holds infinity for the numbers. `p` may be infinite, or below 1.

    With `cosine`, every point has unit length, p is 2 and there are no caps. The distance is then
    half the squared Euclidean one, which equals 1 - cos and keeps its digits near 0.

    With a `sphere_radius`, every point lies on that sphere, and the distance is the arc over the
    Euclidean chord.

    With a `pair`, the distance is not made of differences, and none of the above applies. It is a
    function of two points, or a ratio whose terms are each multiplied by the column's `weights`.

    The pair "dtw" warps series within a `window`. A point's first `steps` columns are its series.
    One more column, if there is one, says how many of those count.

    The pair "forest" is the Euclidean distance over a point's first `axes` columns, plus the
    `leaf_distances` of the others, which each hold the point's leaf in one tree.
    """

    p: float = 2.0
    caps: Floats | None = None
    cosine: bool = False
    sphere_radius: float | None = None
    pair: Ratio | Literal["dtw", "forest"] | PairFunction | None = None
    weights: Floats | None = None
    window: float = 0.0
    steps: int = 0
    axes: int = 0

    def on_columns(self, columns: Ints) -> "Geometry":
        caps, weights = (None if a is None else a[columns] for a in (self.caps, self.weights))
        steps, axes = min(self.steps, len(columns)), min(self.axes, len(columns))
        return replace(self, caps=caps, weights=weights, steps=steps, axes=axes)

    def lengths(self, points: Floats) -> Ints:
        """Of each point's series."""
        if points.shape[1] == self.steps:
            return np.full(len(points), self.steps)
        return points[:, self.steps].astype(np.int64).clip(1, self.steps)

    def from_norm(self, norms: Floats) -> Floats:
        """The distances between points whose differences have these p-norms."""
        if self.sphere_radius:
            diameter = 2 * self.sphere_radius
            return diameter * np.arcsin(np.minimum(norms / diameter, 1))
        return norms**2 / 2 if self.cosine else norms


def leaf_distances(trees: int) -> Floats:
    """By the number of trees in which two points share a leaf: log((trees + 1) / (shared + 1)).

    So under exp(-distance), a neighbour's weight is in proportion to its shared leaves plus one.
    """
    return np.log((trees + 1) / np.arange(1, trees + 2))
