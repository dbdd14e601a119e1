"""The sidebar's choice of metric and scaling."""

import math
from typing import Any

import streamlit as st

from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.metric_names import offered_metrics, unsuited
from knn_explorer.ui.text import md
from knncore.space.learned.space import LEARNED_K, LEARNED_KERNEL
from knncore.space.metrics import METRICS
from knncore.studies.plane import own_axes
from knncore.studies.series import WINDOWS

P_STEPS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, math.inf)
_KEY = "setting-metric"
_EARLIER = "vote-before-learned"


def metric_picker(work: Workspace) -> None:
    def chosen() -> None:
        name = st.session_state[_KEY]
        axes = own_axes(name, work.data)
        # Haversine reads nothing but the place, so the pictures move to the map with it.
        moves = {"axes": axes} if axes and set(axes) != set(work.axes) else {}
        is_adjusted = work.settings.aggregate == "adjusted"
        mean = {"aggregate": "mean"} if is_adjusted and not METRICS[name].can_adjust else {}
        update(metric=name, **moves, **mean, **_vote_for(name, work))

    choices = {
        name: METRICS[name].label
        for name in offered_metrics(work)
        if work.data.has_target or not METRICS[name].supervised
    }
    st.session_state[_KEY] = name = work.settings.metric
    with st.container(gap="xxsmall"):
        st.selectbox("Metric", choices, format_func=choices.__getitem__, key=_KEY, on_change=chosen)
        metric, reason = METRICS[name], unsuited(work).get(name)
        st.caption(f":orange[{md(reason)}]" if reason else md(metric.description))
    with st.container():
        if metric.uses_p:
            controls.steps("p", f"{metric.label}'s p", P_STEPS, format_func=_p_text)
        if metric.uses_window:
            label = "Window: how far a step may shift"
            controls.steps("window", label, (*WINDOWS, 1.0), format_func=_window_text)


def scaling_picker(work: Workspace) -> None:
    settings = work.settings
    metric, choices = METRICS[settings.metric], labels.SCALINGS
    if metric.uses_window:
        # Every scaling but none does the same to a series.
        each = "standard" if settings.scaling == "none" else settings.scaling
        choices = {each: "Each series by itself", "none": labels.SCALINGS["none"]}
    controls.select(
        "scaling",
        "Scaling",
        choices,
        disabled=not metric.uses_scaling,
        help=None if metric.uses_scaling else f"{metric.label} brings its own scale.",
    )


def _vote_for(metric: str, work: Workspace) -> dict[str, Any]:
    """A learned metric brings the K and the kernel that it is trained for, though K may go on
    following the best. Leaving it gives back the earlier ones, unless they were changed since."""
    settings = work.settings
    learns, learned = METRICS[metric].supervised, METRICS[settings.metric].supervised
    k = work.project.settings.k
    if learns and not learned:
        session().drafts[_EARLIER] = {"k": k, "weights": settings.weights}
        k = k if work.follows_best_k else max(settings.k, LEARNED_K)
        return {"k": k, "weights": LEARNED_KERNEL}
    if learned and not learns and settings.weights == LEARNED_KERNEL:
        earlier = session().drafts.pop(_EARLIER, {"k": DEFAULTS.k, "weights": DEFAULTS.weights})
        is_k_brought = k == LEARNED_K
        return earlier if is_k_brought else {"weights": earlier["weights"]}
    return {}


def _p_text(p: float) -> str:
    return "∞" if p == math.inf else f"{p:g}"


def _window_text(window: float) -> str:
    return f"{100 * window:g}%"
