"""A pad to draw a row on, beside the picture that the model gets."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import streamlit as st
from pydantic import BaseModel, Field

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.components import Component
from knn_explorer.ui.pictures import picture_address, query_picture, thumbnail
from knncore.data.new_rows import written_cell
from knncore.studies.one_row import Query
from knncore.studies.pictures import Pictures, drawn_picture

_PAD = Component("knn_explorer.ui", "pad")
_MOST_STROKES = 100
_MOST_POINTS = 1_000
_Share = Annotated[float, Field(ge=0, le=1)]
_Stroke = Annotated[list[tuple[_Share, _Share]], Field(min_length=1, max_length=_MOST_POINTS)]


@dataclass
class Drawing:
    strokes: list[_Stroke] = field(default_factory=list)
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    """The browser wipes its pad when this changes, and otherwise owns the strokes."""


class _Event(BaseModel):
    id: str
    strokes: list[_Stroke] = Field(max_length=_MOST_STROKES)


def draw_picture(
    work: Workspace,
    pictures: Pictures,
    query: Query,
    key: str,
    drawing: Drawing,
    drawn: Callable[[dict[str, str]], None],
) -> None:
    """The row as a picture, with a pad if one can be drawn. `drawn` gets a new drawing's cells."""
    picture = query_picture(work, pictures, query)
    if not pictures.has_background:
        st.html(thumbnail(picture, "What the model gets", 220))
        return

    def hear(event: _Event) -> None:
        # A stroke that crossed with a change of row belongs to a pad that is gone.
        if event.id == drawing.id:
            drawing.strokes = event.strokes
            drawn(_cells(work, pictures, event.strokes))

    data = {
        "id": drawing.id,
        "strokes": drawing.strokes,
        "picture": picture_address(picture),
        "side": pictures.side,
        "mostStrokes": _MOST_STROKES,
        "mostPoints": _MOST_POINTS,
    }
    _PAD.mount(key, data, _Event, hear)


def _cells(work: Workspace, pictures: Pictures, strokes: list[_Stroke]) -> dict[str, str]:
    """A drawing says nothing of a feature that is no pixel, so those are missing."""
    if not strokes:
        return {}
    values = pictures.values(drawn_picture([np.array(each) for each in strokes], pictures.examples))
    return {name: written_cell(values.get(name), work.data.table.decimal) for name in work.data.X}
