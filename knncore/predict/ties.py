"""Each neighbour's tie weight and kernel weight, at every K. Votes and averages start here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from knncore.arrays import Bools, Floats, Ints
from knncore.compiling import kernels_of
from knncore.predict import weighting
from knncore.predict.weighting import kernel_weight
from knncore.search import RowGroups
from knncore.search.kernels.backend.jit import INLINED, unsigned
from knncore.space import geometry
from knncore.space.geometry import TIE_TOLERANCE

_SOURCES = [__file__, weighting.__file__, geometry.__file__]
compiled = kernels_of(_SOURCES, nogil=True, error_model="numpy")
inlined = kernels_of(_SOURCES, **INLINED)
"""For the steps within a query, which allocate nothing and so need no reference counts."""


class NeighbourBatch(NamedTuple):
    """A block of `Neighbours`, with what compiled code needs to share out the K votes."""

    queries: Ints
    starts: Ints
    groups: Ints
    distances: Floats
    pool_entries: Ints
    """For each entry, the query's entry for the pool that also holds its rows, or -1.

    Empty without `Pools`. A pool's entry stands only for the rows that have none of their own.
    """
    group_counts: Ints
    group_of_row: Ints
    own_rows: Ints
    """For each query of the whole call, the training row to leave out, or -1."""
    ks: Ints
    kernel: int
    """The weighting kernel, by `kernel_number`."""
    bandwidths: Floats
    """Its bandwidth at each K. Empty if it has none: the weights then hold for every K."""


Search = Callable[[Callable[[NeighbourBatch], Any]], object]
"""Runs the one search, and calls its argument on each block, on the thread that found it."""


class TieWeights(NamedTuple):
    """Scratch for one query. An entry is a group of identical rows, nearest first.

    At the j-th K, the entries before `inside[j]` have a vote for each row, and those from there
    to `edge[j]` tie at the K-th distance and have `fraction[j]` of a vote for each.
    """

    rows: Ints
    weights: Floats
    inside: Ints
    edge: Ints
    fraction: Floats


def has_shared_votes(batch: NeighbourBatch) -> Bools:
    """Queries by Ks: whether more rows tie at the K-th distance than there are votes left."""
    ties, shared = empty_tie_weights(batch), np.empty((len(batch.queries), len(batch.ks)), bool)
    for query in range(len(batch.queries)):
        weigh_ties(batch, query, ties)
        shared[query] = ties.fraction < 1
    return shared


def empty_tie_weights(batch: NeighbourBatch) -> TieWeights:
    entries, ks = int(np.diff(batch.starts).max(initial=0)), len(batch.ks)
    return TieWeights(
        np.empty(entries, np.int64),
        np.empty(entries),
        np.empty(ks, np.int64),
        np.empty(ks, np.int64),
        np.empty(ks),
    )


@inlined
def weigh_ties(batch: NeighbourBatch, query: int, ties: TieWeights) -> int:
    """Fill `ties` for a block's query. Returns the entry of the row left out, or -1.

    Under a kernel with a bandwidth, call `weigh_by_kernel` at each K before reading the weights.
    """
    first = batch.starts[query]
    entries = batch.starts[query + 1] - first
    distances, groups, counts, ks = batch.distances, batch.groups, batch.group_counts, batch.ks
    rows, _, insides, edges, fractions = ties

    own_row = batch.own_rows[batch.queries[query]]
    own_group = batch.group_of_row[own_row] if own_row >= 0 else -1
    own_entry = -1
    for entry in range(entries):
        group = groups[unsigned(first + entry)]
        rows[entry] = counts[unsigned(group)]
        if group == own_group:
            rows[entry] -= 1
            own_entry = entry
    for entry in range(entries if len(batch.pool_entries) else 0):
        pool = batch.pool_entries[first + entry]
        if pool >= 0:
            rows[pool] -= counts[groups[first + entry]]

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
        while edge < entries and distances[unsigned(first + edge)] <= reach * (1 + TIE_TOLERANCE):
            rows_to_edge += rows[unsigned(edge)]
            edge += 1
        insides[j], edges[j] = inside, edge
        fractions[j] = (ks[j] - rows_inside) / (rows_to_edge - rows_inside)
    if not len(batch.bandwidths):
        weigh_by_kernel(batch, query, ties, len(ks) - 1)
    return own_entry


@inlined
def weigh_by_kernel(batch: NeighbourBatch, query: int, ties: TieWeights, j: int) -> None:
    """Fill the kernel's weight for each entry that has a vote at the j-th K."""
    distances, kernel = batch.distances[batch.starts[query] : batch.starts[query + 1]], batch.kernel
    rows, weights, insides, edges, fractions = ties
    nearest = _next_distance(distances, rows, 0)
    farthest = bandwidth = np.inf
    if len(batch.bandwidths):
        # Neighbour K+1 is one of the tied rows if they share votes, and otherwise the next after.
        farthest = _next_distance(distances, rows, insides[j] if fractions[j] < 1 else edges[j])
        bandwidth = farthest * batch.bandwidths[j]
    if not kernel_weight(kernel, nearest, nearest, bandwidth) > 0:
        weights[: edges[j]] = 1.0
        return
    for entry in range(edges[j]):
        # Rounding must not put a tied row past neighbour K+1, or give it a negative weight.
        distance = min(max(distances[entry], nearest), farthest)
        weights[entry] = kernel_weight(kernel, distance, nearest, bandwidth)


@inlined
def sum_entries(
    batch: NeighbourBatch, query: int, own_entry: int, sums: Floats, targets: Floats, totals: Floats
) -> None:
    """Fill `totals` with the sum of the targets of each entry's rows. `sums` are by group."""
    first, pool_entries = batch.starts[query], batch.pool_entries
    entries = batch.starts[query + 1] - first
    for entry in range(entries):
        totals[entry] = sums[batch.groups[first + entry]]
    for entry in range(entries if len(pool_entries) else 0):
        if pool_entries[first + entry] >= 0:
            totals[pool_entries[first + entry]] -= totals[entry]
    if own_entry >= 0:
        totals[own_entry] -= targets[batch.own_rows[batch.queries[query]]]


@inlined
def _next_distance(distances: Floats, rows: Ints, start: int) -> float:
    """The distance of the first row from entry `start` on. Infinite if there is none."""
    for entry in range(start, len(distances)):
        if rows[entry]:
            return distances[entry]
    return np.inf


def member_groups(groups: RowGroups) -> Ints:
    """The group or pool of each of `groups.rows`."""
    return np.repeat(np.arange(len(groups.counts)), groups.counts)


def without_rows(groups: RowGroups, rows: Ints) -> RowGroups:
    """The same groups under the same numbers, less these rows. Some may be left empty."""
    is_kept = ~np.isin(groups.rows, rows)
    counts = np.bincount(member_groups(groups)[is_kept], minlength=len(groups.counts))
    starts = np.append(0, counts.cumsum())
    return RowGroups(groups.of_row, starts, groups.rows[is_kept], counts.astype(np.int32))
