"""Why do more features hurt?"""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import labels
from knn_explorer.ui.layout import chart, notes, why
from knn_explorer.ui.score_sentences import lowered_k_sentence
from knn_explorer.ui.tabs import as_it_arrives, headline, show_tabs, slider
from knn_explorer.views.dimensions import compute, figures, sentences
from knncore.data.wording import counted
from knncore.space.metrics import METRICS
from knncore.studies.dimensions import COUNTS, DIMENSIONS, NoiseColumns

PERCENTS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)


def stand_in_note(work: Workspace) -> str:
    metric = METRICS[work.settings.metric]
    if not metric.supervised or metric.stand_in is None:
        return ""
    return (
        f"This study has no target to learn from, so it measures {labels.METRICS[metric.stand_in]} "
        "distance in place of the learned metric."
    )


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
        stand_in_note(work),
        "A few far-off rows lower the ratio.",
        "Constant columns don't count as dimensions, and each word of a text does.",
    )


def neighbourhoods(work: Workspace) -> None:
    top = st.container()
    study = compute.cube(
        work, slider("dimensions.share", "Share held", PERCENTS, 1, "{:g}% of rows".format) / 100
    )
    with top:
        headline(sentences.edge_sentence(study), sentences.cost_sentence(study))
    chart(figures.locality_figure(study), "The cube's edge and the rows needed, by dimension")
    notes(
        "The formulas are for rows spread evenly. Real rows often fill fewer dimensions: see "
        "Intrinsic dimension."
    )


def noise(work: Workspace) -> None:
    def say(study: NoiseColumns) -> list[str]:
        return [sentences.noise_sentence(study, count), sentences.recovery_sentence(study)]

    def draw(study: NoiseColumns, key: str) -> None:
        chart(figures.noise_figure(study, count), "The score against noise columns", key=key)

    work.require_target()
    top = st.container()
    count = slider(
        "dimensions.noise", "Noise columns", COUNTS, 20, lambda n: counted(n, "noise column")
    )
    with top:
        study = as_it_arrives(compute.noise(work), say, draw)
    notes(
        "Each noise column is as wide as a typical feature, or in text a word. Each point is the "
        "score to expect, with K picked again, and its bar is one standard error.",
        *study.sweeps[0].notes,
    )


def hubs(work: Workspace) -> None:
    study = compute.chosen_rows(work)
    headline(sentences.hubs_sentence(study), sentences.random_hubs_sentence(study))
    chart(figures.hubs_figure(study), "How often each row is chosen as a neighbour")
    notes(
        f"Counted at K={study.k} among {len(study.own):,} rows of this data, and among as many "
        "Gaussian random rows under the Euclidean metric. Tied rows share a vote.",
        lowered_k_sentence(work.settings.k, study.k),
        stand_in_note(work),
    )


def intrinsic(work: Workspace) -> None:
    study, digits = compute.intrinsic(work)
    headline(sentences.intrinsic_sentence(study), sentences.structure_sentence(study, digits))
    chart(figures.intrinsic_figure(study, digits), "Features against the intrinsic dimension")
    notes(
        f"Estimated on {study.rows:,} rows, from how fast the distance grows over each one's "
        f"{study.own.quoted_k} nearest.",
        "Above about 10 the estimate runs low.",
        "So the shuffled columns are the fair comparison." * (study.shuffled is not None),
        stand_in_note(work),
    )


show_tabs(
    "Dimensions",
    "dimensions.part",
    {
        "distances": ("Concentration", distances),
        "cube": ("Nothing is local", neighbourhoods),
        "noise": ("Noise columns", noise),
        "hubs": ("Hubs", hubs),
        "intrinsic": ("Intrinsic dimension", intrinsic),
    },
)
why("dimensions")
