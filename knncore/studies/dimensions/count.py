"""How many dimensions a model measures in, from a sample of the rows."""

from typing import Any

from knncore.evaluation.folds import sample
from knncore.evaluation.sampling import affordable_rows
from knncore.predict.base import NeighborsBase
from knncore.predict.params import Params
from knncore.space.features import Features, as_table, read_features
from knncore.space.metrics import get_metric
from knncore.space.space import Space


def sampled_features(X: Any, most: int, seed: int) -> Features:
    features = read_features(as_table(X))
    return features.take(sample(len(features), affordable_rows(features, most), seed))


def space_of(params: Params, features: Features) -> Space:
    """No target is at hand here, so a metric that learns gives way to its stand-in."""
    entry = get_metric(params.metric)
    metric = entry.stand_in if entry.supervised and entry.stand_in else params.metric
    return Space(features, metric, params.p, params.scaling, params.feature_weights, params.text)


def _dimensions_of(space: Space) -> int:
    """The features that count, where a text column counts once for each of its words."""
    kinds = space.schema.kinds
    return max(
        1, sum(int((space.sources == at).sum()) if kinds[at] == "text" else 1 for at in space.used)
    )


def table_dimensions(model: NeighborsBase, X: Any) -> int:
    """The one count that every study quotes, since a smaller sample has fewer words."""
    return _dimensions_of(space_of(model.params(), sampled_features(X, 25_000, 0)))
