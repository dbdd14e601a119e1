"""One row: its answer, and the neighbours that give it."""

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.curves import series_in
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import chart, lead, notes, on_stage
from knn_explorer.ui.pictures import pictures_in
from knn_explorer.ui.row_form import Asked, RowForm
from knn_explorer.ui.shared_words import MOST_MARKED, shared_words
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import md
from knn_explorer.views.predict import compute, figures, grid, sentences
from knn_explorer.views.predict.map_figure import map_figure
from knn_explorer.views.predict.thumbnails import neighbour_pictures, offer_no_scaling
from knn_explorer.views.predict.warping import curves_over_neighbours
from knncore.data import naming_columns
from knncore.data.table import unique_names
from knncore.data.wording import shortened
from knncore.studies.one_row import ExplainedRow, Places, find_places, neighbours_table

FORM = RowForm("predict", row_options=(grid.STRUCK,))
_MOST_NEIGHBOURS = 500
_TABLE_HEIGHT = 6 * 35 + 2  # A header and five whole rows.


def single(work: Workspace) -> None:
    asked, top = FORM.asked(work), st.container()
    series, pictures = series_in(work), pictures_in(work)
    # Curves and a valuer's grid need the page's width, so their form goes above them.
    is_wide = bool(series) or leads_with_grid(work)
    form, beside = (st.container(), st.container()) if is_wide else st.columns([2, 3], gap="medium")
    with form:
        FORM.draw(work, asked, is_wide=is_wide)
    found = own = compute.explained_row(work, asked.query)
    if struck := grid.struck_rows(work, asked):
        found = compute.explained_row(work, asked.query, without=struck)
    places = find_places(work.data, asked.query, found.explanation.rows[:_MOST_NEIGHBOURS])
    with top:
        by_hand = sentences.by_hand_sentence(work, found, own, len(struck)) if struck else ""
        lead(by_hand or answer_sentence(work, asked, found))
    with beside:
        if pictures is None:
            _warning(found)
        if series is not None:
            curves_over_neighbours(work, series, asked.query, found)
        elif pictures is not None:
            with on_stage("picture"):
                neighbour_pictures(work, pictures, found)
        elif not is_wide:
            with on_stage("picture"):
                neighbours(work, asked, found, places)
        if work.is_classification and places is not None:
            _map(work, found, places)
        elif work.is_classification and series is None:
            _probabilities(work, found)
        if pictures is not None:
            _warning(found)
            if asked.is_typed:
                offer_no_scaling(work, pictures)
    if not work.is_classification:
        listed = grid.comparables(work, asked, found, own, struck, places, leads_with_grid(work))
        places = find_places(work.data, asked.query, listed)
    _details(work, asked, found, places)


def leads_with_grid(work: Workspace) -> bool:
    """A number is explained by its comparables, unless its rows are drawn or are only text."""
    return not (
        work.is_classification or series_in(work) or pictures_in(work) or _is_all_text(work)
    )


def answer_sentence(work: Workspace, asked: Asked, found: ExplainedRow) -> str:
    """As Markdown."""
    y = work.data.y
    answer = sentences.answer_text(work, found.explanation.prediction)
    support = sentences.support_text(work, found)
    said = f"**{md(shortened(y.name, 40))} = {md(answer)}**, {md(support)}."
    if asked.is_typed:
        return f"Your row gets {said}"
    truth = md(sentences.answer_text(work, y.iloc[asked.position]))
    return f"Row {asked.number:,}, left out, gets {said} It really is {truth}."


