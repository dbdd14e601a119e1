"""The address bar: read as a tab opens and on Back and Forward, and written after each change."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from knn_explorer.shell import tour
from knn_explorer.state.stored import from_link, to_link
from knn_explorer.state.visitor import Visitor
from knn_explorer.state.workspace import Workspace
from knncore import KNNError

_WRITTEN = "address"


def read_address(person: Visitor, page: str) -> None:
    """At other times the address may lag behind a quick hand. A bare one changes nothing."""
    context = get_script_run_ctx()
    is_history = context is not None and context.is_history_navigation
    if _WRITTEN in st.session_state and not is_history:
        return
    query = st.query_params.to_dict()
    st.session_state[_WRITTEN] = dict(query)
    if query:
        tour.from_address(query, page)
        try:
            person.awaited, person.notices = from_link(query), []
        except KNNError as error:
            person.notices.append(str(error))


def keep_address() -> None:
    """A move to another page drops the query. Put back first, it makes no extra history entry."""
    if not st.query_params and (query := st.session_state.get(_WRITTEN)):
        st.query_params.from_dict(query)


def write_address(person: Visitor, work: Workspace) -> None:
    query = to_link(person.settings, work.source.columns) | tour.to_address()
    st.session_state[_WRITTEN] = query
    if query != st.query_params.to_dict():
        st.query_params.from_dict(query)
