"""Independent tasks over the same data, run here or on a caller's executor."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, wait
from typing import Any, Generic, TypeVar

from knncore.progress import Progress, part, silent

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# How often a caller who waits on an executor hears of progress, and so can stop.
_POLL_SECONDS = 0.2


class Fanout(Generic[Shared]):
    """An executor with a `share(value)` method is sent the data once, and tasks carry the handle
    that it returns. Any other is sent the data with each task."""

    def __init__(self, shared: Shared, executor: Executor | None = None) -> None:
        self._executor = executor
        share = getattr(executor, "share", None)
        self._shared: Any = shared if share is None else share(shared)

    def map(
        self,
        function: Callable[[Shared, Task, Progress], Result],
        tasks: Sequence[Task],
        progress: Progress | None = None,
    ) -> Iterator[Result]:
        """Each task's result, in order. `function` must be importable, so that it pickles."""
        report = progress or silent
        if self._executor is None:
            for step, task in enumerate(tasks):
                yield function(self._shared, task, part(progress, step, len(tasks)))
                report((step + 1) / len(tasks))
            return
        futures = [self._executor.submit(function, self._shared, task, silent) for task in tasks]
        try:
            for future in futures:
                while True:
                    finished = wait([future], _POLL_SECONDS).done
                    report(sum(other.done() for other in futures) / len(futures))
                    if finished:
                        break
                yield future.result()
        finally:
            for future in futures:
                future.cancel()
