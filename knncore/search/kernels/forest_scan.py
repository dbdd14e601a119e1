"""The forest metric's search: a lower bound for each bucket, and then the buckets within reach."""

from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.distance import NO_BOUND, Distance
from knncore.search.kernels.top_k import Output, TopK, append, finish_query, tighten

BUCKET = 64
# The buckets are read in this many passes, the nearest first, so that the bound falls early.
_PASSES = 4


class Buckets(NamedTuple):
    groups: Ints
    """In the order of the buckets."""
    axes: Floats
    """[bucket, axis, point]"""
    leaves: Ints
    """[bucket, tree, point]. No two trees share a leaf's number."""
    lows: Floats
    highs: Floats
    """The corners of the boxes, as [axis, bucket]."""
    leaf_starts: Ints
    leaf_buckets: Ints
    """Leaf i has points in the buckets `leaf_buckets[leaf_starts[i]:leaf_starts[i + 1]]`."""
    leaf_distances: Floats
    """By the number of shared leaves."""


class Scratch(NamedTuple):
    bounds: Floats
    most_shared: Ints
    """An entry for each bucket."""
    distances: Floats
    shared: Ints
    """An entry for each point of one bucket."""


@kernel
def search_buckets(
    buckets: Buckets,
    queries: Floats,
    prunes: bool,
    distance: Distance,
    top_k: TopK,
    output: Output,
    scratch: Scratch,
) -> int:
    """Answer queries in order until the block is full. Returns how many were answered."""
    bounds = scratch.bounds
    for query in range(len(queries)):
        nearest = _bound_buckets(buckets, queries[query], scratch)
        least, size, bound, limit, looked = bounds[nearest], 0, NO_BOUND, top_k.k, 0
        for step in range(_PASSES + 1):
            for bucket in range(len(bounds)):
                reach = bound if prunes else np.inf
                if step < _PASSES:
                    reach = least + (bound - least) * (step / _PASSES)
                # A bucket that has been read has a bound of NaN, which is within no reach.
                if not bounds[bucket] <= reach:
                    continue
                bounds[bucket] = np.nan
                _measure(buckets, bucket, queries[query], scratch)
                first = bucket * BUCKET
                count = min(BUCKET, len(buckets.groups) - first)
                for point in range(count):
                    if scratch.distances[point] <= bound:
                        size = append(
                            top_k, size, scratch.distances[point], buckets.groups[first + point]
                        )
                looked += count
                if size >= limit:
                    size, bound, limit = tighten(top_k, distance.ties, size, bound)
        if finish_query(top_k, distance, size, output, query, looked):
            return query + 1
    return len(queries)


@inlined
def _bound_buckets(buckets: Buckets, query: Floats, scratch: Scratch) -> int:
    """Fill `bounds`, and return the bucket with the least.

    The terms are added in the order of `_measure`, so rounding never lifts one over a distance.
    """
    bounds, most_shared, width = scratch.bounds, scratch.most_shared, len(buckets.lows)
    for bucket in range(len(bounds)):
        bounds[bucket], most_shared[bucket] = 0.0, 0
    for axis in range(width):
        value, lows, highs = query[axis], buckets.lows[axis], buckets.highs[axis]
        for bucket in range(len(bounds)):
            gap = max(lows[bucket] - value, value - highs[bucket], 0.0)
            bounds[bucket] += gap * gap
    for column in range(width, len(query)):
        if 0 <= query[column] < len(buckets.leaf_starts) - 1:
            leaf = int(query[column])
            for at in range(buckets.leaf_starts[leaf], buckets.leaf_starts[leaf + 1]):
                most_shared[unsigned(buckets.leaf_buckets[unsigned(at)])] += 1
    nearest = 0
    for bucket in range(len(bounds)):
        apart = buckets.leaf_distances[unsigned(most_shared[bucket])]
        bounds[bucket] = np.sqrt(bounds[bucket]) + apart
        nearest = bucket if bounds[bucket] < bounds[nearest] else nearest
    return nearest


@inlined
def _measure(buckets: Buckets, bucket: int, query: Floats, scratch: Scratch) -> None:
    """Fill `distances` with the distance to each of a bucket's points."""
    distances, shared, width = scratch.distances, scratch.shared, len(buckets.lows)
    for point in range(BUCKET):
        distances[point], shared[point] = 0.0, 0
    for axis in range(width):
        value, values = query[axis], buckets.axes[bucket, axis]
        for point in range(BUCKET):
            distances[point] += (values[point] - value) ** 2
    for tree in range(len(query) - width if scratch.most_shared[bucket] else 0):
        leaf, leaves = np.int32(query[width + tree]), buckets.leaves[bucket, tree]
        for point in range(BUCKET):
            shared[point] += np.int32(leaves[point] == leaf)
    for point in range(BUCKET):
        distances[point] = (
            np.sqrt(distances[point]) + buckets.leaf_distances[unsigned(shared[point])]
        )
