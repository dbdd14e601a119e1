"""The dialog in which points are painted."""

from importlib.resources import files

import streamlit as st

from knn_explorer.state import painting
from knn_explorer.state.visitor import visitor
from knn_explorer.ui.layout import ask_for_page
from knn_explorer.ui.text import md
from knn_explorer.ui.theme import class_colour, class_shape
from knncore import KNNError

_WEB = files("knn_explorer.shell") / "web"
_HTML, _CSS, _JS = ((_WEB / f"canvas.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))


@st.dialog("Paint your own points", width="medium")
def canvas_dialog(points: list[painting.Point], file: str | None) -> None:
    """Start from the points of the painting with this fingerprint, or from none."""
    data = {
        "id": file or "blank",
        "points": points,
        "classes": [
            {"name": name, "colour": class_colour(at), "shape": class_shape(at)}
            for at, name in enumerate(painting.CLASSES)
        ],
        "width": painting.WIDTH,
        "height": painting.HEIGHT,
        "least": painting.LEAST_POINTS,
        "most": painting.MOST_POINTS,
    }
    mount = st.components.v2.component("canvas", html=_HTML, css=_CSS, js=_JS)
    painted = mount(key="canvas", data=data, on_points_change=lambda: None).get("points")
    if painted is None:
        return
    try:
        painting.open_painting(visitor(), painted, is_continued=file is not None)
    except KNNError as error:
        st.error(md(error), icon=":material/block:")
        return
    if file is None:
        ask_for_page("explore")
    st.rerun()
