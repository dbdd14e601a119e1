"""Finding the best model, as Data and Tune both show it: the button, the job, and the gain."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from knn_explorer.session import tuning
from knn_explorer.session.tab import session, update
from knn_explorer.session.tuning import Outcome, Searching, Standing, Use
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.jobs import follow, wait
from knn_explorer.ui.layout import ask_for_page, chart
from knn_explorer.ui.score_sentences import miss
from knn_explorer.ui.theme import BLUE, GREY, ORANGE, SKY, finished, score_axis, score_range
from knncore import KNNError
from knncore.data.wording import shortened
from knncore.evaluation.estimates import Estimate
from knncore.studies.tuning import BUDGET
from knncore.studies.tuning.nested import Comparison

BUDGETS = {budget: f"{budget} evaluations" for budget in (50, BUDGET, 500)}
FIND = "Find the best model"
_ADOPTING = "using the best model"
_MODELS = {
    "tuned": ("Tuned KNN", BLUE),
    "untuned": ("Untuned KNN", SKY),
    "own": ("This model", BLUE),
    "boosting": ("Gradient boosting", ORANGE),
    "linear": ("Linear model", ORANGE),
    "baseline": ("Baseline", GREY),
}
_RIVALS = {"boosting": "gradient boosting", "linear": "a linear model"}
_GAINS = {
    Standing.AHEAD: "a clear gain",
    Standing.LEVEL: "which chance could explain",
    Standing.BEHIND: "a clear loss",
}
_SECONDS_FOR_OTHER_MODELS = 0.5


def attend(work: Workspace) -> None:
    """On a page that doesn't show the search: follow it, and put its result to use."""
    if is_searching(work):
        follow_search(work)
        return
    # The page says why a validation is refused.
    with suppress(KNNError):
        if tuning.has_search_due(work) and _use_once(work, tuning.last_outcome(work)):
            st.toast("The best model is now in use.", icon=":material/check:")
            st.rerun()


def is_searching(work: Workspace) -> bool:
    """A search that a change has outdated begins again."""
    with suppress(KNNError):
        tuning.renew_search(work, budget())
    return (job := tuning.search_job(work)) is not None and not job.has_ended


def follow_search(work: Workspace, draw: Callable[[Searching], object] | None = None) -> None:
    if (job := tuning.search_job(work)) is not None:
        follow(job, draw)


def outcome(work: Workspace) -> Outcome | None:
    """Of the last search. One that has just finished is put to use first, if it is better."""
    if (job := tuning.search_job(work)) is not None and job.status.error is not None:
        show_error(job.status.error)
    if _use_once(work, found := tuning.last_outcome(work)):
        st.rerun()
    return found


def budget() -> int:
    return controls.current("tune.budget", BUDGET, BUDGETS.__contains__)


def search_button(work: Workspace, label: str = FIND, **more: Any) -> None:
    start = partial(tuning.start_search, work, budget())
    st.button(label, "find-best", on_click=start, icon=":material/auto_awesome:", **more)


def use_button(found: Outcome, label: str, **more: Any) -> None:
    adopt = partial(session().adopt, _ADOPTING, **found.changes)
    st.button(label, "use-best", on_click=adopt, **more)


def next_button(work: Workspace, found: Outcome | None) -> None:
    """The one primary button: find the best model, use it, or predict with it."""
    if found is None or not (found.search.is_finished or found.use is Use.BETTER):
        search_button(work, type="primary")
    elif found.use is Use.BETTER:
        label = "Use the best model" if found.search.is_finished else "Use the best so far"
        use_button(found, label, type="primary")
    else:
        look: dict[str, Any] = {"type": "primary", "icon": ":material/arrow_forward:"}
        st.button("Predict new rows", "predict-with-best", on_click=_go_to_predict, **look)


def step_sentence(so_far: Searching) -> str:
    nested = so_far.nested
    if nested.is_finished:
        return "Scoring what was found on rows that the search never saw."
    if nested.is_learning:
        return "Now trying the metrics that learn."
    steps = nested.found.steps
    return f"Last step: {shortened(steps[-1].change, 60)}." if steps else "No gain so far."


