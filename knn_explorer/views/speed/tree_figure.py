"""A KD-tree's splits level by level, beside the cells that one query visits and prunes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui.boundary_figure import plane_axis
from knn_explorer.ui.theme import BLUE, GREEN, GREY, ORANGE, RED, faded, finished
from knncore.arrays import Floats
from knncore.studies.speed.tree import FlatView, TreeWalk

_CLICKABLE_CELLS = 50
_GAP = [np.nan, np.nan]


def tree_figure(view: FlatView, walk: TreeWalk, level: int) -> go.Figure:
    titles = (f"The splits down to level {level}", "One query's search")
    figure = make_subplots(
        cols=2, subplot_titles=titles, shared_yaxes=True, horizontal_spacing=0.02
    ).update_annotations(font_size=15)

    def add(column: int, spots: Floats, name: str | None = None, **look: Any) -> None:
        shown = {"name": name, "showlegend": name is not None, "hoverinfo": "skip"}
        figure.add_scatter(x=spots[:, 0], y=spots[:, 1], **shown | look, row=1, col=column)

    pruned, visited = [walk.cells[number] for number in walk.trace.pruned], walk.leaves_visited
    for cells, name, colour in ((pruned, "Pruned", GREY), (visited, "Visited", GREEN)):
        for at, cell in enumerate(cells):
            fill = {"fill": "toself", "fillcolor": faded(colour, 0.2), "legendgroup": name}
            add(2, _outline(cell.region), None if at else name, **_line(colour, 1.5), **fill)
    add(2, _apart(_outline(cell.box) for cell in pruned + visited), **_line(faded(GREY, 0.7), 0.7))
    for column in (1, 2):
        add(column, view.spots, mode="markers", marker={"color": GREY, "size": 4})

    cuts = [(cell.depth + 1, cell.cut) for cell in walk.cells.values() if cell.cut is not None]
    add(1, _apart(cut for at, cut in cuts if at < level), "Earlier splits", **_line(BLUE, 1.5))
    add(1, _apart(cut for at, cut in cuts if at == level), "This level's", **_line(ORANGE, 3))
    add(2, walk.ball, **_line(RED, 1.5))
    near = {"mode": "markers", "marker": {"color": RED, "size": 5}}
    add(2, view.spots[walk.neighbours], "Neighbours", **near)

    across, up = np.meshgrid(view.x.steps(_CLICKABLE_CELLS), view.y.steps(_CLICKABLE_CELLS))
    grid = np.column_stack([across.ravel(), up.ravel()])
    cross = {"symbol": "x-thin-open", "size": 10, "color": RED, "line_width": 2.5}
    for column in (1, 2):
        add(
            column, walk.query[None], "Query" if column == 2 else None, mode="markers", marker=cross
        )
        add(column, grid, mode="markers", hoverinfo="none", opacity=0)
    figure.update_traces(unselected_marker_opacity=1)
    figure.update_xaxes(plane_axis(view.x)).update_yaxes(plane_axis(view.y))
    return finished(figure, 390).update_layout(legend_y=1.09, margin_t=56, yaxis2_title=None)


def _line(colour: str, width: float) -> dict[str, Any]:
    return {"mode": "lines", "line": {"color": colour, "width": width}}


def _outline(corners: Floats) -> Floats:
    (left, bottom), (right, top) = corners
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]])


def _apart(lines: Iterable[Floats]) -> Floats:
    """Many lines as one trace."""
    return np.vstack([_GAP, *(np.vstack([line, _GAP]) for line in lines)])
