"""Fits the space that a model's parameters ask for, to the targets too if its metric learns."""

from collections.abc import Iterable, Mapping

import numpy as np

from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.votes import given_weights
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.learned.space import LearnedSpace
from knncore.space.learned.supervision import Supervision
from knncore.space.metrics import get_metric
from knncore.space.space import Space
from knncore.space.text.meaning import measures_meaning


def fit_space(
    params: Params,
    training: Examples,
    progress: Progress | None = None,
    learned: LearnedMap | None = None,
) -> Space:
    features = training.features
    if not get_metric(params.metric).supervised:
        embed_texts([params], features, progress)
        weights = params.feature_weights
        return Space(features, params.metric, params.p, params.scaling, weights, params.text)
    source = learned or _supervision(params, training)
    return LearnedSpace(features, source, params.feature_weights, progress)


def embed_texts(
    variants: Iterable[Params], features: Features, progress: Progress | None
) -> Progress | None:
    """Embed the text columns that any of `variants` places by meaning. A space would do so itself,
    but without progress, and on an executor's worker. Returns the progress for what follows."""
    weights = [
        each.feature_weights
        for each in variants
        if each.text == "meaning" and measures_meaning(each.metric)
    ]
    names = features.schema.names
    columns = [
        column
        for at, column in features.texts.items()
        if not column.is_embedded
        and any(not isinstance(each, Mapping) or each.get(names[at], 1) for each in weights)
    ]
    for step, column in enumerate(columns):
        column.embed(part(part(progress, 0, 2), step, len(columns)))
    return part(progress, 1, 2) if columns else progress


def _supervision(params: Params, training: Examples) -> Supervision:
    targets, classes, weights = training.targets, training.classes, None
    if classes is not None:
        weights = given_weights(params.class_weight, classes)[targets]
        if params.class_weight == "balanced":
            weights /= np.bincount(targets)[targets]
        # A class without rows here would shift the codes, and the random draws with them.
        targets = np.unique(targets, return_inverse=True)[1]
    return Supervision(targets, classes is not None, weights, training.groups, training.times)
