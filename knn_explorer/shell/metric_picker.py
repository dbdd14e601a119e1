"""The sidebar's choice of metric and scaling."""

import math

import streamlit as st

from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.metric_names import offered_metrics, unsuited
from knn_explorer.ui.text import md
from knncore.space.metrics import METRICS
from knncore.studies.boundary.metric_axes import own_axes

P_STEPS = (0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, math.inf)
_KEY = "setting-metric"


def metric_picker(work: Workspace) -> None:
    def chosen() -> None:
        name = st.session_state[_KEY]
        axes = own_axes(name, work.data)
        # Haversine reads nothing but the place, so the pictures move to the map with it.
        moves = {"axes": axes} if axes and set(axes) != set(work.axes) else {}
        update(metric=name, **moves)

    choices = {name: METRICS[name].label for name in offered_metrics(work)}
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


def _p_text(p: float) -> str:
    return "∞" if p == math.inf else f"{p:g}"
