"""For which rows is it worst? The error in each part of any column."""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.tabs import headline
from knn_explorer.views.evaluate import compute, figures, sentences
from knn_explorer.views.evaluate.rows import chosen_rows


def by_column(work: Workspace) -> None:
    top, (left, right) = st.container(), st.columns(2, vertical_alignment="bottom")
    with right:
        rows = chosen_rows(work)
    with top:
        found = compute.by_column(work, rows)
        headline(*sentences.subgroups_headline(found))
    if found.table.empty:
        return
    excess = found.table.groupby("column", sort=False).excess.max().sort_values(ascending=False)
    column = left.selectbox(
        "Column, the most uneven first",
        list(excess.index),
        format_func=lambda name: f"{name}{' (has a clearly worse part)' * bool(excess[name] > 1)}",
    )
    chart(figures.subgroups_figure(found, column), "The error in each part of the column")
    notes(sentences.subgroups_note(found))
