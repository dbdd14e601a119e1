"""The map of the rows that Explore and Similar draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from knn_explorer.session.calls import result_of
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.boundary_figure import colour_bar, marked_rows
from knn_explorer.ui.scene import Legend, Look, MapScene, legend_of
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import SKY, finished
from knncore.arrays import Floats, Ints
from knncore.predict.estimators import NeighborsBase
from knncore.space.metrics import get_metric
from knncore.studies.boundary import value_range
from knncore.studies.row_map import Graph, layouts, map_rows, neighbour_graph
from knncore.studies.similar import row_names


@dataclass(frozen=True, eq=False)
class RowMaps:
    """The same rows, laid out under each of some models' distances."""

    graphs: list[Graph]
    coordinates: list[Floats]

    @property
    def rows(self) -> Ints:
        return self.graphs[0].rows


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
    job = work.loader.pool.submit(replace(request, key=key, is_big=False), is_quick=True)
    return RowMaps(graphs, result_of(job))


def map_scene(work: Workspace, maps: RowMaps) -> MapScene:
    """In the colours of the target, if there is one."""
    legend = Legend("", (Look("", SKY),), None)
    if work.classes:
        legend = legend_of(work.data.y.name, sorted(work.classes))
    elif work.data.has_target:
        legend = legend_of(work.data.y.name, None, value_range(work.data.y.to_numpy()))
    names, targets = names_and_targets(work, maps.rows)
    return MapScene(legend, maps.rows, names, targets, maps.coordinates)


def names_and_targets(work: Workspace, rows: Ints) -> tuple[list[str], np.ndarray]:
    """Of any rows, as a `MapScene` has them."""
    names = work.run("Reading the names", row_names, work.data).names.iloc[rows].tolist()
    if not work.data.has_target:
        return names, np.zeros(len(rows), int)
    y = work.data.y.iloc[rows]
    return names, pd.Index(sorted(work.classes)).get_indexer(y) if work.classes else y.to_numpy()


def map_figure(scene: MapScene) -> go.Figure:
    """Plotly's drawing of the last panel. A point's `customdata` is its position in the data."""
    size, figure = float(np.clip(220 / np.sqrt(len(scene.rows)), 4, 10)), go.Figure()
    for trace, some in marked_rows(scene.legend, scene.panels[-1], scene.targets, size):
        trace.update(
            unselected={"marker": {"opacity": 1}},
            customdata=scene.rows[some].tolist(),
            text=[chart_text(scene.names[at], 70) for at in some],
            hoverinfo="text",
            showlegend=bool(trace.showlegend and scene.legend.target),
        )
        if scene.legend.value_range is not None:
            trace.marker.update(colour_bar(scene.legend.target, x=1.02), line_width=0)
        figure.add_trace(trace)
    hidden = {"visible": False, "range": [-0.03, 1.03]}
    return finished(figure, 440, xaxis=hidden, yaxis=hidden, margin_t=8, uirevision="map")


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
