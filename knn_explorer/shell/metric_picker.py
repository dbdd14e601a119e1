"""The sidebar's choice of metric and scaling."""

import math
from typing import Any

import streamlit as st

from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace, largest_k
from knn_explorer.ui import controls, labels
from knn_explorer.ui.metric_names import offered_metrics, unsuited
from knn_explorer.ui.text import md
from knncore.space.learned.space import LEARNED_K, LEARNED_KERNEL
from knncore.space.metrics import METRICS
from knncore.studies.plane import own_axes

P_STEPS = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, math.inf)
_KEY = "setting-metric"
_EARLIER = "vote-before-learned"


def metric_picker(work: Workspace) -> None:
    def chosen() -> None:
        name = st.session_state[_KEY]
        axes = own_axes(name, work.data)
        # Haversine reads nothing but the place, so the pictures move to the map with it.
        moves = {"axes": axes} if axes and set(axes) != set(work.axes) else {}
        update(metric=name, **moves, **_vote_for(name, work))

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
    controls.select(
        "scaling",
        "Scaling",
        labels.SCALINGS,
        disabled=not metric.uses_scaling,
        help=None if metric.uses_scaling else f"{metric.label} brings its own scale.",
    )


def _vote_for(metric: str, work: Workspace) -> dict[str, Any]:
    """The learned metric brings the K and the kernel that it is trained for. Leaving it gives
    back the earlier ones, unless they were changed meanwhile."""
    settings = work.settings
    learns, learned = METRICS[metric].supervised, METRICS[settings.metric].supervised
    now = {"k": settings.k, "weights": settings.weights}
    if work.follows_best_k:
        del now["k"]
    if learns and not learned:
        session().drafts[_EARLIER] = now
        return {"weights": LEARNED_KERNEL} | (
            {} if work.follows_best_k else {"k": max(settings.k, LEARNED_K)}
        )
    if learned and not learns and settings.weights == LEARNED_KERNEL:
        earlier = session().drafts.pop(_EARLIER, {"k": DEFAULTS.k, "weights": DEFAULTS.weights})
        is_k_brought = settings.k == min(LEARNED_K, largest_k(work.data))
        return earlier if is_k_brought else {"weights": earlier["weights"]}
    return {}


def _p_text(p: float) -> str:
    return "∞" if p == math.inf else f"{p:g}"
