"""Why scaling matters: each feature's share of the distance, and the score, before and after."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from knncore.evaluation.context import Gap, make_trial
from knncore.evaluation.sweep import Sweep
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.metrics import METRICS
from knncore.studies.dimensions.count import space_of

_MOST_PAIRS = 4_000
_MOST_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class ScalingEffect:
    """`metric` and `scaling` are the model's, unless those leave nothing to compare."""

    metric: str
    scaling: str
    shares: pd.DataFrame
    """Features by "before" and "after", the largest before first."""
    pairs: int
    before: Sweep
    after: Sweep
    gain: Gap
    has_numbers: bool


def scaling_effect(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> ScalingEffect:
    trial, params, ks = (
        make_trial(model.examples(X, y), cv, scoring, seed),
        model.params(),
        list(ks),
    )
    if params.metric == "mahalanobis" or not METRICS[params.metric].uses_scaling:
        params = replace(params, metric="euclidean")
    scaled = replace(params, scaling="standard") if params.scaling == "none" else params
    unscaled, features = replace(params, scaling="none"), trial.examples.features

    pairs = min(_MOST_PAIRS, _MOST_CELLS // len(features.schema.names))
    variants = {"before": unscaled, "after": scaled}
    shares = pd.DataFrame(
        {n: distance_shares(r, features, pairs, seed) for n, r in variants.items()}
    )
    before = trial.sweep(unscaled, ks, part(progress, 0, 2))
    after = trial.sweep(scaled, ks, part(progress, 1, 2))
    return ScalingEffect(
        metric=scaled.metric,
        scaling=scaled.scaling,
        shares=shares.sort_values("before", ascending=False, kind="stable"),
        pairs=pairs,
        before=before,
        after=after,
        gain=trial.gap(after, before),
        has_numbers="number" in features.schema.kinds,
    )


def distance_shares(params: Params, features: Features, pairs: int, seed: int = 0) -> pd.Series:
    """Each feature's share of the distance, averaged over random pairs of rows that differ."""
    space = space_of(params, features)
    first, second = np.random.default_rng(seed).integers(len(features), size=(2, pairs))
    sums = space.shares(space.points[first], space.points[second]).sum(axis=0)
    return pd.Series(sums / (sums.sum() or 1), index=list(features.schema.names))
