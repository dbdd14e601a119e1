"""Turns for long jobs: a few compute at once, and a shorter one goes before a longer one."""

import itertools
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

_SECONDS_BETWEEN_LOOKS = 0.2
_FIRST_TURN_SECONDS = 2.0
# Jobs of a like length go in order of arrival. Taking turns would make all of them finish last.
_LEVEL_FACTOR = 16


@dataclass(eq=False)
class _Job:
    is_heavy: bool
    arrival: int
    """That of its thread's first job, so that a page with two doesn't queue twice."""
    seconds: float = 0.0
    """How long it has had a turn."""
    resumed: float | None = None

    @property
    def level(self) -> int:
        """0 for the first turn, and one more each time that `seconds` grows by the factor."""
        return math.ceil(math.log(max(1, self.seconds / _FIRST_TURN_SECONDS), _LEVEL_FACTOR))


class Slots:
    """A turn belongs to a thread, so one that dies with its visitor gives its turn back."""

    def __init__(self, count: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._count, self._clock = count, clock
        self._jobs: dict[threading.Thread, _Job] = {}
        self._arrivals: WeakKeyDictionary[threading.Thread, int] = WeakKeyDictionary()
        self._numbers = itertools.count()
        self._changed = threading.Condition()

    def enter(self, waiting: Callable[[int], object], is_heavy: bool = False) -> None:
        """Return once it is this thread's turn. Until then, tell `waiting` its place in line.

        Call it again at each pause, where the turn may pass to a job that has had less time.
        `waiting` may raise to give up. Call `leave` either way.
        """
        with self._changed:
            thread = threading.current_thread()
            arrival = self._arrivals.setdefault(thread, next(self._numbers))
            job = self._jobs.setdefault(thread, _Job(is_heavy, arrival))
            job.is_heavy |= is_heavy
            job.seconds += 0 if job.resumed is None else self._clock() - job.resumed
        while (place := self._place(job)) > 0:
            waiting(place)
            with self._changed:
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)
        job.resumed = self._clock()

    def leave(self, thread: threading.Thread) -> None:
        with self._changed:
            if self._jobs.pop(thread, None) is not None:
                self._changed.notify_all()

    def _place(self, own: _Job) -> int:
        with self._changed:
            self._jobs = {thread: job for thread, job in self._jobs.items() if thread.is_alive()}
            jobs = list(self._jobs.values())
        # A paused job keeps its memory, so heavy ones start only as earlier ones end.
        held_back = [job for job in jobs if job.is_heavy][self._count :]
        line = sorted(jobs, key=lambda job: (job in held_back, job.level, job.arrival))
        return line.index(own) + 1 - self._count
