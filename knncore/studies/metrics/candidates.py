"""Which pairs of metric and scaling are worth trying on a table, and why the others are not."""

import math
from dataclasses import dataclass

import numpy as np

from knncore.errors import KNNError
from knncore.evaluation.folds import sample
from knncore.predict.params import Params
from knncore.space.features import Features
from knncore.space.metrics import METRICS
from knncore.space.scaling import SCALINGS
from knncore.space.space import Space

WIDEST_FOR_QUANTILES = 200
"""Quantile scaling is fitted column by column, and past this it would take most of the time."""
_SPARE_P = 3.0
# A number with more values than this is a measurement, which two rows seldom share.
_MOST_REPEATING_VALUES = 20


@dataclass(frozen=True)
class Candidate:
    """`scaling` is None where it makes no difference, and `p` except for Minkowski."""

    metric: str
    scaling: str | None
    p: float | None = None

    def parameters(self) -> dict[str, str | float]:
        """What to set on a model, or on a params."""
        return {name: value for name, value in vars(self).items() if value is not None}


def distinct_p(p: float) -> float:
    """A p at which Minkowski is not another metric's twin: this one, if it will do."""
    return _SPARE_P if p in (1, 2, math.inf) else p


def is_too_wide_for_quantiles(features: Features) -> bool:
    return features.schema.kinds.count("number") > WIDEST_FOR_QUANTILES


def candidates(features: Features, p: float) -> list[Candidate]:
    """Every metric with each scaling that changes it, the commonest choices first."""
    has_numbers = "number" in features.schema.kinds
    found = []
    for scaling in SCALINGS:
        if scaling == "quantile" and is_too_wide_for_quantiles(features):
            continue
        for name, metric in METRICS.items():
            own_p = distinct_p(p) if name == "minkowski" else None
            if not (has_numbers and metric.uses_scaling):
                found.append(Candidate(name, None, own_p))
            # The covariance undoes any linear scaling, which leaves only the quantile one.
            elif name != "mahalanobis" or scaling in ("standard", "quantile"):
                found.append(Candidate(name, scaling, own_p))
    return list(dict.fromkeys(found))


def why_unsuited(params: Params, features: Features) -> str | None:
    """Why a params's metric can't measure these features, or would say nothing about them."""
    metric, kinds = params.metric, features.schema.kinds
    try:
        Space(features, metric, params.p, "none", params.feature_weights)
    except KNNError as error:
        return str(error)
    if metric == "cosine" and kinds == ("number",):
        return "Cosine compares directions, and one number has only two."
    if metric == "hamming":
        rows = features.values[sample(len(features), 1_000)]
        most = min(_MOST_REPEATING_VALUES, len(rows) / 2)
        numbers = rows.T[np.array(kinds) == "number"]
        if sum(len(np.unique(column)) > most for column in numbers) > len(kinds) / 2:
            return (
                "Hamming only asks whether two values are equal, and most of these features are "
                "measurements that seldom are."
            )
    return None
