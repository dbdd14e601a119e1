"""Independent tasks over the same data, run here or on a caller's executor."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from itertools import islice
from typing import Any, Generic, TypeVar

from knncore.progress import Progress, part, silent

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# How often a caller who waits on an executor hears of progress, and so can stop.
_POLL_SECONDS = 0.2


class ParallelMap(Generic[Shared]):
    """Maps a function over tasks that share one value.

    An executor with a `share(value)` method is sent the value once, and tasks carry the handle
    that it returns. Any other is sent the value with each task.
    """

    def __init__(self, shared: Shared, executor: Executor | None = None) -> None:
        self._executor = executor
        share = getattr(executor, "share", None)
        self._shared: Any = shared if share is None else share(shared)

    def map(
        self,
        function: Callable[[Shared, Task, Progress], Result],
        tasks: Sequence[Task],
        progress: Progress | None = None,
        together: int = 1,
    ) -> Iterator[Result]:
        """Each task's result, in order. `function` must be importable, so that it pickles.

        Without an executor, `together` tasks run at once, so one's fit overlaps another's search.
        """
        report = progress or silent
        if self._executor is None and together > 1:
            yield from self._on_threads(function, tasks, report, together)
            return
        if self._executor is None:
            for step, task in enumerate(tasks):
                yield function(self._shared, task, part(progress, step, len(tasks)))
                report((step + 1) / len(tasks))
            return
        futures = [self._executor.submit(function, self._shared, task, silent) for task in tasks]
        try:
            for future in futures:
                yield _awaited(future, lambda: report(sum(f.done() for f in futures) / len(tasks)))
        finally:
            for future in futures:
                future.cancel()

    def _on_threads(
        self,
        function: Callable[[Shared, Task, Progress], Result],
        tasks: Sequence[Task],
        report: Progress,
        together: int,
    ) -> Iterator[Result]:
        """Few tasks run ahead of the caller, so one that pauses or stops soon costs nothing."""
        abandoned = threading.Event()

        def check(_: float) -> None:
            if abandoned.is_set():
                raise CancelledError

        # Not the shared pool: a task waits for its own search there, which could deadlock it.
        with ThreadPoolExecutor(together, "knncore-fold") as threads:
            started = (
                threads.submit(copy_context().run, function, self._shared, task, check)
                for task in tasks
            )
            ahead = deque(islice(started, together))
            try:
                for step in range(len(tasks)):
                    ahead.extend(islice(started, 1))
                    yield _awaited(ahead.popleft(), partial(report, step / len(tasks)))
                report(1.0)
            finally:
                abandoned.set()
                threads.shutdown(cancel_futures=True)


def _awaited(future: Future[Result], report: Callable[[], object]) -> Result:
    while True:
        is_finished = wait([future], _POLL_SECONDS).done
        report()
        if is_finished:
            return future.result()
