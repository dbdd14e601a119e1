"""Searching the KD-tree: enter the nearest boxes first, and skip those beyond the bound."""

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import LANES, at_most, first_lane, least, load, store
from knncore.search.kernels.block_scores import (
    box_scores,
    gives_distance,
    point_scores,
    score_bound,
)
from knncore.search.kernels.distance import (
    NO_BOUND,
    POWERS,
    SQUARES,
    Distance,
    dense_rdist,
    rdist_to_dist,
)
from knncore.search.kernels.kd_build import Tree, first_leaf
from knncore.search.kernels.tiles import (
    MOST_CANDIDATES,
    Tile,
    collect_lane,
    place_tile,
    rank_candidates,
    write_lane,
)
from knncore.search.kernels.top_k import Output, TopK, append, close_query, tighten, write_nearest

# The walk goes down this many levels at a step, to a floor of sixteen boxes measured at once.
_LEVELS_PER_STEP = 4
_MOST_FLOORS = 8
_LEAF_SCORES = _MOST_FLOORS * LANES
SCRATCH = _LEAF_SCORES + LANES
# A tile is tried if evenly spread points would give it no more candidates than this.
_EXPECTED_CANDIDATES = 200
# Where one fails, the next would too.
_AFTER_NO_TILE = 2 * LANES


@kernel
def find_leaves(tree: Tree, queries: Floats, leaves: Ints) -> None:
    """The place along the bottom level at which each query falls."""
    for query in range(len(queries)):
        node = unsigned(1)
        for _ in range(tree.depth):
            right = queries[query, unsigned(tree.features[node])] >= tree.splits[node]
            node += node + unsigned(right)
        leaves[query] = node - unsigned(1 << tree.depth)


@kernel
def search_tree(
    tree: Tree,
    queries: Floats,
    distance: Distance,
    top_k: TopK,
    output: Output,
    scratch: Floats,
    path: Ints,
    tile: Tile,
    points: Floats,
) -> int:
    """Answer the queries. A `path` that isn't empty receives the nodes entered, in order.

    Given the `points`, queries that lie close together share a walk from the centre of their tile.
    """
    # A walk for this many tightens its bound as soon as it has more candidates than a tile takes.
    wide = TopK(
        MOST_CANDIDATES // 2 - 2, top_k.counts, top_k.rdists, top_k.groups, top_k.sort_scratch
    )
    query, first, candidates, tile_bound = 0, -LANES, 0, NO_BOUND
    widest = (_EXPECTED_CANDIDATES / top_k.k) ** (1 / queries.shape[1])
    next_tile = 1 if len(points) else len(queries)
    while query < len(queries):
        kept = size = looked = 0
        if query < first + LANES:
            kept, looked = write_lane(tile, query - first, top_k, output, query), candidates
            if not kept:
                size = collect_lane(tile, query - first, candidates, tile_bound, top_k)
        else:
            if next_tile <= query <= len(queries) - LANES:
                tile_bound = _tile_bound(tile, distance, queries, query, output, widest)
                next_tile, is_tile = query + _AFTER_NO_TILE, tile_bound < NO_BOUND
            else:
                is_tile = False
            origin = tile.centre if is_tile else queries[query]
            bound = tile_bound if is_tile else _inherited_bound(distance, queries, query, output)
            size, looked, bound = _walk(
                tree, origin, distance, wide if is_tile else top_k, bound, scratch, path
            )
            if is_tile:
                if bound == tile_bound and size <= MOST_CANDIDATES:
                    rank_candidates(tile, distance, points, top_k.groups[:size], bound)
                    first, next_tile, candidates = query, query + LANES, size
                continue
        kept = kept or write_nearest(top_k, distance, size, output, query)
        query += 1
        if close_query(distance, kept, output, query - 1, looked):
            break
    return query


@inlined
def _inherited_bound(distance: Distance, queries: Floats, query: int, output: Output) -> float:
    """By the triangle inequality, the last query's K rows are within its radius plus the step."""
    # On a sphere the radius is an arc, which is longer than its chord, so the bound still holds.
    if query == 0 or distance.cosine or distance.p < 1:
        return NO_BOUND
    radius = output.distances[output.starts[query] - 1]
    step = rdist_to_dist(distance, dense_rdist(distance, queries[query], queries[query - 1]))
    return _as_bound(distance, radius + step) if step < radius else NO_BOUND


