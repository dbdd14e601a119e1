"""One row: its answer, how firm that is, and its grounds."""

import streamlit as st

from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes
from knn_explorer.ui.layout import chart, lead, notes
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import md
from knn_explorer.views.predict import compute, figures, sentences
from knn_explorer.views.predict.form import Asked, asked_row, row_form
from knncore.data.wording import shortened
from knncore.studies.prediction.one_row import Grounds, grounds, neighbours_table

_MOST_NEIGHBOURS = 500


def single(work: Workspace) -> None:
    asked, top = asked_row(work), st.container()
    left, right = st.columns([2, 3], gap="medium")
    with left:
        row_form(work, asked)
    found = grounds(compute.fitted(work), asked.query, work.settings.k)
    with top:
        lead(answer_sentence(work, asked, found))
    with right:
        with st.container():
            if found.flags:
                st.warning(md(sentences.flags_sentence(found)), icon=":material/flag:")
        alt = (
            "Each class's share of the vote" if work.is_classification else "The neighbours' values"
        )
        chart(figures.answer_figure(found.explanation, work.data.y.name), alt)
        _strip(work, asked)
    neighbours(work, found)


def answer_sentence(work: Workspace, asked: Asked, found: Grounds) -> str:
    """As Markdown."""
    y = work.data.y
    answer = sentences.answer_text(found.explanation.prediction, work.is_classification)
    said = f"**{md(shortened(y.name, 40))} = {md(answer)}**, {md(sentences.support_text(found))}."
    if asked.is_typed:
        return f"Your row gets {said}"
    truth = md(sentences.answer_text(y.iloc[asked.position], work.is_classification))
    return f"Row {asked.number:,}, left out, gets {said} It really is {truth}."


def neighbours(work: Workspace, found: Grounds) -> None:
    explanation = found.explanation
    left, right = st.columns([7, 3], gap="medium")
    with left:
        st.header("The most similar rows", anchor=False)
        formats = {"Row": "%d", "Distance": "%.3g", "Votes": "%.3g", "Weight": "percent"}
        show_table(
            neighbours_table(explanation, work.data, _MOST_NEIGHBOURS),
            "The neighbours in their original units",
            _MOST_NEIGHBOURS,
            column_config={n: st.column_config.NumberColumn(format=f) for n, f in formats.items()},
        )
        if (seated := len(explanation.rows)) > found.k:
            cut = f" The first {_MOST_NEIGHBOURS} are listed." * (seated > _MOST_NEIGHBOURS)
            notes(f"Rows tie at the K-th distance, so {seated:,} share the {found.k} votes.{cut}")
        st.download_button(
            "Neighbours as CSV",
            lambda: csv_bytes(neighbours_table(explanation, work.data)),
            "neighbours.csv",
            "text/csv",
            on_click="ignore",
        )
    with right:
        st.header("Share of the distance", anchor=False)
        if explanation.feature_shares.any():
            chart(
                figures.feature_shares_figure(explanation), "Each feature's share of the distance"
            )
        else:
            notes("The neighbours match this row exactly.")


def _strip(work: Workspace, asked: Asked) -> None:
    place = st.container(gap="xsmall")
    label = "Try other metrics too, which indexes this big table again for each"
    with_metrics = not work.is_big or controls.toggle("predict.metrics", label)
    with place:
        strip = compute.strip(work, asked.query, asked.key, with_metrics)
        badge = ":orange-badge[Fragile]" if strip.is_fragile else ":green-badge[Firm]"
        st.markdown(f"{badge} {md(sentences.strip_sentence(strip))}")
        chart(figures.strip_figure(strip), "The answer at each K and metric")
