"""Which pairs of metric and scaling are worth trying on a table."""

import math
from dataclasses import dataclass
from typing import Any

from knncore.space.features import Features, as_table, read_features
from knncore.space.learned import voting
from knncore.space.metrics import METRICS, why_unsuited
from knncore.space.scaling import SCALINGS

WIDEST_FOR_QUANTILES = 200
"""Quantile scaling is fitted column by column, and past this it would take most of the time."""
_SPARE_P = 3.0


@dataclass(frozen=True)
class Candidate:
    """`scaling` is None where it makes no difference, and `p` except for Minkowski. `weights` is
    None unless the metric is trained for a kernel of its own, and `text` for a table without any.
    """

    metric: str
    scaling: str | None
    p: float | None = None
    weights: str | None = None
    text: str | None = None

    def parameters(self) -> dict[str, str | float]:
        """What to set on a model, or on its `Params`."""
        return {name: value for name, value in vars(self).items() if value is not None}


def distinct_p(p: float) -> float:
    """A p at which Minkowski is not another metric's twin: this one, if it will do."""
    return _SPARE_P if p in (1, 2, math.inf) else p


def is_too_wide_for_quantiles(features: Features) -> bool:
    return features.schema.kinds.count("number") > WIDEST_FOR_QUANTILES


def candidates(features: Features, p: float) -> list[Candidate]:
    """Each fixed metric that suits, with each scaling that changes it, the commonest first."""
    has_numbers = "number" in features.schema.kinds
    suited = {name: entry for name, entry in METRICS.items() if not why_unsuited(name, features)}
    found = (
        Candidate(
            name,
            metric.equivalent_scaling(scaling) if has_numbers else None,
            distinct_p(p) if metric.uses_p else None,
            text="words" if features.texts else None,
        )
        for scaling in SCALINGS
        if scaling != "quantile" or not is_too_wide_for_quantiles(features)
        for name, metric in suited.items()
        if scaling in metric.tried_scalings
    )
    return list(dict.fromkeys(found))


def meaning_candidates(features: Features) -> list[Candidate]:
    """Cosine, which the vectors were trained for, and Euclidean where that ranks differently."""
    kinds = features.schema.kinds
    metrics = ["cosine", *["euclidean"] * (len(kinds) > 1)]
    scaling = "standard" if "number" in kinds else None
    return [Candidate(metric, scaling, text="meaning") for metric in metrics]


def supervised_candidates(features: Features) -> list[Candidate]:
    """The metrics that suit and learn from the target, with the kernel they are trained for."""
    return [
        Candidate(name, None, weights=voting.KERNEL)
        for name, metric in METRICS.items()
        if metric.supervised and not why_unsuited(name, features)
    ]


def unsuited_metrics(X: Any) -> dict[str, str]:
    """The reason for each metric that doesn't suit a table."""
    features = read_features(as_table(X))
    return {name: reason for name in METRICS if (reason := why_unsuited(name, features))}
