"""The leaderboard on the page: a table to adopt a row from, beside the elbow curves."""

from functools import partial

import pandas as pd
import streamlit as st

from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.layout import chart, notes, on_stage
from knn_explorer.ui.metric_names import (
    candidate_name,
    distance_name,
    of_general_metrics,
    scaling_name,
)
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.ui.tabs import FINISHED, as_it_arrives, fold
from knn_explorer.ui.text import capitalised, md
from knn_explorer.views.metrics import compute, sentences
from knn_explorer.views.metrics.leaderboard_figures import (
    distance_colours,
    elbows_figure,
    leaderboard_figure,
)
from knncore.studies.metrics.leaderboard import QUICK_SCORED_ROWS, Entry, Leaderboard
from knncore.studies.picking import leaderboard_pick

_HEIGHT = 368
_ROW_HEIGHT = 30


def show(work: Workspace) -> None:
    board = as_it_arrives(compute.leaderboard(work), partial(_say, work), partial(_draw, work))
    with st.container(horizontal=True, vertical_alignment="center"):
        _row_picker(work, board)
        st.markdown(f"**In use:** {md(expectation(work))}", width="stretch")
    notes(*sentences.leaderboard_notes(board, work.validation_text))
    fold("metrics.margins", "Every score with its margin", partial(_margins, board=board))


def _margins(work: Workspace, board: Leaderboard) -> None:
    chart(leaderboard_figure(board), "Each metric and scaling's score, with its margin")
    for metric, reason in of_general_metrics(board.unsuited).items():
        st.markdown(f":gray-badge[{labels.METRICS[metric]} is not ranked] {md(reason)}")
    with st.container(horizontal=True, vertical_alignment="center"):
        table = csv_bytes(board.table())
        st.download_button("Table as CSV", table, "leaderboard.csv", "text/csv", on_click="ignore")
        if len(work.data.y) > QUICK_SCORED_ROWS:
            controls.toggle("metrics.every_row", "Score more rows (slower)")


def own_entry(work: Workspace, board: Leaderboard) -> Entry | None:
    settings = work.settings
    entry = board.entry_for(
        settings.metric,
        settings.scaling,
        settings.p,
        settings.text,
        settings.aggregate,
        settings.window,
    )
    return entry if entry and entry.candidate.weights in (None, settings.weights) else None


def _say(work: Workspace, board: Leaderboard) -> list[str]:
    if board.waiting:
        return [sentences.winner_sentence(board)]
    own = own_entry(work, board)
    return [
        sentences.winner_sentence(board),
        sentences.own_place_sentence(board, own, work.settings.k),
    ]


def _draw(work: Workspace, board: Leaderboard, key: str) -> None:
    own = own_entry(work, board)
    left, right = st.columns([3, 2])
    click = f"leaderboard-click-{key}"
    # A button, since a table that took a selected cell would adopt a row as Tab passed through it.
    use = st.column_config.ButtonColumn(
        width=52,
        key=click,
        on_click=lambda: _adopt(work, board, st.session_state[click].row),
    )
    score = capitalised(board.score.label)
    table = _table(board, own, can_adopt=key == FINISHED or board.waits_for_learning)
    widths = {" ": 24, "Metric": 30 + 6 * int(table["Metric"].str.len().max()), "K": 40}
    widths |= {"Scaling": 78, score: 30 + 6 * max(len(score), 6), "Verdict": 74}
    colours = distance_colours(board)
    swatches = [f"color: {colours[distance_name(entry.candidate)]}" for entry in board.entries]
    left.dataframe(
        table.style.apply(lambda _: swatches, subset=[" "]),
        height=min(_HEIGHT, 38 + _ROW_HEIGHT * len(board.entries)),
        row_height=_ROW_HEIGHT,
        hide_index=True,
        key=f"leaderboard-{key}",
        column_config={"Use": use} | {name: {"width": width} for name, width in widths.items()},
        alt="Metrics and scalings, the best first",
    )
    with right, on_stage("picture"):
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
            " ": "●",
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
        width=290,
    )


def _adopt(work: Workspace, board: Leaderboard, row: int) -> None:
    entry, model = board.entries[row], compute.board_model(work)
    work.keep_pick(leaderboard_pick(board, entry, model, work.data, work.settings.splitting()))
    # The board was scored with this kernel, and by an exact search that suits every metric.
    chosen = {"weights": model.weights, "algorithm": model.algorithm} | entry.candidate.parameters()
    session().adopt("using a row of the leaderboard", **chosen, k=entry.sweep.best_k)
