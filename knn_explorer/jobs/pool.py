"""Jobs: one `submit`, which gives progress, partial results, a result and Stop.

The operating system decides who computes, by the workers' priorities. Jobs wait in line here only
so that their memory stays bounded.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, TypeVar

import psutil

from knn_explorer.jobs.cache import Cache
from knn_explorer.jobs.messages import Channel, Packed
from knn_explorer.jobs.processes import Processes, Worker
from knn_explorer.jobs.worker import JobError, detached
from knncore import KNNError, caching
from knncore.progress import Progress

Result = TypeVar("Result")
State = Literal["waiting", "running", "finished", "stopped", "failed"]

QUICK_SECONDS = 1.0
"""A call in the page that is on course to need longer than this becomes a job."""
UNWATCHED_SECONDS = 120.0
"""A job that no page has looked at for so long ends. A hidden tab may look only once a minute."""
_UNWATCHED_SECONDS_IN_A_QUEUE = 5.0
_ENTRY_BYTES = 2_000
_DIED = (
    "The process that ran this job ended, most likely for lack of memory. Nothing is lost. Try "
    "again, or use fewer rows or columns."
)


@dataclass(frozen=True, eq=False)
class Request(Generic[Result]):
    """`key` stands for all that the result depends on."""

    key: str
    study: Callable[[Progress], Any]
    """It must pickle. It returns the result, or an iterator of ever fuller ones."""
    project: str
    label: str = ""
    """What a page calls it, such as "Scoring each K"."""
    is_public: bool = False
    """Nothing of the project's own goes into it, so other projects share the job and its result."""
    inputs: Mapping[Hashable, object] = field(default_factory=dict)
    """Large values that `study` may hold, each by a key that stands for it."""
    is_big: bool = False
    """It needs much memory."""
    table: Hashable = None
    """Requests with the same one share the engine's caches, such as that of learned maps."""
    keep: Callable[[Result], object] | None = None
    """Gets the last result once the job has finished or is stopped. Such a job is a lasting one:
    it goes on with nobody watching, and gives way to others from its start."""

    @property
    def owner(self) -> str | None:
        return None if self.is_public else self.project


@dataclass(eq=False)
class Status(Generic[Result]):
    state: State = "waiting"
    done: float = 0.0
    latest: Result | None = None
    size: int = 0
    error: Exception | None = None
    place: int = 0
    """In line, while it waits."""
    ticks: int = 0
    shared_ticks: int = 0
    """Of the worker's regular reports, those that came while another job was running."""


