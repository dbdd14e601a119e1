"""The Saved runs tab: keep a set-up, compare the saved ones, and go back to any."""

from collections.abc import Sequence
from dataclasses import replace

import plotly.graph_objects as go
import streamlit as st

from knn_explorer.session.project import MAX_NAME, Project, Run
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.text import chart_text, md
from knn_explorer.ui.theme import GREEN, GREY, finished, score_axis, score_range
from knn_explorer.views.evaluate import run_words
from knn_explorer.views.evaluate.run_scores import Rank, ScoredRun, scored_runs

_NAME = "run-name"
_MOST_DRAWN = 15


def saved_runs(work: Workspace) -> None:
    top = st.container()
    _save_form(work)
    rows = scored_runs(work)
    with top:
        headline(*run_words.headline(work, rows))
    left, right = st.columns([3, 2], gap="medium")
    with left:
        for row in rows:
            _card(work, row)
    with right:
        chart(runs_figure(work, rows), "Each run's score to expect, with its ±")
        notes(f"All are scored as the set-up in use is: {work.validation_text}.")


def runs_figure(work: Workspace, rows: Sequence[ScoredRun]) -> go.Figure:
    drawn = [(row, row.expected) for row in rows if row.expected is not None][:_MOST_DRAWN]
    figure, shown = go.Figure(), [(expected.value, expected.error) for _, expected in drawn]
    for place, ((row, _), (value, error)) in enumerate(zip(drawn, shown, strict=True)):
        colour, symbol = (GREY, "square") if row.rank is Rank.BEHIND else (GREEN, "circle")
        figure.add_scatter(
            x=[value],
            y=[place],
            error_x={"array": [error], "width": 0, "color": colour},
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 11},
            hovertemplate=f"{work.score.text(value, error)}<extra></extra>",
        )
    names = {
        "tickvals": list(range(len(drawn))),
        "ticktext": [chart_text(row.run.name, 22) for row, _ in drawn],
        "range": [len(drawn) - 0.5, -0.5],
        "zeroline": False,
    }
    height = min(110 + 45 * len(drawn), 400)
    limits = score_range(work.score, shown) if drawn else None
    axis = score_axis(work.score) | {"range": limits}
    return finished(figure, height, xaxis=axis, yaxis=names, showlegend=False)


def _save_form(work: Workspace) -> None:
    suggested = run_words.suggested_name(work)

    def save() -> None:
        name = st.session_state[_NAME].strip()

        def change(project: Project) -> Project:
            # The second click of a double-click comes with an empty box, and must rename nothing.
            return project.with_runs([Run.of(name or suggested, project.settings)], bool(name))

        session().act("saving the run", change)

    is_saved = work.project.run_of(work.project.settings) is not None
    with (
        st.form("save-run", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="center"),
    ):
        st.text_input(
            "The run's name",
            key=_NAME,
            placeholder=suggested,
            max_chars=MAX_NAME,
            label_visibility="collapsed",
            width=380,
        )
        st.form_submit_button(
            "Rename the run in use" if is_saved else "Save the run in use",
            key="save-run-button",
            type="secondary" if is_saved else "primary",
            on_click=save,
        )


def _card(work: Workspace, row: ScoredRun) -> None:
    run, expected = row.run, row.expected
    with st.container(border=True, gap=None):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            badge = " :blue-badge[In use]" if row.is_in_use and row.is_saved else ""
            score = f" · {work.score.text(expected.value, expected.error)}" if expected else ""
            st.markdown(f"**{md(run.name)}**{badge}{score}", width="stretch")
            if not row.is_in_use:
                st.button("Go back", key=f"back-{run.name}", on_click=_go_back, args=(run,))
            if row.is_saved:
                key = f"remove-run-{run.name}"
                st.button("Remove", key=key, type="tertiary", on_click=_remove, args=(run,))
        differences = "" if row.is_in_use else run_words.differences(row.settings, work)
        notes(run_words.verdict(row), differences and f"Differs in {differences}")


def _go_back(run: Run) -> None:
    def change(project: Project) -> Project:
        return replace(project, settings=run.restored(project.settings))

    session().act(f"going back to {run.name}", change)


def _remove(run: Run) -> None:
    def change(project: Project) -> Project:
        return replace(project, runs=tuple(each for each in project.runs if each.name != run.name))

    session().act(f"removing the run {run.name}", change)
