"""Draws Explore's picture and returns the user's clicks."""

from typing import Any

from pydantic import BaseModel

from knn_explorer.session.settings import CODECS, MAX_EDITS
from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.components import Component

ROW = "explore.row"
"""The option that holds the row chosen on the map, by its number in the table."""
_EXPLORE = Component("knn_explorer.views.explore", "explore", "marks", "boundary", "map", "panels")


class _Event(BaseModel):
    """It has only what the hand changed, so that it overrides nothing else."""

    picture: str
    k: Any = None
    probe: Any = None
    edit: Any = None


def show_picture(
    work: Workspace,
    scene: dict[str, Any],
    scores: dict[str, Any],
    probe: dict[str, Any] | None = None,
    cells: str | None = None,
) -> None:
    """`probe` is at a spot of a boundary, or at a row of a map."""
    settings, is_map = work.settings, scene["kind"] == "map"
    picture = work.loader.calls.key(work.data, None if is_map else work.axes)

    def hear(event: _Event) -> None:
        # A click that crossed with a change of data belongs to a picture that is gone.
        if event.picture != picture:
            return
        changes = event.model_dump(include=event.model_fields_set & {"k", "probe"})
        if event.edit is not None:
            changes["edits"] = [*CODECS["edits"].encode(session().settings.edits), event.edit]
        if is_map and "probe" in changes:
            row = changes.pop("probe")
            update(**{ROW: row if isinstance(row, int) else None})
        update(**{name: CODECS[name].decode(value) for name, value in changes.items()})

    data = {
        "scene": scene,
        "scores": scores,
        "probe": probe,
        "cells": cells,
        "picture": picture,
        "k": settings.k,
        "edits": CODECS["edits"].encode(settings.edits),
        "mostEdits": MAX_EDITS,
        "view": {"labels": settings.labels, "points": settings.points, "present": settings.present},
    }
    _EXPLORE.mount("explore", data, _Event, hear)
