"""Long work on the visitor's own thread, with progress and a fair turn.

Streamlit stops a script only when it next calls Streamlit. Each progress report is such a call,
so a change of setting, or leaving, abandons the work there.
"""

import threading
import time
from collections.abc import Iterator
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
    bar, thread = st.empty() if slot is None else slot, threading.current_thread()
    started, last_report = time.monotonic(), 0.0

    def progress(done: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report < _SECONDS_BETWEEN_REPORTS:
            return
        share = min(max(float(done), 0.0), 1.0)
        if is_heavy or time.monotonic() - started > _LIGHT_SECONDS:
            waiting = "Waiting for other people's work to finish. You are number {} in line."
            slots.enter(lambda place: bar.progress(share, waiting.format(place)))
        compiling = "" if warmed.is_set() else " (the first start also compiles the search)"
        bar.progress(share, f"{label}…{compiling}")
        last_report = time.monotonic()

    _count(thread, 1)
    try:
        progress(0)
        yield progress
    except Exception:
        bar.empty()
        raise
    finally:
        if not _count(thread, -1):
            slots.leave(thread)
    bar.empty()


def others_are_computing() -> bool:
    me = threading.current_thread()
    with _lock:
        return any(jobs and t is not me and t.is_alive() for t, jobs in _jobs_of.items())


def _count(thread: threading.Thread, change: int) -> int:
    with _lock:
        _jobs_of[thread] = _jobs_of.get(thread, 0) + change
        return _jobs_of[thread]
