"""Exact search under the forest metric, whose points are learned axes and then a leaf a tree.

The points are cut into buckets that lie close together on the axes. A bucket's box bounds the
Euclidean part of the distance from below, and the number of trees in which any of its points shares
the query's leaf bounds the other part. Only buckets whose bound is within the K-th best are read.
"""

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Points
from knncore.errors import KNNError
from knncore.limits import MAX_MAGNITUDE
from knncore.search.blocks import KernelIndex
from knncore.search.index import RowGroups
from knncore.search.kernels.arrays import kernel_rows, read_only
from knncore.search.kernels.distance import Distance, distance_for
from knncore.search.kernels.forest_scan import BUCKET, Buckets, Scratch, search_buckets
from knncore.search.kernels.kd_build import build_tree
from knncore.search.kernels.top_k import Output, TopK
from knncore.space.geometry import Geometry, leaf_distances


class ForestIndex(KernelIndex):
    """Stands in for `auto`, `brute` and `naive`, of which the last skips no bucket."""

    def __init__(
        self, points: Floats, groups: RowGroups, geometry: Geometry, algorithm: str = "brute"
    ) -> None:
        if algorithm not in ("auto", "brute", "naive"):
            raise KNNError(
                f"The {algorithm} index doesn't suit the forest metric, which has a search of its "
                "own. Use auto or brute."
            )
        _require_measurable(points)
        super().__init__(points, groups, geometry)
        self.algorithm = "naive" if algorithm == "naive" else "brute"
        self._buckets = _in_buckets(points, geometry.axes)

    def _distance(self, queries: Points) -> Distance:
        _require_measurable(queries)
        # The kernel gives finished distances, which Manhattan's rules leave as they are.
        return distance_for(Geometry(p=1), False)

    def _pace(self, distance: Distance) -> float:
        return 0.5 + 0.03 * self._values

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        count = len(self._buckets.axes)
        scratch = Scratch(
            np.empty(count), np.empty(count, np.int32), np.empty(BUCKET), np.empty(BUCKET, np.int32)
        )
        prunes = self.algorithm != "naive"
        buckets = Buckets(*(read_only(array, array.dtype.type) for array in self._buckets))
        return search_buckets(
            buckets, kernel_rows(queries), prunes, distance, top_k, output, scratch
        )


def _require_measurable(points: Floats) -> None:
    if not max(points.max(initial=0), -points.min(initial=0)) <= MAX_MAGNITUDE:
        raise KNNError("Once weighted, a value is too large to measure. Lower the feature weights.")


def _in_buckets(points: Floats, width: int) -> Buckets:
    order = build_tree(kernel_rows(points[:, :width]), kernel_rows(np.empty(0)), BUCKET).groups
    # The last point fills the last bucket, which leaves its box and its leaves as they are.
    padded = np.pad(order, (0, -len(order) % BUCKET), "edge").reshape(-1, BUCKET)
    axes = np.ascontiguousarray(points[padded, :width].transpose(0, 2, 1))
    leaves = np.ascontiguousarray(points[padded, width:].transpose(0, 2, 1), np.int32)
    bucket_of = np.arange(len(padded)).repeat(leaves[0].size)
    by_leaf = sparse.csr_array(
        (np.ones(leaves.size, bool), (leaves.ravel(), bucket_of)),
        shape=(leaves.max(initial=0) + 1, len(padded)),
    )
    return Buckets(
        order,
        axes,
        leaves,
        np.ascontiguousarray(axes.min(axis=2).T),
        np.ascontiguousarray(axes.max(axis=2).T),
        by_leaf.indptr.astype(np.int64),
        by_leaf.indices.astype(np.int32),
        leaf_distances(leaves.shape[1]),
    )
