"""Runs the Speed page's studies on the workspace."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from knn_explorer.jobs.pool import Job
from knn_explorer.session.calls import Result
from knn_explorer.session.workspace import Workspace
from knn_explorer.views.speed.names import TABLE
from knncore.arrays import Ints
from knncore.progress import Progress
from knncore.studies.similar import row_names
from knncore.studies.speed import workloads
from knncore.studies.speed.benchmark import Benchmark, benchmark
from knncore.studies.speed.recall_curve import RecallCurve, generated_table, recall_curve
from knncore.studies.speed.tree import FlatView, flat_view


@dataclass(frozen=True, eq=False)
class Timed:
    """What is timed: a kind of generated points, or else a table under its model."""

    source: str
    k: int
    seed: int
    model: Any = None
    X: Any = None
    y: Any = None


def timing(
    work: Workspace, study: Callable[..., Iterator[Result]], source: str, *more: float
) -> Job[Result]:
    """It is the project's own, since times depend on what else the server was doing."""
    timed, calls = Timed(source, work.settings.k, work.settings.seed), work.private
    if source == TABLE:
        model = work.finder.set_params(algorithm="auto")
        timed = replace(timed, model=model, X=work.data.X, y=work.data.y)
    else:
        calls = replace(calls, cells=0)
    return calls.pool.submit(calls.request("Timing", study, timed, *more))


def against_rows(
    on: Timed, dimensions: int, budget: float, progress: Progress
) -> Iterator[Benchmark]:
    if on.source == TABLE:
        series = workloads.table_by_rows(on.model, on.X, on.y, on.seed)
    else:
        series = workloads.generated_by_rows(on.source, dimensions, on.k, on.seed)
    return benchmark(series, budget, progress)


def against_dimensions(on: Timed, budget: float, progress: Progress) -> Iterator[Benchmark]:
    if on.source == TABLE:
        series = workloads.table_by_dimensions(on.model, on.X, on.y, on.seed)
    else:
        series = workloads.generated_by_dimensions(on.source, on.k, on.seed)
    return benchmark(series, budget, progress)


def lsh_recall(
    on: Timed, dimensions: int, budget: float, progress: Progress
) -> Iterator[RecallCurve]:
    if on.source == TABLE:
        return recall_curve(on.model, on.X, on.y, on.seed, budget, progress)
    table = generated_table(on.source, dimensions, on.k, on.seed)
    return recall_curve(*table, on.seed, budget, progress)


def tree_view(work: Workspace) -> FlatView:
    label, seed = "Transforming the rows", work.settings.seed
    return work.run(label, flat_view, work.finder_any_k, work.data, work.axes, seed)


def names_of(work: Workspace, rows: Ints) -> list[str]:
    return work.run("Reading the names", row_names, work.data).names.iloc[rows].tolist()
