"""The one form of distance that the indexes search. Every metric is brought to it."""

from dataclasses import dataclass

from knncore.arrays import Floats

TIE_TOLERANCE = 1e-9
"""Two distances, or two votes, tie when they are this close, relatively."""

COSINE_ZERO = 1e-15
"""A cosine distance under this is 0."""


@dataclass(frozen=True, eq=False)
class Geometry:
    """The distance (Σ min(|a - b|, cap)^p)^(1/p) over the columns of two points.

    A category is one column of codes, spaced wider than its cap, so that any two codes differ by
    exactly the cap however many there are. `caps` is None where no column has one, and otherwise
    holds infinity for the numbers. `p` may be infinite, or below 1.

    With `cosine`, every point has unit length, p is 2 and there are no caps. The distance is then
    half the squared Euclidean one, which equals 1 - cos and keeps its digits near 0.
    """

    p: float = 2.0
    caps: Floats | None = None
    cosine: bool = False
