"""A column whose large numbers drown out the others."""

import numpy as np
import pandas as pd

from knncore.data.wording import listed
from knncore.space.metrics import get_metric
from knncore.space.space import Space
from knncore.studies.health.inputs import CheckInputs
from knncore.studies.health.results import Clear, Finding, Remedy

_DOMINANT = 0.8
_CURED_BY = 0.25
_MOST_COLUMNS = 3
_PAIRS = 500
_TITLE = "No column dominates the distance"


def dominance(inputs: CheckInputs) -> Finding | Clear:
    metric, scaling = inputs.params.metric, inputs.params.scaling
    if get_metric(metric).brings_own_scale:
        return Clear(_TITLE, f"{get_metric(metric).label} distance brings its own scale.")
    if len(inputs.trained.space.used) < 2:
        return Clear(_TITLE, "There is only one feature.")
    standard = _shares(inputs, "standard")
    shares = standard if scaling == "standard" else _shares(inputs, scaling)
    if names := _dominant(shares, standard):
        now, cured = shares[names].sum(), standard[names].sum()
        return Finding(
            f"{listed(names)} {'dominates' if len(names) == 1 else 'dominate'} the distance",
            f"{now:.0%} of the distance between two rows comes from {listed(names)}, so the other "
            f"features barely count. Standard scaling brings that to {cured:.0%}.",
            Remedy("Use standard scaling", model={"scaling": "standard"}),
            {"share": now, "scaled_share": cured},
            skews_scores=False,
        )
    if names := _dominant(unscaled := _shares(inputs, "none"), standard):
        return Clear(
            _TITLE,
            f"Unscaled, {listed(names)} would make up {unscaled[names].sum():.0%} of it. "
            f"As scaled now, that is {shares[names].sum():.0%}.",
        )
    return Clear(
        _TITLE, f"The largest part, {shares.max():.0%}, comes from {listed([shares.idxmax()])}."
    )


def _shares(inputs: CheckInputs, scaling: str) -> pd.Series:
    """Each feature's mean share of the distance between random rows."""
    params, features = inputs.params, inputs.examples.features
    # A weight is meant to make a column count for more, so only a weight of 0 is heeded.
    dropped = {name: 0.0 for name, weight in (params.feature_weights or {}).items() if not weight}
    # A vast column sets a row's direction, which cosine's own shares would not show.
    metric = "euclidean" if inputs.trained.space.geometry.cosine else params.metric
    space = Space(features, metric, params.p, scaling, dropped, params.text)
    first, second = np.random.default_rng(0).integers(len(features), size=(2, _PAIRS))
    shares = space.shares(features.take(first), features.take(second)).sum(axis=0)
    return pd.Series(shares / (shares.sum() or 1), features.schema.names).iloc[space.used]


def _dominant(shares: pd.Series, standard: pd.Series) -> list[str]:
    """The fewest columns that make up most of the distance only because of their units."""
    for count in range(1, min(_MOST_COLUMNS, len(shares) // 2) + 1):
        top = shares.nlargest(count)
        if top.sum() >= max(_DOMINANT, standard[top.index].sum() + _CURED_BY):
            return list(top.index)
    return []
