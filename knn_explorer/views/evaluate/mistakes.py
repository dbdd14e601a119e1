"""Where is it wrong? A click on the picture lists those rows, and a row shows its neighbours."""

from typing import Any

import numpy as np
import streamlit as st

from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import chart
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.text import md
from knn_explorer.views.evaluate import compute, figures, sentences, tables
from knn_explorer.views.evaluate.compute import HeldOut
from knn_explorer.views.evaluate.rows import chosen_rows, download
from knncore.arrays import Ints
from knncore.data.wording import counted, quoted, shortened
from knncore.evaluation.diagnostics import worst_first
from knncore.evaluation.report import Report
from knncore.studies.one_row import neighbours_table

# What was clicked, with the key of the rows that it was among: a cell, or a residual's place.
_CLICKED = "evaluate.clicked"
_MOST_ROWS = 500
_MOST_NEIGHBOURS = 50
_TABLE: dict[str, Any] = {"height": 178, "row_height": 28}
_FORMATS = {"Row": "%d", "Share": "percent", "Distance": "%.3g", "Weight": "percent"}


def mistakes(work: Workspace) -> None:
    top, (left, right) = st.container(), st.columns([2, 3], gap="medium")
    with left:
        picture = st.container()
        rows = chosen_rows(work)
        buttons = st.container(horizontal=True, vertical_alignment="center")
    report, (of, clicked) = rows.report, session().drafts.get(_CLICKED, (None, ()))
    clicked = clicked if of == rows.key else ()
    with buttons:
        download(rows)
        if clicked:
            st.button("Show all", on_click=session().drafts.pop, args=(_CLICKED, None))
    with top:
        headline(*sentences.mistakes_headline(report))
    places, title = _listed(report, clicked)
    key = f"evaluate-{hash((rows.key, clicked))}"
    if len(places) > _MOST_ROWS:
        title += f" The first {_MOST_ROWS}."
    with right:
        if len(places) or clicked:
            st.markdown(md(title))
        place = (
            _pick_a_row(work, rows, places, bool(clicked), f"{key}-rows") if len(places) else None
        )
        explained = st.container()
    with picture:
        _picture(work, rows, clicked, place, key)
    if place is not None:
        with explained:
            _neighbours(work, rows, place)


def _listed(report: Report, clicked: tuple[int, ...]) -> tuple[Ints, str]:
    """The places of the rows to list, and what they are."""
    if report.classes is None:
        places = worst_first(report)
        if not clicked:
            return places, "The largest errors."
        return places[np.argmax(places == clicked[0]) :], "That row, and the next smaller errors."
    if not clicked:
        return worst_first(report), "The most confident mistakes, where wrong labels would show."
    places = worst_first(report, (clicked[0], clicked[1]))
    actual, predicted = (quoted(shortened(report.classes[at], 24)) for at in clicked)
    outcome = "predicted rightly" if clicked[0] == clicked[1] else f"taken for {predicted}"
    return places, f"{counted(len(places), 'row')} of {actual} {outcome}."


def _picture(
    work: Workspace, rows: HeldOut, clicked: tuple[int, ...], place: int | None, key: str
) -> None:
    def heard() -> None:
        if points := st.session_state[key].selection.points:
            session().drafts[_CLICKED] = rows.key, tuple(points[0]["customdata"])

    if rows.report.classes is None:
        figure = figures.residual_figure(rows.report, work.data.y.name, place)
        alt = "Residuals against predicted values"
    else:
        figure = figures.confusion_figure(
            rows.report, (clicked[0], clicked[1]) if clicked else None
        )
        alt = "Which classes are taken for which"
    chart(figure, alt, key=key, on_select=heard, selection_mode="points")


def _pick_a_row(work: Workspace, rows: HeldOut, places: Ints, is_clicked: bool, key: str) -> int:
    """List the rows. The first counts as picked until another is clicked."""
    table = tables.listed_rows(rows, work.data, places[:_MOST_ROWS])
    # A cell's rows all have the same two classes.
    alike = ["Actual", "Predicted"] if is_clicked and work.is_classification else []
    show_table(
        table.drop(columns=alike),
        "Held-out rows with their predictions",
        _MOST_ROWS,
        key=key,
        on_select="rerun",
        selection_mode="single-cell",
        column_config=_columns(work),
        **_TABLE,
    )
    cells = st.session_state[key]["selection"]["cells"]
    return int(places[cells[0][0] if cells else 0])


def _neighbours(work: Workspace, rows: HeldOut, place: int) -> None:
    found = compute.explanation(work, rows, place)
    cut = f" The nearest {_MOST_NEIGHBOURS} of {len(found.rows):,}." * (
        len(found.rows) > _MOST_NEIGHBOURS
    )
    st.markdown(f"The neighbours of row **{rows.report.index[place] + 1:,}**, in training.{cut}")
    table = neighbours_table(found, work.data, _MOST_NEIGHBOURS).drop(columns="Votes")
    table.insert(1, target := table.columns[3], table.pop(target))
    alt = "The neighbours of the chosen row"
    show_table(
        tables.named_first(table, work.data),
        alt,
        _MOST_NEIGHBOURS,
        column_config=_columns(work),
        **_TABLE,
    )


def _columns(work: Workspace) -> dict[str, Any]:
    numbers = _FORMATS | (
        {} if work.is_classification else {"Actual": "%,.6g", "Predicted": "%,.6g"}
    )
    texts = [name for name, kind in work.data.kinds.items() if kind == "text"]
    return {name: st.column_config.NumberColumn(format=form) for name, form in numbers.items()} | {
        name: st.column_config.TextColumn(width=270) for name in texts
    }
