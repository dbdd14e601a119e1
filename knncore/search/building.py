"""Builds an index: by name, or by choosing the quickest exact one."""

import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Points
from knncore.errors import KNNError, require_choice
from knncore.progress import Progress
from knncore.search.brute import Brute, Naive
from knncore.search.forest import ForestIndex
from knncore.search.index import (
    Index,
    Neighbours,
    QueryValidator,
    Result,
    RowGroups,
    checked_points,
    group_rows,
)
from knncore.search.inverted import Inverted
from knncore.search.kd_tree import KDTree
from knncore.search.kernels.arrays import take_rows
from knncore.search.kernels.product import suits_product
from knncore.search.lsh import LSH
from knncore.search.pairwise import Pairwise
from knncore.search.warped import Warped
from knncore.space.geometry import Geometry
from knncore.space.metrics import MetricLike, fit_metric
from knncore.space.warping import DEFAULT_WINDOW

# Up to this width, a tree that has been built always wins.
_NARROW = 5
_PROBES = 12
_TRIAL_POINTS = 2048
# A trial tree that makes its queries look at this fraction of its points is not worth building.
_USELESS_FRACTION = 0.6


class _Deferred(Index):
    """Dense points that wait for their queries, to choose between the tree and brute force.

    `algorithm` names the latest choice. Threads that race here at worst build an index twice.
    """

    algorithm = "auto"

    def __init__(self, points: Floats, groups: RowGroups, geometry: Geometry) -> None:
        super().__init__(points, groups, geometry)
        self._points = points
        self._tree: KDTree | None = None
        self._brute: Brute | None = None
        self._queries_seen = 0
        self._tree_wins_at: dict[int, bool] = {}

    def blocks(
        self,
        queries: Points,
        k: int,
        progress: Progress | None,
        finish: Callable[[Neighbours], Result],
    ) -> Iterator[Result]:
        self._queries_seen += len(queries)
        index = self._built_tree() if self._tree_wins(queries, k) else self._built_brute()
        self.algorithm = index.algorithm
        return index.blocks(queries, k, progress, finish)

    def _built_tree(self) -> KDTree:
        self._tree = self._tree or KDTree(self._points, self.groups, self.geometry)
        return self._tree

    def _built_brute(self) -> Brute:
        self._brute = self._brute or Brute(self._points, self.groups, self.geometry)
        return self._brute

    def _tree_wins(self, queries: Floats, k: int) -> bool:
        """Costs are rough nanoseconds for each point, fitted to the benchmark's cases."""
        size, width = self._points.shape
        if width <= _NARROW and size <= _TRIAL_POINTS:
            return True
        brute = 0.3 + width * (0.025 if suits_product(self.geometry, width) else 0.12)
        brute += 20 * k / size
        build = 3 * width + (4 + width / 4) * math.log2(1 + size / 32)
        if width <= _NARROW:
            return self._queries_seen * brute > build / 2
        # A wide tree may turn out useless, so its build must be a small part of the whole.
        if self._queries_seen * brute < 3 * build:
            return False
        if k.bit_length() not in self._tree_wins_at:
            probes = queries[:: max(1, len(queries) // _PROBES)]
            if not len(probes) or (self._tree is None and self._prunes_little(probes)):
                return False
            fraction = self._built_tree().share_looked_at(probes, k)
            self._tree_wins_at[k.bit_length()] = fraction * (1 + 0.2 * width) < brute
        return self._tree_wins_at[k.bit_length()]

    def _prunes_little(self, probes: Floats) -> bool:
        stride = max(8, len(self._points) // _TRIAL_POINTS)
        sample = np.ascontiguousarray(self._points[::stride])
        if len(sample) < _TRIAL_POINTS // 4:
            return False
        trial = KDTree(sample, group_rows(sample), self.geometry)
        return trial.share_looked_at(probes, 2) > _USELESS_FRACTION


def _auto(points: Points, groups: RowGroups, geometry: Geometry) -> Index:
    if sparse.issparse(points):
        return (Inverted if geometry.cosine else Brute)(points, groups, geometry)
    return _Deferred(points, groups, geometry)


ALGORITHMS: dict[str, Callable[..., Index]] = {
    "auto": _auto,
    "naive": Naive,
    "brute": Brute,
    "kd_tree": KDTree,
    "inverted": Inverted,
    "lsh": LSH,
}
"""Each takes the distinct points, their `RowGroups`, the `Geometry`, and then its own options."""


def build_index(
    points: Any,
    metric: MetricLike = "euclidean",
    algorithm: str = "auto",
    p: float = 2,
    window: float = DEFAULT_WINDOW,
    **options: Any,
) -> Index:
    """Index a table of numbers as it is: nothing is scaled, filled or dropped.

    Parameters
    ----------
    points : array-like or sparse matrix of shape (n_rows, n_columns)
        Finite, and within ±1e150. The index keeps a copy.
    metric : str or callable
        A metric's name, or a function of two rows, the query first.
    algorithm : {"auto", "naive", "brute", "kd_tree", "inverted", "lsh"}
        All but "lsh" are exact, and give the same answer.
    p : float
        Minkowski's power, above 0.
    window : float
        How far "dtw" may shift a step, as a share of the series' length, from 0 to 1.
    **options
        `leaf_size` for "kd_tree", and `effort` and `seed` for "lsh".

    Returns
    -------
    Index, whose `query(queries, k)` finds the neighbours
    """
    points = checked_points(points, "points")
    _require_rows(points)
    embedding = fit_metric(metric, p, points, window=window)
    embedded = embedding.embed_training(points)
    if embedded is points and sparse.issparse(points):
        embedded = points.copy()
    index = index_points(embedded, embedding.geometry, algorithm, **options)
    index.validator = QueryValidator(points.shape[1], sparse.issparse(points), embedding.embed)
    return index


def index_points(
    points: Points, geometry: Geometry, algorithm: str = "auto", **options: Any
) -> Index:
    """Index points that are already embedded. Its queries must be embedded in the same way.

    Sparse points may be kept without a copy, so they must not change afterwards.
    """
    require_choice("algorithm", algorithm, ALGORITHMS)
    _require_rows(points)
    for name in options:
        if name not in list(inspect.signature(ALGORITHMS[algorithm]).parameters)[3:]:
            raise KNNError(f"The {algorithm} index has no option {name!r}. Leave it out.")
    groups = group_rows(points)
    if not sparse.issparse(points) or len(groups.counts) < points.shape[0]:
        points = take_rows(points, groups.first_rows)
    distinct = points.astype(np.float64, copy=False)
    if geometry.pair == "dtw" and algorithm in ("auto", "brute"):
        return Warped(distinct, groups, geometry)
    if geometry.pair == "forest":
        return ForestIndex(distinct, groups, geometry, algorithm)
    if geometry.pair is not None:
        return Pairwise(distinct, groups, geometry, algorithm)
    return ALGORITHMS[algorithm](distinct, groups, geometry, **options)


def warm_up() -> None:
    """Compile the app's kernels, or load them from the cache, the most needed first."""
    points = np.random.default_rng(0).random((20_000, 8))
    words = sparse.csr_array(points[:20])
    # Enough queries in a plane to be answered in tiles, as a boundary's are.
    build_index(points[:20, :2], "euclidean", "kd_tree").query(points[:2_000, :2], 1)
    for rows, metric, algorithm in (
        (points, "euclidean", "kd_tree"),
        (points[:20], "euclidean", "brute"),
        (points[:20], "manhattan", "brute"),
        (words, "cosine", "inverted"),
        (words, "euclidean", "brute"),
        (points[:20], "euclidean", "naive"),
        (points[:20], "euclidean", "lsh"),
        (words, "cosine", "naive"),
        (words, "cosine", "lsh"),
        (points[:20], "canberra", "brute"),
        (words, "jaccard", "brute"),
        (points[:20], "dtw", "brute"),
        (points[:20], "canberra", "naive"),
        (points[:20], "dtw", "naive"),
    ):
        build_index(rows, metric, algorithm).query(rows[:2], 1)


def _require_rows(points: Points) -> None:
    if points.shape[0] == 0:
        raise KNNError("There are 0 rows to index. Give at least one.")