def gain_sentence(work: Workspace, found: Outcome) -> str:
    before, after = found.untuned.expected, found.tuned.expected
    if before is None or after is None:
        return ""
    subject = "Tuning" if found.search.is_finished else "The stopped search"
    if found.use is Use.NO_BETTER:
        return f"{subject} found nothing better, at {_figure(work, after.value)}."
    verb = "took" if found.use is Use.IN_USE else "would take"
    return (
        f"{subject} {verb} it from {_figure(work, before.value)} to {_figure(work, after.value)}, "
        f"{_GAINS[Standing.of(after, before)]}."
    )


def other_scores(work: Workspace, found: Outcome | None) -> Comparison | None:
    """Those that have arrived. The page is drawn again when the rest have."""
    job = tuning.other_models(work, found.search.choice.text if found else None)
    if not wait(job, _SECONDS_FOR_OTHER_MODELS):
        follow(job)
    return job.status.latest


def rival_sentence(work: Workspace, found: Outcome | None, others: Comparison | None) -> str:
    """Of the better of the model in use and the one that was found."""
    subject, own = "KNN", work.headline().expected
    if found is not None and found.use is Use.BETTER:
        subject, own = "Tuned KNN", found.tuned.expected
    if own is None or others is None or (rival := tuning.rival(own, others)) is None:
        return ""
    name, standing = rival
    theirs = _figure(work, others.estimates[name].value)
    return f"{subject} is {standing.value} {_RIVALS[name]}, at {theirs}."


def knn_scores(work: Workspace, found: Outcome | None) -> dict[str, Estimate]:
    """The headlines of a search, or else of the model in use."""
    both = {"tuned": found.tuned, "untuned": found.untuned} if found else {"own": work.headline()}
    return {name: each.expected for name, each in both.items() if each.expected is not None}


def comparison_chart(work: Workspace, estimates: Mapping[str, Estimate], row_height: int) -> None:
    """A dot for each model, with its ± on either side."""
    if not estimates:
        return
    score, figure = work.score, go.Figure()
    for name, (label, colour) in _MODELS.items():
        if name in estimates:
            value, error = estimates[name].value, estimates[name].error
            figure.add_scatter(
                x=[value],
                y=[label],
                error_x={"array": [error], "color": colour, "thickness": 3, "width": 4},
                mode="markers+text",
                marker={"size": 12, "color": colour},
                text=[_figure(work, value)],
                textposition="top center",
                cliponaxis=False,
                hovertemplate=f"%{{y}}: {score.label} {score.text(value, error)}<extra></extra>",
            )
    limits = score_range(score, ((each.value, each.error) for each in estimates.values()))
    title = "Typical miss" if miss(work, 0) else score_axis(score)["title"]
    title += ": higher is better" if score.higher_is_better else ": lower is better"
    # Each dot has its figure, which may be in other units than the axis.
    axis = {"title": title, "range": limits, "zeroline": False, "showticklabels": False}
    rows = {"range": [len(estimates) - 0.6, -0.8], "showgrid": True}
    height = 45 + row_height * len(estimates)
    figure = finished(figure, height, xaxis=axis, yaxis=rows, showlegend=False, margin_t=4)
    chart(figure, "What to expect of KNN and of other models")


def _figure(work: Workspace, value: float) -> str:
    return miss(work, value) or work.score.text(value)


def _use_once(work: Workspace, found: Outcome | None) -> bool:
    """Whether the settings are about to change."""
    if found is None or not found.search.is_due or found.tuned.is_stale:
        return False
    if found.use is Use.BETTER:
        session().adopt(_ADOPTING, **found.changes)
    found.search.settle(work.history)
    return found.use is Use.BETTER


def _go_to_predict() -> None:
    update(**{"predict.part": "file"})
    ask_for_page("predict")
