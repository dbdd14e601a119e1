"""How long calls report, and where they can be stopped."""

from collections.abc import Callable

Progress = Callable[[float], object]
"""Called on the caller's thread with the share done, 0 to 1. Raise from it to stop the call."""


def silent(done: float) -> None:
    """The progress callback of a caller who isn't watching."""


def part(progress: Progress | None, step: int, steps: int) -> Progress:
    """The callback for one of several equal steps, counted from 0."""
    if progress is None:
        return silent
    return lambda done: progress((step + done) / steps)
