"""Turns for heavy jobs: a few run at once, and the rest wait in order."""

import threading
from collections.abc import Callable

_SECONDS_BETWEEN_LOOKS = 0.2


class Slots:
    """A turn belongs to a thread, so one that dies with its visitor gives its turn back."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._line: list[threading.Thread] = []
        self._changed = threading.Condition()

    def enter(self, waiting: Callable[[int], object]) -> None:
        """Return once it is this thread's turn. Until then, tell `waiting` its place in line.

        `waiting` may raise to give up. Call `leave` either way.
        """
        while (place := self._place()) > 0:
            waiting(place)
            with self._changed:
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)

    def leave(self, thread: threading.Thread) -> None:
        with self._changed:
            if thread in self._line:
                self._line.remove(thread)
                self._changed.notify_all()

    def _place(self) -> int:
        me = threading.current_thread()
        with self._changed:
            self._line = [thread for thread in self._line if thread.is_alive()]
            if me not in self._line:
                self._line.append(me)
            return self._line.index(me) + 1 - self._count
