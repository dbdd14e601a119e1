"""The stage: a page as one sentence, one picture and its control, under a bar to leave it by."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import streamlit as st
from pydantic import BaseModel, Field

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.shell import tour
from knn_explorer.shell.scenes import SCENES
from knn_explorer.ui.components import Component
from knn_explorer.ui.layout import clear_stage, staged

_BAR = Component("knn_explorer.shell", "stage")


class _Event(BaseModel):
    scene: Annotated[int, Field(ge=0, lt=len(SCENES))] | None = None
    """Where to go, and not which way, so that quick presses add up whichever the server hears."""
    height: Annotated[int, Field(ge=200, le=5_000)] | None = None
    """Of the screen, since a Plotly figure's type is sized on the server."""


def bar(work: Workspace, title: str) -> None:
    at, height = tour.step(), staged().screen_height
    clear_stage(height)
    data = {
        "title": f"{title} · {work.source.title}",
        "scenes": tour.captions(),
        "at": at,
        "height": height,
    }
    with st.container(key="stage-bar", horizontal=True, vertical_alignment="center", wrap=False):
        _BAR.mount("stage-bar-component", data, _Event, _hear)
        st.button("Leave", "leave-stage", on_click=_leave)


@contextmanager
def showing(work: Workspace) -> Iterator[None]:
    """Around a page. On the stage, the style sheet picks out what is shown of it."""
    if not work.settings.present:
        yield
        return
    with st.container(key="stage"):
        yield
        if not staged().has_picture and staged().first_chart is None:
            st.html('<span class="has-no-picture"></span>')


def _hear(event: _Event) -> None:
    if event.height is not None:
        clear_stage(event.height)
    if event.scene is not None and tour.step() is not None:
        tour.go_to(event.scene)


def _leave() -> None:
    if tour.step() is None:
        update(present=False)
    else:
        tour.leave()
