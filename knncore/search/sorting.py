"""Sorting a shortlist with few branches, since a mispredicted one costs more than a distance."""

from typing import Any, TypeAlias

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels import inlined, unsigned
from knncore.search.lanes import LANES, at_most, count_lanes, load, spread, store
from knncore.search.ruler import NO_BOUND

_SHORT = 4 * LANES
_CROWDED_BUCKET = 32
_LARGE_FLOAT32 = 1e38

Space: TypeAlias = tuple[Ints, Any]


@inlined
def extremes(keys: Floats, size: int) -> tuple[float, float]:
    # Floats of one sign order as their bits do, and a loop over integers vectorises.
    low = high = np.float64(keys[0]).view(np.int64)
    for slot in range(size):
        bits = np.float64(keys[slot]).view(np.int64)
        low, high = min(low, bits), max(high, bits)
    return np.int64(low).view(np.float64), np.int64(high).view(np.float64)


@inlined
def count_within(keys: Floats, size: int, bound: float) -> int:
    """How many keys are at most the bound. A block of infinities must follow them."""
    count = 0
    for block in range((size + LANES - 1) // LANES):
        count += count_lanes(at_most(load(keys, block * LANES), bound))
    return count


def sorting_space(size: int) -> Space:
    return np.empty(2 * size + 2, np.uint32), np.empty(_SHORT + LANES, np.float32)


@inlined
def sort_into(keys: Floats, groups: Ints, space: Space, to_keys: Floats, to_groups: Ints) -> None:
    """Fill `to_keys` and `to_groups` from the front of `keys` and `groups`, in ascending order.

    A rough sort comes first. Shell sort finishes it, and seldom needs more than its last pass.
    """
    gap = 1
    if len(to_keys) <= _SHORT:
        _place_by_rank(keys, groups, space, to_keys, to_groups)
    else:
        fullest = _deal_into_buckets(keys, groups, space[0], to_keys, to_groups)
        while gap * _CROWDED_BUCKET < fullest:
            gap = 3 * gap + 1
    while gap:
        _insertion_pass(to_keys, to_groups, gap)
        gap //= 3


@inlined
def _place_by_rank(
    keys: Floats, groups: Ints, space: Space, to_keys: Floats, to_groups: Ints
) -> None:
    """Put each key after all that are smaller in float32, which compares twice as many at once."""
    size, (taken, rough) = len(to_keys), space
    store(rough, size, spread(np.float32(np.inf)))
    for slot in range(size):
        rough[slot], taken[slot] = min(keys[slot], _LARGE_FLOAT32), 0
    for slot in range(size):
        rank = unsigned(count_within(rough, size, rough[slot]) - 1)
        place = rank - taken[rank]
        taken[rank] += 1
        to_keys[place], to_groups[place] = keys[slot], groups[slot]


@inlined
def _deal_into_buckets(
    keys: Floats, groups: Ints, tally: Ints, to_keys: Floats, to_groups: Ints
) -> int:
    """A counting sort on even steps of the keys' range. Returns the fullest bucket's size."""
    size = len(to_keys)
    low, high = extremes(keys, size)
    scale = min(2 * size / (high - low), NO_BOUND)
    for bucket in range(2 * size + 2):
        tally[bucket] = 0
    for slot in range(size):
        tally[unsigned(int((keys[slot] - low) * scale) + 1)] += 1
    total = fullest = 0
    for bucket in range(2 * size + 2):
        fullest = max(fullest, tally[bucket])
        total += tally[bucket]
        tally[bucket] = total
    for slot in range(size):
        own = unsigned(int((keys[slot] - low) * scale))
        place = tally[own]
        to_keys[place], to_groups[place] = keys[slot], groups[slot]
        tally[own] = place + 1
    return fullest


@inlined
def _insertion_pass(keys: Floats, groups: Ints, gap: int) -> None:
    for slot in range(gap, len(keys)):
        here, before = unsigned(slot), unsigned(slot - gap)
        key = keys[here]
        if keys[before] > key:
            group = groups[here]
            while here >= gap and keys[before] > key:
                keys[here], groups[here] = keys[before], groups[before]
                here, before = before, before - unsigned(gap)
            keys[here], groups[here] = key, group
