"""Weighted means and medians for every K, from one sorted list of neighbours."""

from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.predictions import Predictions
from knncore.predict.seats import Found, Search, Seating, empty_seating, seat, seating_kernel
from knncore.search import RowGroups
from knncore.space.geometry import TIE_TOLERANCE

# With more rows than this to a group, bisecting on the value beats sorting the rows.
_CROWDED = 12


class Values(NamedTuple):
    """The training targets, by group of identical rows. Only medians need the last two."""

    of_row: Floats
    sums: Floats
    starts: Ints
    in_groups: Floats
    distinct: Floats


def group_values(groups: RowGroups, targets: Floats, median: bool) -> Values:
    sums = np.bincount(groups.of_row, weights=targets).astype(np.float64)
    ordered = targets[np.lexsort((targets, groups.of_row))] if median else np.empty(0)
    return Values(targets.copy(), sums, groups.starts, ordered, np.unique(ordered))


def average(values: Values, search: Search, shape: tuple[int, int]) -> Predictions:
    results = np.empty(shape)
    kernel = _medians if len(values.distinct) else _means
    search(lambda found: kernel(found, empty_seating(found), values, results))
    return Predictions(results)


@seating_kernel
def _means(found: Found, seating: Seating, values: Values, results: Floats) -> None:
    groups, sums = found.groups, values.sums
    rows, pull, insides, edges, shares = seating
    for query in range(len(found.queries)):
        row, first = found.queries[query], found.starts[query]
        own_entry = seat(found, query, seating)
        own_value = values.of_row[found.own_rows[row]]
        seated_sum = seated_weight = tied_sum = tied_weight = 0.0
        inside = edge = 0
        for j in range(len(insides)):
            if insides[j] != inside or edges[j] != edge:
                tied_sum = tied_weight = 0.0
                for entry in range(inside, edges[j]):
                    total = sums[groups[first + entry]] - (own_value if entry == own_entry else 0)
                    if entry < insides[j]:
                        seated_sum += total * pull[entry]
                        seated_weight += rows[entry] * pull[entry]
                    else:
                        tied_sum += total * pull[entry]
                        tied_weight += rows[entry] * pull[entry]
                inside, edge = insides[j], edges[j]
            results[row, j] = (seated_sum + shares[j] * tied_sum) / (
                seated_weight + shares[j] * tied_weight
            )


@seating_kernel
def _medians(found: Found, seating: Seating, values: Values, results: Floats) -> None:
    rows, pull, insides, edges, shares = seating
    weights = np.empty(len(rows))
    for query in range(len(found.queries)):
        row, first = found.queries[query], found.starts[query]
        own_entry = seat(found, query, seating)
        own_value = values.of_row[found.own_rows[row]]
        groups = found.groups[first : first + edges[-1]]
        crowded = rows[: len(groups)].sum() > _CROWDED * len(groups)
        ordered, entries = _in_order(values, groups[: 0 if crowded else len(groups)])
        for j in range(len(insides)):
            total = 0.0
            for entry in range(edges[j]):
                weights[entry] = pull[entry] * (1.0 if entry < insides[j] else shares[j])
                total += weights[entry] * rows[entry]
            # The two halves meet at one value, or in the gap between two.
            middle = 0.0
            for half in (total / 2 * (1 - TIE_TOLERANCE), total / 2 * (1 + TIE_TOLERANCE)):
                seated = weights[: edges[j]]
                if crowded:
                    middle += _bisect_past(half, values, groups, seated, own_entry, own_value)
                else:
                    middle += _scan_past(half, ordered, entries, seated, own_entry, own_value)
            results[row, j] = middle / 2


@seating_kernel
def _in_order(values: Values, groups: Ints) -> tuple[Floats, Ints]:
    """The targets of these groups' rows, ascending, and the entry that each comes from."""
    count = 0
    for group in groups:
        count += values.starts[group + 1] - values.starts[group]
    targets, entries = np.empty(count), np.empty(count, np.int64)
    count = 0
    for entry, group in enumerate(groups):
        for at in range(values.starts[group], values.starts[group + 1]):
            targets[count], entries[count] = values.in_groups[at], entry
            count += 1
    order = np.argsort(targets)
    return targets[order], entries[order]


@seating_kernel
def _scan_past(
    half: float, ordered: Floats, entries: Ints, weights: Floats, own_entry: int, own_value: float
) -> float:
    """The least value at which the weight so far passes `half`."""
    so_far = 0.0
    for at in range(len(ordered)):
        if entries[at] == own_entry and ordered[at] == own_value:
            own_entry = -1
        elif entries[at] < len(weights):
            so_far += weights[entries[at]]
            if so_far > half:
                return ordered[at]
    return ordered[-1]


@seating_kernel
def _bisect_past(
    half: float, values: Values, groups: Ints, weights: Floats, own_entry: int, own_value: float
) -> float:
    """The same value, in time that doesn't grow with the rows in a group."""
    low, high = 0, len(values.distinct) - 1
    while low < high:
        middle = (low + high) // 2
        value = values.distinct[middle]
        so_far = 0.0
        for entry in range(len(weights)):
            group = groups[entry]
            members = values.in_groups[values.starts[group] : values.starts[group + 1]]
            count = np.searchsorted(members, value, side="right")
            so_far += weights[entry] * (count - (entry == own_entry and own_value <= value))
        low, high = (low, middle) if so_far > half else (middle + 1, high)
    return values.distinct[low]
