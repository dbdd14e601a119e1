"""How every index keeps a query's nearest groups, ties included, and writes them out.

A kernel appends each group within its bound, in any order. When the list has grown, `tighten`
lowers the bound and drops what lies beyond. `finish_query` sorts what is left, once. This costs
O(K) a query, where keeping the list sorted would cost O(K²).
"""

from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.backend.jit import inlined, unsigned
from knncore.search.kernels.backend.simd import LANES, broadcast, store
from knncore.search.kernels.distance import Distance, Ties, chords_to_arcs, rdist_to_dist, tie_bound
from knncore.search.kernels.sorting import (
    SortScratch,
    count_within,
    extremes,
    new_sort_scratch,
    sort_into,
)

_BISECTIONS = 12


class TopK(NamedTuple):
    """Room for one query's candidates, however many tie."""

    k: int
    counts: Ints
    rdists: Floats
    groups: Ints
    sort_scratch: SortScratch


class Output(NamedTuple):
    """Room for one block of results."""

    starts: Ints
    groups: Ints
    distances: Floats
    room: int
    """The block ends with the query that takes it past this many entries."""
    max_looked: int
    """It also ends after looking at this many groups, to hand its thread back."""
    looked: Ints
    """A running total, like `starts`, of the groups looked at."""


def new_top_k(k: int, counts: Ints) -> TopK:
    room = len(counts) + LANES
    return TopK(k, counts, np.empty(room), np.empty(room, np.int32), new_sort_scratch(room))


def new_output(queries: int, groups: int, room: int, max_looked: int) -> Output:
    entries = min(room + groups, queries * groups)
    starts, looked = np.zeros(queries + 1, np.int64), np.zeros(queries + 1, np.int64)
    return Output(starts, np.empty(entries, np.int32), np.empty(entries), room, max_looked, looked)


@inlined
def append(top_k: TopK, size: int, rdist: float, group: int) -> int:
    top_k.rdists[unsigned(size)], top_k.groups[unsigned(size)] = rdist, group
    return size + 1


@inlined
def tighten(top_k: TopK, ties: Ties, size: int, bound: float) -> tuple[int, float, int]:
    """Cut a list of K groups or more to little over K.

    Returns its size, its bound, and the size at which to tighten again. Any value with K groups
    within it is a true bound, so a few bisections do, and rows need not be counted.
    """
    rdists = top_k.rdists
    low, high = extremes(rdists, size)
    store(rdists, size, broadcast(np.inf))
    within = size
    for _ in range(_BISECTIONS):
        if within <= top_k.k + top_k.k // 8 + 1:
            break
        middle = low + (high - low) / 2
        count = count_within(rdists, size, middle)
        if count >= top_k.k:
            high, within = middle, count
        else:
            low = middle
    bound, kept = min(bound, tie_bound(ties, high)), 0
    for slot in range(size):
        rdist = rdists[slot]
        append(top_k, kept, rdist, top_k.groups[slot])
        kept += rdist <= bound
    # A long tie is seldom broken by a nearer point, so it may grow further.
    return kept, bound, kept + kept // 2 + 4 + 8 * max(0, kept - 2 * top_k.k - LANES)


@inlined
def finish_query(
    top_k: TopK, distance: Distance, size: int, output: Output, query: int, looked: int
) -> bool:
    """Record a query's neighbours. Returns whether the block is full."""
    return close_query(
        distance, write_nearest(top_k, distance, size, output, query), output, query, looked
    )


@inlined
def write_nearest(top_k: TopK, distance: Distance, size: int, output: Output, query: int) -> int:
    """Sort the candidates into the output. Returns how many of them are neighbours."""
    start = output.starts[query]
    rdists, groups = output.distances[start : start + size], output.groups[start : start + size]
    sort_into(top_k.rdists, top_k.groups, top_k.sort_scratch, rdists, groups)
    kept, needed = 0, top_k.k
    while kept < size and needed > 0:
        needed -= top_k.counts[unsigned(groups[unsigned(kept)])]
        kept += 1
    if needed > 0:
        raise OverflowError("Fewer than K rows lie at a finite distance.")
    bound = tie_bound(distance.ties, rdists[kept - 1])
    while kept < size and rdists[kept] <= bound:
        kept += 1
    return kept


@inlined
def close_query(distance: Distance, kept: int, output: Output, query: int, looked: int) -> bool:
    """Turn the neighbours' reduced distances into distances. Returns whether the block is full."""
    start = output.starts[query]
    rdists = output.distances[start : start + kept]
    for slot in range(kept):
        rdists[slot] = rdist_to_dist(distance, rdists[slot])
    chords_to_arcs(distance, rdists)
    output.starts[query + 1] = start + kept
    output.looked[query + 1] = output.looked[query] + looked
    return start + kept >= output.room or output.looked[query + 1] >= output.max_looked
