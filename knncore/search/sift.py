"""From a quick estimate of every point's score to the exact neighbours.

An estimate may be wrong by a proven `Margin`. It only proposes: the best K are measured in float64
to set a bound, and then so is every point that the margin can't put beyond that bound.
"""

from typing import Any, NamedTuple

import numpy as np

from knncore.arrays import Floats
from knncore.search.kernels import inlined
from knncore.search.lanes import LANES, at_most, first_lane, load
from knncore.search.ruler import NO_BOUND, POWERS, Ruler, Ties, key_between
from knncore.search.scan import score_bound
from knncore.search.shortlist import Shortlist, append, tighten

# An estimate whose worst error is a hundredth of the tie tolerance needs no second measurement.
_AS_GOOD_AS_EXACT = 1e-11


class Margin(NamedTuple):
    """|estimate - unit * score| <= relative * unit * score + absolute"""

    relative: float
    absolute: float
    unit: float


def padded(size: int) -> int:
    """The length of a line of estimates, which is read a whole block at a time."""
    return -(-size // LANES) * LANES


@inlined
def sift(
    estimates: Floats,
    margin: Margin,
    points: Any,
    queries: Any,
    query: int,
    ruler: Ruler,
    best: Shortlist,
) -> int:
    """Shortlist one query's candidates, and return their number."""
    proposed, cut = _propose(estimates, margin, best)
    size, bound, limit, reach, block = 0, NO_BOUND, best.k, np.inf, -1
    for slot in range(proposed):
        group = best.groups[slot]
        key = _key(best.keys[slot], margin, points, group, queries, query, ruler)
        if key <= bound:
            size = append(best, size, key, group)
    while True:
        if size >= limit:
            size, bound, limit = tighten(best, ruler.ties, size, bound)
            score = margin.unit * score_bound(ruler, bound)
            reach = score + margin.relative * score + margin.absolute
        if reach <= cut:
            return size
        block, near = _next_within(estimates, block + 1, reach)
        if not near:
            return size
        while near:
            group, near = block * LANES + first_lane(near), near & (near - 1)
            if group < len(best.counts) and estimates[group] > cut:
                key = _key(estimates[group], margin, points, group, queries, query, ruler)
                if key <= bound:
                    size = append(best, size, key, group)


@inlined
def _propose(estimates: Floats, margin: Margin, best: Shortlist) -> tuple[int, float]:
    """Shortlist the groups with estimates up to a cut that K are within. Returns both figures."""
    # Cutting a little wide usually takes in all that the margin asks for, and saves a second scan.
    slack = 1 + 1e-8 + min(100 * margin.relative, 0.003)
    size, cut, limit = 0, NO_BOUND, best.k
    block, near = _next_within(estimates, 0, cut)
    while near:
        while near:
            group, near = block * LANES + first_lane(near), near & (near - 1)
            if group < len(best.counts) and estimates[group] <= cut:
                size = append(best, size, estimates[group] if estimates[group] > 0 else 0.0, group)
        if size >= limit:
            size, cut, limit = tighten(best, Ties(slack, 0.0), size, cut)
        block, near = _next_within(estimates, block + 1, cut)
    return size, cut


@inlined
def _next_within(estimates: Floats, first: int, bound: float) -> tuple[int, int]:
    """The next block that has lanes within the bound, and their mask. It is 0 if none has."""
    for block in range(first, len(estimates) // LANES):
        near = at_most(load(estimates, block * LANES), bound)
        if near:
            return block, near
    return first, 0


@inlined
def _key(
    estimate: float, margin: Margin, points: Any, group: int, queries: Any, query: int, ruler: Ruler
) -> float:
    error = margin.relative * estimate + margin.absolute
    if ruler.kind != POWERS and error <= _AS_GOOD_AS_EXACT * estimate:
        return estimate / margin.unit
    return key_between(ruler, queries, query, points, group, True)
