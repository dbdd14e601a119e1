"""From the workspace to each of the Speed page's studies. Timings never use the shared cache."""

from collections.abc import Hashable, Iterator

from knn_explorer.state.workspace import Workspace
from knn_explorer.views.speed.names import TABLE
from knncore.progress import Progress
from knncore.studies.speed import workloads
from knncore.studies.speed.dial import Dial, dial, generated_table
from knncore.studies.speed.race import Race, race
from knncore.studies.speed.tree import Sheet, flat_sheet


def timed_on(work: Workspace, source: str) -> Hashable:
    """All of the workspace that a timing on this source depends on."""
    settings = work.settings
    if source != TABLE:
        return source, settings.k, settings.seed
    model = settings.changed(algorithm="auto", tuned=None).group("model")
    return work.key, settings.seed, *model.values()


def against_rows(
    work: Workspace, source: str, dimensions: int, budget: float, progress: Progress
) -> Iterator[Race]:
    k, seed = work.settings.k, work.settings.seed
    if source == TABLE:
        course = workloads.table_by_rows(work.model, work.data.X, work.data.y, seed)
    else:
        course = workloads.generated_by_rows(source, dimensions, k, seed)
    return race(course, budget, progress)


def against_dimensions(
    work: Workspace, source: str, budget: float, progress: Progress
) -> Iterator[Race]:
    k, seed = work.settings.k, work.settings.seed
    if source == TABLE:
        course = workloads.table_by_dimensions(work.model, work.data.X, work.data.y, seed)
    else:
        course = workloads.generated_by_dimensions(source, k, seed)
    return race(course, budget, progress)


def over_the_dial(
    work: Workspace, source: str, dimensions: int, budget: float, progress: Progress
) -> Iterator[Dial]:
    k, seed = work.settings.k, work.settings.seed
    if source == TABLE:
        return dial(work.model, work.data.X, work.data.y, seed, budget, progress)
    return dial(*generated_table(source, dimensions, k, seed), seed, budget, progress)


def sheet(work: Workspace) -> Sheet:
    label, seed = "Placing the rows", work.settings.seed
    return work.run(label, flat_sheet, work.model_any_k, work.data, work.axes, seed)