def neighbours(
    work: Workspace, asked: Asked, found: ExplainedRow, places: Places | None = None
) -> None:
    explanation, kilometres = found.explanation, None if places is None else places.kilometres
    table = neighbours_table(explanation, work.data, _MOST_NEIGHBOURS, kilometres)
    formats = {
        "Row": "%d",
        "km away": "%.2f",
        "Distance": "%.3g",
        "Votes": "%.3g",
        "Weight": "percent",
    }
    config = {name: st.column_config.NumberColumn(format=each) for name, each in formats.items()}
    if len(explanation.rows) <= found.k:
        del table["Votes"]
    if np.allclose(explanation.weights, explanation.seats / found.k):
        del table["Weight"]
    if places is not None:
        table.insert(0, "On map", np.arange(1, len(table) + 1), allow_duplicates=True)
    with st.container(gap="xsmall"):
        st.markdown("**The most similar rows**")
        if _is_all_text(work):
            _texts(work, asked, found)
        else:
            terms = table, "The neighbours in their original units", _MOST_NEIGHBOURS
            show_table(*terms, series_in(work), height=_TABLE_HEIGHT, column_config=config)
        if said := [*sentences.tie_note(found, _MOST_NEIGHBOURS), *found.notes]:
            notes(*said)


def _warning(found: ExplainedRow) -> None:
    with st.container():
        if said := sentences.flags_sentence(found):
            st.warning(md(said), icon=":material/warning:")


def _is_all_text(work: Workspace) -> bool:
    return set(work.data.kinds.values()) == {"text"}


def _texts(work: Workspace, asked: Asked, found: ExplainedRow) -> None:
    explanation, query, X = found.explanation, asked.query, work.data.X
    facts = explanation.rows[:MOST_MARKED], explanation.targets, explanation.distances
    written = sentences.answer_writer(work)
    headings = [
        f"Row {X.index[row] + 1:,} · {shortened(work.data.y.name, 30)} = {written(target)} · "
        f"distance {distance:.3g} · {weight:.0%} of the answer"
        for row, target, distance, weight in zip(*facts, explanation.weights, strict=False)
    ]
    own = X.iloc[query] if isinstance(query, int) else query.X.iloc[0]
    shared_words(work, own, explanation.rows.tolist(), headings)


def _shares(found: ExplainedRow) -> None:
    st.markdown("**Share of the distance**")
    if found.explanation.feature_shares.any():
        figure = figures.feature_shares_figure(found.explanation)
        chart(figure, "Each feature's share of the distance")
    else:
        notes("The neighbours match this row in every feature that counts.")


def _map(work: Workspace, found: ExplainedRow, places: Places) -> None:
    table = neighbours_table(found.explanation, work.data, _MOST_NEIGHBOURS)
    names = table.iloc[:, 1] if naming_columns(work.data) else "Row " + table["Row"].astype(str)
    terms = places, found.explanation, names.tolist(), sentences.answer_writer(work)
    chart(map_figure(*terms), "The neighbours on a map")


def _probabilities(work: Workspace, found: ExplainedRow) -> None:
    chart(figures.answer_figure(found, work.data.y.name), "Each class's probability")


def _details(work: Workspace, asked: Asked, found: ExplainedRow, places: Places | None) -> None:
    explanation, data = found.explanation, work.data

    def content() -> bytes:
        every = find_places(data, asked.query, explanation.rows)
        kilometres = None if every is None else every.kilometres
        table = neighbours_table(explanation, data, kilometres=kilometres, as_written=True)
        if explanation.corrections is not None:
            adjustments = explanation.corrections.reset_index(drop=True)
            table = pd.concat([table, adjustments.add_prefix("Adjustment for ")], axis=1)
        return csv_bytes(table.set_axis(unique_names(table.columns), axis="columns"), data.table)

    left, right = st.columns([2, 3], gap="medium")
    with left:
        if len(data.kinds) > 1 and not (series_in(work) or pictures_in(work)):
            _shares(found)
        name = csv_name("neighbours", data.table)
        st.download_button("Neighbours as CSV", content, name, "text/csv", on_click="ignore")
    with right:
        if places is not None and work.is_classification:
            _probabilities(work, found)
        elif places is not None:
            _map(work, found, places)
        if work.start.has_text and not _is_all_text(work):
            st.markdown("**The neighbours' texts**")
            _texts(work, asked, found)
