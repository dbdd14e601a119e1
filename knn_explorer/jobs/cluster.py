"""Calling a study, with a Dask cluster as its executor where there is one."""

import inspect
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from knn_explorer.jobs.worker import JobError
from knncore.progress import Progress

PATIENCE_SECONDS = 5.0
"""To connect, and to find a worker. A job under way is given three times as long."""


def call(
    study: Callable[..., Any], args: Any, kwargs: Any, address: str | None, progress: Progress
) -> Any:
    """The study's result, or an iterator of them. It gets `progress` and `executor` if it has such
    parameters. `address` is the scheduler's."""
    takes = inspect.signature(study).parameters
    if address is not None and "executor" in takes:
        return _on_cluster(partial(study, *args, **kwargs), address, progress)
    return study(*args, **kwargs, **({"progress": progress} if "progress" in takes else {}))


def _on_cluster(study: Callable[..., Any], address: str, progress: Progress) -> Iterator[Any]:
    with connected(address) as cluster:

        def watching(done: float) -> None:
            cluster.check()
            progress(done)

        result = study(progress=watching, executor=cluster)
        yield from result if isinstance(result, Iterator) else [result]


class Cluster(Executor):
    """One job's connection. Closing it frees that job's data on the cluster."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor = client.get_executor(pure=False)
        self._last_seen_well = time.monotonic()

    def share(self, value: object) -> Any:
        """Send data once. As a task's result, not scattered, it outlives the worker that has it."""
        return self._client.submit(pickle.loads, pickle.dumps(value, protocol=5), pure=False)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(fn, *args, **kwargs)

    def check(self) -> None:
        """Refuse to go on waiting for a cluster that has lost its scheduler or all its workers."""
        if (waited := time.monotonic() - self._last_seen_well) < 1:
            return
        if self._client.status == "running" and self.has_workers():
            self._last_seen_well = time.monotonic()
        elif waited > 3 * PATIENCE_SECONDS:
            raise _refusal(self._address, "has lost its workers")

    def has_workers(self) -> bool:
        # Dask sets no limit of its own on the wait for a scheduler that is connected but silent.
        try:
            return bool(self._client.nthreads(callback_timeout=3 * PATIENCE_SECONDS))
        except TimeoutError as error:
            raise _refusal(self._address, "has stopped answering") from error


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except OSError as error:
        raise _refusal(address, "can't be reached") from error
    except TypeError as error:
        # Dask's complaint when a tls:// address comes with no SSL context.
        raise _refusal(address, "needs Dask's TLS settings, which this server lacks") from error
    try:
        cluster, deadline = Cluster(client, address), time.monotonic() + PATIENCE_SECONDS
        while not cluster.has_workers():
            if time.monotonic() > deadline:
                raise _refusal(address, "has no workers")
            time.sleep(0.1)
        yield cluster
    except (CancelledError, KilledWorker, OSError) as error:
        raise _refusal(address, "dropped the job") from error
    finally:
        with suppress(TimeoutError):
            client.close(timeout=PATIENCE_SECONDS)


def _refusal(address: str, trouble: str) -> JobError:
    return JobError(
        f"The cluster at {address} {trouble}. Try again, or ask whoever hosts this to check it "
        "or to unset KNN_SCHEDULER."
    )
