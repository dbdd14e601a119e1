"""Data with no target: what a page that needs one says, and the way in for a refused file."""

import streamlit as st

from knn_explorer.session.changes import after_change
from knn_explorer.session.session import Session
from knn_explorer.session.settings import Settings
from knn_explorer.session.tab import update
from knn_explorer.session.workspace import TargetNeeded, Workspace
from knn_explorer.ui.layout import page_script
from knn_explorer.ui.target_picker import NO_TARGET, target_picker
from knncore import KNNError

# Of these, a tab that asks for the model or the folds still gets the offer.
_PAGES_WITHOUT_TARGET = {"data", "similar", "metrics", "dimensions", "speed"}


def run_or_offer_target(page: st.Page, work: Workspace) -> bool:
    """Returns whether the page ran to its end."""
    if not work.data.has_target and page.url_path not in _PAGES_WITHOUT_TARGET:
        st.title(page.title)
        _offer(work, "This page")
        return False
    try:
        page.run()
    except TargetNeeded:
        _offer(work, "This view")
        return False
    return True


def similar_rows_instead(tab: Session, refused: Settings) -> None:
    """A button, if what was refused would open with no target."""
    if (settings := after_change(refused, NO_TARGET)) == refused:
        return
    try:
        tab.workspace_for(settings).checked()
    except KNNError:
        return
    if st.button("Find similar rows, with no target", icon=":material/search:"):
        tab.show("the change of target", settings)
        st.switch_page(page_script("similar"))


def _offer(work: Workspace, subject: str) -> None:
    with st.container(key="target-offer"):
        # Not `lead`: a tab may have drawn its own before it asked for the model.
        st.markdown(f"**{subject} needs a target**, a column to predict, and none is chosen.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            box = {"index": None, "placeholder": "Choose a column", "width": 300}
            target_picker("offered-target", work.source.columns, None, update, **box)
            st.button("Guess one", type="primary", on_click=update, kwargs={"task": None})
        st.page_link(page_script("similar"), label="Or find similar rows", icon=":material/search:")
