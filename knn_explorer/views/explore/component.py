"""Draws Explore's picture and returns the user's clicks."""

from contextlib import suppress
from importlib.resources import files
from typing import Any

import streamlit as st

from knn_explorer.state.settings import CODECS, MAX_EDITS
from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace

_KEY = "board"
_WEB = files("knn_explorer.views.explore") / "web"
# An inline component is one module, so its scripts are joined, each after those that it uses.
_SCRIPTS = ("marks.js", "picture.js", "panels.js", "board.js")
_SOURCES = {
    "html": (_WEB / "board.html").read_text("utf-8"),
    "css": (_WEB / "board.css").read_text("utf-8"),
    "js": "\n".join((_WEB / name).read_text("utf-8") for name in _SCRIPTS),
}


def board(
    work: Workspace, scene: dict[str, Any], probe: dict[str, Any] | None, cells: str | None
) -> None:
    settings = work.settings
    plane = str(hash((work.key, work.axes)))

    def heard() -> None:
        view = st.session_state[_KEY]["view"]
        # A click that crossed with a change of data belongs to a picture that is gone.
        if view["plane"] == plane:
            with suppress(ValueError):
                update(**{n: CODECS[n].decode(view[n]) for n in ("k", "probe", "edits")})

    last_heard = st.session_state.get(_KEY, {}).get("view") or {"turn": 0}
    data = {
        "scene": scene,
        "probe": probe,
        "cells": cells,
        "plane": plane,
        "turn": last_heard["turn"],
        "k": settings.k,
        "edits": CODECS["edits"].encode(settings.edits),
        "mostEdits": MAX_EDITS,
        "view": {"labels": settings.labels, "points": settings.points, "present": settings.present},
    }
    mount = st.components.v2.component(
        "board", html=_SOURCES["html"], css=_SOURCES["css"], js=_SOURCES["js"]
    )
    mount(key=_KEY, data=data, on_view_change=heard)
