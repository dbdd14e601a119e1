"""The sidebar, the same on every page: the data, K and the metric, and then the rest, folded."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.config import config
from knn_explorer.session.health import traps
from knn_explorer.session.session import Session
from knn_explorer.session.settings import AUTO_K
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace, largest_k
from knn_explorer.shell import tour
from knn_explorer.shell.metric_picker import metric_picker
from knn_explorer.shell.more_settings import more_settings
from knn_explorer.shell.projects import data_picker, keeping_sentence
from knn_explorer.shell.welcome import is_first_screen
from knn_explorer.ui import controls
from knn_explorer.ui.layout import open_dialog, page_script
from knn_explorer.ui.uploader import table_picker
from knncore.data import BUILT_IN
from knncore.data.wording import counted
from knncore.studies.boundary import k_steps


def sidebar(tab: Session, work: Workspace, address: str, is_ready: bool) -> DeltaGenerator:
    """Returns the place for `health_warning`, which is slow enough to come after the page.

    Until the model `is_ready`, a K that follows the best is not known.
    """
    _share_and_present(address)
    data_picker(tab, work)
    with st.container(gap="xxsmall"):
        table_picker("Upload a table", "sidebar-table", label_visibility="collapsed")
        if is_first_screen(work) or config().idle_seconds is not None:
            st.caption(keeping_sentence())
    about_data = st.container(key="traps")
    dial = dict(work.settings.options).get("explore.dial", "k")
    with st.container(gap=None):
        _k(work, address == "explore" and dial == "k", is_ready)
    metric_picker(work)
    more_settings(work)
    return about_data


def health_warning(work: Workspace) -> None:
    """So that nobody quotes a score that the Data page would have put in doubt."""
    if count := len(traps(work)):
        label = f":orange[**{counted(count, 'trap')}** may skew scores]"
        st.page_link(page_script("data"), label=label, icon=":material/warning:")


def _share_and_present(address: str) -> None:
    with st.container(key="share-and-present", horizontal=True, wrap=False):
        st.button("Share", width="stretch", on_click=open_dialog, args=("share",))
        st.button("Present", width="stretch", on_click=update, kwargs={"present": True})
        st.button("Tour", width="stretch", on_click=tour.start, args=(address,))


def _k(work: Workspace, is_on_page: bool, is_ready: bool) -> None:
    """`is_on_page`: the page has K's slider itself."""
    label = "K, the number of neighbours"
    if work.follows_best_k:
        label = "K follows the best" if is_ready else "K follows the best, which is being found"
    if not is_on_page:
        controls.steps("k", label, k_steps(largest_k(work.data)))
    elif work.follows_best_k:
        st.caption(f"{label}, until you move it.")
    if work.data.has_target and work.settings.data not in BUILT_IN and not work.follows_best_k:
        st.button(
            "Follow the best K",
            "follow-k",
            type="tertiary",
            icon=":material/star:",
            on_click=update,
            kwargs={"k": AUTO_K},
        )
