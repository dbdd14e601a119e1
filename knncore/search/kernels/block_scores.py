"""Scores from one query to a block of sixteen points, or of sixteen boxes, at once.

A score is the reduced distance, except for a general p, where a power of every difference is too
slow. There it is Σ |a - b|^h, with h the next multiple of ½ at or above p, or for a large p the
largest difference. That norm is never above the p-norm, so a score beyond `score_bound` rules a
point out.
"""

import math
from typing import Any

from knncore.arrays import Floats
from knncore.search.kernels.backend.jit import inlined
from knncore.search.kernels.backend.simd import (
    LANES,
    broadcast,
    larger,
    load,
    magnitude,
    root,
    smaller,
)
from knncore.search.kernels.distance import NO_BOUND, POWERS, SQUARES, SUM, Distance

_LARGEST_SUMMED_P = 8


@inlined
def takes_largest(distance: Distance) -> bool:
    return distance.p > _LARGEST_SUMMED_P


@inlined
def score_power(distance: Distance) -> float:
    return 1.0 if takes_largest(distance) else math.ceil(2 * distance.p) / 2


@inlined
def gives_distance(distance: Distance, score: float) -> bool:
    """Whether a general p's score is the distance's own power, with none of its digits lost."""
    return score_power(distance) == distance.p and 1e-250 < score < 1e250


@inlined
def score_bound(distance: Distance, bound: float) -> float:
    """The largest score of a point whose reduced distance is within the bound."""
    if distance.kind != POWERS:
        return bound
    return min(bound ** score_power(distance) * (1 + 1e-9) + 1e-300, NO_BOUND)


@inlined
def _add_diffs(distance: Distance, scores: Any, diffs: Any, column: int) -> Any:
    """The scores after one more column."""
    if len(distance.caps):
        diffs = smaller(magnitude(diffs), distance.caps[column])
    if distance.kind == SQUARES:
        return scores + diffs * diffs
    diffs = magnitude(diffs)
    if distance.kind == SUM:
        return scores + diffs
    if takes_largest(distance):
        return larger(scores, diffs)
    halves = math.ceil(2 * distance.p)
    powers = root(diffs) if halves % 2 else broadcast(1.0)
    for _ in range(halves // 2):
        powers = powers * diffs
    return smaller(scores + powers, NO_BOUND)


@inlined
def point_scores(distance: Distance, blocks: Floats, block: int, query: Floats) -> Any:
    scores, start = broadcast(0.0), block * len(query) * LANES
    for column in range(len(query)):
        diffs = load(blocks, start + column * LANES) - query[column]
        scores = _add_diffs(distance, scores, diffs, column)
    return scores


@inlined
def box_scores(distance: Distance, boxes: Floats, block: int, query: Floats) -> Any:
    """The score of each box's nearest spot, which no point inside it can beat."""
    scores, start = broadcast(0.0), block * len(query) * 2 * LANES
    for column in range(len(query)):
        low = load(boxes, start + 2 * column * LANES)
        high = load(boxes, start + (2 * column + 1) * LANES)
        diffs = smaller(larger(low, query[column]), high) - query[column]
        scores = _add_diffs(distance, scores, diffs, column)
    return scores
