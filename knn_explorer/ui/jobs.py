"""Jobs on a page: their progress, Stop, and drawing the page again once more has arrived."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.errors import StreamlitDuplicateElementKey

from knn_explorer.jobs.pool import Job
from knn_explorer.jobs.warming import warmed
from knn_explorer.session.calls import Result, Unfinished, waiting
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.text import md

PATIENCE_SECONDS = 2.0
"""How long a page keeps its last picture while it waits, before it goes on without the result."""
_SECONDS_TO_THE_BAR = 0.4
_SECONDS_BETWEEN_POLLS = 0.25


def follow(
    job: Job[Result],
    draw: Callable[[Result], object] | None = None,
    redraw_seconds: float = math.inf,
    can_stop: bool = True,
) -> None:
    """Show a job's progress from a fragment, and run the page again when it ends.

    `draw` draws each partial result in that fragment, so it must be cheap and hold no widget. With
    `redraw_seconds`, the whole page runs again for a new partial result, at most so often.
    """
    _note(job)
    shown, due, is_poll = job.status.latest, time.monotonic() + redraw_seconds, False

    @st.fragment(run_every=_SECONDS_BETWEEN_POLLS)
    def following() -> None:
        nonlocal is_poll
        if draw is not None and job.status.latest is not None:
            draw(job.status.latest)
        if (bar := _card(job, can_stop)) is not None:
            _show(bar, job)
        # Waiting here, and not for the next poll, shows the end at once and spares the server.
        has_ended = job.wait(0 if not is_poll else 1 if draw else 0.5)
        if has_ended or (job.status.latest is not shown and time.monotonic() > due):
            st.rerun()
        is_poll = True

    following()


def follow_rescoring(work: Workspace) -> None:
    """Follow the job that a stale headline waits for. Call it last, inside `unblocked`."""
    if work.rescorings:
        raise Unfinished(work.rescorings[0])


def wait(job: Job[Any], seconds: float, place: DeltaGenerator | None = None) -> bool:
    """Hold this run until the job ends, for at most `seconds`. Any click cuts it short."""
    _note(job)
    started, bar = time.monotonic(), None
    while (waited := time.monotonic() - started) < seconds:
        if job.wait(min(_SECONDS_BETWEEN_POLLS, seconds - waited)):
            break
        # Reading the session's state lets Streamlit stop the script, and sends nothing.
        session()
        if place is not None and waited > _SECONDS_TO_THE_BAR:
            with place.container():
                bar = bar or _card(job, can_stop=seconds == math.inf, prefix="wait")
            if bar is not None:
                _show(bar, job)
    if place is not None and bar is not None:
        place.empty()
    return job.has_ended


@contextmanager
def waiting_for_jobs(place: DeltaGenerator, seconds: float = math.inf) -> Iterator[None]:
    """Inside, a study's progress shows in `place`, which is an `st.empty()`."""
    earlier = waiting.set(partial(wait, seconds=seconds, place=place))
    try:
        yield
    finally:
        waiting.reset(earlier)


@contextmanager
def unblocked(place: DeltaGenerator) -> Iterator[list[Job[Any]]]:
    """A part of a page that ends where it needs a long job's result, and follows that job.

    Yields a list, which then holds the job.
    """
    unfinished: list[Job[Any]] = []
    try:
        with waiting_for_jobs(place, PATIENCE_SECONDS):
            yield unfinished
    except Unfinished as error:
        unfinished.append(job := error.job)
        if error.has_ended:
            with st.container(horizontal=True, vertical_alignment="center"):
                (st.error if job.status.error else st.info)(md(error))
                with suppress(StreamlitDuplicateElementKey):
                    st.button("Start again", f"again-{job.key}", on_click=job.discard)
        elif not error.is_followed:
            follow(job)


def _note(job: Job[Any]) -> None:
    """A job of the same name that this tab wanted in an earlier run is no longer wanted."""
    tab = session()
    for other, turn in list(tab.jobs.items()):
        if other.has_ended or other.key == job.key:
            tab.jobs.pop(other, None)
        elif other.label == job.label and turn < tab.turn and not other.is_lasting:
            other.discard()
    tab.jobs[job] = tab.turn


def _card(job: Job[Any], can_stop: bool, prefix: str = "follow") -> DeltaGenerator | None:
    """The style sheet floats it. Returns the place of its bar, unless another part of the page
    already shows this job."""
    key = f"job-{prefix}-{len(session().jobs)}-{job.key}"
    try:
        card = st.container(key=key, horizontal=True, vertical_alignment="center", wrap=False)
    except StreamlitDuplicateElementKey:
        return None
    with card:
        bar = st.empty()
        if can_stop:
            st.button("Stop", f"stop-{key}", icon=":material/stop:", on_click=job.stop)
    return bar


def _show(bar: DeltaGenerator, job: Job[Any]) -> None:
    status = job.status
    if status.place:
        said = f"{job.label} waits for other work to end. It is number {status.place} in line."
    elif warmed.is_set():
        said = f"{job.label}…"
    else:
        said = f"{job.label}… (the first start also compiles the search)"
    bar.progress(min(max(status.done, 0.0), 1.0), md(said))
