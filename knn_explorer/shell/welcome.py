"""The first screen's heading: the product's name, what it does, and the two ways in."""

import streamlit as st

from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.shell import tour
from knn_explorer.shell.projects import keeping_sentence
from knn_explorer.ui.uploader import table_picker

_PURPOSE = "See how nearest neighbours predict, then choose K and the distance for your data."


def welcome_or_title(work: Workspace, title: str) -> None:
    """Someone who has picked or brought a table, or is on the tour, has found their way in."""
    has_others = any(each.key != DEFAULTS.data for each in session().projects())
    if work.settings.data != DEFAULTS.data or has_others or tour.step() is not None:
        st.title(title, width="stretch")
        return
    with st.container(key="welcome", horizontal=True, vertical_alignment="center", wrap=False):
        st.title("KNN Explorer", width="content", anchor=False)
        st.markdown(_PURPOSE, width="stretch")
        own = st.popover("Use your own table", type="primary")
        with own, st.container(width=380):
            table_picker("A table with one row for each thing", "welcome-table")
            st.caption(f"CSV, Excel, Parquet or a saved project. {keeping_sentence()}")
        st.button("Take the tour", on_click=tour.start, args=("explore",))
