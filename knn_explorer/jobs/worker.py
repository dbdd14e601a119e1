"""A worker process: it runs one study at a time, and lowers its own priority as that grows long."""

import gc
import importlib
import json
import math
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from copy import copy
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from knn_explorer.jobs.messages import Channel, Packed
from knncore import KNNError, caching
from knncore.threads import set_thread_count

_TICK_SECONDS = 0.25
_FULL_PRIORITY_SECONDS = 1.0
_NICE_A_DOUBLING, _NICE_OF_LASTING, _NICEST = 4, 19, 19


class JobError(KNNError):
    """The machinery failed and not the request, so another try may work."""


class WorkerBug(Exception):
    """An unexpected error in a worker. Its message is `without_message` of that error."""


def without_message(error: BaseException) -> str:
    """Its type and traceback, for a log. Its message might quote a user's cells."""
    remote = str(error) if isinstance(error, WorkerBug) else ""
    return "".join([f"{type(error).__name__}\n", *traceback.format_tb(error.__traceback__), remote])


def detached(error: Exception) -> Exception:
    """The error to send, keep or raise again. It has no traceback, which would hold the data."""
    if isinstance(error, MemoryError):
        return JobError("This job ran out of memory. Use fewer rows or columns, or try later.")
    is_safe = isinstance(error, KNNError | WorkerBug)
    return copy(error) if is_safe else WorkerBug(without_message(error))


def niceness(cpu_seconds: float, is_lasting: bool) -> int:
    """By the time that a job has had, so that one that was kept waiting loses nothing by it."""
    doublings = math.ceil(math.log2(max(1, cpu_seconds / _FULL_PRIORITY_SECONDS)))
    return min(_NICEST, max(_NICE_A_DOUBLING * doublings, _NICE_OF_LASTING if is_lasting else 0))


def main() -> None:
    """Get warm. Then serve on the standard streams, or fork a worker for each pair of pipes."""
    reader, writer = os.dup(0), os.dup(1)
    # Whatever a library prints goes to the log, and not into the channel.
    os.dup2(2, 1)
    options = json.loads(sys.argv[1])
    # A fork copies no threads, so the engine must start none before it.
    set_thread_count(1)
    for name in options["prepare"]:
        module, _, function = name.partition(":")
        imported = importlib.import_module(module)
        if function:
            getattr(imported, function)()
    set_thread_count(options["threads"])
    threadpool_limits(options["threads"])
    gc.freeze()
    if options["forks"]:
        reader, writer = _fork_on_request(socket.socket(fileno=reader))
    _Worker(Channel(os.fdopen(reader, "rb"), os.fdopen(writer, "wb"))).serve()


def _fork_on_request(requests: socket.socket) -> list[int]:
    """Returns only in a child, with its pipes."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with suppress(ConnectionError):
        requests.send(b"warm")
        while pipes := socket.recv_fds(requests, 1, 2)[1]:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for stream in (requests.detach(), 0):
                    os.close(stream)
                return pipes
            for pipe in pipes:
                os.close(pipe)
    os._exit(0)


class _ServersScope(caching.Scope):
    """The server's caches for a job's table. Each is fetched when it is first read, and what is
    added is sent back, so that no worker learns or embeds what an earlier one did."""

    def __init__(self, fetch: Callable[[str], list[caching.Entry]]) -> None:
        super().__init__()
        self.added, self._fetch, self._fetched = SimpleQueue[caching.Entry](), fetch, set[str]()

    def get(self, cache: str, key: Hashable) -> caching.Entry | None:
        self._require(cache)
        return super().get(cache, key)

    def entries(self, cache: str) -> list[caching.Entry]:
        self._require(cache)
        return super().entries(cache)

    def put(self, entry: caching.Entry) -> None:
        super().put(entry)
        self.added.put(entry)

    def _require(self, cache: str) -> None:
        with self._lock:
            if cache not in self._fetched:
                self._fetched.add(cache)
                for entry in self._fetch(cache):
                    super().put(entry)


class _Worker:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._inbox = channel, SimpleQueue[Any]()
        self._asking = threading.Lock()
        self._inputs: dict[Hashable, object] = {}
        self._done, self._nice = 0.0, 0

    def serve(self) -> None:
        # Short of memory, Linux then kills a worker and not the server.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        threading.Thread(target=self._listen, daemon=True).start()
        self._send("ready", os.getpid())
        while True:
            call, keys, is_lasting = self._inbox.get()
            self._inputs = {key: self._inputs[key] for key in keys if key in self._inputs}
            self._done, ended = 0.0, threading.Event()
            caching.shared = self._scope = _ServersScope(partial(self._ask, "cache"))
            ticker = threading.Thread(target=self._tick, args=(ended, is_lasting), daemon=True)
            ticker.start()
            error = self._run(call)
            ended.set()
            ticker.join()
            self._send_progress()
            # A process can't raise its priority again, so one that has lowered it is not reused.
            self._send("ended", (error, self._nice == 0))

    def _run(self, call: Packed) -> Exception | None:
        try:
            study: Callable[..., Any] = call.unpacked(self._input)
            result = study(self._report)
            for each in result if isinstance(result, Iterator) else [result]:
                self._send("result", Packed.of(each, self._inputs))
        except Exception as error:  # noqa: BLE001 - the page that asked raises it
            return detached(error)
        return None

    def _report(self, done: float) -> None:
        self._done = float(done)

    def _input(self, key: Hashable) -> object:
        if key not in self._inputs:
            self._inputs[key] = self._ask("input", key).unpacked(self._input)
        return self._inputs[key]

    def _ask(self, kind: str, question: object) -> Any:
        with self._asking:
            self._send(kind, question)
            return self._inbox.get()[0]

    def _send(self, kind: str, value: object) -> None:
        try:
            self._channel.send(kind, value)
        except OSError:
            os._exit(0)

    def _listen(self) -> None:
        """The server's end closes however it ends, so no worker outlives it."""
        try:
            while True:
                self._inbox.put(self._channel.receive())
        finally:
            os._exit(0)

    def _tick(self, ended: threading.Event, is_lasting: bool) -> None:
        started = time.process_time()
        while not ended.wait(_TICK_SECONDS):
            if (nice := niceness(time.process_time() - started, is_lasting)) > self._nice:
                _lower_priority(nice - self._nice)
                self._nice = nice
            self._send_progress()

    def _send_progress(self) -> None:
        added = self._scope.added
        self._send("progress", (self._done, [added.get() for _ in range(added.qsize())]))


def _lower_priority(by: int) -> None:
    own = psutil.Process()
    if sys.platform == "win32":
        own.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        return
    nice = own.nice() + by
    # On Linux each thread has a priority of its own, which the threads that it starts inherit.
    for task in [each.id for each in own.threads()] if sys.platform == "linux" else [own.pid]:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, task, nice)
