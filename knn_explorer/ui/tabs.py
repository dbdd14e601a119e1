"""A page of several parts, of which only the one on show is computed."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import streamlit as st

from knn_explorer.jobs.pool import Job
from knn_explorer.session.calls import Unfinished, result_of
from knn_explorer.session.tab import session, workspace
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.jobs import PATIENCE_SECONDS, follow, wait
from knn_explorer.ui.layout import lead, on_stage
from knn_explorer.ui.text import md
from knncore import KNNError

Result = TypeVar("Result")
Value = TypeVar("Value")
Part = tuple[str, Callable[[Workspace], None]]

FINISHED = "finished"
_SECONDS_TO_FIRST_DRAFT = 0.15
_SECONDS_BETWEEN_DRAFTS = 0.5


def show_tabs(title: str, option: str, parts: Mapping[str, Part]) -> None:
    """`parts` maps each stable name to a label and what draws it. The first is the default."""
    names = {name: label for name, (label, _) in parts.items()}
    # A tab that only another kind of table has gives way quietly.
    if dict(session().settings.options).get(option, "") not in ("", *parts):
        session().drop_option(option)
    with st.container(key="tabs", horizontal=True, vertical_alignment="center"):
        st.title(title, width="stretch")
        chosen = controls.segments(
            option, "Part", names, next(iter(parts)), label_visibility="collapsed"
        )
    # Each part has a container of its own, so that none of the last one's pieces linger in it.
    with st.container(key=f"part-{chosen}"):
        _draw(parts[chosen][1])


def fold(
    option: str, label: str, draw: Callable[[Workspace], object], icon: str | None = None
) -> None:
    """A secondary part of a tab, computed only while it is open. `option` is then True."""
    if not workspace().settings.present:
        box, is_open = controls.expander(option, label, icon=icon)
        if is_open:
            with box:
                _draw(draw)


def _draw(part: Callable[[Workspace], object]) -> None:
    try:
        part(workspace())
    except KNNError as error:
        st.info(md(error), icon=":material/info:")


def headline(claim: str, *support: str) -> None:
    """The page's lead, from plain sentences: the first in bold, and alone on the stage."""
    if workspace().settings.present:
        support = ()
    lead(f"**{md(claim)}** {md(' '.join(support))}")


def as_it_arrives(
    job: Job[Result], say: Callable[[Result], Sequence[str]], draw: Callable[[Result, str], object]
) -> Result:
    """Show a job's last result, and return it. Until then the page ends here, on the latest draft.

    `say` gives the headline's sentences. `draw` also gets a key for its chart.
    """
    given_up = time.monotonic() + PATIENCE_SECONDS
    while not wait(job, _SECONDS_TO_FIRST_DRAFT):
        if job.status.latest is not None or time.monotonic() > given_up:
            break
    state, latest = job.status.state, job.status.latest
    if latest is not None and state != "failed":
        headline(*say(latest))
        draw(latest, FINISHED if state == "finished" else "draft")
    if state in ("waiting", "running"):
        follow(job, redraw_seconds=_SECONDS_BETWEEN_DRAFTS)
        raise Unfinished(job, is_followed=True)
    return result_of(job)


def slider(
    option: str, label: str, steps: Sequence[Value], default: Value, form: Callable[[Value], str]
) -> Value:
    """A slider with no line for its label. `form` writes a step, and says what it is of."""
    with on_stage("control"):
        return controls.steps(
            option, label, steps, default, format_func=form, label_visibility="collapsed"
        )
