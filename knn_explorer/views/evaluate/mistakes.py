"""Where is it wrong? A click on the picture lists those rows, and a row shows its neighbours."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from knn_explorer.session.corrections import corrected, corrections
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, curves
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.text import md
from knn_explorer.views.evaluate import compute, correcting, figures, sentences, tables
from knn_explorer.views.evaluate.compute import HeldOut
from knn_explorer.views.evaluate.rows import chosen_rows
from knncore.arrays import Ints
from knncore.data.wording import counted, quoted, shortened
from knncore.evaluation.diagnostics import Subgroups, worst_first
from knncore.evaluation.report import Report
from knncore.studies.one_row import neighbours_table

# What was clicked, with the key of the picture that it was on.
_CLICKED = "evaluate.clicked"
_MOST_ROWS = 500
_MOST_NEIGHBOURS = 50
_MOST_LETTERS = 300
_TABLE: dict[str, Any] = {"height": 178, "row_height": 28}
_FORMATS = {"Row": "%d", "Probability": "percent", "Distance": "%.3g", "Weight": "percent"}

Click = tuple[int, ...]
"""A cell of the matrix, a residual's place, or a column's part. Empty for none."""


@dataclass(frozen=True, eq=False)
class _Column:
    found: Subgroups
    name: Hashable


def mistakes(work: Workspace) -> None:
    top, bar = st.container(), st.container(horizontal=True, vertical_alignment="center")
    with bar:
        ways = {"outcome": "By class" if work.is_classification else "By value"}
        by = controls.segments(
            "evaluate.by",
            "Mistakes",
            ways | {"column": "By column"},
            "outcome",
            label_visibility="collapsed",
        )
        picker, rows = st.container(width="content"), chosen_rows(work)
    report, column = rows.report, None
    with top:
        if by == "column":
            found = compute.by_column(work, rows)
            headline(*sentences.subgroups_headline(work, found))
            with picker:
                column = _chosen_column(found)
        else:
            headline(*sentences.mistakes_headline(work, report))

    picture = rows.key, column and column.name
    of, clicked = session().drafts.get(_CLICKED, (None, ()))
    clicked, place = clicked if of == picture else (), None
    key = f"evaluate-{hash((picture, clicked))}"
    if clicked:
        bar.button("Show all", on_click=session().drafts.pop, args=(_CLICKED, None))
    with bar:
        correcting.corrections_list(work)
    places, title = _listed(report, column, clicked)
    left, right = st.columns([2, 3], gap="medium")
    with right:
        if len(places) or clicked:
            st.markdown(md(title))
        if len(places):
            place = _pick_a_row(work, rows, places, f"{key}-rows")

    def heard() -> None:
        if points := st.session_state[key].selection.points:
            session().drafts[_CLICKED] = picture, tuple(points[0]["customdata"])

    with left:
        figure, alt = _picture(work, report, column, clicked, place)
        chart(figure, alt, key=key, on_select=heard, selection_mode="points")
    if place is not None:
        with right:
            _neighbours(work, rows, place)
    if rows.file is None:
        with left:
            said = [work.headline().explanation]
            if corrections(work):
                said.append("These are the mistakes on the table as it came.")
            if any(said):
                notes(*said)


def _chosen_column(found: Subgroups) -> _Column | None:
    if found.table.empty:
        return None
    excess = found.table.groupby("column", sort=False).excess.max().sort_values(ascending=False)
    name = st.selectbox(
        "Column, the most uneven first",
        list(excess.index),
        format_func=lambda name: f"{name} (has a worse part)" if excess[name] > 1 else str(name),
        label_visibility="collapsed",
        width=280,
    )
    return _Column(found, name)


def _listed(report: Report, column: _Column | None, clicked: Click) -> tuple[Ints, str]:
    """The places of the rows to list, and what they are."""
    places = worst_first(report)
    worst = "The largest errors" if report.classes is None else "The most confident mistakes"
    if not clicked:
        return places, f"{worst}. Click the picture for others."
    if column is not None:
        parts = column.found.table.part[column.found.table.column == column.name]
        is_inside = column.found.part_of_row[column.name][places] == clicked[0]
        where = sentences.part_text(column.name, parts.iloc[clicked[0]])
        return places[is_inside], f"{worst if is_inside.any() else 'No mistakes'} {where}."
    if report.classes is None:
        return places[np.argmax(places == clicked[0]) :], "That row, and the next smaller errors."
    places = worst_first(report, (clicked[0], clicked[1]))
    actual, predicted = (quoted(shortened(report.classes[at], 24)) for at in clicked)
    outcome = "predicted rightly" if clicked[0] == clicked[1] else f"taken for {predicted}"
    return places, f"{counted(len(places), 'row')} of {actual} {outcome}."


def _picture(
    work: Workspace, report: Report, column: _Column | None, clicked: Click, place: int | None
) -> tuple[go.Figure, str]:
    if column is not None:
        text, marked = sentences.loss_writer(work, column.found), next(iter(clicked), None)
        figure = figures.subgroups_figure(column.found, column.name, text, marked)
        return figure, "The error in each part of the column"
    if report.classes is None:
        figure = figures.residual_figure(report, work.data.y.name, place)
        return figure, "Residuals against predicted values"
    figure = figures.confusion_figure(report, (clicked[0], clicked[1]) if clicked else None)
    return figure, "Which classes are taken for which"


def _pick_a_row(work: Workspace, rows: HeldOut, places: Ints, key: str) -> int:
    """List the rows. The first counts as picked until another is clicked."""
    targets = corrections(work) if rows.file is None else {}
    chosen = show_table(
        tables.listed_rows(rows, work.data, places[:_MOST_ROWS], targets),
        "Held-out rows with their predictions",
        _MOST_ROWS,
        curves.series_in(work),
        rows.table.decimal,
        key=key,
        on_select="rerun",
        selection_mode="single-cell",
        column_config=_columns(work),
        **_TABLE,
    )
    cells = chosen["selection"]["cells"]
    return int(places[cells[0][0] if cells else 0])


def _neighbours(work: Workspace, rows: HeldOut, place: int) -> None:
    row, alt = int(rows.report.index[place]), "The neighbours of the chosen row"
    with st.container(horizontal=True, vertical_alignment="center"):
        if rows.file is None:
            correcting.row_control(work, row)
        else:
            st.markdown(f"The test file's row **{row + 1:,}**, and its neighbours in training:")
    if texts := [name for name, kind in work.data.kinds.items() if kind == "text"]:
        text = rows.X[texts[0]].fillna("").iloc[rows.report.positions[place]]
        notes(f"“{shortened(text, _MOST_LETTERS)}”")
    found = compute.explanation(work, rows, place)
    training = work if rows.file is None else corrected(work)
    if (series := curves.series_in(work)) is not None:
        query = compute.query_of(rows, place)
        chart(curves.neighbours_figure(training, series, query, found.rows, height=220), alt)
        return
    table = neighbours_table(found, training.data, _MOST_NEIGHBOURS).drop(columns="Votes")
    table.insert(
        1, target := table.columns[table.columns.get_loc("Distance") - 1], table.pop(target)
    )
    table = tables.named_after(2, table, work.data)
    config = _columns(work) | {"Row": st.column_config.NumberColumn("Neighbour", format="%d")}
    show_table(table, alt, _MOST_NEIGHBOURS, column_config=config, **_TABLE)


def _columns(work: Workspace) -> dict[str, Any]:
    """Long names and texts are narrowed, so that what was predicted stays in view."""
    number, text = st.column_config.NumberColumn, st.column_config.TextColumn
    config = {name: number(format=form) for name, form in _FORMATS.items()}
    config |= {name: text(width=270) for name, kind in work.data.kinds.items() if kind == "text"}
    outcomes = ("Actual", "Predicted")
    if not work.is_classification:
        return config | {name: number(format="%,.6g") for name in outcomes}
    if max(len(str(label)) for label in work.classes) > 16:
        return config | {name: text(width=135) for name in outcomes}
    return config
