"""The server's store and pool, and the session of the tab whose page is being drawn."""

from functools import cache
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from knn_explorer.config import config
from knn_explorer.jobs.cache import Cache
from knn_explorer.jobs.pool import Pool
from knn_explorer.jobs.processes import Processes
from knn_explorer.session.session import Session
from knn_explorer.session.workspace import Workspace
from knn_explorer.store.database import Store
from knn_explorer.store.history import owner_of

COOKIE = "knn_browser"
RECONNECTED = "reconnected"
"""Set in the state of a tab that was open before its session, as after a restart."""
_JOBS_A_THREAD = 4
# What a worker does before its first job. These modules hold studies, and take long to import.
_WARMING = (
    "knn_explorer.jobs.warming:warm_worker",
    "knn_explorer.sharing.opening",
    "knn_explorer.views.explore.compute",
)


@cache
def store() -> Store:
    return Store(config().home, config().store_bytes)


@cache
def pool() -> Pool:
    options = config()
    processes = Processes(options.threads, _WARMING)
    results = Cache(options.cache_bytes, options.upload_bytes)
    return Pool(processes, results, _JOBS_A_THREAD * options.threads, options.heavy_jobs)


def session() -> Session:
    if "session" not in st.session_state:
        cookie = st.context.cookies.get(COOKIE)
        owner = owner_of(cookie) if cookie else None
        st.session_state.session = Session(store(), pool(), owner, st.context.locale)
        # Only a page that was already open knows the hash of its script.
        context = get_script_run_ctx()
        if context is not None and context.pages_manager.intended_page_script_hash:
            st.session_state[RECONNECTED] = True
    return st.session_state.session


def workspace() -> Workspace:
    """The workspace that the frame opened for this run."""
    return session().work


def update(**changes: Any) -> None:
    """Change settings, from a widget's callback. Elsewhere, follow it with `st.rerun()`."""
    session().update(**changes)
