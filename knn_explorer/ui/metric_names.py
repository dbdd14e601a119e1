"""What a metric, or a metric with its scaling, is called in a sentence or a chart."""

import math

from knn_explorer.ui import labels
from knncore.space.metrics import METRICS
from knncore.space.scaling import SCALINGS
from knncore.studies.metrics.candidates import Candidate


def metric_name(metric: str, p: float | None = None) -> str:
    if not METRICS[metric].uses_p or p is None:
        return labels.METRICS[metric]
    return f"{labels.METRICS[metric]} p={'∞' if math.isinf(p) else f'{p:g}'}"


def scaling_phrase(scaling: str) -> str:
    return "no scaling" if scaling == "none" else f"{labels.SCALINGS[scaling].lower()} scaling"


def scaling_name(candidate: Candidate) -> str:
    if candidate.scaling is None:
        return "Any"
    is_any_linear = (
        METRICS[candidate.metric].undoes_linear_scaling and SCALINGS[candidate.scaling].is_linear
    )
    return "Any linear" if is_any_linear else labels.SCALINGS[candidate.scaling]


def candidate_name(candidate: Candidate) -> str:
    """Such as "Manhattan with robust scaling"."""
    name = metric_name(candidate.metric, candidate.p)
    if candidate.scaling is None or scaling_name(candidate) == "Any linear":
        return name
    return f"{name} with {scaling_phrase(candidate.scaling)}"
