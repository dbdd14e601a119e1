"""How many dimensions do the rows really fill? Often far fewer than there are features."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.data import load_dataset
from knncore.errors import KNNError
from knncore.predict.base import NeighborsBase
from knncore.predict.estimators import KNNClassifier
from knncore.progress import Progress, part
from knncore.search import group_rows, index_points
from knncore.space.metrics import get_metric
from knncore.space.space import Space
from knncore.studies.dimensions.count import sampled_features, space_of, table_dimensions

NEIGHBOURS = 10
"""The K of the estimate that is quoted, where the rows allow it."""
_LARGEST_K = 100
_ROWS = 4_000
_FEWEST_ROWS = 6


@dataclass(frozen=True, eq=False)
class Estimates:
    """The estimate from each row's K nearest, for each K: a small K sees the finest scale."""

    ks: Ints
    values: Floats

    @property
    def quoted_k(self) -> int:
        return int(self.ks[np.abs(self.ks - NEIGHBOURS).argmin()])

    @property
    def quoted(self) -> float:
        return float(self.values[self.ks == self.quoted_k][0])


@dataclass(frozen=True, eq=False)
class Intrinsic:
    own: Estimates
    shuffled: Estimates | None
    """With each column shuffled alone, which keeps its values and breaks its ties to the rest."""
    dimensions: int
    rows: int


def intrinsic_dimension(
    model: NeighborsBase, X: Any, seed: int = 0, progress: Progress | None = None
) -> Intrinsic:
    features, params = sampled_features(X, _ROWS, seed), model.params()
    if get_metric(params.metric).is_discrete and not features.blocks:
        params = replace(params, metric="gower")
    space = space_of(params, features)
    if all(space.schema.kinds[at] == "category" for at in space.used):
        raise KNNError(
            "An intrinsic dimension doesn't apply to categories alone: it is read from how the "
            "distance grows between near neighbours, and theirs only jumps. Add a numeric feature."
        )
    own, shuffled = _estimates(space, part(progress, 0, 2)), None
    if own is None:
        raise KNNError(
            "An intrinsic dimension doesn't apply here: too few of these rows lie at distinct "
            "distances. Add rows, or a feature with more values."
        )
    if len(space.used) > 1 and not features.blocks:
        values = np.random.default_rng(seed).permuted(features.values, axis=0)
        shuffled = _estimates(
            space_of(params, replace(features, values=values)), part(progress, 1, 2)
        )
    return Intrinsic(own, shuffled, table_dimensions(model, X), len(features))


def digits_dimension() -> Intrinsic:
    """Of the handwritten digits, on which KNN works well though they have 64 pixels."""
    return intrinsic_dimension(KNNClassifier(), load_dataset("digits").X)


def _estimates(space: Space, progress: Progress) -> Estimates | None:
    """Levina and Bickel's likelihood estimate, pooled over rows as MacKay and Ghahramani do."""
    # Twins lie at distance 0, which has no logarithm, so each distinct row counts once.
    points = space.points[group_rows(space.points).first_rows]
    if points.shape[0] < _FEWEST_ROWS:
        return None
    largest = min(_LARGEST_K, points.shape[0] // 2)
    distances = index_points(points, space.geometry).query(points, largest + 1, progress)[0][:, 1:]
    distances = distances[distances[:, 0] > 0]
    if not len(distances):
        return None
    # A cosine distance is a squared length.
    logs = np.log(distances).mean(axis=0) / (2 if space.geometry.cosine else 1)
    ks = np.arange(2, largest + 1)
    inverses = logs[1:] - np.cumsum(logs)[:-1] / (ks - 1)
    grows = inverses > 1e-9
    return Estimates(ks[grows], 1 / inverses[grows]) if grows.any() else None
