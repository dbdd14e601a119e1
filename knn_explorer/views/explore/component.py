"""Draws Explore's picture and returns the user's clicks."""

from contextlib import suppress
from importlib.resources import files
from typing import Any

import streamlit as st

from knn_explorer.state.settings import CODECS, MAX_EDITS
from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace

ROW = "explore.row"
"""The option that holds the row chosen on the map, by its number in the table."""
_KEY = "explore"
_WEB = files("knn_explorer.views.explore") / "web"
# An inline component is one module, so its scripts are joined, each after those that it uses.
_SCRIPTS = ("marks.js", "boundary.js", "map.js", "panels.js", "explore.js")
_SOURCES = {
    "html": (_WEB / "explore.html").read_text("utf-8"),
    "css": (_WEB / "explore.css").read_text("utf-8"),
    "js": "\n".join((_WEB / name).read_text("utf-8") for name in _SCRIPTS),
}


def show_picture(
    work: Workspace,
    scene: dict[str, Any],
    scores: dict[str, Any],
    probe: dict[str, Any] | None = None,
    cells: str | None = None,
) -> None:
    """`probe` is at a spot of a boundary, or at a row of a map."""
    settings, is_map = work.settings, scene["kind"] == "map"
    picture = str(hash((work.key, None if is_map else work.axes)))

    def heard() -> None:
        view = st.session_state[_KEY]["view"]
        # A click that crossed with a change of data belongs to a picture that is gone.
        if view["picture"] != picture:
            return
        with suppress(ValueError):
            names = ("k",) if is_map else ("k", "probe", "edits")
            changes = {name: CODECS[name].decode(view[name]) for name in names}
            if is_map:
                changes[ROW] = view["probe"] if isinstance(view["probe"], int) else None
            update(**changes)

    last_heard = st.session_state.get(_KEY, {}).get("view") or {"turn": 0}
    data = {
        "scene": scene,
        "scores": scores,
        "probe": probe,
        "cells": cells,
        "picture": picture,
        "turn": last_heard["turn"],
        "k": settings.k,
        "edits": CODECS["edits"].encode(settings.edits),
        "mostEdits": MAX_EDITS,
        "view": {"labels": settings.labels, "points": settings.points, "present": settings.present},
    }
    mount = st.components.v2.component(
        _KEY, html=_SOURCES["html"], css=_SOURCES["css"], js=_SOURCES["js"]
    )
    mount(key=_KEY, data=data, on_view_change=heard)
