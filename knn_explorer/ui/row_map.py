"""The map of the rows that Explore and Similar draw: a draft at once, and then its layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from knn_explorer.jobs.pool import Job
from knn_explorer.session.calls import result_of
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.jobs import follow
from knncore.arrays import Floats, Ints
from knncore.predict.estimators import NeighborsBase
from knncore.space.metrics import get_metric
from knncore.studies.row_map import Graph, draft_layout, layouts, map_rows, neighbour_graph


@dataclass(frozen=True, eq=False)
class RowMaps:
    """The same rows, laid out under each of some models' distances."""

    graphs: list[Graph]
    coordinates: list[Floats]
    layout: Job[list[Floats]] | None
    """The job that has not given its layout, while `spots` are drafts."""

    @property
    def rows(self) -> Ints:
        return self.graphs[0].rows

    def redraw_once_settled(self) -> None:
        """Call it last on the page. A layout that was stopped leaves the draft."""
        if self.layout is None:
            return
        if self.layout.status.state in ("stopped", "failed"):
            result_of(self.layout)
        follow(self.layout)


def row_maps(
    work: Workspace, models: Sequence[NeighborsBase], among: Ints | None = None
) -> RowMaps:
    """The last of `models` decides which rows may be drawn, of `among` or of all."""
    data, label = work.data, "Finding each row's neighbours"
    rows = work.run(label, map_rows, models[-1], data, work.drawn_validation, among)
    graphs = [work.run(label, neighbour_graph, m, data, rows.drawn, rows.fitted) for m in models]
    # Keyed on the graphs themselves, so that only a change of distance lays them out again.
    request = work.loader.calls.request("Laying out the map", layouts, graphs)
    key = work.loader.calls.key("map", [graph.digest for graph in graphs])
    job = work.loader.pool.submit(replace(request, key=key, is_big=False))
    if job.status.state == "finished":
        return RowMaps(graphs, job.result(), None)
    return RowMaps(graphs, [draft_layout(graph) for graph in graphs], job)


def about_map(work: Workspace, maps: RowMaps) -> list[str]:
    """What to bear in mind when reading it, as plain sentences."""
    drawn, rows = len(maps.rows), len(work.data.X)
    said = ["Distances on the map are only a guide: t-SNE keeps neighbours near, and little else."]
    if get_metric(work.settings.metric).supervised:
        said.append(
            f"The map's distance was learned without these {drawn:,} rows, or it would pull even "
            "random labels apart."
        )
    elif drawn < rows:
        said.append(f"It has {drawn:,} of the {rows:,} rows.")
    if drawn < rows:
        said.append("A neighbour that isn't on it is drawn among the rows most like it.")
    return said
