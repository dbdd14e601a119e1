"""The address bar: read as a tab opens and on Back and Forward, and written after each change."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from knn_explorer.session.session import Session
from knn_explorer.session.stored import from_link, to_link
from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing import team
from knn_explorer.shell import tour
from knn_explorer.ui.layout import close_dialog
from knncore import KNNError

_WRITTEN = "address"


def read_address(tab: Session) -> None:
    """At other times the address may lag behind a quick hand. A bare one changes no setting."""
    context = get_script_run_ctx()
    is_history = context is not None and context.is_history_navigation
    if _WRITTEN in st.session_state and not is_history:
        return
    st.session_state[_WRITTEN] = query = st.query_params.to_dict()
    close_dialog()
    if team.IN_ADDRESS in query:
        team.open_shared(tab, query[team.IN_ADDRESS])
    elif query:
        try:
            tab.awaited, tab.notices = tour.with_scene(from_link(query)), []
        except KNNError as error:
            tab.notices.append(str(error))
    elif tour.step() is not None:
        tab.switch(tab.latest_key(), present=False)


def keep_address() -> None:
    """A move to another page drops the query. Put back first, it makes no extra history entry."""
    context = get_script_run_ctx()
    is_history = context is not None and context.is_history_navigation
    if not st.query_params and not is_history and (query := st.session_state.get(_WRITTEN)):
        st.query_params.from_dict(query)


def write_address(work: Workspace) -> None:
    query = to_link(work.project.settings, work.source.columns, work.own_picks) | tour.to_address()
    st.session_state[_WRITTEN] = query
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)
