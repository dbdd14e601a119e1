"""The KD-tree as an index, and as a picture: its nodes, and one query's way through them."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.errors import KNNError
from knncore.limits import check_k
from knncore.search.blocks import KernelIndex
from knncore.search.index import RowGroups
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.backend.simd import LANES, aligned
from knncore.search.kernels.distance import POWERS, Distance, distance_for
from knncore.search.kernels.hashing import sort_by_label
from knncore.search.kernels.kd_build import Tree, build_tree
from knncore.search.kernels.kd_walk import SCRATCH, find_leaves, search_tree
from knncore.search.kernels.tiles import LARGEST_K, in_strips, new_tile
from knncore.search.kernels.top_k import Output, TopK, new_output, new_top_k
from knncore.space.geometry import Geometry

# A tree under this size stays in the CPU's cache in whatever order the queries come.
_CACHED_BYTES = 400_000
_MAX_LEAF_SIZE = 4096
# Tiles need the points row by row, and far more queries than points.
_MOST_TILED_POINTS = 30_000
_FEWEST_TILED = 1_000
_SAMPLE = 500


@dataclass(frozen=True, eq=False)
class Node:
    """The root is number 1, and node n splits into 2n, at or below `split`, and 2n + 1."""

    number: int
    depth: int
    low: Floats
    high: Floats
    """The corners of the tightest box around its points."""
    groups: Ints
    feature: int | None
    split: float | None
    """Both are None in a leaf."""


@dataclass(frozen=True)
class Trace:
    """Node numbers. Each leaf is either visited or lies in just one pruned node."""

    visited: tuple[int, ...]
    """In the order of entry."""
    pruned: tuple[int, ...]
    looked_at: int


class KDTree(KernelIndex):
    algorithm = "kd_tree"

    def __init__(
        self, points: Points, groups: RowGroups, geometry: Geometry, leaf_size: int = 2 * LANES
    ) -> None:
        if sparse.issparse(points):
            raise KNNError(
                "The kd_tree index doesn't suit text or sparse data, which has too many columns "
                "to split on. Use auto, inverted or brute."
            )
        if not isinstance(leaf_size, Integral) or not 1 <= leaf_size <= _MAX_LEAF_SIZE:
            raise KNNError(
                f"leaf_size is {leaf_size!r}. Give a whole number from 1 to {_MAX_LEAF_SIZE}."
            )
        super().__init__(points, groups, geometry)
        caps = distance_for(geometry, self._squarable).caps
        self._tree: Tree = build_tree(kernel_rows(points), caps, int(leaf_size))
        self._points: Floats = points if len(points) <= _MOST_TILED_POINTS else points[:0].copy()

    def nodes(self) -> dict[int, Node]:
        """Every node by its number, level by level, in the coordinates that the metric embeds."""
        tree, nodes, waiting = self._tree, {}, [1]
        for number in waiting:
            depth = number.bit_length() - 1
            first, last = ((number + n - (1 << depth)) * tree.leaves >> depth for n in (0, 1))
            groups = tree.groups[first * tree.leaf_size : last * tree.leaf_size].copy()
            low, high = tree.boxes[number // LANES, :, :, number % LANES].T.copy()
            feature = split = None
            if last - first > 1:
                feature, split = int(tree.features[number]), float(tree.splits[number])
                waiting += [2 * number, 2 * number + 1]
            nodes[number] = Node(number, depth, low, high, groups, feature, split)
        return nodes

    def trace(self, query: Any, k: int) -> Trace:
        """Run the real search for one point, and note where it went."""
        queries = np.array(self.validator.accept(np.reshape(query, (1, -1))), np.float64)
        counts, nodes = self.groups.counts, self.nodes()
        top_k = new_top_k(check_k(k, self.size), counts)
        output = new_output(1, len(counts), 1, 1)
        path = np.zeros(2 << self._tree.depth, np.int64)
        self._walk(queries, self._distance(queries), top_k, output, path)
        # The walk takes several levels at a step, so it passes through the nodes between.
        passed = (node >> up for node in path.tolist() for up in range(node.bit_length())[::-1])
        visited = dict.fromkeys(node for node in passed if node in nodes)
        pruned = (node for node in nodes if node not in visited and node // 2 in visited)
        return Trace(tuple(visited), tuple(pruned), int(output.looked[1]))

    def _pace(self, distance: Distance) -> float:
        return (1 + 0.25 * self._values) * (4 if distance.kind == POWERS else 1)

    def _groups_per_query(self, k: int) -> float:
        return min(len(self.groups.counts), (k + 40) * 2 ** min(self._values / 2, 20))

    def _order(self, queries: Points, k: int) -> Ints:
        """In tiles or else by leaf, so that a query finds in the cache what the last one read."""
        if self._takes_tiles(k) and len(queries) >= max(_FEWEST_TILED, 4 * LANES * self.size / k):
            some = queries[:: len(queries) // _SAMPLE | 1]
            low, high = some.min(axis=0), some.max(axis=0)
            across, up, *others = np.argsort(low - high).tolist()
            is_flat = self.geometry.sphere_radius or (low == high)[others].all()
            if is_flat and high[up] > low[up]:
                return in_strips(queries, across, up, low, high)
        if self._tree.blocks.nbytes < _CACHED_BYTES or len(queries) < 2:
            return super()._order(queries, k)
        leaves, order = np.empty((2, len(queries)), np.int32)
        find_leaves(self._tree, kernel_rows(queries), leaves)
        sort_by_label(leaves, np.zeros((1 << self._tree.depth) + 1, np.int64), order)
        return order.astype(np.int64)

    def _takes_tiles(self, k: int) -> bool:
        """They need the triangle inequality, and scores that are reduced distances."""
        is_plain = not self.geometry.cosine and self.geometry.p in (1, 2, math.inf)
        return is_plain and k <= LARGEST_K and len(self._points) > 0 and self._values > 1

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        return self._walk(queries, distance, top_k, output, np.empty(0, np.int64))

    def _walk(
        self, queries: Points, distance: Distance, top_k: TopK, output: Output, path: Ints
    ) -> int:
        is_tiled = self._takes_tiles(top_k.k) and distance.kind != POWERS
        points = kernel_rows(self._points if is_tiled else self._points[:0])
        room = aligned((SCRATCH,)), path, new_tile(self._values, top_k.k if is_tiled else 0)
        return search_tree(self._tree, kernel_rows(queries), distance, top_k, output, *room, points)
