"""The indexes by name, and the two ways to build one."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Points
from knncore.errors import KNNError, require_choice
from knncore.search.auto import choose
from knncore.search.brute import Brute
from knncore.search.groups import group_rows
from knncore.search.index import Index
from knncore.search.inputs import Intake, checked_points
from knncore.search.inverted import Inverted
from knncore.search.kd_tree import KDTree
from knncore.search.kernels.arrays import take_rows
from knncore.search.lsh import LSH
from knncore.search.naive import Naive
from knncore.search.pairwise import Pairwise
from knncore.space.geometry import Geometry
from knncore.space.metrics import MetricLike, fit_metric

ALGORITHMS: dict[str, Callable[..., Index]] = {
    "auto": choose,
    "naive": Naive,
    "brute": Brute,
    "kd_tree": KDTree,
    "inverted": Inverted,
    "lsh": LSH,
}
"""Each takes the distinct points, their `RowGroups`, the `Geometry`, and then its own options."""


def index_points(
    points: Points, geometry: Geometry, algorithm: str = "auto", **options: Any
) -> Index:
    """Index points that are already embedded. Its queries must be embedded in the same way."""
    require_choice("algorithm", algorithm, ALGORITHMS)
    _require_rows(points)
    for name in options:
        if name not in list(inspect.signature(ALGORITHMS[algorithm]).parameters)[3:]:
            raise KNNError(f"The {algorithm} index has no option {name!r}. Leave it out.")
    groups = group_rows(points)
    distinct = take_rows(points, groups.first_rows).astype(np.float64, copy=False)
    if geometry.pair is not None:
        return Pairwise(distinct, groups, geometry, algorithm)
    return ALGORITHMS[algorithm](distinct, groups, geometry, **options)


def build_index(
    points: Any,
    metric: MetricLike = "euclidean",
    algorithm: str = "auto",
    p: float = 2,
    **options: Any,
) -> Index:
    """Index a dense or sparse table of numbers as it is: nothing is scaled, filled or dropped.

    `options` go to the index: `leaf_size` for kd_tree, `effort` and `seed` for lsh.
    """
    points = checked_points(points, "points")
    _require_rows(points)
    embedding = fit_metric(metric, p, points)
    index = index_points(embedding.embed_training(points), embedding.geometry, algorithm, **options)
    index.intake = Intake(points.shape[1], sparse.issparse(points), embedding.embed)
    return index


def warm_up() -> None:
    """Compile the app's kernels, or load them from the cache, the most needed first."""
    points = np.random.default_rng(0).random((20_000, 8))
    words = sparse.csr_array(points[:20])
    for rows, metric, algorithm in (
        (points[:20, :2], "euclidean", "kd_tree"),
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
    ):
        build_index(rows, metric, algorithm).query(rows[:2], 1)


def _require_rows(points: Points) -> None:
    if points.shape[0] == 0:
        raise KNNError("There are 0 rows to index. Give at least one.")
