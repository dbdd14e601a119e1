"""A call of a study as a request to the pool: what it is keyed on, and where it runs."""

import inspect
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ParamSpec, TypeVar

from knn_explorer.config import config
from knn_explorer.jobs.cluster import call
from knn_explorer.jobs.messages import digest
from knn_explorer.jobs.pool import Job, Pool, Request
from knn_explorer.jobs.worker import JobError
from knncore import Dataset
from knncore.predict.estimators import NeighborsBase
from knncore.space.metrics import get_metric

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

BIG_CELLS = 2_000_000
"""On more cells than this, a job needs much memory."""
QUICK_CELLS = 400_000
"""On more cells than this, every call is a job."""

waiting: ContextVar[Callable[[Job[Any]], object]] = ContextVar("waiting", default=Job.wait)
"""How this thread waits for a job. A page's way shows progress, and may give up."""


class Unfinished(Exception):
    """A job has no result to give: it is still under way, was stopped, or lost its worker.

    It is no KNNError, so that a page that does without a refused result doesn't pass over it.
    """

    def __init__(self, job: Job[Any], is_followed: bool = False) -> None:
        super().__init__(job.status.error or f"{job.label} was stopped.")
        self.job, self.is_followed = job, is_followed
        self.has_ended = job.status.state in ("stopped", "failed")


def result_of(job: Job[Result]) -> Result:
    """Wait for a job's last result. A refusal is raised, as it would be by the study itself."""
    if not job.has_ended:
        waiting.get()(job)
    if job.status.state not in ("finished", "failed") or isinstance(job.status.error, JobError):
        raise Unfinished(job)
    return job.result()


@dataclass(frozen=True, eq=False)
class Calls:
    """Runs studies for a project. A study is a module-level function, in a module that doesn't
    import Streamlit. It is given `progress`, and a cluster's `executor`, if it takes them.

    Its arguments may be anything that pickles, and are keyed on their contents. Those in `inputs`,
    which are the table and earlier results, are keyed on how they were made. Change no result.
    """

    pool: Pool
    project: str
    is_public: bool
    table: Hashable
    """Calls with the same one share the engine's caches."""
    cells: int = 0
    inputs: dict[Hashable, object] = field(default_factory=dict)

    def run(
        self,
        label: str,
        study: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """The cached result, or else that of a quick call here, or of a job."""
        request = self.request(label, study, *args, **kwargs)
        is_long = self.cells > QUICK_CELLS or any(map(_learns, args))
        is_remote = config().scheduler and "executor" in inspect.signature(study).parameters
        job = self.pool.submit(request, is_quick=not (is_long or is_remote))
        return self.known(result_of(job), request.key)

    def request(
        self, label: str, study: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> Request[Any]:
        bound, inputs = partial(call, study, args, kwargs, config().scheduler), dict(self.inputs)
        key, is_big = digest(bound, inputs), self.cells > BIG_CELLS
        return Request(key, bound, self.project, label, self.is_public, inputs, is_big, self.table)

    def key(self, *values: object) -> str:
        return digest(values, self.inputs)

    def known(self, value: Result, key: str) -> Result:
        """Have `key` stand for `value` in later calls, and so for the parts of a model or data."""
        parts = vars(value) if isinstance(value, NeighborsBase | Dataset) else {}
        for name, each in {"": value, **parts}.items():
            # Small values may be shared by chance, and would then change an unrelated call's key.
            if not isinstance(each, bool | int | float | str | tuple | None):
                self.inputs[f"{key}.{name}"] = each
        return value


def _learns(model: object) -> bool:
    """Whether it learns a metric, or embeds texts."""
    params = model.params() if isinstance(model, NeighborsBase) else None
    return params is not None and (params.text == "meaning" or get_metric(params.metric).supervised)
