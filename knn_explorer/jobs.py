"""Long work on the visitor's own thread, with progress.

Streamlit stops a script only when it next calls Streamlit. Each progress report is such a call,
so a change of setting, or leaving, abandons the work there.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.startup import warmed
from knncore.progress import Progress

_SECONDS_BETWEEN_REPORTS = 0.1


@contextmanager
def job(label: str, slot: DeltaGenerator | None = None) -> Iterator[Progress]:
    """Give a progress callback. The style sheet floats the bar, and fades it in after a moment."""
    bar = st.empty() if slot is None else slot
    last_report = 0.0

    def progress(done: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report >= _SECONDS_BETWEEN_REPORTS:
            last_report = time.monotonic()
            waiting = "" if warmed.is_set() else " (the first start also compiles the search)"
            bar.progress(min(max(float(done), 0.0), 1.0), f"{label}…{waiting}")

    progress(0)
    try:
        yield progress
    except Exception:
        bar.empty()
        raise
    bar.empty()
