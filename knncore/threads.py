"""The one bounded pool of threads that every search in the process shares."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

import joblib

from knncore.errors import KNNError

Item = TypeVar("Item")
Result = TypeVar("Result")

_count: int
_pool: ThreadPoolExecutor


def thread_count() -> int:
    """The size of the pool. It starts as the number of cores that the process may use."""
    return _count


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
    if len(items) == 1 or _count == 1:
        yield from map(work, items)
        return
    ahead: deque[Future[Result]] = deque()
    try:
        for item in items:
            ahead.append(_pool.submit(work, item))
            if len(ahead) >= 2 * _count:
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
