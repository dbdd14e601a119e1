"""Who sits on a query's K seats, for every K at once. Votes, means and medians all start here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.compiling import kernels_of
from knncore.predict import weighting
from knncore.predict.weighting import kernel_weight
from knncore.space import geometry
from knncore.space.geometry import TIE_TOLERANCE

seating_kernel = kernels_of(
    [__file__, weighting.__file__, geometry.__file__], nogil=True, error_model="numpy"
)


class Found(NamedTuple):
    """A block of `Neighbours`, with what the kernels need to seat them."""

    queries: Ints
    starts: Ints
    groups: Ints
    distances: Floats
    group_counts: Ints
    group_of_row: Ints
    own_rows: Ints
    """For each query of the whole call, the training row to leave out, or -1."""
    ks: Ints
    kernel: int
    """The weighting kernel, by `kernel_number`."""


Search = Callable[[Callable[[Found], Any]], object]
"""Runs the one search, and calls its argument on each block, on the thread that found it."""


class Seating(NamedTuple):
    """Scratch for one query. An entry is a group of identical rows, nearest first.

    At the j-th K, the entries before `inside[j]` have a seat for each row, and those from there
    to `edge[j]` tie at the K-th distance and have `share[j]` of a seat for each.
    """

    rows: Ints
    pull: Floats
    inside: Ints
    edge: Ints
    share: Floats


def empty_seating(found: Found) -> Seating:
    entries, ks = int(np.diff(found.starts).max(initial=0)), len(found.ks)
    return Seating(
        np.empty(entries, np.int64),
        np.empty(entries),
        np.empty(ks, np.int64),
        np.empty(ks, np.int64),
        np.empty(ks),
    )


@seating_kernel
def seat(found: Found, query: int, seating: Seating) -> int:
    """Fill `seating` for a block's query. Returns the entry of the row left out, or -1."""
    first = found.starts[query]
    entries = found.starts[query + 1] - first
    distances, groups, counts, ks = found.distances, found.groups, found.group_counts, found.ks
    rows, pull, insides, edges, shares = seating

    own_row = found.own_rows[found.queries[query]]
    own_group = found.group_of_row[own_row] if own_row >= 0 else -1
    own_entry = -1
    for entry in range(entries):
        rows[entry] = counts[groups[first + entry]]
        if groups[first + entry] == own_group:
            rows[entry] -= 1
            own_entry = entry

    nearest = distances[first if rows[0] else first + 1]
    for entry in range(entries):
        pull[entry] = kernel_weight(found.kernel, max(distances[first + entry], nearest), nearest)

    kth = inside = edge = rows_inside = rows_to_edge = 0
    rows_to_kth = rows[0]
    for j in range(len(ks)):
        while rows_to_kth < ks[j]:
            kth += 1
            rows_to_kth += rows[kth]
        reach = distances[first + kth]
        while distances[first + inside] < reach * (1 - TIE_TOLERANCE):
            rows_inside += rows[inside]
            inside += 1
        while edge < entries and distances[first + edge] <= reach * (1 + TIE_TOLERANCE):
            rows_to_edge += rows[edge]
            edge += 1
        insides[j], edges[j] = inside, edge
        shares[j] = (ks[j] - rows_inside) / (rows_to_edge - rows_inside)
    return own_entry
