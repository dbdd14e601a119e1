"""The first screen's heading: the product's name, what it does, and the two ways in."""

import streamlit as st

from knn_explorer.shell import tour
from knn_explorer.state.settings import DEFAULTS
from knn_explorer.state.visitor import visitor
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.uploader import table_picker

_PURPOSE = "See how nearest neighbours predict, then choose K and the distance for your data."


def welcome_or_title(work: Workspace, title: str) -> None:
    """Someone who has picked or brought a table, or is on the tour, has found their way in."""
    if work.settings.data != DEFAULTS.data or visitor().browser.uploads() or tour.is_on():
        st.title(title, width="stretch")
        return
    with st.container(key="welcome", horizontal=True, vertical_alignment="center", wrap=False):
        st.title("KNN Explorer", width="content", anchor=False)
        st.markdown(_PURPOSE, width="stretch")
        own = st.popover("Use your own table", type="primary")
        with own, st.container(width=380):
            table_picker("A table with one row for each thing", "welcome-table")
            st.caption("CSV, Excel, Parquet or a saved project. It is kept in memory alone.")
        st.button("Take the tour", on_click=tour.start, args=("explore",))
