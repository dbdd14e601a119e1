"""The pieces that pages are laid out with."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

import plotly.graph_objects as go
import streamlit as st

from knn_explorer.session.tab import workspace
from knn_explorer.ui.text import md

_ASKED_PAGE = "asked-page"
_DIALOG = "dialog"
_STAGED = "staged"
# A figure's sizes suit this height of screen, in a chair in front of it.
_DESK_HEIGHT, _DESK_FONT = 500, 13


@dataclass
class Staged:
    """What this run has put on the stage so far."""

    screen_height: int = 720
    marks: int = 0
    has_picture: bool = False
    first_chart: str | None = None


def staged() -> Staged:
    return st.session_state.setdefault(_STAGED, Staged())


def clear_stage(screen_height: int) -> None:
    st.session_state[_STAGED] = Staged(screen_height)


def on_stage(role: Literal["picture", "control"]) -> AbstractContextManager[Any]:
    """Mark what the stage shows in place of the first chart, or in the row under the picture."""
    if not workspace().settings.present:
        return nullcontext()
    staged().has_picture |= role == "picture"
    return _marked(role, horizontal=role == "control")


def page_script(address: str) -> str:
    """What `st.switch_page` and `st.page_link` take for the page at an address."""
    return f"pages/{address.replace('-', '_')}.py"


def ask_for_page(address: str) -> None:
    """Go to a page as the next run starts, since a callback can't switch pages itself."""
    st.session_state[_ASKED_PAGE] = address


def go_to_asked_page(current: str) -> None:
    if (address := st.session_state.pop(_ASKED_PAGE, current)) != current:
        # With no query, the switch would leave bare addresses in the browser's history.
        st.switch_page(page_script(address), query_params=st.query_params.to_dict())


def open_dialog(name: str) -> None:
    """The frame draws it on every run until it is closed, so that a job's end doesn't close it."""
    st.session_state[_DIALOG] = name


def close_dialog() -> None:
    st.session_state.pop(_DIALOG, None)


def shown_dialog() -> str | None:
    return st.session_state.get(_DIALOG)


def next_page(address: str, purpose: str) -> None:
    with st.container(key="next-step"):
        label = f"**Next: {purpose}**"
        st.page_link(page_script(address), label=label, icon=":material/arrow_forward:")


def lead(sentence: str) -> None:
    """The computed sentence that a page opens with, as Markdown."""
    with st.container(key="lead"):
        st.markdown(sentence)


def chart(figure: go.Figure, alt: str, **more: Any) -> Any:
    """Show a figure, with `alt` for those who can't see it. `more` goes to `st.plotly_chart`."""
    place: AbstractContextManager[Any] = nullcontext()
    if workspace().settings.present:
        stage = staged()
        _enlarge(figure, stage.screen_height / _DESK_HEIGHT)
        more["height"] = "stretch"
        # Known by its words, since a fragment draws the same chart many times in one run.
        stage.first_chart = stage.first_chart or alt
        if alt != stage.first_chart:
            place = _marked("later-chart")
    _pack_legend(figure)
    # Upright, the tool bar doesn't cover the legend.
    figure.layout.modebar.orientation = "v"
    config = {"displaylogo": False, "modeBarButtonsToRemove": ["select2d", "lasso2d"]}
    with place:
        return st.plotly_chart(figure, alt=alt, config=config, **more)


def notes(*sentences: str) -> None:
    """Plain sentences in small print. They may hold users' text."""
    if not workspace().settings.present:
        st.caption(md(" ".join(sentences)))


def why(topic: str) -> None:
    """The folded reasoning, from `why/<topic>.md`."""
    if workspace().settings.present:
        return
    with st.expander("Why", icon=":material/help:"):
        st.markdown((files("knn_explorer.ui") / "why" / f"{topic}.md").read_text("utf-8"))


def _pack_legend(figure: go.Figure) -> None:
    if figure.layout.legend.orientation == "h" and figure.layout.legend.traceorder is None:
        # A legend that wraps gives every entry the widest one's room, unless each is a group.
        figure.layout.legend.tracegroupgap, figure.layout.legend.traceorder = 0, "grouped"
        for entry in (*figure.data, *figure.layout.shapes):
            entry.legendgroup = entry.legendgroup or entry.name


def _marked(role: str, horizontal: bool = False) -> AbstractContextManager[Any]:
    """A container that the stage's style sheet knows by its key."""
    staged().marks += 1
    return st.container(key=f"stage-{role}-{staged().marks}", horizontal=horizontal)


def _enlarge(figure: go.Figure, scale: float) -> None:
    font = {"size": round(_DESK_FONT * scale)}
    figure.update_layout(font=font, hoverlabel_font=font).update_annotations(font=font)
    figure.update_legends(font=font)
    figure.update_xaxes(tickfont=font, title_font=font).update_yaxes(tickfont=font, title_font=font)
    if figure.layout.title.text is not None:
        figure.update_layout(title_font=font)
    for trace in figure.select_traces(lambda trace: "textfont" in trace and trace.textfont.size):
        trace.textfont.size = round(trace.textfont.size * scale)
    margin = figure.layout.margin
    margin.update({side: margin[side] * scale for side in "lrtb" if margin[side] is not None})
    for trace in figure.select_traces(lambda trace: trace.type in ("scatter", "scattergl")):
        if isinstance(trace.marker.size, int | float):
            trace.marker.size *= scale
        trace.line.width = scale * (2 if trace.line.width is None else trace.line.width)
