"""What a metric, or a metric with its scaling, is called in a sentence or a chart."""

import math

from knn_explorer.ui import labels
from knncore.studies.metrics.candidates import Candidate


def metric_name(metric: str, p: float | None = None) -> str:
    if metric != "minkowski" or p is None:
        return labels.METRICS[metric]
    return f"Minkowski p={'∞' if math.isinf(p) else f'{p:g}'}"


def scaling_phrase(scaling: str) -> str:
    return "no scaling" if scaling == "none" else f"{labels.SCALINGS[scaling].lower()} scaling"


def scaling_name(candidate: Candidate) -> str:
    if candidate.scaling is None:
        return "Any"
    is_any_linear = (candidate.metric, candidate.scaling) == ("mahalanobis", "standard")
    return "Any linear" if is_any_linear else labels.SCALINGS[candidate.scaling]


def candidate_name(candidate: Candidate) -> str:
    """Such as "Manhattan with robust scaling"."""
    name = metric_name(candidate.metric, candidate.p)
    if candidate.scaling is None or scaling_name(candidate) == "Any linear":
        return name
    return f"{name} with {scaling_phrase(candidate.scaling)}"
