"""The one bounded pool of threads that every search in the process shares."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import wraps
from numbers import Integral
from typing import Any, TypeVar, cast

import joblib

from knncore.errors import KNNError

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_n_jobs: ContextVar[int | None] = ContextVar("n_jobs", default=None)
_count: int
_pool: ThreadPoolExecutor


def thread_count() -> int:
    """The threads that this call may use: the pool's, or fewer under a model's `n_jobs`.

    The pool starts with as many as the process has cores.
    """
    if (n_jobs := _n_jobs.get()) is None:
        return _count
    # As in scikit-learn, -1 is every core and -2 all but one.
    return min(n_jobs, _count) if n_jobs > 0 else max(1, _count + 1 + n_jobs)


def within_n_jobs(function: Function) -> Function:
    """Holds a function to the `n_jobs` of the model that is its first argument."""

    @wraps(function)
    def limited(*arguments: Any, **options: Any) -> Any:
        n_jobs = getattr(arguments[0] if arguments else options.get("model"), "n_jobs", None)
        if n_jobs is None:
            return function(*arguments, **options)
        if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or not n_jobs:
            raise KNNError(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for all.")
        earlier = _n_jobs.set(int(n_jobs))
        try:
            return function(*arguments, **options)
        finally:
            _n_jobs.reset(earlier)

    return cast(Function, limited)


def set_thread_count(count: int) -> None:
    """Resize the pool. Work already queued finishes on the old threads, which then end."""
    global _count, _pool
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise KNNError(f"The thread count is {count!r}. It must be a whole number, 1 or more.")
    _count = int(count)
    _pool = ThreadPoolExecutor(_count, thread_name_prefix="knncore")


def ordered_map(
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """`work` on each item, in order. It must be short, release the GIL and not use the pool.

    A caller has only two items a thread in the queue, so another caller's short job waits for
    those and no more. Closing the iterator cancels what has not started.
    """
    threads = thread_count()
    if len(items) == 1 or threads == 1:
        yield from map(work, items)
        return
    ahead: deque[Future[Result]] = deque()
    try:
        for item in items:
            ahead.append(_pool.submit(work, item))
            if len(ahead) >= (2 * threads if threads == _count else threads):
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        for future in ahead:
            future.cancel()


set_thread_count(joblib.cpu_count())
if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=lambda: set_thread_count(_count))
