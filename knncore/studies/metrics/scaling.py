"""Why scaling matters: each feature's share of the distance, and the score, before and after."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from knncore.predict.estimators import KNNModel
from knncore.predict.recipe import Recipe
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.metrics import METRICS
from knncore.studies.placed import space_of
from knncore.studies.sweep import Sweep
from knncore.studies.trial import Gap, make_trial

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
    trial, recipe, ks = (
        make_trial(model.examples(X, y), cv, scoring, seed),
        model.recipe(),
        list(ks),
    )
    if recipe.metric == "mahalanobis" or not METRICS[recipe.metric].uses_scaling:
        recipe = replace(recipe, metric="euclidean")
    scaled = replace(recipe, scaling="standard") if recipe.scaling == "none" else recipe
    unscaled, features = replace(recipe, scaling="none"), trial.examples.features

    pairs = min(_MOST_PAIRS, _MOST_CELLS // len(features.schema.names))
    recipes = {"before": unscaled, "after": scaled}
    shares = pd.DataFrame(
        {n: distance_shares(r, features, pairs, seed) for n, r in recipes.items()}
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


def distance_shares(recipe: Recipe, features: Features, pairs: int, seed: int = 0) -> pd.Series:
    """Each feature's share of the distance, averaged over random pairs of rows that differ."""
    space = space_of(recipe, features)
    first, second = np.random.default_rng(seed).integers(len(features), size=(2, pairs))
    sums = space.shares(space.points[first], space.points[second]).sum(axis=0)
    return pd.Series(sums / (sums.sum() or 1), index=list(features.schema.names))
