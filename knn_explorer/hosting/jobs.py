"""Long work on the visitor's own thread, with progress and a fair turn.

Streamlit stops a script only when it next calls Streamlit. Each progress report is such a call,
so a change of setting, or leaving, abandons the work there.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.hosting.shared import slots
from knn_explorer.hosting.warming import warmed
from knncore.progress import Progress

HEAVY_CELLS = 2_000_000
"""A job on more cells than this waits for its turn before it takes any memory."""
_SECONDS_BETWEEN_REPORTS = 0.1
# Any job runs this long without a turn, so that a slider never queues behind someone's tuning.
_LIGHT_SECONDS = 2.0

_jobs_of: WeakKeyDictionary[threading.Thread, int] = WeakKeyDictionary()
_lock = threading.Lock()


@contextmanager
def job(
    label: str, slot: DeltaGenerator | None = None, is_heavy: bool = False
) -> Iterator[Progress]:
    """Give a progress callback. The style sheet floats the bar, and fades it in after a moment."""
    bar, last_report = st.empty() if slot is None else slot, 0.0

    def progress(done: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report < _SECONDS_BETWEEN_REPORTS:
            return
        wait(lambda place: show_progress(bar, label, done, place))
        show_progress(bar, label, done)
        last_report = time.monotonic()

    try:
        with turn(is_heavy) as wait:
            progress(0)
            yield progress
    except Exception:
        bar.empty()
        raise
    bar.empty()


def show_progress(bar: DeltaGenerator, label: str, done: float, place: int = 0) -> None:
    """`place` is the job's place in line, or 0 while it computes."""
    compiling = "" if warmed.is_set() else " (the first start also compiles the search)"
    waiting = f"Waiting for other people's work to finish. You are number {place} in line."
    bar.progress(min(max(float(done), 0.0), 1.0), waiting if place else f"{label}…{compiling}")


@contextmanager
def turn(is_heavy: bool) -> Iterator[Callable[[Callable[[int], object]], None]]:
    """Count a job on this thread. Give a function that waits for its turn, once it needs one."""
    thread, started = threading.current_thread(), time.monotonic()

    def wait(waiting: Callable[[int], object]) -> None:
        if is_heavy or time.monotonic() - started > _LIGHT_SECONDS:
            slots.enter(waiting, is_heavy)

    _count(thread, 1)
    try:
        yield wait
    finally:
        if not _count(thread, -1):
            slots.leave(thread)


def others_are_computing() -> bool:
    me = threading.current_thread()
    with _lock:
        return any(jobs and t is not me and t.is_alive() for t, jobs in _jobs_of.items())


def _count(thread: threading.Thread, change: int) -> int:
    with _lock:
        _jobs_of[thread] = _jobs_of.get(thread, 0) + change
        return _jobs_of[thread]
