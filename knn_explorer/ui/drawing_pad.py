"""A pad to draw a row on, beside the picture that the model gets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Annotated

import numpy as np
import streamlit as st
from pydantic import Field, TypeAdapter, ValidationError

from knn_explorer.state.items import TabItem
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.pictures import picture_address
from knncore.arrays import Floats
from knncore.data.new_rows import written_cell
from knncore.studies.pictures import Pictures, drawn_picture

_WEB = files("knn_explorer.ui") / "web"
_HTML, _CSS, _JS = ((_WEB / f"pad.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
_MOST_STROKES = 100
_MOST_POINTS = 1_000
_Share = Annotated[float, Field(ge=0, le=1)]
_Stroke = Annotated[list[tuple[_Share, _Share]], Field(min_length=1, max_length=_MOST_POINTS)]
_STROKES = TypeAdapter[list[_Stroke]](Annotated[list[_Stroke], Field(max_length=_MOST_STROKES)])


@dataclass(frozen=True)
class _Drawing:
    id: str
    """The browser wipes its pad when this changes, and otherwise owns the strokes."""
    draft: str
    """The token of the form's draft that holds the strokes' pixels."""
    strokes: list[_Stroke] = field(default_factory=list)


def drawing_pad(
    work: Workspace,
    pictures: Pictures,
    picture: Floats,
    key: str,
    draft: str,
    start_draft: Callable[[dict[str, str]], str],
) -> None:
    """`draft` is the token of the form's draft. `start_draft` takes cells, and gives a new one."""
    item = TabItem[_Drawing](key)
    drawing = item.get()
    if drawing is None or drawing.draft != draft:
        drawing = item.set(_Drawing(draft, draft))
    pad = drawing.id

    def drawn() -> None:
        sent = st.session_state[key].get("drawing") or {}
        try:
            strokes = _STROKES.validate_python(sent.get("strokes"))
        except ValidationError:
            return
        # A stroke that crossed with a change of row belongs to a pad that is gone.
        if sent.get("id") == pad:
            item.set(_Drawing(pad, start_draft(_cells(work, pictures, strokes)), strokes))

    data = {
        "id": pad,
        "strokes": drawing.strokes,
        "picture": picture_address(picture),
        "side": pictures.side,
        "mostStrokes": _MOST_STROKES,
        "mostPoints": _MOST_POINTS,
    }
    mount = st.components.v2.component("pad", html=_HTML, css=_CSS, js=_JS)
    mount(key=key, data=data, on_drawing_change=drawn)


def _cells(work: Workspace, pictures: Pictures, strokes: list[_Stroke]) -> dict[str, str]:
    """A drawing says nothing of a feature that is no pixel, so those are missing."""
    if not strokes:
        return {}
    values = pictures.values(drawn_picture([np.array(each) for each in strokes], pictures.examples))
    return {name: written_cell(values.get(name), work.data.table.decimal) for name in work.data.X}
