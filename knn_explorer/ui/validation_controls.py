"""The controls for how a model is scored. They apply on every page."""

import streamlit as st

from knn_explorer.state.workspace import Workspace, largest_k
from knn_explorer.ui import controls, labels
from knn_explorer.ui.text import capitalised
from knncore.evaluation.scores import SCORES, scores_for
from knncore.studies.boundary.frames import k_steps


def validation_controls(work: Workspace) -> None:
    k_range, odd, score, method, detail = st.columns(
        [3, 1.7, 2.4, 2.8, 1.8], vertical_alignment="bottom"
    )
    with k_range:
        controls.steps("k_range", "Range of K", k_steps(largest_k(work.data)))
    with odd:
        controls.toggle("odd_k", "Odd K only")
    with score:
        scores = {
            name: capitalised(SCORES[name].label) for name in scores_for(work.is_classification)
        }
        controls.select("scoring", "Score", scores)
    with method:
        chosen = controls.select("validation", "Validation", labels.VALIDATIONS)
    with detail:
        if chosen in ("split", "ordered_split"):
            test_share_slider()
        elif chosen != "loo":
            controls.slider("folds", "Folds", 2, 10)
    with st.container():
        if chosen in ("time", "groups"):
            _fold_column(work, chosen)


def test_share_slider() -> None:
    controls.slider("test_share", "Test share", 0.1, 0.5, step=0.05, format="percent")


def _fold_column(work: Workspace, method: str) -> None:
    none = "The file's order" if method == "time" else "Choose a column"
    columns = {None: none} | {name: name for name in work.source.columns}
    label = "Time is given by" if method == "time" else "Keep rows together that share"
    controls.select("fold_column", label, columns, placeholder=none, width=320)
