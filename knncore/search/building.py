"""The indexes by name, and the two ways to build one."""

from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Points
from knncore.errors import KNNError, require_choice
from knncore.search.groups import group_rows
from knncore.search.index import Index
from knncore.search.inputs import Intake, checked_points
from knncore.search.kernels import take_rows
from knncore.search.naive import Naive
from knncore.space.geometry import Geometry
from knncore.space.metrics import fit_metric

ALGORITHMS: dict[str, type[Index]] = {
    "auto": Naive,
    "naive": Naive,
}


def index_points(
    points: Points, geometry: Geometry, algorithm: str = "auto", **options: Any
) -> Index:
    """Index points that are already embedded. Its queries must be embedded in the same way."""
    require_choice("algorithm", algorithm, ALGORITHMS)
    if points.shape[0] == 0:
        raise KNNError("There are 0 rows to index. Give at least one.")
    groups = group_rows(points)
    distinct = take_rows(points, groups.first_rows).astype(np.float64, copy=False)
    return ALGORITHMS[algorithm](distinct, groups, geometry, **options)


def build_index(
    points: Any, metric: str = "euclidean", algorithm: str = "auto", p: float = 2, **options: Any
) -> Index:
    """Index a dense or sparse table of numbers as it is: nothing is scaled, filled or dropped.

    `options` go to the index: `leaf_size` for kd_tree, `effort` and `seed` for lsh.
    """
    points = checked_points(points, "points")
    if points.shape[0] == 0:
        raise KNNError("There are 0 rows to index. Give at least one.")
    embedding = fit_metric(metric, p, points)
    index = index_points(embedding.embed(points), embedding.geometry, algorithm, **options)
    index.intake = Intake(points.shape[1], sparse.issparse(points), embedding.embed)
    return index


def warm_up() -> None:
    """Compile the kernels that the app needs, or load them from the cache."""
    build_index(np.eye(2)).query(np.eye(2), 1)
