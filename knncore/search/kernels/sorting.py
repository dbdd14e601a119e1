"""Sorting the candidates with few branches, since a mispredicted one costs more than a distance."""

from typing import Any, TypeAlias

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.backend.jit import inlined, unsigned
from knncore.search.kernels.backend.simd import LANES, at_most, broadcast, count_lanes, load, store
from knncore.search.kernels.distance import NO_BOUND

_SHORT = 4 * LANES
_CROWDED_BUCKET = 32
_LARGE_FLOAT32 = 1e38

SortScratch: TypeAlias = tuple[Ints, Any]


@inlined
def extremes(rdists: Floats, size: int) -> tuple[float, float]:
    # Floats of one sign order as their bits do, and a loop over integers vectorises.
    low = high = np.float64(rdists[0]).view(np.int64)
    for slot in range(size):
        bits = np.float64(rdists[slot]).view(np.int64)
        low, high = min(low, bits), max(high, bits)
    return np.int64(low).view(np.float64), np.int64(high).view(np.float64)


@inlined
def count_within(rdists: Floats, size: int, bound: float) -> int:
    """How many reduced distances are at most the bound. A block of infinities must follow them."""
    count = 0
    for block in range((size + LANES - 1) // LANES):
        count += count_lanes(at_most(load(rdists, block * LANES), bound))
    return count


def new_sort_scratch(size: int) -> SortScratch:
    return np.empty(2 * size + 2, np.uint32), np.empty(_SHORT + LANES, np.float32)


@inlined
def sort_into(
    rdists: Floats, groups: Ints, sort_scratch: SortScratch, to_rdists: Floats, to_groups: Ints
) -> None:
    """Fill `to_rdists` and `to_groups` from the front of `rdists` and `groups`, in ascending order.

    A rough sort comes first. Shell sort finishes it, and seldom needs more than its last pass.
    """
    if len(to_rdists) > _SHORT:
        size = _set_highest_aside(rdists, groups, to_rdists, to_groups)
        to_rdists, to_groups = to_rdists[:size], to_groups[:size]
    stride = 1
    if len(to_rdists) <= _SHORT:
        _place_by_rank(rdists, groups, sort_scratch, to_rdists, to_groups)
    else:
        fullest = _deal_into_buckets(rdists, groups, sort_scratch[0], to_rdists, to_groups)
        while stride * _CROWDED_BUCKET < fullest:
            stride = 3 * stride + 1
    while stride:
        _insertion_pass(to_rdists, to_groups, stride)
        stride //= 3


@inlined
def _set_highest_aside(rdists: Floats, groups: Ints, to_rdists: Floats, to_groups: Ints) -> int:
    """Put all of the highest value last, as thousands may tie there. Returns how many are left."""
    size = len(to_rdists)
    highest, left = extremes(rdists, size)[1], 0
    for slot in range(size):
        rdist, group = rdists[slot], groups[slot]
        to_rdists[slot], to_groups[unsigned(size - 1 - slot + left)] = highest, group
        if rdist < highest:
            rdists[unsigned(left)], groups[unsigned(left)] = rdist, group
            left += 1
    return left


@inlined
def _place_by_rank(
    rdists: Floats, groups: Ints, sort_scratch: SortScratch, to_rdists: Floats, to_groups: Ints
) -> None:
    """Put each value after all that are smaller in float32, which compares twice as many."""
    size, (taken, rough) = len(to_rdists), sort_scratch
    store(rough, size, broadcast(np.float32(np.inf)))
    for slot in range(size):
        rough[slot], taken[slot] = min(rdists[slot], _LARGE_FLOAT32), 0
    for slot in range(size):
        rank = unsigned(count_within(rough, size, rough[slot]) - 1)
        place = rank - taken[rank]
        taken[rank] += 1
        to_rdists[place], to_groups[place] = rdists[slot], groups[slot]


@inlined
def _deal_into_buckets(
    rdists: Floats, groups: Ints, tally: Ints, to_rdists: Floats, to_groups: Ints
) -> int:
    """A counting sort on even steps of the values' range. Returns the fullest bucket's size."""
    size = len(to_rdists)
    low, high = extremes(rdists, size)
    scale = min(2 * size / (high - low), NO_BOUND)
    for bucket in range(2 * size + 2):
        tally[bucket] = 0
    for slot in range(size):
        tally[unsigned(int((rdists[slot] - low) * scale) + 1)] += 1
    total = fullest = 0
    for bucket in range(2 * size + 2):
        fullest = max(fullest, tally[bucket])
        total += tally[bucket]
        tally[bucket] = total
    for slot in range(size):
        own = unsigned(int((rdists[slot] - low) * scale))
        place = tally[own]
        to_rdists[place], to_groups[place] = rdists[slot], groups[slot]
        tally[own] = place + 1
    return fullest


@inlined
def _insertion_pass(rdists: Floats, groups: Ints, stride: int) -> None:
    for slot in range(stride, len(rdists)):
        here, before = unsigned(slot), unsigned(slot - stride)
        rdist = rdists[here]
        if rdists[before] > rdist:
            group = groups[here]
            while here >= stride and rdists[before] > rdist:
                rdists[here], groups[here] = rdists[before], groups[before]
                here, before = before, before - unsigned(stride)
            rdists[here], groups[here] = rdist, group
