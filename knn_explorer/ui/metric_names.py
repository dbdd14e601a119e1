"""Which metrics a page offers, and what each is called, alone or with its scaling."""

import math

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knncore.space.metrics import METRICS
from knncore.space.scaling import SCALINGS
from knncore.studies.metrics.leaderboard import Candidate


def metric_name(metric: str, p: float | None = None) -> str:
    if not METRICS[metric].uses_p or p is None:
        return labels.METRICS[metric]
    return f"{labels.METRICS[metric]} p={'∞' if math.isinf(p) else f'{p:g}'}"


def distance_name(candidate: Candidate) -> str:
    """Such as "Cosine by meaning", "DTW, window 10%" or "Forest, adjusted"."""
    name = metric_name(candidate.metric, candidate.p)
    if candidate.text not in (None, "words"):
        name += f" by {labels.TEXTS[candidate.text or ''].lower()}"
    if candidate.window is not None:
        name += f", window {100 * candidate.window:g}%"
    return f"{name}, adjusted" if candidate.aggregate == "adjusted" else name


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
    name = distance_name(candidate)
    if candidate.scaling is None or scaling_name(candidate) == "Any linear":
        return name
    return f"{name}{',' if ',' in name else ''} with {scaling_phrase(candidate.scaling)}"


def unsuited(work: Workspace) -> dict[str, str]:
    """The reason for each metric that doesn't suit this table."""
    return work.loader.prepared.unsuited


def of_general_metrics(reasons: dict[str, str]) -> dict[str, str]:
    """The reasons worth showing. Nobody misses haversine on a table of wines."""
    return {name: reason for name, reason in reasons.items() if not METRICS[name].is_specialised}


def offered_metrics(work: Workspace) -> list[str]:
    """Those meant for this kind of table, the general ones that suit it, and then the other
    general ones. The metric in use is always among them."""
    reasons = unsuited(work)
    offered = (
        name
        for name, metric in METRICS.items()
        if not metric.is_specialised or name not in reasons or name == work.settings.metric
    )
    return sorted(offered, key=lambda name: (name in reasons, not METRICS[name].is_specialised))
