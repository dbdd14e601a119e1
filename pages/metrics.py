"""Does the distance or the scaling matter here, and where?"""

import streamlit as st

from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.layout import chart, notes, why
from knn_explorer.ui.tabs import headline, show_tabs, slider
from knn_explorer.views.metrics import compute, ranking, sentences, side_by_side
from knn_explorer.views.metrics.figures import WEDGE_DISTANCE, balls_figure, shares_figure

_FINITE_PS = (0.5, 0.6, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 6, 10, 20)
# A link holds infinity as a word.
P_STEPS: tuple[float | str, ...] = (*_FINITE_PS, "infinity")


def scaling(work: Workspace) -> None:
    effect = compute.scaling(work)
    headline(sentences.shares_sentence(effect), sentences.scaling_score_sentence(effect))
    chart(shares_figure(effect), "Each feature's share of the distance, before and after scaling")
    own = work.settings.metric
    notes(
        "" if effect.metric == own else f"{labels.METRICS[own]} brings its own scale.",
        f"The shares are of the {labels.METRICS[effect.metric]} distance, averaged over "
        f"{effect.pairs:,} random pairs of rows.",
        f"The scores come from {work.validation_text}, with K picked "
        f"for each: {effect.after.best_k} with scaling and {effect.before.best_k} without.",
        *effect.after.notes,
    )


def shapes(work: Workspace) -> None:
    cloud, top = compute.two_numbers(work), st.container()
    p = float(slider("metrics.p", "Minkowski's p", P_STEPS, 3, "p={}"))
    with top:
        headline(sentences.ellipse_sentence(cloud), sentences.diagonal_sentence(p))
    chart(balls_figure(p, cloud), "The spots within distance 1 under each metric")
    notes(
        "Each shape holds the spots that are equally near the dot, or nearer: within 1 in "
        "standard units.",
        f"Cosine's wedge is the spots within {WEDGE_DISTANCE}, however far out. Gower's diamond "
        "follows the features' ranges. Hamming's cross is the spots that match in one feature.",
    )


show_tabs(
    "Metrics",
    "metrics.part",
    {
        "leaderboard": ("Leaderboard", ranking.show),
        "boundaries": ("Side by side", side_by_side.show),
        "scaling": ("Why scaling matters", scaling),
        "shapes": ("The shape of near", shapes),
    },
)
why("metrics")
