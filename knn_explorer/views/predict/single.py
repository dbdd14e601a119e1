"""One row: its answer, how firm that is, and its grounds."""

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.layout import chart, lead, notes
from knn_explorer.ui.pictures import pictures_in
from knn_explorer.ui.row_form import Asked, RowForm
from knn_explorer.ui.shared_words import MOST_MARKED, shared_words
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import md
from knn_explorer.views.predict import compute, figures, sentences
from knn_explorer.views.predict.map_figure import map_figure
from knn_explorer.views.predict.thumbnails import neighbour_pictures, offer_no_scaling
from knncore.data import naming_columns
from knncore.data.wording import shortened
from knncore.studies.one_row import ExplainedRow, Places, find_places, neighbours_table

FORM = RowForm("predict")
_METRICS = "predict.metrics"
_MOST_NEIGHBOURS = 500
_TABLE_HEIGHT = 6 * 35 + 2  # A header and five whole rows.


def single(work: Workspace) -> None:
    asked, top = FORM.asked(work), st.container()
    left, right = st.columns([2, 3], gap="medium")
    with left:
        FORM.draw(work, asked)
    found = compute.explained_row(work, asked.query)
    places = find_places(work.data, asked.query, found.explanation.rows[:_MOST_NEIGHBOURS])
    with top:
        lead(answer_sentence(work, asked, found))
    with right:
        with st.container():
            if found.flags:
                st.warning(md(sentences.flags_sentence(found)), icon=":material/flag:")
        if (pictures := pictures_in(work)) is not None:
            neighbour_pictures(work, pictures, found)
        else:
            table = neighbours(work, asked, found, places)
            if places is not None:
                _map(work, found, places, table)
        if places is None:
            _answer_chart(work, found)
        _strip(work, asked, found)
        if pictures is not None and asked.is_typed:
            offer_no_scaling(work, pictures)
    _details(work, asked, found, places)


def answer_sentence(work: Workspace, asked: Asked, found: ExplainedRow) -> str:
    """As Markdown."""
    y = work.data.y
    answer = sentences.answer_text(found.explanation.prediction, work.is_classification)
    said = f"**{md(shortened(y.name, 40))} = {md(answer)}**, {md(sentences.support_text(found))}."
    if asked.is_typed:
        return f"Your row gets {said}"
    truth = md(sentences.answer_text(y.iloc[asked.position], work.is_classification))
    return f"Row {asked.number:,}, left out, gets {said} It really is {truth}."


def neighbours(
    work: Workspace, asked: Asked, found: ExplainedRow, places: Places | None = None
) -> pd.DataFrame:
    """Show the list of neighbours, and return it."""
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
    are_tied = len(explanation.rows) > found.k
    are_weighted = not np.allclose(explanation.weights, explanation.seats / found.k)
    shown = table.drop(columns=["Votes"] * (not are_tied) + ["Weight"] * (not are_weighted))
    if places is not None:
        shown.insert(0, "On map", np.arange(1, len(shown) + 1), allow_duplicates=True)
    with st.container(gap="xsmall"):
        st.markdown("**The most similar rows**")
        alt = "The neighbours in their original units"
        if _is_all_text(work):
            _texts(work, asked, found)
        else:
            show_table(shown, alt, _MOST_NEIGHBOURS, height=_TABLE_HEIGHT, column_config=config)
        if said := [*sentences.tie_note(found, _MOST_NEIGHBOURS), *found.notes]:
            notes(*said)
    return table


def _is_all_text(work: Workspace) -> bool:
    return set(work.data.kinds.values()) == {"text"}


def _texts(work: Workspace, asked: Asked, found: ExplainedRow) -> None:
    explanation, query, X = found.explanation, asked.query, work.data.X
    facts = explanation.rows[:MOST_MARKED], explanation.targets, explanation.distances
    headings = [
        f"Row {X.index[row] + 1:,} · {shortened(work.data.y.name, 30)} = "
        f"{sentences.answer_text(target, work.is_classification)} · distance {distance:.3g} · "
        f"{weight:.0%} of the answer"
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
        notes("The neighbours match this row exactly.")


def _map(work: Workspace, found: ExplainedRow, places: Places, table: pd.DataFrame) -> None:
    names = table.iloc[:, 1] if naming_columns(work.data) else "Row " + table["Row"].astype(str)
    # A flag takes its room from the map, which then still ends on the first screen.
    figure = map_figure(places, found.explanation, names.tolist(), 205 if found.flags else 245)
    chart(figure, "The neighbours on a map")


def _answer_chart(work: Workspace, found: ExplainedRow) -> None:
    alt = "Each class's share of the vote" if work.is_classification else "The neighbours' values"
    chart(figures.answer_figure(found, work.data.y.name), alt)
    if found.explanation.rule == "class_weight":
        notes(sentences.WEIGHTED_SHARES)


def _details(work: Workspace, asked: Asked, found: ExplainedRow, places: Places | None) -> None:
    explanation = found.explanation

    def content() -> bytes:
        every = find_places(work.data, asked.query, explanation.rows)
        kilometres = None if every is None else every.kilometres
        return csv_bytes(neighbours_table(explanation, work.data, kilometres=kilometres))

    left, right = st.columns([2, 3], gap="medium")
    with left:
        if not work.start.has_text or len(work.data.kinds) > 1:
            _shares(found)
    with right:
        if work.start.has_text and not _is_all_text(work):
            st.markdown("**The neighbours' texts**")
            _texts(work, asked, found)
        if places is not None:
            _answer_chart(work, found)
        st.download_button(
            "Neighbours as CSV",
            content,
            "neighbours.csv",
            "text/csv",
            on_click="ignore",
        )


def _strip(work: Workspace, asked: Asked, found: ExplainedRow) -> None:
    with_metrics = not work.is_big or controls.current(_METRICS, False, lambda v: type(v) is bool)
    strip = compute.strip(work, asked.query, with_metrics)
    if found.is_remote:
        badge = ":orange-badge[Far from the data]"
    else:
        badge = ":orange-badge[Fragile]" if strip.is_fragile else ":green-badge[Firm]"
    with st.expander(f"{badge} {md(sentences.strip_sentence(strip))}", key="predict.strip"):
        chart(figures.strip_figure(strip), "The answer at each K and metric")
        if work.is_big:
            label = "Try other metrics too, which indexes this big table again for each"
            controls.toggle(_METRICS, label)
