"""How every index keeps a query's nearest groups, ties included, and writes them down.

A kernel appends each group whose key is within its bound, in any order. Now and then it calls
`tighten`, which drops the far ones and lowers the bound. `close` sorts and records what is left.
"""

import sys
from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels import inlined, kernel
from knncore.search.ruler import Ruler, distance_of, tie_bound

NO_BOUND = sys.float_info.max
"""Finite, so that infinity can mark what must never be admitted."""


class Shortlist(NamedTuple):
    """Room for one query's candidates, however many tie."""

    k: int
    counts: Ints
    keys: Floats
    groups: Ints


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
    """For each query, the number of groups that it looked at."""


def new_shortlist(k: int, counts: Ints) -> Shortlist:
    return Shortlist(k, counts, np.empty(len(counts) + 1), np.empty(len(counts) + 1, np.int32))


def new_answers(queries: int, groups: int, room: int, patience: int) -> Answers:
    entries = min(room + groups, queries * groups)
    starts, looked = np.zeros(queries + 1, np.int64), np.zeros(queries + 1, np.int64)
    return Answers(starts, np.empty(entries, np.int32), np.empty(entries), room, patience, looked)


@inlined
def admit(best: Shortlist, ruler: Ruler, size: int, key: float, group: int) -> tuple[int, float]:
    keys, groups = best.keys, best.groups
    slot = size
    while slot and keys[slot - 1] > key:
        keys[slot], groups[slot] = keys[slot - 1], groups[slot - 1]
        slot -= 1
    keys[slot], groups[slot] = key, group
    size += 1
    bound = tie_bound(ruler, keys[best.k - 1]) if size >= best.k else NO_BOUND
    while keys[size - 1] > bound:
        size -= 1
    return size, bound


@kernel
def close(
    best: Shortlist, ruler: Ruler, size: int, answers: Answers, query: int, looked: int
) -> bool:
    end, seats, bound = answers.starts[query], best.k, NO_BOUND
    for slot in range(size):
        key = best.keys[slot]
        if key > bound:
            break
        answers.groups[end], answers.distances[end] = best.groups[slot], distance_of(ruler, key)
        end += 1
        if seats > 0:
            seats -= best.counts[best.groups[slot]]
            if seats <= 0:
                bound = tie_bound(ruler, key)
    answers.starts[query + 1] = end
    answers.looked[query + 1] = answers.looked[query] + looked
    return end >= answers.room or answers.looked[query + 1] >= answers.patience
