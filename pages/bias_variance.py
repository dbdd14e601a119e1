"""Why are small and large K both bad?"""

from functools import partial

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.boundary_figure import plane_note
from knn_explorer.ui.layout import chart, notes, why
from knn_explorer.ui.score_sentences import lowered_k_sentence
from knn_explorer.ui.tabs import as_it_arrives, fold, headline, show_tabs, slider
from knn_explorer.ui.text import md
from knn_explorer.views.bias_variance import compute, figures, sentences
from knncore.studies.bias_variance import Decomposition
from knncore.studies.label_noise import PERCENTS
from knncore.studies.learning_curve import LearningCurve


def three_ks(work: Workspace) -> None:
    panels = compute.three_ks(work)
    headline(*sentences.panels_sentences(panels))
    chart(
        figures.panels_figure(work, panels), "A small, the best and a large K, and a linear model"
    )
    notes(
        f"Each figure is the {sentences.score_name(work)} on held-out rows.",
        plane_note(panels.backdrop),
        *panels.sweep.notes,
    )


def error_split(work: Workspace) -> None:
    def draw(split: Decomposition, key: str) -> None:
        figure = figures.decomposition_figure(split, work.settings.k)
        chart(figure, "Squared bias, variance and noise against K", key=key)

    is_fixed = controls.current("bias.fixed_inputs", False, lambda given: isinstance(given, bool))
    split = as_it_arrives(compute.decompositions(work, is_fixed), sentences.split_sentences, draw)
    if work.data.truth is not None:
        controls.toggle("bias.fixed_inputs", "Hold the features fixed, and redraw only the targets")
    notes(f"From {split.models} models, on {split.training_rows:,} rows each.", *split.notes)
    fold("bias.models", "See many models disagree", many_models)


def many_models(work: Workspace) -> None:
    redraws = compute.many_models(work)
    st.markdown(md(sentences.redraws_sentence(work, redraws)))
    chart(figures.redraws_figure(redraws), "Models on redrawn rows, and where they disagree")
    notes(lowered_k_sentence(work.settings.k, redraws.k), plane_note(redraws.backdrop))


def added_noise(work: Workspace) -> None:
    study, top = compute.added_noise(work), st.container()
    percent = slider("bias.wrong", "Labels made wrong", PERCENTS, 20, "{}% made wrong".format)
    with top:
        headline(*sentences.noise_sentences(work, study, percent))
    chart(figures.mislabelling_figure(study, percent), "The score and the best K with noise added")
    notes(
        f"Random training rows get another {'class' if work.is_classification else 'row’s value'}, "
        f"for this picture only. Some Ks up to {study.ks[-1]} are tried.",
        *study.notes,
    )


def more_data(work: Workspace) -> None:
    def draw(curve: LearningCurve, key: str) -> None:
        chart(figures.learning_figure(curve), "The score and the best K against rows", key=key)

    say = partial(sentences.learning_sentences, work)
    curve = as_it_arrives(compute.learning_curves(work), say, draw)
    notes("Each size has its own best K, and the same held-out rows.", *curve.sweeps[-1].notes)


show_tabs(
    "Bias and variance",
    "bias.part",
    {
        "panels": ("Small and large K", three_ks),
        "split": ("The error, split", error_split),
        "labels": ("Added noise", added_noise),
        "learning": ("More data?", more_data),
    },
)
why("bias_variance")
