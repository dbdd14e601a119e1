"""Runs the Speed page's studies on the workspace. Timings never use the shared cache."""

from collections.abc import Hashable, Iterator

from knn_explorer.state.workspace import Workspace
from knn_explorer.views.speed.names import TABLE
from knncore.arrays import Ints
from knncore.progress import Progress
from knncore.studies.similar import row_names
from knncore.studies.speed import workloads
from knncore.studies.speed.benchmark import Benchmark, benchmark
from knncore.studies.speed.recall_curve import RecallCurve, generated_table, recall_curve
from knncore.studies.speed.tree import FlatView, flat_view


def timed_on(work: Workspace, source: str) -> Hashable:
    """All of the workspace that a timing on this source depends on."""
    settings = work.settings
    if source != TABLE:
        return source, settings.k, settings.seed
    model = settings.changed(algorithm="auto", tuned=None).group("model")
    return work.key, settings.seed, *model.values()


def against_rows(
    work: Workspace, source: str, dimensions: int, budget: float, progress: Progress
) -> Iterator[Benchmark]:
    k, seed = work.settings.k, work.settings.seed
    if source == TABLE:
        series = workloads.table_by_rows(work.finder, work.data.X, work.data.y, seed)
    else:
        series = workloads.generated_by_rows(source, dimensions, k, seed)
    return benchmark(series, budget, progress)


def against_dimensions(
    work: Workspace, source: str, budget: float, progress: Progress
) -> Iterator[Benchmark]:
    k, seed = work.settings.k, work.settings.seed
    if source == TABLE:
        series = workloads.table_by_dimensions(work.finder, work.data.X, work.data.y, seed)
    else:
        series = workloads.generated_by_dimensions(source, k, seed)
    return benchmark(series, budget, progress)


def lsh_recall(
    work: Workspace, source: str, dimensions: int, budget: float, progress: Progress
) -> Iterator[RecallCurve]:
    k, seed = work.settings.k, work.settings.seed
    if source == TABLE:
        return recall_curve(work.model, work.data.X, work.data.y, seed, budget, progress)
    return recall_curve(*generated_table(source, dimensions, k, seed), seed, budget, progress)


def tree_view(work: Workspace) -> FlatView:
    label, seed = "Transforming the rows", work.settings.seed
    return work.run(label, flat_view, work.finder_any_k, work.data, work.axes, seed)


def names_of(work: Workspace, rows: Ints) -> list[str]:
    return work.run("Reading the names", row_names, work.data).names.iloc[rows].tolist()
