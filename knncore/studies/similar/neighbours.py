"""One row's neighbours, how alike they are, and how that list changes with the distance."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.evaluation.folds import sample
from knncore.limits import MAX_K
from knncore.predict.base import NeighborsBase
from knncore.predict.trained import Trained
from knncore.progress import Progress, silent
from knncore.search import index_points
from knncore.space.features import Features
from knncore.space.geometry import TIE_TOLERANCE
from knncore.space.metrics import METRICS, why_unsuited

_SAMPLED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Query:
    features: Features
    own_row: int = -1
    """The training row that it is, which is not its own neighbour."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """The nearest rows, as far as the limit on K, the lowest first among ties."""

    rows: Ints
    distances: Floats

    def tied_beyond(self, k: int) -> int:
        """How many rows after the K-th are just as near as it is."""
        reach = self.distances[:k][-1] * (1 + TIE_TOLERANCE)
        return int((self.distances[k:] <= reach).sum())

    def rank_of(self, row: int) -> int | None:
        """From 1, or None if the row is further off than all those listed."""
        found = np.flatnonzero(self.rows == row)
        return int(found[0]) + 1 if len(found) else None

    def kept_in(self, other: "Ranking", k: int) -> int:
        """How many of the K nearest are among the other's too."""
        return len(np.intersect1d(self.rows[:k], other.rows[:k]))


def indexed(model: NeighborsBase, X: Any, y: Any) -> Trained:
    return clone(model).fit(X, y).trained_


def own_query(trained: Trained, row: int) -> Query:
    return Query(trained.training.features.take(np.array([row])), row)


def ranking(trained: Trained, query: Query) -> Ranking:
    point = trained.space.transform(query.features)
    distances, rows = trained.index.query(point, min(MAX_K, trained.index.size))
    is_other = rows[0] != query.own_row
    return Ranking(rows[0, is_other], distances[0, is_other])


def typical_distance(trained: Trained) -> float:
    """The mean distance between two rows, from a sample."""
    space, rows = trained.space, sample(trained.index.size, _SAMPLED_ROWS)
    queries = space.transform(trained.training.features.take(rows))
    distances, others = index_points(space.points[rows], space.geometry).query(queries, len(rows))
    return float(distances[others != np.arange(len(rows))[:, None]].mean())


def likeness(distances: Floats, typical: float) -> Floats:
    """1 for a copy, falling evenly to 0 at the typical distance."""
    return np.clip(1 - distances / typical, 0, 1) if typical else (distances == 0).astype(float)


def measured_by(trained: Trained, metric: str, weights: Mapping[Hashable, float]) -> Trained:
    """The same rows under another metric and other feature weights."""
    params = trained.params
    if metric == params.metric and weights == (params.feature_weights or {}):
        return trained
    algorithm = params.algorithm if metric == params.metric else "auto"
    params = replace(params, metric=metric, feature_weights=weights, algorithm=algorithm)
    return Trained(params, trained.training)


def suited_metrics(trained: Trained, has_target: bool) -> list[str]:
    """The model's own metric, and those that suit its table and need no parameter."""
    return [
        name
        for name, metric in METRICS.items()
        if name == trained.params.metric
        or not (
            metric.uses_p
            or (metric.supervised and not has_target)
            or why_unsuited(name, trained.training.features)
        )
    ]


def rankings_by_metric(
    trained: Trained,
    query: Query,
    metrics: list[str],
    weights: Mapping[Hashable, float],
    progress: Progress = silent,
) -> dict[str, Ranking]:
    """A metric that refuses these rows or weights has no entry."""
    found = {}
    for done, metric in enumerate(metrics):
        progress(done / len(metrics))
        with suppress(KNNError):
            found[metric] = ranking(measured_by(trained, metric, weights), query)
    return found
