"""The search's part of the page: before, during and after."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.session.health import likely_leak
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.jobs import follow
from knn_explorer.ui.layout import chart, notes, page_script
from knn_explorer.ui.learned import importances_figure, learned_summary
from knn_explorer.ui.score_sentences import leak_sentence
from knn_explorer.ui.tabs import as_it_arrives, headline
from knn_explorer.ui.text import md
from knn_explorer.views.tune import compute, figures, sentences
from knncore.space.metrics import METRICS
from knncore.studies.tuning import BUDGET
from knncore.studies.tuning.nested import Comparison, Nested

_BUDGETS = {budget: f"{budget} evaluations" for budget in (50, BUDGET, 500)}
_ALT = "Held-out scores of KNN and of other models"


def show(work: Workspace) -> None:
    # The same four places serve every state, so that nothing stale stays on show while one runs.
    said, buttons, picture, rest = st.empty(), st.container(), st.empty(), st.empty()
    job = compute.search(work)
    running = None if job is None or job.has_ended else job
    with buttons, st.container(horizontal=True, vertical_alignment="center"):
        actions = st.container(horizontal=True, width="content")
        look: dict[str, Any] = {"label_visibility": "collapsed", "width": 180}
        budget = controls.select(
            "tune.budget", "Budget", _BUDGETS, BUDGET, disabled=running is not None, **look
        )
    if running is not None:
        actions.button("Stop and keep the best", icon=":material/stop:", on_click=running.stop)
        with picture.container():
            follow(running, partial(_so_far, budget), can_stop=False)
        return
    if job is not None and job.status.error is not None:
        with buttons:
            show_error(job.status.error)
    if (result := compute.last_result(work)) is None:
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
    start = compute.fair_start(work)
    others, knn = compute.other_models(work, start.text, False), compute.untuned(work)

    def say(theirs: Comparison) -> Sequence[str]:
        claim, *support = sentences.opening(knn | theirs, start.n_neighbors)
        is_whole = "boosting" in theirs.estimates
        return [claim, *(support if is_whole else ["Gradient boosting is still being fitted."])]

    def draw(theirs: Comparison, key: str) -> None:
        with picture:
            chart(figures.comparison_figure(knn | theirs), _ALT, key=key)

    with said.container():
        comparison = knn | as_it_arrives(others, say, draw)
    reset = "Your settings have seen this data, so the search starts again from the defaults."
    with rest:
        notes(
            reset if compute.has_seen_the_rows(work) else "",
            *sentences.method(comparison, work.validation_text),
        )


def _so_far(budget: int, nested: Nested) -> None:
    st.markdown("**{}** {}".format(*map(md, sentences.searching(nested.found, nested.is_learning))))
    st.vega_lite_chart(*figures.search_chart(nested.found, budget), alt="The score so far")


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
