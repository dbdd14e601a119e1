"""Fits the space that a model's parameters ask for, to the targets too if its metric learns."""

import numpy as np

from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.votes import given_weights
from knncore.progress import Progress
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.learned.space import LearnedSpace
from knncore.space.learned.supervision import Supervision
from knncore.space.metrics import get_metric
from knncore.space.space import Space


def fit_space(
    params: Params,
    training: Examples,
    progress: Progress | None = None,
    learned: LearnedMap | None = None,
) -> Space:
    features = training.features
    if not get_metric(params.metric).supervised:
        return Space(features, params.metric, params.p, params.scaling, params.feature_weights)
    source = learned or _supervision(params, training)
    return LearnedSpace(features, source, params.feature_weights, progress)


def _supervision(params: Params, training: Examples) -> Supervision:
    targets, classes, weights = training.targets, training.classes, None
    if classes is not None:
        weights = given_weights(params.class_weight, classes)[targets]
        if params.class_weight == "balanced":
            weights /= np.bincount(targets)[targets]
        # A class without rows here would shift the codes, and the random draws with them.
        targets = np.unique(targets, return_inverse=True)[1]
    return Supervision(targets, classes is not None, weights, training.groups, training.times)
