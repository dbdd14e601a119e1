"""A study on a thread of its own, which goes on through clicks, reloads and a lost connection."""

import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import streamlit as st

from knn_explorer.hosting.jobs import show_progress, turn
from knncore.progress import Progress

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.15


class _StoppedError(Exception):
    pass


class Background(Generic[Result]):
    """Runs until the study ends, `stop` is called, or nothing refers to this any longer."""

    def __init__(self, study: Callable[[Progress], Iterator[Result]], is_heavy: bool) -> None:
        self.latest: Result | None = None
        self.done = 0.0
        self.place = 0
        """In the line for a turn, or 0 while it computes."""
        self.error: Exception | None = None
        self.is_running = True
        arguments = weakref.ref(self), study, is_heavy
        threading.Thread(target=_run, args=arguments, name="study", daemon=True).start()

    def watch(self, label: str) -> Iterator[Result]:
        """Show its progress on the page, and yield `latest` as it changes, until it has ended."""
        bar, seen, shown = st.empty(), None, None
        while self.is_running:
            # A stream of redraws keeps a slow browser from ever drawing the rest of the page.
            if (now := (self.done, self.place)) != shown:
                show_progress(bar, label, *now)
                shown = now
            # Reading the session's state lets Streamlit stop the script, and sends nothing.
            st.session_state.get("visitor")
            if (latest := self.latest) is not None and latest is not seen:
                seen = latest
                yield latest
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        bar.empty()

    def stop(self) -> None:
        """`latest` stays as it is now. The thread ends when it next reports its progress."""
        self.is_running = False


def _run(
    handle: "weakref.ref[Background[Result]]",
    study: Callable[[Progress], Iterator[Result]],
    is_heavy: bool,
) -> None:
    def report(**fields: object) -> None:
        background = handle()
        if background is None or not background.is_running:
            raise _StoppedError
        vars(background).update(fields)

    try:
        with turn(is_heavy) as wait:

            def progress(done: float) -> None:
                wait(lambda place: report(place=place))
                report(done=done, place=0)

            progress(0)
            for result in study(progress):
                report(latest=result)
        report(is_running=False)
    except _StoppedError:
        pass
    except Exception as error:  # noqa: BLE001 - the page that watches raises it
        if (background := handle()) is not None and background.is_running:
            background.error, background.is_running = error, False
