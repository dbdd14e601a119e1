"""The leaderboard on the page: a table to adopt a row from, beside the elbow curves."""

from functools import partial

import pandas as pd
import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.metric_names import (
    candidate_name,
    distance_name,
    of_general_metrics,
    scaling_name,
)
from knn_explorer.ui.tabs import FINISHED, as_it_arrives
from knn_explorer.ui.text import capitalised, md
from knn_explorer.views.metrics import compute, sentences
from knn_explorer.views.metrics.leaderboard_figures import elbows_figure, leaderboard_figure
from knncore.studies.metrics.leaderboard import QUICK_SCORED_ROWS, Entry, Leaderboard

_HEIGHT = 398
_ROW_HEIGHT = 30


def show(work: Workspace) -> None:
    board = as_it_arrives(compute.leaderboard(work), partial(_say, work), partial(_draw, work))
    with st.container(horizontal=True, vertical_alignment="center"):
        _row_picker(work, board)
        if len(work.data.y) > QUICK_SCORED_ROWS:
            controls.toggle("metrics.every_row", "Score more rows (slower)")
        st.download_button(
            "Table as CSV",
            csv_bytes(board.table()),
            "leaderboard.csv",
            "text/csv",
            on_click="ignore",
        )
    for metric, reason in of_general_metrics(board.unsuited).items():
        st.markdown(f":gray-badge[{labels.METRICS[metric]} is not ranked] {md(reason)}")
    notes(
        *sentences.leaderboard_notes(board, work.validation_text),
        "Bold curves are each metric's best scaling, and the dashed one is yours.",
    )
    with st.expander("Every score with its margin"):
        chart(leaderboard_figure(board), "Each metric and scaling's score, with its margin")


def own_entry(work: Workspace, board: Leaderboard) -> Entry | None:
    settings = work.settings
    entry = board.entry_for(
        settings.metric, settings.scaling, settings.p, settings.text, window=settings.window
    )
    return entry if entry and entry.candidate.weights in (None, settings.weights) else None


def _say(work: Workspace, board: Leaderboard) -> list[str]:
    if board.waiting:
        return [sentences.winner_sentence(board)]
    own = own_entry(work, board)
    return [
        sentences.winner_sentence(board),
        sentences.expectation_sentence(work, board, own),
        sentences.own_place_sentence(board, own, work.settings.k),
    ]


def _draw(work: Workspace, board: Leaderboard, key: str) -> None:
    own = own_entry(work, board)
    left, right = st.columns([4, 3])
    click = f"leaderboard-click-{key}"
    # A button, since a table that took a selected cell would adopt a row as Tab passed through it.
    use = st.column_config.ButtonColumn(
        width=52,
        key=click,
        on_click=lambda: _adopt(work, board, st.session_state[click].row),
    )
    score = capitalised(board.score.label)
    widths = {"Metric": 122, "Scaling": 84, "K": 40, score: 124, "Verdict": 80}
    if work.start.has_text:
        widths |= {"Metric": 150, "Scaling": 66}
    left.dataframe(
        _table(board, own, can_adopt=key == FINISHED or board.waits_for_learning),
        height=min(_HEIGHT, 38 + _ROW_HEIGHT * len(board.entries)),
        row_height=_ROW_HEIGHT,
        hide_index=True,
        key=f"leaderboard-{key}",
        column_config={"Use": use} | {name: {"width": width} for name, width in widths.items()},
        alt="Metrics and scalings, the best first",
    )
    with right:
        chart(
            elbows_figure(board, own, _HEIGHT),
            "The score against K for each metric",
            key=f"elbows-{key}",
        )


def _table(board: Leaderboard, own: Entry | None, can_adopt: bool) -> pd.DataFrame:
    def verdict(entry: Entry) -> str:
        level = "Behind" if entry.behind.is_clear else "Too close"
        return "Best" if entry is board.best else level

    return pd.DataFrame(
        {
            "Use": "Use" if can_adopt else "",
            "Metric": ("▶ " if entry is own else "") + distance_name(entry.candidate),
            "Scaling": scaling_name(entry.candidate),
            "K": entry.sweep.best_k,
            "Verdict": verdict(entry),
            capitalised(board.score.label): board.score.text(entry.sweep.best_score),
        }
        for entry in board.entries
    )


def _row_picker(work: Workspace, board: Leaderboard) -> None:
    """The keyboard's way to a row."""
    key = "leaderboard-picker"
    names = [f"{candidate_name(e.candidate)}, at K={e.sweep.best_k}" for e in board.entries]

    def picked() -> None:
        if (name := st.session_state[key]) is not None:
            st.session_state[key] = None
            _adopt(work, board, names.index(name))

    st.selectbox(
        "Use a row's metric, scaling and K",
        names,
        index=None,
        key=key,
        on_change=picked,
        placeholder="Use a row's metric, scaling and K",
        label_visibility="collapsed",
        width=380,
    )


def _adopt(work: Workspace, board: Leaderboard, row: int) -> None:
    entry, tuned = board.entries[row], work.settings.tuned
    if tuned is None or tuned.by != "tune":
        tuned = work.pick("metrics", *board.expectation_for(entry))
    chosen = {"weights": compute.fixed_kernel(work)} | entry.candidate.parameters()
    update(**chosen, k=entry.sweep.best_k, tuned=tuned)
