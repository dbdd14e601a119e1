"""The dialog in which points are painted."""

from typing import Any

import streamlit as st
from pydantic import BaseModel

from knn_explorer.session import painting
from knn_explorer.session.tab import session
from knn_explorer.ui.components import Component
from knn_explorer.ui.layout import ask_for_page, close_dialog
from knn_explorer.ui.text import md
from knn_explorer.ui.theme import class_colour, class_shape
from knncore import KNNError

_CANVAS = Component("knn_explorer.shell", "canvas")


class _Event(BaseModel):
    points: Any


@st.dialog("Paint your own points", width="medium", on_dismiss=close_dialog)
def canvas_dialog(is_continued: bool) -> None:
    """Start from the points of the painting on show, or from none."""
    tab = session()
    if tab.has_actions:
        st.rerun()

    def hear(event: _Event) -> None:
        try:
            painting.open_painting(tab, event.points, is_continued)
        except KNNError as error:
            st.session_state["canvas-error"] = str(error)
            return
        close_dialog()
        if not is_continued:
            ask_for_page("explore")

    data = {
        "id": tab.settings.file if is_continued else "blank",
        "points": painting.painted_points(tab.work.source) if is_continued else [],
        "classes": [
            {"name": name, "colour": class_colour(at), "shape": class_shape(at)}
            for at, name in enumerate(painting.CLASSES)
        ],
        "width": painting.WIDTH,
        "height": painting.HEIGHT,
        "least": painting.LEAST_POINTS,
        "most": painting.MOST_POINTS,
    }
    _CANVAS.mount("canvas", data, _Event, hear)
    if error := st.session_state.pop("canvas-error", None):
        st.error(md(error), icon=":material/block:")
