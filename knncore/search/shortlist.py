"""How every index keeps a query's nearest groups, ties included, and writes them down.

A kernel appends each group whose key is within its bound, in any order. When the list has grown,
`tighten` lowers the bound and drops what lies beyond. `close` sorts what is left, once. This costs
O(K) a query, where keeping the list sorted would cost O(K²).
"""

from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels import inlined, unsigned
from knncore.search.lanes import LANES, spread, store
from knncore.search.ruler import Ruler, Ties, distance_of, tie_bound
from knncore.search.sorting import Space, count_within, extremes, sort_into, sorting_space

_BISECTIONS = 12


class Shortlist(NamedTuple):
    """Room for one query's candidates, however many tie."""

    k: int
    counts: Ints
    keys: Floats
    groups: Ints
    space: Space


class Answers(NamedTuple):
    """Room for one block of answers."""

    starts: Ints
    groups: Ints
    distances: Floats
    room: int
    """The block ends with the query that takes it past this many entries."""
    patience: int
    """It also ends after looking at this many groups, to hand its thread back."""
    looked: Ints
    """A running total, like `starts`, of the groups looked at."""


def new_shortlist(k: int, counts: Ints) -> Shortlist:
    room = len(counts) + LANES
    return Shortlist(k, counts, np.empty(room), np.empty(room, np.int32), sorting_space(room))


def new_answers(queries: int, groups: int, room: int, patience: int) -> Answers:
    entries = min(room + groups, queries * groups)
    starts, looked = np.zeros(queries + 1, np.int64), np.zeros(queries + 1, np.int64)
    return Answers(starts, np.empty(entries, np.int32), np.empty(entries), room, patience, looked)


@inlined
def append(best: Shortlist, size: int, key: float, group: int) -> int:
    best.keys[unsigned(size)], best.groups[unsigned(size)] = key, group
    return size + 1


@inlined
def tighten(best: Shortlist, ties: Ties, size: int, bound: float) -> tuple[int, float, int]:
    """Cut a list of K groups or more to little over K.

    Returns its size, its bound, and the size at which to tighten again. Any key with K groups
    within it is a true bound, so a few bisections do, and rows need not be counted.
    """
    keys = best.keys
    low, high = extremes(keys, size)
    store(keys, size, spread(np.inf))
    within = size
    for _ in range(_BISECTIONS):
        if within <= best.k + best.k // 8 + 1:
            break
        middle = low + (high - low) / 2
        count = count_within(keys, size, middle)
        if count >= best.k:
            high, within = middle, count
        else:
            low = middle
    bound, kept = min(bound, tie_bound(ties, high)), 0
    for slot in range(size):
        key = keys[slot]
        append(best, kept, key, best.groups[slot])
        kept += key <= bound
    return kept, bound, kept + kept // 2 + 4


@inlined
def close(
    best: Shortlist, ruler: Ruler, size: int, answers: Answers, query: int, looked: int
) -> bool:
    """Record a query's answer. Returns whether the block is full."""
    start = answers.starts[query]
    keys, groups = answers.distances[start : start + size], answers.groups[start : start + size]
    sort_into(best.keys, best.groups, best.space, keys, groups)
    kept, seats = 0, best.k
    while kept < size and seats > 0:
        seats -= best.counts[unsigned(groups[unsigned(kept)])]
        kept += 1
    if seats > 0:
        raise OverflowError("Fewer than K rows lie at a finite distance.")
    bound = tie_bound(ruler.ties, keys[kept - 1])
    while kept < size and keys[kept] <= bound:
        kept += 1
    for slot in range(kept):
        keys[slot] = distance_of(ruler, keys[slot])
    answers.starts[query + 1] = start + kept
    answers.looked[query + 1] = answers.looked[query] + looked
    return start + kept >= answers.room or answers.looked[query + 1] >= answers.patience