@inlined
def _tile_bound(
    tile: Tile, distance: Distance, queries: Floats, query: int, output: Output, widest: float
) -> float:
    """The same from a tile's centre, which adds the way out to any of its queries and back.

    There is none if that makes the radius `widest` times as long.
    """
    radius = output.distances[output.starts[query] - 1]
    spread, step = place_tile(tile, distance, queries, query)
    reach = radius + step + 2 * spread
    return _as_bound(distance, reach) if reach < widest * radius else NO_BOUND


@inlined
def _as_bound(distance: Distance, radius: float) -> float:
    reach = radius * (1 + 1e-6)
    return min(reach * reach if distance.kind == SQUARES else reach, NO_BOUND)


@inlined
def _walk(
    tree: Tree,
    query: Floats,
    distance: Distance,
    top_k: TopK,
    bound: float,
    scratch: Floats,
    path: Ints,
) -> tuple[int, int, float]:
    """Collect one query's candidates. Returns their number, the points looked at, and the bound."""
    size = looked = steps = floor = 0
    limit = top_k.k if bound == NO_BOUND else 2 * top_k.k + 4
    reach = score_bound(distance, bound)
    last_floor = (tree.depth - 1) // _LEVELS_PER_STEP
    top = 1 << (tree.depth - last_floor * _LEVELS_PER_STEP)
    parent = top // LANES
    store(scratch, 0, box_scores(distance, tree.boxes, parent, query))
    # The top floor may have fewer than sixteen nodes. Other levels share its block.
    on_floor = ((1 << top) - 1) << (top % LANES)
    for lane in range(LANES):
        scratch[lane] = scratch[lane] if on_floor >> lane & 1 else np.inf
    while floor >= 0:
        waiting = load(scratch, floor * LANES)
        nearest = least(waiting)
        if nearest > reach:
            floor, parent = floor - 1, parent // LANES
            continue
        lane = first_lane(at_most(waiting, nearest))
        scratch[unsigned(floor * LANES + lane)] = np.inf
        node = parent * LANES + lane
        if len(path):
            path[steps], steps = node, steps + 1
        if floor < last_floor:
            floor, parent = floor + 1, node
            store(scratch, floor * LANES, box_scores(distance, tree.boxes, node, query))
            continue
        size, held = _scan_leaf(tree, node, query, distance, top_k, size, bound, reach, scratch)
        looked += held
        if size >= limit:
            size, bound, limit = tighten(top_k, distance.ties, size, bound)
            reach = score_bound(distance, bound)
    return size, looked, bound


@inlined
def _scan_leaf(
    tree: Tree,
    node: int,
    query: Floats,
    distance: Distance,
    top_k: TopK,
    size: int,
    bound: float,
    reach: float,
    scratch: Floats,
) -> tuple[int, int]:
    leaf = first_leaf(tree, node, tree.depth)
    first = start = leaf * tree.leaf_size
    end = min(first_leaf(tree, node + 1, tree.depth) * tree.leaf_size, len(tree.groups))
    block = leaf * ((tree.leaf_size + LANES - 1) // LANES)
    while start < end:
        scores = point_scores(distance, tree.blocks, block, query)
        near = at_most(scores, reach) & ((1 << min(end - start, LANES)) - 1)
        store(scratch, _LEAF_SCORES, scores)
        while near:
            lane, near = first_lane(near), near & (near - 1)
            rdist = scratch[unsigned(_LEAF_SCORES + lane)]
            if distance.kind == POWERS:
                if gives_distance(distance, rdist):
                    rdist **= 1 / distance.p
                else:
                    rdist = dense_rdist(distance, query, tree.blocks[block, :, lane])
                if rdist > bound:
                    continue
            size = append(top_k, size, rdist, tree.groups[unsigned(start + lane)])
        start, block = start + LANES, block + 1
    return size, end - first
