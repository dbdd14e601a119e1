"""The first screen's heading: the product's name, and what it does."""

import streamlit as st

from knn_explorer.session.settings import DEFAULTS
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace

_PURPOSE = "See how nearest neighbours predict. Upload a table, or take the Tour."


def is_first_screen(work: Workspace) -> bool:
    """Someone who has picked or brought a table has found their way in."""
    keys = {work.project.settings.data, *(each.key for each in session().projects())}
    return keys == {DEFAULTS.data}


def welcome_or_title(work: Workspace, title: str) -> None:
    if not is_first_screen(work):
        st.title(title, width="stretch")
        return
    with st.container(key="welcome", horizontal=True, vertical_alignment="center", wrap=False):
        st.title("KNN Explorer", width="content", anchor=False)
        st.markdown(_PURPOSE, width="stretch")
