"""Why do more features hurt?"""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.layout import chart, notes, why
from knn_explorer.ui.score_sentences import lowered_k_sentence
from knn_explorer.ui.tabs import fold, headline, show_tabs, slider
from knn_explorer.ui.text import md
from knn_explorer.views.dimensions import compute, figures, noise, sentences
from knncore.studies.dimensions import DIMENSIONS

PERCENTS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)


def distances(work: Workspace) -> None:
    study, top = compute.distances(work), st.container()
    dimensions = slider("dimensions.d", "Dimensions", DIMENSIONS[1:], 100, "{:,} dimensions".format)
    with top:
        headline(
            sentences.concentration_sentence(study, dimensions),
            sentences.own_contrast_sentence(study),
        )
    chart(
        figures.concentration_figure(study, dimensions),
        "How distances concentrate as dimensions grow",
    )
    notes(
        f"Measured on {study.rows:,} rows of this data, twins aside, and on as many uniform "
        f"random rows under the {labels.METRICS[study.metric]} metric.",
        sentences.stand_in_note(work),
        sentences.text_note(work),
    )
    fold("dimensions.cube", "Why nothing is local", neighbourhoods)


def neighbourhoods(work: Workspace) -> None:
    top = st.container()
    percent = slider("dimensions.share", "Share held", PERCENTS, 1, "{:g}% of rows".format)
    study = compute.cube(work, percent / 100)
    top.markdown(f"**{md(sentences.edge_sentence(study))}** {md(sentences.cost_sentence(study))}")
    chart(figures.locality_figure(study), "The cube's edge and the rows needed, by dimension")


def intrinsic(work: Workspace) -> None:
    # Its place is kept, since hubs are counted even where no dimension can be estimated.
    estimate = st.container()
    fold("dimensions.hubs", "Hubs: rows that are everyone's neighbour", hubs)
    with estimate:
        study, digits = compute.intrinsic(work)
        headline(*sentences.intrinsic_sentences(study))
        chart(figures.intrinsic_figure(study, digits), "Features against the intrinsic dimension")
        notes(
            f"Estimated on {study.rows:,} rows, from how fast the distance grows over each one's "
            f"{study.own.quoted_k} nearest. Above about 10 the estimate runs low.",
            sentences.digits_sentence(digits),
            sentences.stand_in_note(work),
            sentences.text_note(work),
        )


def hubs(work: Workspace) -> None:
    study = compute.chosen_rows(work)
    claim, support = sentences.hubs_sentence(study), sentences.random_hubs_sentence(study)
    st.markdown(f"**{md(claim)}** {md(support)}")
    chart(figures.hubs_figure(study), "How often each row is chosen as a neighbour")
    notes(
        f"Counted at K={study.k} among {len(study.own):,} rows of this data, and among as many "
        "Gaussian random rows under the Euclidean metric. Tied rows share a vote.",
        lowered_k_sentence(work.settings.k, study.k),
    )


show_tabs(
    "Dimensions",
    "dimensions.part",
    {
        "distances": ("Distances", distances),
        "noise": ("Noise columns", noise.show),
        "intrinsic": ("Intrinsic dimension", intrinsic),
    },
)
why("dimensions")
