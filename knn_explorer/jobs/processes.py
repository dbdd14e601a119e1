"""Starting worker processes, keeping a warm one ready, and ending them.

No library's pool fits. loky and Dask can't stop a task that has begun, and in loky one worker's
death fails every task. Pebble, like `multiprocessing`, runs `__main__` again in each worker, which
under Streamlit is the whole app.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psutil

from knn_explorer.jobs.messages import Channel

_IDLE_SECONDS = 60.0
# Ctrl+C reaches the whole group. The server ends its workers itself.
_START = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from knn_explorer.jobs.worker import main; main()"
)


class Worker:
    """The server's end of one process."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.owners: set[str | None] = set()
        """Whose data it has seen."""
        self.process: psutil.Process | None = None
        self.retiring: threading.Timer | None = None

    def wait_until_ready(self) -> None:
        if self.process is None:
            self.process = psutil.Process(self.channel.receive()[1])

    def kill(self) -> None:
        """Any thread may call it. The one that reads the channel then finds that closed."""
        if self.process is not None:
            with suppress(psutil.Error):
                self.process.kill()

    def close(self) -> None:
        self.kill()
        self.channel.close()


class Processes:
    """With `forks`, one process gets warm and forks the workers in milliseconds. Otherwise each
    starts afresh. `prepare` names modules to import first, or `module:function` to call."""

    def __init__(
        self, threads: int, prepare: Sequence[str] = (), forks: bool = sys.platform == "linux"
    ) -> None:
        self._options = {"threads": threads, "prepare": list(prepare), "forks": forks}
        self._idle: list[Worker] = []
        self._parent: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._lock = threading.RLock()

    def keep_one_ready(self) -> None:
        with self._lock:
            if not self._idle:
                self._idle.append(self._fork() if self._options["forks"] else self._spawn())

    def forks_at_once(self) -> bool:
        """Whether the process that forks the workers has said that it is warm."""
        with suppress(OSError):
            if self._parent is not None:
                return bool(self._parent[1].recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT))
        return False

    def take(self, owner: str | None) -> Worker:
        """The last one that worked for `owner`, which may still hold the table, or else any."""
        with self._lock:
            for worker in [w for w in self._idle if w.process and not w.process.is_running()]:
                self._retire(worker)
            self.keep_one_ready()
            worker = max(reversed(self._idle), key=lambda w: (owner in w.owners, bool(w.owners)))
            self._idle.remove(worker)
            if worker.retiring is not None:
                worker.retiring.cancel()
            worker.owners.add(owner)
            self.keep_one_ready()
            return worker

    def give_back(self, worker: Worker) -> None:
        with self._lock:
            self._idle.append(worker)
            worker.retiring = threading.Timer(_IDLE_SECONDS, self._retire, [worker])
            worker.retiring.daemon = True
            worker.retiring.start()

    def forget(self, owner: str) -> None:
        with self._lock:
            for worker in [each for each in self._idle if owner in each.owners]:
                self._retire(worker)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()
            if self._parent is not None:
                self._parent[0].kill()
                self._parent[1].close()

    def _retire(self, worker: Worker) -> None:
        with self._lock:
            if worker in self._idle:
                self._idle.remove(worker)
                worker.close()
                self.keep_one_ready()

    def _spawn(self) -> Worker:
        process: Any = self._start(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return Worker(Channel(process.stdout, process.stdin))

    def _fork(self) -> Worker:
        import fcntl

        if self._parent is None or self._parent[0].returncode is not None:
            ours, theirs = socket.socketpair()
            with theirs:
                self._parent = self._start(stdin=theirs), ours
        (its_reader, writer), (reader, its_writer) = os.pipe(), os.pipe()
        # A large pipe spares the reader many waits for the interpreter's lock. If the parent has
        # just died, the channel is found closed.
        with suppress(OSError):
            fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 2**20)
        with suppress(OSError):
            socket.send_fds(self._parent[1], [b"+"], [its_reader, its_writer])
        for pipe in (its_reader, its_writer):
            os.close(pipe)
        return Worker(Channel(os.fdopen(reader, "rb"), os.fdopen(writer, "wb")))

    def _start(self, **streams: Any) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-c", _START, json.dumps(self._options)]
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, **streams)
        threading.Thread(target=process.wait, name="reap-worker", daemon=True).start()
        return process
