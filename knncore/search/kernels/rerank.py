"""From a quick estimate of every point's score to the exact neighbours.

An estimate may be wrong by a proven `Margin`. It only proposes: the best K are measured in float64
to set a bound, and then so is every point that the margin can't put beyond that bound.

An estimate e of a score s comes with bounds r and a such that |e − s| ≤ r·s + a. This measures the
K best estimates in float64, which gives a bound b on the K-th score and its ties. Any point with s
≤ b has e ≤ b + r·b + a, and all such points are measured. The rough lists and DTW measure last: a
neighbour's e + a/r is at most (1 + r)/(1 − r) times the K-th least. An estimate is used as the
answer only when r·e + a ≤ 1e-11·e, which float32 never meets.
"""

from typing import Any, NamedTuple

import numpy as np

from knncore.arrays import Floats
from knncore.search.kernels.backend.jit import inlined, kernel
from knncore.search.kernels.backend.simd import (
    LANES,
    as_float64,
    at_most,
    first_lane,
    larger,
    load,
    smaller,
    store,
)
from knncore.search.kernels.block_scores import gives_distance, score_bound
from knncore.search.kernels.distance import NO_BOUND, POWERS, Distance, Ties, rdist_between
from knncore.search.kernels.top_k import Output, TopK, append, finish_query, tighten

# An estimate whose worst error is a hundredth of the tie tolerance needs no second measurement.
_AS_GOOD_AS_EXACT = 1e-11
# The first cut comes from this many minima for each of the K, each of up to this many estimates.
_MINIMA_PER_NEIGHBOUR = 4
_MOST_PER_MINIMUM = 128


class Margin(NamedTuple):
    """|estimate - unit * score| <= relative * unit * score + absolute"""

    relative: float
    absolute: float
    unit: float


def padded(size: int) -> int:
    """The length of a line of estimates, which is read a whole block at a time."""
    return -(-size // LANES) * LANES


@inlined
def rerank(
    estimates: Floats,
    margin: Margin,
    points: Any,
    queries: Any,
    query: int,
    distance: Distance,
    top_k: TopK,
) -> int:
    """Collect one query's candidates, and return their number."""
    proposed, cut = collect_nearest(estimates, margin, top_k)
    size, bound, limit, reach, block = 0, NO_BOUND, top_k.k, np.inf, -1
    for slot in range(proposed):
        group = top_k.groups[slot]
        rdist = measured(top_k.rdists[slot], margin, points, group, queries, query, distance)
        if rdist <= bound:
            size = append(top_k, size, rdist, group)
    while True:
        if size >= limit:
            size, bound, limit = tighten(top_k, distance.ties, size, bound)
            score = margin.unit * score_bound(distance, bound)
            reach = score + margin.relative * score + margin.absolute
        if reach <= cut:
            return size
        block, near = _next_within(estimates, block + 1, reach)
        if not near:
            return size
        while near:
            group, near = block * LANES + first_lane(near), near & (near - 1)
            if group < len(top_k.counts) and estimates[group] > cut:
                rdist = measured(estimates[group], margin, points, group, queries, query, distance)
                if rdist <= bound:
                    size = append(top_k, size, rdist, group)


@inlined
def collect_nearest(estimates: Floats, margin: Margin, top_k: TopK) -> tuple[int, float]:
    """Collect the groups with estimates up to a cut that K are within. Returns both figures."""
    # Cutting a little wide usually takes in all that the margin asks for, and saves a second scan.
    ties = Ties(1 + 1e-8 + min(100 * margin.relative, 0.003), 0.0)
    size, cut = 0, _first_cut(estimates, ties, top_k)
    limit = top_k.k if cut == NO_BOUND else 2 * top_k.k + 4
    block, near = _next_within(estimates, 0, cut)
    while near:
        while near:
            group, near = block * LANES + first_lane(near), near & (near - 1)
            if group < len(top_k.counts) and estimates[group] <= cut:
                size = append(top_k, size, estimates[group] if estimates[group] > 0 else 0.0, group)
        if size >= limit:
            size, cut, limit = tighten(top_k, ties, size, cut)
        block, near = _next_within(estimates, block + 1, cut)
    return size, cut


@inlined
def _first_cut(estimates: Floats, ties: Ties, top_k: TopK) -> float:
    """The K-th least of the minima of disjoint sets of estimates, so K or more are within it.

    Finding it takes no branch. With no cut, the scan would take in K·ln(n/K) points that lose.
    """
    sets = (_MINIMA_PER_NEIGHBOUR * top_k.k + LANES - 1) // LANES
    each = min(len(top_k.counts) // LANES // sets, _MOST_PER_MINIMUM)
    if each < 2:
        return NO_BOUND
    for first in range(sets):
        minima = load(estimates, first * LANES)
        for step in range(1, each):
            minima = smaller(load(estimates, (first + step * sets) * LANES), minima)
        store(top_k.rdists, first * LANES, larger(smaller(as_float64(minima), NO_BOUND), 0.0))
    return tighten(top_k, ties, sets * LANES, NO_BOUND)[1]


@inlined
def _next_within(estimates: Floats, first: int, bound: float) -> tuple[int, int]:
    """The next block that has lanes within the bound, and their mask. It is 0 if none has."""
    for block in range(first, len(estimates) // LANES):
        near = at_most(load(estimates, block * LANES), bound)
        if near:
            return block, near
    return first, 0


@inlined
def measured(
    estimate: float,
    margin: Margin,
    points: Any,
    group: int,
    queries: Any,
    query: int,
    distance: Distance,
) -> float:
    """A point's reduced distance: from its estimate, if that is as good as exact."""
    error = margin.relative * estimate + margin.absolute
    if error <= _AS_GOOD_AS_EXACT * estimate:
        if distance.kind != POWERS:
            return estimate / margin.unit
        if gives_distance(distance, estimate / margin.unit):
            return (estimate / margin.unit) ** (1 / distance.p)
    return rdist_between(distance, queries, query, points, group, True)


@kernel
def rerank_panel(
    lines: Floats,
    errors: Floats,
    shared: Margin,
    points: Any,
    queries: Any,
    first: int,
    distance: Distance,
    top_k: TopK,
    output: Output,
) -> int:
    """Returns the number of queries in the block if it is now full, and otherwise 0."""
    for line in range(len(errors)):
        margin = Margin(shared.relative, errors[line], shared.unit)
        size = rerank(lines[line], margin, points, queries, first + line, distance, top_k)
        if finish_query(top_k, distance, size, output, first + line, len(top_k.counts)):
            return first + line + 1
    return 0


@kernel
def select_panel(lines: Floats, first: int, distance: Distance, top_k: TopK, output: Output) -> int:
    """As `rerank_panel`, for lines of exact distances."""
    for line in range(len(lines)):
        size, _ = collect_nearest(lines[line], Margin(0.0, 0.0, 1.0), top_k)
        if finish_query(top_k, distance, size, output, first + line, len(top_k.counts)):
            return first + line + 1
    return 0
