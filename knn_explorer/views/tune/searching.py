"""The search's part of the page: before, during and after."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.hosting.background import Background
from knn_explorer.state.health import likely_leak
from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.layout import chart, notes, page_script
from knn_explorer.ui.learned import importances_figure, learned_summary
from knn_explorer.ui.score_sentences import leak_sentence
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.text import md
from knn_explorer.views.tune import compute, figures, sentences
from knncore.space.metrics import METRICS
from knncore.studies.tuning import BUDGET
from knncore.studies.tuning.nested import Nested

_BUDGETS = {budget: f"{budget} evaluations" for budget in (50, BUDGET, 500)}
_ALT = "Held-out scores of KNN and of other models"


def show(work: Workspace) -> None:
    # The same four places serve every state, so that nothing stale stays on show while one runs.
    said, buttons, picture, rest = st.empty(), st.container(), st.empty(), st.empty()
    running = compute.running_search(work)
    with buttons, st.container(horizontal=True, vertical_alignment="center"):
        if running is not None:
            st.button("Stop and keep the best", icon=":material/stop:", on_click=running[0].stop)
        else:
            actions = st.container(horizontal=True, width="content")
        look: dict[str, Any] = {"label_visibility": "collapsed", "width": 180}
        budget = controls.select(
            "tune.budget", "Budget", _BUDGETS, BUDGET, disabled=running is not None, **look
        )
    if running is not None:
        _running(*running, said, picture)
    elif (result := compute.last_result(work)) is None:
        with actions:
            _tune_button(work, budget, "Tune", is_primary=True)
        _opening(work, said, picture, rest)
    else:
        with actions:
            _use_button(work, result)
            _tune_button(work, budget, "Tune again", is_primary=False)
        _finished(work, result, said, picture, rest)


def _opening(
    work: Workspace, said: DeltaGenerator, picture: DeltaGenerator, rest: DeltaGenerator
) -> None:
    k = compute.fair_start(work).n_neighbors
    for comparison in compute.before_tuning(work):
        if "boosting" not in comparison.estimates:
            claim, _ = sentences.opening(comparison, k)
            said.markdown(f"**{md(claim)}** Gradient boosting is still being fitted.")
        with picture:
            chart(figures.comparison_figure(comparison), _ALT)
    with said:
        headline(*sentences.opening(comparison, k))
    reset = "Your settings have seen this data, so the search starts again from the defaults."
    with rest:
        notes(
            *[reset] * compute.has_seen_the_rows(work),
            *sentences.method(comparison, work.validation_text),
        )


def _running(
    search: Background[Nested], budget: int, said: DeltaGenerator, picture: DeltaGenerator
) -> None:
    said.markdown("Starting the search…")
    drawn = (-1, -1, False)
    for nested in search.watch("Tuning"):
        found = nested.found
        if (now := (len(found.steps), found.evaluations // 5, nested.is_learning)) != drawn:
            drawn = now
            line = sentences.searching(found, nested.is_learning)
            said.markdown("**{}** {}".format(*map(md, line)))
            picture.vega_lite_chart(*figures.search_chart(found, budget), alt="The score so far")
    st.rerun()


def _finished(
    work: Workspace,
    result: compute.Result,
    said: DeltaGenerator,
    picture: DeltaGenerator,
    rest: DeltaGenerator,
) -> None:
    found, leak = result.found, leak_sentence(work, likely_leak(work))
    with said:
        headline(*sentences.headline(result), leak)
    with picture:
        chart(figures.comparison_figure(result.comparison), _ALT)
    with rest.container():
        notes(*sentences.method(result.comparison, work.validation_text))
        st.header("What the search found")
        st.markdown(md(f"{sentences.found_settings(found)} {sentences.dropped(found)}"))
        left, right = st.columns(2)
        with left:
            if found.steps:
                chart(figures.steps_figure(found), "What each step gained")
            else:
                st.info("No change gained clearly, so the starting settings stand.")
        with right:
            if METRICS[found.choice.metric].supervised:
                _learned(work, result)
            else:
                chart(figures.weights_figure(found), "The weight of each feature")
        notes(*sentences.search_notes(result))


def _learned(work: Workspace, result: compute.Result) -> None:
    summary = learned_summary(work, result.found.model)
    chart(importances_figure(summary), "How much each feature counts in the learned metric")
    is_applied = result.is_applied(work)
    label = "See what it learned" if is_applied else "Use these settings, and see what it learned"
    if st.button(label, icon=":material/arrow_forward:"):
        update(**result.changes(work), **{"metrics.part": "learned"})
        st.switch_page(page_script("metrics"))


def _use_button(work: Workspace, result: compute.Result) -> None:
    is_applied = result.is_applied(work)
    st.button(
        "Using these settings" if is_applied else "Use these settings",
        type="primary",
        disabled=is_applied,
        on_click=update,
        kwargs=result.changes(work),
    )


def _tune_button(work: Workspace, budget: int, label: str, is_primary: bool) -> None:
    st.button(
        label,
        type="primary" if is_primary else "secondary",
        icon=":material/tune:",
        on_click=compute.start_search,
        args=(work, budget),
    )
