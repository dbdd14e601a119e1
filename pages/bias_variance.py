"""Why are small and large K both bad?"""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.boundary_figure import plane_note
from knn_explorer.ui.layout import chart, notes, why
from knn_explorer.ui.tabs import as_it_arrives, headline, show_tabs, slider
from knn_explorer.views.bias_variance import compute, figures, sentences
from knncore.data.wording import counted
from knncore.studies.bias_variance import Decomposition
from knncore.studies.label_noise import PERCENTS
from knncore.studies.learning_curve import LearningCurve


def three_ks(work: Workspace) -> None:
    panels = compute.three_ks(work)
    headline(sentences.panels_sentence(panels), sentences.linear_sentence(panels))
    chart(figures.panels_figure(panels), "A small, the best and a large K, and a linear model")
    notes(
        plane_note(panels.backdrop),
        "The scores are on held-out rows. The picked K's is the score to expect, "
        "with K picked on other rows.",
        *panels.sweep.notes,
    )


def many_models(work: Workspace) -> None:
    redraws = compute.many_models(work)
    headline(sentences.scatter_sentence(redraws), sentences.consensus_sentence(redraws))
    chart(figures.redraws_figure(redraws), "Models on redrawn rows, and where they disagree")
    notes(sentences.redraws_note(redraws, work.settings.k), plane_note(redraws.backdrop))


def error_split(work: Workspace) -> None:
    def say(split: Decomposition) -> list[str]:
        return [sentences.decomposition_sentence(split), sentences.least_error_sentence(split)]

    def draw(split: Decomposition, key: str) -> None:
        figure = figures.decomposition_figure(split, work.settings.k)
        chart(figure, "Squared bias, variance and noise against K", key=key)

    is_known = work.data.truth is not None
    is_fixed = controls.current("bias.fixed_inputs", False, lambda given: isinstance(given, bool))
    split = as_it_arrives(compute.decompositions(work, is_fixed), say, draw)
    if is_known:
        controls.toggle("bias.fixed_inputs", "Hold the features fixed, and redraw only the targets")
    notes(*sentences.decomposition_notes(split))


def wrong_labels(work: Workspace) -> None:
    study, top = compute.wrong_labels(work), st.container()
    percent = slider("bias.wrong", "Share mislabelled", PERCENTS, 20, "{}% wrong".format)
    with top:
        headline(
            sentences.mislabelling_sentence(study, percent),
            sentences.damage_sentence(study, percent),
        )
    chart(figures.mislabelling_figure(study, percent), "The score and the best K with wrong labels")
    notes(
        f"A mislabelled row gets another {'class' if work.is_classification else 'row’s value'}. "
        "Held-out rows keep their own.",
        f"This tries {counted(len(study.ks), 'K')} up to {study.ks[-1]}, so its best may differ "
        "from Choose K's.",
        f"Each curve is the mean of {study.draws} choices of rows." if study.draws > 1 else "",
        *study.notes,
    )


def more_data(work: Workspace) -> None:
    def say(curve: LearningCurve) -> list[str]:
        return [sentences.learning_sentence(curve), sentences.doubling_sentence(curve)]

    def draw(curve: LearningCurve, key: str) -> None:
        chart(figures.learning_figure(curve), "The score and the best K against rows", key=key)

    curve = as_it_arrives(compute.learning_curves(work), say, draw)
    notes(
        "Every size is scored on the same held-out rows, with K picked on others. The bars are "
        "one standard error.",
        *curve.sweeps[-1].notes,
    )


show_tabs(
    "Bias and variance",
    "bias.part",
    {
        "panels": ("Small, best and large K", three_ks),
        "redraws": ("Many models", many_models),
        "split": ("The error, split", error_split),
        "labels": ("Wrong labels", wrong_labels),
        "learning": ("More data?", more_data),
    },
)
why("bias_variance")
