"""The controls for how a model is scored. They apply on every page."""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.text import capitalised
from knncore.evaluation.scores import SCORES, scores_for
from knncore.evaluation.validation import SCHEMES


def validation_controls(work: Workspace) -> None:
    suited = scores_for(work.is_classification, work.data.y)
    scores = {name: capitalised(SCORES[name].label) for name in suited}
    controls.select("scoring", "Score", scores)
    with st.container():
        if work.score.is_of_one_class:
            classes = dict(enumerate(map(str, work.classes)))
            controls.select("positive_class", "Of the class", classes, work.positive_class)
    schemes = {
        name: scheme.label
        for name, scheme in SCHEMES.items()
        if scheme.suits(work.data) or name == work.settings.validation
    }
    scheme = SCHEMES[controls.select("validation", "Validation", schemes)]
    with st.container():
        if scheme.setting == "folds":
            controls.slider("folds", "Folds", 2, 10)
        elif scheme.setting == "test_share":
            test_share_slider()
        if scheme.column_label is not None:
            none = scheme.without_column or "Choose a column"
            columns = {None: none} | {name: name for name in work.source.columns}
            controls.select("fold_column", scheme.column_label, columns, placeholder=none)


def test_share_slider() -> None:
    controls.slider("test_share", "Test share", 0.1, 0.5, step=0.05, format="percent")
