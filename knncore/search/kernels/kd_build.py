"""Building the KD-tree: median splits on the widest feature, and a tight box for every node."""

from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import LANES, aligned
from knncore.threads import ordered_map

# A node's widest feature is judged on about this many pairs of its points.
_SAMPLE = 32
# A subtree with more points than this is split by itself before its halves go to the pool.
_SUBTREE_POINTS = 100_000


class Tree(NamedTuple):
    """A complete binary tree, numbered as a heap: the root is 1, and n has children 2n and 2n+1.

    A node's sixteen descendants four levels down are numbered from 16n, so they are one block of
    `boxes`. Splits fall on the multiple of the leaf size nearest the median, which fills every leaf
    but the last and leaves some nodes of the bottom level empty.
    """

    depth: int
    leaf_size: int
    leaves: int
    groups: Ints
    """The groups in the order of the leaves."""
    blocks: Floats
    """Their points, as [block, column, lane]. Each leaf starts a new block."""
    boxes: Floats
    """Each node's lowest and highest values, as [node // 16, column, low or high, node % 16]."""
    features: Ints
    splits: Floats


def build_tree(points: Floats, caps: Floats, leaf_size: int) -> Tree:
    size, width = points.shape
    leaves = -(-size // leaf_size)
    depth = max(1, (leaves - 1).bit_length())
    tree = Tree(
        depth,
        leaf_size,
        leaves,
        groups=np.arange(size, dtype=np.int32),
        blocks=aligned((leaves * -(-leaf_size // LANES), width, LANES)),
        boxes=aligned((-(-(2 << depth) // LANES), width, 2, LANES)),
        features=np.zeros(1 << depth, np.int32),
        splits=np.full(1 << depth, -np.inf),
    )
    # An empty node keeps this inside-out box, which is infinitely far from everything.
    tree.boxes[:, :, 0], tree.boxes[:, :, 1] = np.inf, -np.inf
    values = np.empty(size)
    top = min(depth, (size // _SUBTREE_POINTS).bit_length())

    def grow(level: int, levels: int, fill: bool) -> None:
        def subtree(node: int) -> None:
            _split_below(tree, points, caps, values, node, level, levels)
            if fill:
                _fill_leaves(tree, points, node << levels, (node + 1) << levels)

        list(ordered_map(subtree, range(1 << level, 2 << level)))

    for level in range(top):
        grow(level, 1, fill=False)
    grow(top, depth - top, fill=True)
    _merge_boxes(tree)
    return tree


@inlined
def first_leaf(tree: Tree, node: int, level: int) -> int:
    """The first leaf under a node. The one after its last is the first leaf of `node + 1`."""
    return (node - (1 << level)) * tree.leaves >> level


@kernel
def _split_below(
    tree: Tree, points: Floats, caps: Floats, values: Floats, root: int, level: int, levels: int
) -> None:
    for down in range(levels):
        for node in range(root << down, (root + 1) << down):
            start = first_leaf(tree, node, level + down) * tree.leaf_size
            middle = first_leaf(tree, 2 * node + 1, level + down + 1) * tree.leaf_size
            end = min(first_leaf(tree, node + 1, level + down) * tree.leaf_size, len(points))
            if middle >= end:
                tree.splits[node] = np.inf
            elif start < middle:
                groups, own = tree.groups[start:end], values[start:end]
                feature = _widest(points, caps, groups)
                for position in range(len(groups)):
                    own[position] = points[unsigned(groups[position]), feature]
                _select(own, groups, middle - start)
                tree.features[node], tree.splits[node] = feature, values[middle]


@inlined
def _widest(points: Floats, caps: Floats, groups: Ints) -> int:
    """The feature in which pairs of the node's points differ most."""
    widest, most = 0, -1.0
    half = len(groups) // 2
    step = max(1, half // _SAMPLE)
    for feature in range(points.shape[1]):
        total = 0.0
        cap = caps[feature] if len(caps) else np.inf
        for i in range(0, half, step):
            diff = (
                points[unsigned(groups[i]), feature] - points[unsigned(groups[i + half]), feature]
            )
            total += min(abs(diff), cap)
        if total > most:
            widest, most = feature, total
    return widest


@inlined
def _select(values: Floats, groups: Ints, rank: int) -> None:
    """Quickselect: put the value of this rank in its place, with none larger before it."""
    low, high, state = 0, len(values), 1
    while high - low > 1:
        # The median of three, from places that sorted or patterned data can't foresee.
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF
        third = (high - low) // 3
        first = low + (state * (high - low - 2 * third) >> 32)
        a, b, c = values[first], values[first + third], values[first + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        cut = low + _partition(values[low:high], groups[low:high], pivot)
        if rank < cut:
            high = cut
        elif cut > low:
            low = cut
        else:
            # The pivot is the smallest value, so its equals go first.
            low += _partition(values[low:high], groups[low:high], np.nextafter(pivot, np.inf))
            if rank < low:
                return


@inlined
def _partition(values: Floats, groups: Ints, pivot: float) -> int:
    """Move the values under the pivot to the front, with no branch to mispredict."""
    cut = unsigned(0)
    for position in range(len(values)):
        value, group = values[position], groups[position]
        values[position], groups[position] = values[cut], groups[cut]
        values[cut], groups[cut] = value, group
        cut += unsigned(value < pivot)
    return int(np.int64(cut))


@kernel
def _fill_leaves(tree: Tree, points: Floats, first: int, last: int) -> None:
    """Copy the points of some bottom nodes into their blocks, and measure their boxes."""
    per_leaf = -(-tree.leaf_size // LANES)
    for node in range(first, last):
        leaf = first_leaf(tree, node, tree.depth)
        if leaf == first_leaf(tree, node + 1, tree.depth):
            continue
        groups = tree.groups[leaf * tree.leaf_size : (leaf + 1) * tree.leaf_size]
        for column in range(points.shape[1]):
            low, high = np.inf, -np.inf
            for slot in range(per_leaf * LANES):
                value = points[unsigned(groups[min(slot, len(groups) - 1)]), column]
                tree.blocks[leaf * per_leaf + slot // LANES, column, slot % LANES] = value
                low, high = min(low, value), max(high, value)
            tree.boxes[node // LANES, column, 0, node % LANES] = low
            tree.boxes[node // LANES, column, 1, node % LANES] = high


@kernel
def _merge_boxes(tree: Tree) -> None:
    for node in range((1 << tree.depth) - 1, 0, -1):
        left = 2 * node % LANES
        for column in range(tree.boxes.shape[1]):
            own, below = tree.boxes[node // LANES, column], tree.boxes[2 * node // LANES, column]
            own[0, node % LANES] = min(below[0, left], below[0, left + 1])
            own[1, node % LANES] = max(below[1, left], below[1, left + 1])
