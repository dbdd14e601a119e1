"""The search on its page: before, during and after."""

from functools import partial

import streamlit as st

from knn_explorer.session.tuning import Outcome, Searching, Use
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import best_model, controls, curves
from knn_explorer.ui.layout import chart, notes, on_stage
from knn_explorer.ui.learned import importances_figure, learned_summary
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.text import md
from knn_explorer.views.tune import figures, sentences
from knncore.space.metrics import METRICS
from knncore.studies.tuning import BUDGET, Tuning


def show(work: Workspace) -> None:
    if best_model.is_searching(work):
        headline("Finding the best model.", "It goes on if you leave, and is used if it is better.")
        best_model.follow_search(work, partial(_so_far, best_model.budget()))
        return
    found = best_model.outcome(work)
    others = best_model.other_scores(work, found)
    gain = best_model.gain_sentence(work, found) if found else ""
    headline(expectation(work), gain, best_model.rival_sentence(work, found, others))
    _buttons(work, found)
    estimates = best_model.knn_scores(work, found) | (others.estimates if others else {})
    # The lead has its figure, and from far behind it would squeeze the others together.
    if work.headline().verdict == "better":
        estimates.pop("baseline", None)
    best_model.comparison_chart(work, estimates, 36 if found else 60)
    notes(f"All are scored on {work.validation_text}.", *(others.notes if others else ()))
    if found is not None:
        _findings(work, found.search.tuning(work))


def _so_far(budget: int, so_far: Searching) -> None:
    st.vega_lite_chart(*figures.search_chart(so_far.nested.found, budget), alt="The score so far")
    notes(best_model.step_sentence(so_far), "This is the search's own score, which is optimistic.")


def _buttons(work: Workspace, found: Outcome | None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        # The page's own last link leads to Predict.
        is_on_offer = found is not None and found.use is Use.BETTER
        if found is None or is_on_offer:
            with on_stage("control"):
                best_model.next_button(work, found)
        elif found.use is Use.NO_BETTER:
            best_model.use_button(found, "Use what it found anyway")
        if found is not None:
            best_model.search_button(work, "Search again")
        budgets = best_model.BUDGETS
        controls.select(
            "tune.budget", "Budget", budgets, BUDGET, label_visibility="collapsed", width=180
        )


def _findings(work: Workspace, found: Tuning) -> None:
    st.markdown(f"**What the search found:** {md(sentences.found_settings(work, found))}")
    left, right = st.columns(2)
    with left:
        if found.steps:
            chart(figures.steps_figure(found), "What each step gained")
        notes(*sentences.search_notes(found))
    with right:
        metric = METRICS[found.choice.metric]
        if metric.supervised:
            summary = learned_summary(work, found.model)
            chart(importances_figure(summary.importances), "How much each feature counts")
        elif metric.uses_window and (series := curves.series_in(work)) is not None:
            chart(curves.classes_figure(work, series, 220), "Some of the series")
        elif len(set(found.choice.factors)) > 1:
            chart(figures.weights_figure(found), "The weight of each feature")
        if found.dropped:
            notes(sentences.dropped(found))
