"""What should be decided? The costs of mistakes and, for two classes, a threshold."""

import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.cost_controls import cost_controls, costs_text
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.text import capitalised
from knn_explorer.views.evaluate import compute, figures, sentences
from knn_explorer.views.evaluate.threshold import threshold_picker
from knncore.data.wording import quoted


def decision(work: Workspace) -> None:
    top, settings = st.container(), work.settings
    with st.container(horizontal=True, vertical_alignment="bottom"):
        cost_controls(work, "page")
        if len(work.classes) == 2:
            classes = dict(enumerate(map(str, work.classes)))
            if not work.score.is_of_one_class:
                controls.select("positive_class", "Flag", classes, work.positive_class, width=130)
        if settings.threshold is not None:
            st.button("Drop the threshold", on_click=update, kwargs={"threshold": None})
    with top:
        found = compute.decision(work)
        headline(*sentences.decision_headline(work, found))
    if found.thresholds is None:
        rules = {capitalised(sentences.rule_text(work)): sentences.expected(work, found.in_use)}
        rules.setdefault("The plain vote", found.plain_vote)
        rules[f"Always {quoted(found.cheapest_class)}"] = found.baseline
        chart(figures.rules_figure(rules), "What each rule costs on held-out rows")
    else:
        threshold_picker(work, found.thresholds)
    notes(
        costs_text(work) * (found.thresholds is None),
        "With costs, the model predicts the class of least expected cost, on every page.",
        "The best K and features depend on the costs, so use Choose K or Tune once they are set.",
        "The counts and curves are of the rows that you pick on, so the cost to expect is at least "
        "that of each fold at the threshold that the other folds pick."
        * (found.thresholds is not None),
    )
