"""Weighted means and medians for every K, from one sorted list of neighbours."""

from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.predictions import Predictions
from knncore.predict.ties import (
    NeighbourBatch,
    Search,
    TieWeights,
    compiled,
    empty_tie_weights,
    inlined,
    member_groups,
    sum_entries,
    weigh_by_kernel,
    weigh_ties,
)
from knncore.search import RowGroups
from knncore.space.geometry import TIE_TOLERANCE

# A median bisects a group with more rows than this, and sorts the rows of the others.
_LARGE = 64


class Values(NamedTuple):
    """The training targets, by group of identical rows. Only medians need the last two."""

    of_row: Floats
    sums: Floats
    extremes: tuple[float, float, float, float]
    """The two least and the two greatest, in order."""
    starts: Ints
    in_groups: Floats
    distinct: Floats


def group_values(groups: RowGroups, targets: Floats, median: bool) -> Values:
    members, values = member_groups(groups), targets[groups.rows]
    sums = np.bincount(members, values, len(groups.counts)).astype(np.float64)
    # A row of a pool comes twice in the groups.
    once = targets[np.bincount(groups.rows, minlength=len(targets)) > 0]
    ends = np.clip([0, 1, len(once) - 2, len(once) - 1], 0, len(once) - 1)
    extremes = tuple(np.partition(once, ends)[ends].tolist())
    ordered = values[np.lexsort((values, members))] if median else np.empty(0)
    return Values(targets.copy(), sums, extremes, groups.starts, ordered, np.unique(ordered))


def average(values: Values, search: Search, shape: tuple[int, int]) -> Predictions:
    results = np.empty(shape)
    kernel = _medians if len(values.distinct) else _means
    search(lambda batch: kernel(batch, empty_tie_weights(batch), values, results))
    return Predictions(results)


@compiled
def _means(batch: NeighbourBatch, ties: TieWeights, values: Values, results: Floats) -> None:
    rows, weights, insides, edges, fractions = ties
    totals, has_bandwidth = np.empty(len(rows)), len(batch.bandwidths) > 0
    for query in range(len(batch.queries)):
        row, own_entry = batch.queries[query], weigh_ties(batch, query, ties)
        sum_entries(batch, query, own_entry, values.sums, values.of_row, totals)

        inside_sum = inside_weight = tied_sum = tied_weight = 0.0
        inside = edge = 0
        for j in range(len(insides)):
            if has_bandwidth:
                weigh_by_kernel(batch, query, ties, j)
                inside_sum = inside_weight = 0.0
                inside = edge = 0
            if insides[j] != inside or edges[j] != edge:
                tied_sum = tied_weight = 0.0
                for entry in range(inside, edges[j]):
                    if entry < insides[j]:
                        inside_sum += totals[entry] * weights[entry]
                        inside_weight += rows[entry] * weights[entry]
                    else:
                        tied_sum += totals[entry] * weights[entry]
                        tied_weight += rows[entry] * weights[entry]
                inside, edge = insides[j], edges[j]
            results[row, j] = (inside_sum + fractions[j] * tied_sum) / (
                inside_weight + fractions[j] * tied_weight
            )


@compiled
def _medians(batch: NeighbourBatch, ties: TieWeights, values: Values, results: Floats) -> None:
    rows, kernel_weights, insides, edges, fractions = ties
    # The spare last weight is minus that of the row left out, which cancels it in its group.
    weights, pool_entries = np.empty(len(rows) + 1), batch.pool_entries
    for query in range(len(batch.queries)):
        row, first = batch.queries[query], batch.starts[query]
        own_entry = weigh_ties(batch, query, ties)
        groups = batch.groups[first : first + edges[-1]]
        ordered, entries, large = _in_order(values, groups, values.of_row[batch.own_rows[row]])
        running = np.zeros(len(ordered) + 1)
        for j in range(len(insides)):
            if len(batch.bandwidths):
                weigh_by_kernel(batch, query, ties, j)
            total = 0.0
            for entry in range(edges[j]):
                weights[entry] = kernel_weights[entry] * (
                    1.0 if entry < insides[j] else fractions[j]
                )
                total += weights[entry] * rows[entry]
            for entry in range(edges[j], len(groups)):
                weights[entry] = 0.0
            weights[-1] = -weights[own_entry] if 0 <= own_entry < edges[j] else 0.0
            # A pool weighs all its rows, so those with an entry of their own add only the rest.
            for entry in range(len(groups) if len(pool_entries) else 0):
                if 0 <= pool_entries[first + entry] < edges[j]:
                    weights[entry] -= weights[pool_entries[first + entry]]
            for at in range(len(ordered)):
                running[at + 1] = running[at] + weights[entries[at]]

            # The two halves meet at one value, or between two.
            low = high = so_far = 0.0
            for half in (total / 2 * (1 - TIE_TOLERANCE), total / 2 * (1 + TIE_TOLERANCE)):
                low = high
                if so_far <= half and len(large):
                    high, so_far = _bisect_past(
                        half, ordered, running, values, groups, large, weights
                    )
                elif so_far <= half:
                    past = 0
                    while past < len(ordered) - 1 and running[past + 1] <= half:
                        past += 1
                    high, so_far = ordered[past], running[past + 1]
            results[row, j] = (low + high) / 2


@compiled
def _in_order(values: Values, groups: Ints, own_value: float) -> tuple[Floats, Ints, Ints]:
    """The small groups' targets in order, the entry of each, and the large groups' entries.

    `own_value` has entry -1 and comes first among its equals, so a running sum never overshoots.
    """
    large, larges, count = np.empty(len(groups), np.int64), 0, 1
    for entry, group in enumerate(groups):
        size = values.starts[group + 1] - values.starts[group]
        large[larges] = entry
        larges, count = (larges + 1, count) if size > _LARGE else (larges, count + size)
    targets, entries = np.empty(count), np.empty(count, np.int64)
    targets[0], entries[0], count = own_value, -1, 1
    for entry, group in enumerate(groups):
        start, end = values.starts[group], values.starts[group + 1]
        for at in range(start, end if end - start <= _LARGE else start):
            targets[count], entries[count] = values.in_groups[at], entry
            count += 1
    order = np.argsort(targets, kind="mergesort")
    return targets[order], entries[order], large[:larges]


@inlined
def _bisect_past(
    half: float,
    ordered: Floats,
    running: Floats,
    values: Values,
    groups: Ints,
    large: Ints,
    weights: Floats,
) -> tuple[float, float]:
    """The least value at which the weight so far passes `half`, and that weight."""
    low, high, passed = 0, len(values.distinct) - 1, np.inf
    while low < high:
        middle = (low + high) // 2
        value = values.distinct[middle]
        so_far = running[_count_up_to(value, ordered, 0, len(ordered))]
        for entry in large:
            start, end = values.starts[groups[entry]], values.starts[groups[entry] + 1]
            so_far += weights[entry] * _count_up_to(value, values.in_groups, start, end)
        if so_far > half:
            high, passed = middle, so_far
        else:
            low = middle + 1
    return values.distinct[low], passed


@inlined
def _count_up_to(value: float, ordered: Floats, start: int, end: int) -> int:
    """How many of `ordered[start:end]`, which is not empty, are at most `value`.

    The loop has no branch to mispredict, which makes it several times faster than searchsorted.
    """
    at, size = start, end - start
    while size > 1:
        half = size // 2
        at += half * (ordered[at + half] <= value)
        size -= half
    return at - start + (ordered[at] <= value)