@dataclass(eq=False)
class _Run:
    """One computation, which several projects may be waiting for."""

    request: Request[Any]
    is_quick: bool = False
    status: Status[Any] = field(default_factory=Status)
    watchers: dict[str, float] = field(default_factory=dict)
    """When each of those projects last looked."""
    worker: Worker | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Job(Generic[Result]):
    """One project's hold on a computation."""

    def __init__(self, pool: "Pool", request: Request[Result], status: Status[Result]) -> None:
        self.status, self.key, self._project = status, request.key, request.project
        self.label, self.is_lasting = request.label, request.keep is not None
        self._pool, self._owner = pool, request.owner

    @property
    def has_ended(self) -> bool:
        return self.status.state not in ("waiting", "running")

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for its end, and return whether that came. This counts as watching it."""
        if not self.has_ended and (run := self._run()) is not None:
            run.watchers[self._project] = time.monotonic() + (seconds or 0)
            run.ended.wait(seconds)
        return self.has_ended

    def result(self) -> Any:
        """The latest, which is None until one has arrived. A job that failed raises its error."""
        if self.status.error is not None:
            raise detached(self.status.error)
        return self.status.latest

    def stop(self) -> None:
        """End it for this project, with what has arrived. It stays stopped until `discard`."""
        if (run := self._run()) is not None:
            self.status = self._pool._leave(run, self._project, is_remembered=True)

    def discard(self) -> None:
        """Stop it and drop what this project has of it, so that an equal request starts anew."""
        if (run := self._run()) is not None:
            self.status = self._pool._leave(run, self._project, is_remembered=False)
        self._pool.cache.drop(self._project, self.key)

    def _run(self) -> _Run | None:
        run = self._pool._runs.get((self._owner, self.key))
        return run if run is not None and run.status is self.status else None


class _TooSlow(Exception):
    pass


class Pool:
    """At once it runs `most` jobs and `most_big` big ones, and besides, as many lasting ones and
    as many quick calls."""

    def __init__(self, processes: Processes, cache: Cache, most: int, most_big: int) -> None:
        self.processes, self.cache, self._most = processes, cache, {False: most, True: most_big}
        self._runs: dict[tuple[str | None, Hashable], _Run] = {}
        self._lines: dict[tuple[bool, bool, bool], list[_Run]] = defaultdict(list)
        self._changed = threading.Condition()
        self._quick_calls: set[Request[Any]] = set()

    def submit(self, request: Request[Result], is_quick: bool = False) -> Job[Result]:
        """The job of an equal request, under way or cached, or else a new one.

        With `is_quick` it is first tried on this thread. But all pages share one interpreter, so
        while another thread is in such a call, a worker takes it if one can begin at once.
        """
        if (job := self.find(request)) is not None:
            return job
        run = _Run(request, is_quick)
        if is_quick and not (self._quick_calls and self._can_begin(run)):
            try:
                return Job(self, request, self._call(request))
            except _TooSlow:
                run.is_quick = False
        with self._changed:
            if (job := self.find(request)) is not None:
                return job
            self._runs[request.owner, request.key] = run
            run.watchers[request.project] = time.monotonic()
            self._line_of(run).append(run)
        threading.Thread(target=self._drive, args=(run,), name="job", daemon=True).start()
        return Job(self, request, run.status)

    def find(self, request: Request[Result]) -> Job[Result] | None:
        """As `submit`, but it starts nothing."""
        key, cache = request.key, self.cache
        with self._changed:
            status = cache.get(request.project, key) or cache.get(request.owner, key)
            if status is None and (run := self._runs.get((request.owner, key))) is not None:
                status, run.watchers[request.project] = run.status, time.monotonic()
        return None if status is None else Job(self, request, status)

    def forget(self, project: str) -> None:
        """End a project's jobs, and drop all that was computed for it, in workers too."""
        with self._changed:
            for run in list(self._runs.values()):
                self._leave(run, project, is_remembered=False)
            self.cache.forget(project)
            self.processes.forget(project)

    def close(self) -> None:
        """Stop every job. A lasting one keeps what it has."""
        with self._changed:
            for run in list(self._runs.values()):
                for project in list(run.watchers):
                    self._leave(run, project, is_remembered=True)
            self.processes.close()

    def _can_begin(self, run: _Run) -> bool:
        has_room = len(self._line_of(run)) < self._most[run.request.is_big]
        return has_room and self.processes.forks_at_once()

    def _call(self, request: Request[Result]) -> Status[Result]:
        started, status = time.monotonic(), Status[Result]("finished", 1.0)

        def progress(done: float) -> None:
            if (time.monotonic() - started) * (1 - done) / max(done, 0.2) > QUICK_SECONDS:
                raise _TooSlow

        earlier = caching.scope.set(scope := self._scope(request))
        self._quick_calls.add(request)
        try:
            status.latest = request.study(progress)
        except KNNError as error:
            status.state, status.error = "failed", detached(error)
        finally:
            self._quick_calls.discard(request)
            caching.scope.reset(earlier)
            self._keep_scope(request, scope)
        status.size = Packed.of(status.latest, request.inputs).size
        self._cache(request, request.owner, status)
        return status

    def _scope(self, request: Request[Any]) -> caching.Scope:
        key = caching.Scope, request.table
        scope = self.cache.get(request.owner, key) or caching.Scope()
        # A project's own rows may be put to a table that is everyone's.
        scope.parent = None if request.is_public else self.cache.get(None, key)
        return scope

    def _keep_scope(self, request: Request[Any], scope: caching.Scope) -> None:
        if scope.size:
            self.cache.put(request.owner, (caching.Scope, request.table), scope, scope.size)

    def _line_of(self, run: _Run) -> list[_Run]:
        return self._lines[run.request.is_big, run.request.keep is not None, run.is_quick]

    def _drive(self, run: _Run) -> None:
        """The thread that sees one run through the line and its worker."""
        line, status, error, is_reusable = self._line_of(run), run.status, None, False
        with self._changed:
            while (
                run in line and (place := line.index(run) + 1 - self._most[run.request.is_big]) > 0
            ):
                status.place = place
                self._changed.wait(1)
                self._end_if_unwatched(run)
            if run not in line:
                return
            status.place = 0
        try:
            run.worker = self.processes.take(run.request.owner)
            run.worker.wait_until_ready()
            error, is_reusable = (None, True) if run.ended.is_set() else self._talk(run, run.worker)
        except (*Channel.CLOSED, psutil.Error):
            error = JobError(_DIED)
        except Exception as unexpected:  # noqa: BLE001 - the page that asked raises it
            error = detached(unexpected)
        with self._changed:
            worker, run.worker = run.worker, None
            if worker is not None and is_reusable and not run.ended.is_set():
                self.processes.give_back(worker)
            elif worker is not None:
                worker.close()
            self._finish(run, error)

    def _talk(self, run: _Run, worker: Worker) -> tuple[Exception | None, bool]:
        """Returns the study's error, if any, and whether the worker can take another job."""
        request, status, channel = run.request, run.status, worker.channel
        inputs = request.inputs
        channel.send(Packed.of(request.study, inputs), list(inputs), request.keep is not None)
        while True:
            kind, value = channel.receive()
            if kind == "ended":
                return value
            if kind == "input":
                others = {key: each for key, each in inputs.items() if each is not inputs[value]}
                channel.send(Packed.of(inputs[value], others))
            elif kind == "cache":
                channel.send(self._scope(request).entries(value))
            elif kind == "result":
                self._note(run, latest=value.unpacked(inputs.__getitem__), size=value.size)
            else:
                shared = status.shared_ticks + (len(self._runs) > 1)
                self._note(
                    run, value[1], done=value[0], ticks=status.ticks + 1, shared_ticks=shared
                )

    def _note(self, run: _Run, cached: Sequence[caching.Entry] = (), **news: object) -> None:
        """What comes after a run's end, from a worker that is being killed, is dropped."""
        with self._changed:
            if not run.ended.is_set():
                vars(run.status).update(news, state="running")
                scope = self._scope(run.request)
                for entry in cached:
                    scope.put(entry)
                self._keep_scope(run.request, scope)
                self._end_if_unwatched(run)

    def _finish(self, run: _Run, error: Exception | None) -> None:
        if run.ended.is_set():
            return
        request, status = run.request, run.status
        status.error = error or _kept(request, status)
        status.state = "finished" if status.error is None else "failed"
        # A refusal holds for everyone. After any other failure, each may try again.
        is_final = error is None or (
            isinstance(error, KNNError) and not isinstance(error, JobError)
        )
        for owner in [request.owner] if is_final else run.watchers:
            self._cache(request, owner, status)
        self._end(run)

    def _leave(self, run: _Run, project: str, is_remembered: bool) -> Status[Any]:
        """Returns what `project` is left with. The run ends with its last watcher."""
        with self._changed:
            if run.ended.is_set() or run.watchers.pop(project, None) is None:
                return run.status
            status = replace(run.status) if run.watchers else run.status
            if is_remembered:
                status.error = _kept(run.request, status)
                self._cache(run.request, project, status)
            status.state = "stopped"
            if not run.watchers:
                self._end(run)
            return status

    def _end_if_unwatched(self, run: _Run) -> None:
        has_queue = len(self._line_of(run)) > self._most[run.request.is_big]
        patience = _UNWATCHED_SECONDS_IN_A_QUEUE if has_queue else UNWATCHED_SECONDS
        for project, looked in list(run.watchers.items()):
            if run.request.keep is None and time.monotonic() - looked > patience:
                self._leave(run, project, is_remembered=False)

    def _end(self, run: _Run) -> None:
        del self._runs[run.request.owner, run.request.key]
        self._line_of(run).remove(run)
        if run.worker is not None:
            run.worker.kill()
        run.ended.set()
        self._changed.notify_all()

    def _cache(self, request: Request[Any], owner: str | None, status: Status[Any]) -> None:
        self.cache.put(owner, request.key, status, status.size + _ENTRY_BYTES)


def _kept(request: Request[Result], status: Status[Result]) -> Exception | None:
    """Hand a lasting job's result over. Returns the error, if it can't be kept."""
    try:
        if request.keep is not None and status.latest is not None:
            request.keep(status.latest)
    except Exception as error:  # noqa: BLE001 - the page that asked raises it
        return detached(error)
    return None
