"""Searching the KD-tree: enter the nearest boxes first, and skip those beyond the bound."""

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kd_build import Tree, first_leaf
from knncore.search.kernels import inlined, kernel, unsigned
from knncore.search.lanes import LANES, at_most, first_lane, least, load, store
from knncore.search.ruler import NO_BOUND, POWERS, SQUARES, Ruler, dense_key, distance_of
from knncore.search.scan import box_scores, point_scores, score_bound
from knncore.search.shortlist import Answers, Shortlist, append, close, tighten

# The walk goes down this many levels at a step, to a floor of sixteen boxes measured at once.
_LEVELS_PER_FLOOR = 4
_MOST_FLOORS = 8
_LEAF_SCORES = _MOST_FLOORS * LANES
SCRATCH = _LEAF_SCORES + LANES


@kernel
def find_homes(tree: Tree, queries: Floats, homes: Ints) -> None:
    """The place along the bottom level at which each query falls."""
    for query in range(len(queries)):
        node = unsigned(1)
        for _ in range(tree.depth):
            right = queries[query, unsigned(tree.features[node])] >= tree.splits[node]
            node += node + unsigned(right)
        homes[query] = node - unsigned(1 << tree.depth)


@kernel
def search_tree(
    tree: Tree,
    queries: Floats,
    ruler: Ruler,
    best: Shortlist,
    answers: Answers,
    scratch: Floats,
    trail: Ints,
) -> int:
    """Answer the queries. A `trail` that isn't empty receives the nodes entered, in order."""
    for query in range(len(queries)):
        bound = _inherited_bound(ruler, queries, query, answers)
        size, looked = _walk(tree, queries[query], ruler, best, bound, scratch, trail)
        if close(best, ruler, size, answers, query, looked):
            break
    return query + 1


@inlined
def _inherited_bound(ruler: Ruler, queries: Floats, query: int, answers: Answers) -> float:
    """By the triangle inequality, the last query's K rows are within its radius plus the step."""
    if query == 0 or ruler.cosine or ruler.p < 1:
        return NO_BOUND
    radius = answers.distances[answers.starts[query] - 1]
    step = distance_of(ruler, dense_key(ruler, queries[query], queries[query - 1]))
    if step >= radius:
        return NO_BOUND
    reach = (radius + step) * (1 + 1e-6)
    return min(reach * reach if ruler.kind == SQUARES else reach, NO_BOUND)


@inlined
def _walk(
    tree: Tree,
    query: Floats,
    ruler: Ruler,
    best: Shortlist,
    bound: float,
    scratch: Floats,
    trail: Ints,
) -> tuple[int, int]:
    """Shortlist one query's candidates. Returns their number, and that of the points looked at."""
    size = looked = steps = floor = 0
    limit = best.k if bound == NO_BOUND else 2 * best.k + 4
    reach = score_bound(ruler, bound)
    last_floor = (tree.depth - 1) // _LEVELS_PER_FLOOR
    top = 1 << (tree.depth - last_floor * _LEVELS_PER_FLOOR)
    parent = top // LANES
    store(scratch, 0, box_scores(ruler, tree.boxes, parent, query))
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
        if len(trail):
            trail[steps], steps = node, steps + 1
        if floor < last_floor:
            floor, parent = floor + 1, node
            store(scratch, floor * LANES, box_scores(ruler, tree.boxes, node, query))
            continue
        size, held = _scan_leaf(tree, node, query, ruler, best, size, bound, reach, scratch)
        looked += held
        if size >= limit:
            size, bound, limit = tighten(best, ruler.ties, size, bound)
            reach = score_bound(ruler, bound)
    return size, looked


@inlined
def _scan_leaf(
    tree: Tree,
    node: int,
    query: Floats,
    ruler: Ruler,
    best: Shortlist,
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
        scores = point_scores(ruler, tree.blocks, block, query)
        near = at_most(scores, reach) & ((1 << min(end - start, LANES)) - 1)
        store(scratch, _LEAF_SCORES, scores)
        while near:
            lane, near = first_lane(near), near & (near - 1)
            key = scratch[unsigned(_LEAF_SCORES + lane)]
            if ruler.kind == POWERS:
                key = dense_key(ruler, query, tree.blocks[block, :, lane])
                if key > bound:
                    continue
            size = append(best, size, key, tree.groups[unsigned(start + lane)])
        start, block = start + LANES, block + 1
    return size, end - first
