"""The shape of near: the general metrics' balls, or the specialised ones'."""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.metric_names import unsuited
from knn_explorer.ui.tabs import headline, slider
from knn_explorer.views.metrics import compute, sentences
from knn_explorer.views.metrics.ball_figures import (
    WEDGE_DISTANCE,
    balls_figure,
    specialised_balls_figure,
)
from knncore.space.metrics import METRICS
from knncore.studies.metrics.balls import EXAMPLES

_FINITE_PS = (0.5, 0.6, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 6, 10, 20)
# A link holds infinity as a word.
P_STEPS: tuple[float | str, ...] = (*_FINITE_PS, "infinity")
_FAMILIES = {"general": "General", "specialised": "Specialised"}


def show(work: Workspace) -> None:
    top = st.container()
    choosing, sliding = st.columns([1, 1.4], vertical_alignment="center")
    with choosing:
        own = "specialised" if work.settings.metric in EXAMPLES else "general"
        family = controls.segments(
            "metrics.family", "Metrics", _FAMILIES, own, label_visibility="collapsed"
        )
    if family == "specialised":
        with top:
            headline(_suiting_sentence(work), "Each is meant for one kind of table.")
        _specialised()
        return
    with sliding:
        p = float(slider("metrics.p", "Minkowski's p", P_STEPS, 3, "p={}".format))
    cloud = compute.two_numbers(work)
    with top:
        headline(sentences.ellipse_sentence(cloud), sentences.diagonal_sentence(p))
    chart(balls_figure(p, cloud), "The spots within distance 1 under each metric")
    notes(
        "Each shape holds the spots that are equally near the dot, or nearer: within 1 in "
        "standard units.",
        f"Cosine's wedge is the spots within {WEDGE_DISTANCE}, however far out. Gower's diamond "
        "follows the features' ranges. Hamming's cross is the spots that match in one feature.",
    )


def _specialised() -> None:
    chart(specialised_balls_figure(), "The spots near one row under each specialised metric")
    rows = (
        f"{METRICS[name].label} ({', '.join(map(str, example.row))})"
        for name, example in EXAMPLES.items()
    )
    notes(
        "The dot is one row. Its first value varies upwards and its second across, and any others "
        "stay as they are.",
        f"The rows: {'; '.join(rows)}.",
    )


def _suiting_sentence(work: Workspace) -> str:
    suiting = [METRICS[name].label for name in EXAMPLES if name not in unsuited(work)]
    if not suiting:
        return "None of these suits this table."
    return f"This table suits {', '.join(suiting)}."
