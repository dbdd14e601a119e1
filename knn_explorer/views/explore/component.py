"""Draws Explore's picture and hears what the user does on it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from knn_explorer.session.settings import CODECS, MAX_EDITS
from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.components import Component
from knn_explorer.ui.layout import on_stage
from knn_explorer.ui.scene import Legend
from knn_explorer.ui.score_sentences import amount
from knn_explorer.views.explore import dial
from knn_explorer.views.explore.images import Frame

ROW = "explore.row"
"""The option that holds the row chosen on the map, by its number in the table."""
_EXPLORE = Component("knn_explorer.views.explore", "explore", "marks", "boundary", "map", "panels")
_Weight = Annotated[float, Field(ge=0, le=1e12)]


class _Event(BaseModel):
    """It has only what the hand changed, so that it overrides nothing else. Each dial's value
    comes under its name."""

    picture: str
    k: int | None = None
    p: Annotated[float, Field(ge=0.1)] | None = None
    across: _Weight | None = None
    up: _Weight | None = None
    dial: Literal["k", "p", "across", "up"] | None = None
    probe: Any = None
    edit: Any = None


def shared_parts(
    work: Workspace, legend: Legend, frames: Sequence[Frame | None], large_error: float
) -> dict[str, Any]:
    """Of a boundary's scene and a map's alike. A frame that has not come yet is None."""
    ends = legend.value_range
    # A value's mark lies on a surface of nearly its own colour.
    rim = {"edge": "#fff"} if ends else {}
    return {
        "target": legend.target,
        "looks": [asdict(look) | rim for look in legend.looks],
        "range": ends and [amount(work, end, 2) for end in ends],
        "mistakeName": f"off by over {amount(work, large_error, 2)}" if ends else "mistake",
        "frames": [frame and asdict(frame) for frame in frames],
    }


def show_picture(
    work: Workspace,
    scene: dict[str, Any],
    slider: dial.Slider,
    scores: dict[str, Any],
    probe: dict[str, Any] | None = None,
) -> None:
    """`probe` is at a spot of a boundary, or at a row of a map."""
    settings, is_map, dials = work.settings, scene["kind"] == "map", dial.offered(work)
    picture = work.loader.calls.key(work.data, None if is_map else work.axes)

    def hear(event: _Event) -> None:
        # A click that crossed with a change of data belongs to a picture that is gone.
        if event.picture != picture:
            return
        stored = event.model_dump(include=event.model_fields_set & {"k", "probe"})
        if event.edit is not None:
            stored["edits"] = [*CODECS["edits"].encode(session().settings.edits), event.edit]
        changes: dict[str, Any] = {}
        if is_map and "probe" in stored:
            row = stored.pop("probe")
            changes[ROW] = row if isinstance(row, int) else None
        for name, turned in dials.items():
            if turned is not None and (value := getattr(event, name)) is not None:
                changes |= dial.settings_at(work, turned, value)
        if event.dial is not None:
            changes |= dial.OPTIONS[event.dial]
            # A map is laid out by one distance, so only K can move on it.
            if is_map and event.dial != "k":
                changes["picture"] = None
        update(**changes | {name: CODECS[name].decode(value) for name, value in stored.items()})

    data = {
        "scene": scene,
        "dial": {
            "name": slider.name,
            "choices": dial.choices(work),
            # As text, since JSON has no infinity.
            "values": [str(value) for value in slider.values],
            "readings": [slider.reading(value) for value in slider.values],
            "step": slider.step,
        },
        "scores": scores,
        "probe": probe,
        "picture": picture,
        "edits": CODECS["edits"].encode(settings.edits),
        "mostEdits": MAX_EDITS,
        "view": {"labels": settings.labels, "points": settings.points, "present": settings.present},
    }
    with on_stage("picture"):
        _EXPLORE.mount("explore", data, _Event, hear)
