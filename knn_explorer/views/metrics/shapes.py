"""The shape of near: the general metrics' balls, and the specialised ones' where any suits."""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.metric_names import offered_metrics
from knn_explorer.ui.text import md
from knn_explorer.views.metrics import compute, sentences
from knn_explorer.views.metrics.ball_figures import (
    WEDGE_DISTANCE,
    balls_figure,
    specialised_balls_figure,
)
from knncore.space.metrics import METRICS
from knncore.studies.metrics.balls import EXAMPLES


def show(work: Workspace) -> None:
    cloud = compute.two_numbers(work)
    st.markdown(md(sentences.ellipse_sentence(cloud)))
    chart(balls_figure(cloud), "The spots within distance 1 under each metric")
    notes(
        "Each shape holds the spots within 1 of the dot, in standard units, and cosine's wedge "
        f"those within {WEDGE_DISTANCE}. On Explore you can drag Minkowski's p through the first "
        "three."
    )
    if names := [name for name in offered_metrics(work) if name in EXAMPLES]:
        chart(specialised_balls_figure(names), "The spots near a row under each specialised metric")
        rows = (f"{METRICS[n].label} ({', '.join(map(str, EXAMPLES[n].row))})" for n in names)
        notes(
            "These also suit this table. The dot is a row, whose first value varies upwards and "
            f"second across: {'; '.join(rows)}."
        )
