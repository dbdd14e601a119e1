"""Which features make up the distance, under each scaling and under the learned metric?"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from knncore.data import Dataset
from knncore.evaluation.context import make_context
from knncore.evaluation.estimates import Difference, compare
from knncore.evaluation.scores import Scoring
from knncore.evaluation.sweep import Sweep, sweeps
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import fit_space
from knncore.progress import Progress
from knncore.sampling import FINE_ESTIMATE_ROWS, affordable
from knncore.space.learned.space import LearnedSpace, LearnedSummary
from knncore.space.metrics import get_metric
from knncore.studies.dimensions import space_of


@dataclass(frozen=True, eq=False)
class ScalingEffect:
    """`metric` and `scaling` are the model's, unless those leave nothing to compare."""

    metric: str
    scaling: str
    contributions: pd.DataFrame
    """Each feature's contribution "before" and "after", the largest before first."""
    before: Sweep
    after: Sweep
    gain: Difference
    has_numbers: bool


def scaling_effect(
    model: KNNModel,
    X: Any,
    y: Any,
    ks: Iterable[int] = range(1, 51),
    cv: Any = 5,
    scoring: Scoring = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> ScalingEffect:
    """The features' contributions and the sweep, without scaling and with it."""
    context = make_context(model, X, y, cv, scoring, seed=seed).affordable()
    params = model.params()
    if get_metric(params.metric).brings_own_scale:
        params = replace(params, metric="euclidean")
    scaled = replace(params, scaling="standard") if params.scaling == "none" else params
    unscaled, features = replace(params, scaling="none"), context.training_data.features

    pairs = affordable(FINE_ESTIMATE_ROWS, len(features.schema.names))
    variants = {"before": unscaled, "after": scaled}
    means = pd.DataFrame(index=list(features.schema.names))
    for name, variant in variants.items():
        means[name] = space_of(variant, features).mean_contributions(features, pairs, seed)
    before, after = sweeps(context, [unscaled, scaled], ks, progress)
    return ScalingEffect(
        metric=scaled.metric,
        scaling=scaled.scaling,
        contributions=means.sort_values("before", ascending=False, kind="stable"),
        before=before,
        after=after,
        gain=compare(after.expected, before.expected),
        has_numbers="number" in features.schema.kinds,
    )


def what_is_learned(
    model: KNNModel, data: Dataset, validation: Validation, progress: Progress | None = None
) -> LearnedSummary:
    """As `model` would learn it, with its class and feature weights, whatever its own metric."""
    rows = validation.rows(data)
    training_data = model.training_data(data.X, data.y).with_groups(rows.groups, rows.times)
    space = fit_space(replace(model.params(), metric="learned"), training_data, progress)
    assert isinstance(space, LearnedSpace)
    return space.summary()
