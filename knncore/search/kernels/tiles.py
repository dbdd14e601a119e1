"""Sixteen queries that lie close together, as on a grid, answered from one list of candidates.

Each query has a lane, so that one pass of minima and maxima sorts the candidates for them all. A
key is a score, rounded to a level, with the candidate's number after it: a whole float32.

A tile of queries within h of its centre takes every point within R + 2h of that, where R bounds the
centre's K-th distance. A query whose order or ties its 16-bit keys can't settle is sorted in
float64.
"""

import math
from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import (
    LANES,
    aligned,
    as_float32,
    at_most,
    broadcast,
    larger,
    least,
    load,
    smaller,
    store,
)
from knncore.search.kernels.block_scores import point_scores
from knncore.search.kernels.distance import Distance, dense_rdist, rdist_to_dist
from knncore.search.kernels.hashing import sort_by_label
from knncore.search.kernels.top_k import Output, TopK, append

MOST_CANDIDATES = 256
LARGEST_K = 100
_LEVELS = 2.0**16 - 1
# Adding this and taking it away rounds a float64 to a whole number.
_ROUNDER = 2.0**52


class Tile(NamedTuple):
    queries: Floats
    """One block, as [0, column, lane]."""
    centre: Floats
    groups: Ints
    scores: Floats
    """[candidate, lane]"""
    keys: Floats
    """[rank, lane]: the K + 1 lowest."""


def new_tile(width: int, k: int) -> Tile:
    return Tile(
        aligned((1, width, LANES)),
        np.empty(width),
        np.empty(MOST_CANDIDATES, np.int32),
        aligned((MOST_CANDIDATES, LANES)),
        aligned((k + 1, LANES), np.float32),
    )


def in_strips(queries: Floats, across: int, up: int, low: Floats, high: Floats) -> Ints:
    """An order in which each sixteen fill a square, if the queries are spread evenly in a plane.

    It runs to and fro along strips. Queries outside `low` and `high` count as at the edge.
    """
    width, height = high[across] - low[across], high[up] - low[up]
    squares = len(queries) // LANES
    strips = round(math.sqrt(squares * (height / width))) or 1
    bins = 4 * squares // strips + 1
    cells, order = np.empty((2, len(queries)), np.int32)
    axes = (across, low[across], width, bins), (up, low[up], height, strips)
    _find_cells(kernel_rows(queries), *axes, cells)
    sort_by_label(cells, np.zeros(strips * bins + 1, np.int64), order)
    return order.astype(np.int64)


@kernel
def _find_cells(
    queries: Floats,
    across: tuple[int, float, float, int],
    up: tuple[int, float, float, int],
    cells: Ints,
) -> None:
    bins = across[3]
    for query in range(len(queries)):
        strip, place = _step(queries[query], up), _step(queries[query], across)
        cells[query] = strip * bins + (bins - 1 - place if strip & 1 else place)


@inlined
def _step(query: Floats, axis: tuple[int, float, float, int]) -> int:
    column, low, length, steps = axis
    return int(min(max((query[unsigned(column)] - low) / length * steps, 0.0), steps - 1.0))


@inlined
def place_tile(tile: Tile, distance: Distance, queries: Floats, first: int) -> tuple[float, float]:
    """Take sixteen queries. Returns how far their centre is from them, and from the one before."""
    for column in range(queries.shape[1]):
        for lane in range(LANES):
            tile.queries[0, column, lane] = queries[unsigned(first + lane), column]
        values = load(tile.queries, column * LANES)
        tile.centre[column] = (least(values) - least(values * -1.0)) / 2
    farthest = -least(point_scores(distance, tile.queries, 0, tile.centre) * -1.0)
    step = dense_rdist(distance, tile.centre, queries[first - 1])
    return rdist_to_dist(distance, farthest), rdist_to_dist(distance, step)


@inlined
def rank_candidates(
    tile: Tile, distance: Distance, points: Floats, groups: Ints, bound: float
) -> None:
    """Score the candidates and keep each query's lowest keys. No neighbour is beyond the bound."""
    keys, last, scale = tile.keys, len(tile.keys) - 1, _LEVELS / bound
    for rank in range(len(keys)):
        store(keys, rank * LANES, broadcast(np.float32(np.inf)))
    for number, group in enumerate(groups):
        tile.groups[number] = group
        scores = point_scores(distance, tile.queries, 0, points[unsigned(group)])
        store(tile.scores, number * LANES, scores)
        levels = smaller(scores * scale, _LEVELS) + _ROUNDER - _ROUNDER
        key = as_float32(levels) * MOST_CANDIDATES + number
        if at_most(key, load(keys, last * LANES)):
            before = broadcast(np.float32(0))
            for rank in range(min(number, last) + 1):
                own = load(keys, rank * LANES)
                store(keys, rank * LANES, larger(before, smaller(own, key)))
                before = own


@inlined
def write_lane(tile: Tile, lane: int, top_k: TopK, output: Output, query: int) -> int:
    """Put a query's nearest groups in the output, and return their number.

    It is 0 where the levels are too coarse to give their order, or to rule out a tie.
    """
    start, kept, needed = unsigned(output.starts[query]), unsigned(0), top_k.k
    before, is_sorted = 0.0, True
    while needed > 0:
        number = unsigned(int(tile.keys[kept, lane]) & MOST_CANDIDATES - 1)
        score, group = tile.scores[number, lane], tile.groups[number]
        output.distances[start + kept], output.groups[start + kept] = score, group
        is_sorted &= score > before
        before, kept, needed = score, kept + unsigned(1), needed - top_k.counts[unsigned(group)]
    is_apart = tile.keys[kept, lane] - tile.keys[kept - unsigned(1), lane] >= 2 * MOST_CANDIDATES
    return int(np.int64(kept)) if is_sorted and is_apart else 0


@inlined
def collect_lane(tile: Tile, lane: int, candidates: int, bound: float, top_k: TopK) -> int:
    """Collect the candidates of a query that may be among its nearest, and return their number."""
    level = tile.keys[min(top_k.k, candidates) - 1, lane] / MOST_CANDIDATES
    size, reach = 0, (level + 2) / _LEVELS * bound
    for number in range(candidates):
        append(top_k, size, tile.scores[number, lane], tile.groups[number])
        size += tile.scores[number, lane] <= reach
    return size
