"""Scores from one query to a block of sixteen points, or of sixteen boxes, at once.

A score is the key itself, except for a general p, where a power is too slow to take of every gap.
There it is Σ gap^h, with h the next multiple of ½ at or above p, or the largest gap for a large p.
That norm is never above the p-norm, so a score beyond `score_bound` rules a point out.
"""

import math
from typing import Any

from knncore.arrays import Floats
from knncore.search.kernels import inlined
from knncore.search.lanes import LANES, larger, load, magnitude, root, smaller, spread
from knncore.search.ruler import NO_BOUND, POWERS, SQUARES, SUM, Ruler

_LARGEST_SUMMED_P = 8


@inlined
def takes_largest(ruler: Ruler) -> bool:
    return ruler.p > _LARGEST_SUMMED_P


@inlined
def score_power(ruler: Ruler) -> float:
    return 1.0 if takes_largest(ruler) else math.ceil(2 * ruler.p) / 2


@inlined
def score_bound(ruler: Ruler, bound: float) -> float:
    """The largest score of a point whose key is within the bound."""
    if ruler.kind != POWERS:
        return bound
    return min(bound ** score_power(ruler) * (1 + 1e-9) + 1e-300, NO_BOUND)


@inlined
def _add_gaps(ruler: Ruler, scores: Any, gaps: Any, column: int) -> Any:
    """The scores after one more column."""
    if len(ruler.caps):
        gaps = smaller(magnitude(gaps), ruler.caps[column])
    if ruler.kind == SQUARES:
        return scores + gaps * gaps
    gaps = magnitude(gaps)
    if ruler.kind == SUM:
        return scores + gaps
    if takes_largest(ruler):
        return larger(scores, gaps)
    halves = math.ceil(2 * ruler.p)
    powers = root(gaps) if halves % 2 else spread(1.0)
    for _ in range(halves // 2):
        powers = powers * gaps
    return smaller(scores + powers, NO_BOUND)


@inlined
def point_scores(ruler: Ruler, blocks: Floats, block: int, query: Floats) -> Any:
    scores, start = spread(0.0), block * len(query) * LANES
    for column in range(len(query)):
        gaps = load(blocks, start + column * LANES) - query[column]
        scores = _add_gaps(ruler, scores, gaps, column)
    return scores


@inlined
def box_scores(ruler: Ruler, boxes: Floats, block: int, query: Floats) -> Any:
    """The score of each box's nearest spot, which no point inside it can beat."""
    scores, start = spread(0.0), block * len(query) * 2 * LANES
    for column in range(len(query)):
        low = load(boxes, start + 2 * column * LANES)
        high = load(boxes, start + (2 * column + 1) * LANES)
        gaps = smaller(larger(low, query[column]), high) - query[column]
        scores = _add_gaps(ruler, scores, gaps, column)
    return scores
