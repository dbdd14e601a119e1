"""One search of a KD-tree, whole and close up, with a slider that the browser steps by itself."""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui.boundary_figure import plane_axis
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, CLOSE_UP_LABEL, GREEN, GREY, ORANGE, RED, faded, finished
from knn_explorer.views.speed.sentences import step_sentence
from knncore.arrays import Floats
from knncore.studies.speed.tree import FlatView, Step, TreeWalk

_CLICKABLE_CELLS = 50
# Each step is sent whole, so a very long search shows only its first steps and its last.
_MOST_STEPS = 80
_MOST_NAMED = 10
# The room for one rank's label, as shares of the close view.
_RANK_WIDTH, _LABEL_HEIGHT = 0.08, 0.055
_GAP = [np.nan, np.nan]
_SLIDER = {
    "pad": {"t": 48, "b": 0},
    "currentvalue": {"visible": False},
    "bgcolor": ORANGE,
    "activebgcolor": ORANGE,
    "borderwidth": 0,
    "ticklen": 0,
    "minorticklen": 0,
    "transition": {"duration": 0},
}


def tree_figure(view: FlatView, walk: TreeWalk, level: int, names: Sequence[str]) -> go.Figure:
    """`names` are the neighbours'. It opens on the last step."""
    figure = make_subplots(cols=2, horizontal_spacing=0.04)
    figure.update_xaxes(plane_axis(view.x)).update_yaxes(plane_axis(view.y))

    def add(spots: Floats, name: str | None = None, **look: Any) -> list[int]:
        for column in (1, 2):
            shown = {"name": name, "showlegend": bool(name) and column == 2, "hoverinfo": "skip"}
            at = {"x": spots[:, 0], "y": spots[:, 1], "row": 1, "col": column}
            figure.add_scatter(**at, **shown | look, legendgroup=name)
        return [len(figure.data) - 2, len(figure.data) - 1]

    pruned, opened, current, ball, best = _shapes(view, walk, walk.steps[-1])
    stepped = add(pruned, "Pruned", **_filled(GREY)) + add(opened, "Opened", **_filled(GREEN))
    cells = [cell for cell in walk.cells.values() if cell.depth < level]
    add(_apart(cell.cut for cell in cells if cell.cut is not None), **_line(BLUE, 1))
    boxes = [walk.cells[n] for n in walk.trace.pruned] + walk.leaves_visited
    add(_apart(_outline(cell.box) for cell in boxes), **_line(faded(GREY, 0.7), 0.7))
    add(view.coordinates, mode="markers", marker={"color": GREY, "size": 4})
    cross = {"symbol": "x-thin-open", "size": 9, "color": ORANGE, "line_width": 2.5}
    add(walk.query[None], "Query", mode="markers", marker=cross)
    stepped += add(current, **_line(ORANGE, 3)) + add(ball, **_line(RED, 1.5))
    ring = {"symbol": "circle-open", "color": RED, "size": 6, "line_width": 1.5}
    stepped += add(best, "Best", mode="markers", marker=ring)
    figure.data[-1].marker.size = 14
    across, up = np.meshgrid(view.x.steps(_CLICKABLE_CELLS), view.y.steps(_CLICKABLE_CELLS))
    unseen = {"mode": "markers", "hoverinfo": "none", "opacity": 0, "showlegend": False}
    figure.add_scatter(x=across.ravel(), y=up.ravel(), **unseen)
    figure.update_traces(unselected_marker_opacity=1)

    spans = np.zeros(2)
    for at, axis in enumerate((view.x, view.y)):
        reach = 1.8 * np.abs(walk.ball[:, at] - walk.query[at]).max() or (axis.high - axis.low) / 8
        low, high = max(walk.query[at] - reach, axis.low), min(walk.query[at] + reach, axis.high)
        figure.layout[f"{'xy'[at]}axis2"].range, spans[at] = [low, high], high - low

    labels, steps = _labels(view, walk, names, spans), []
    for at, step in enumerate(walk.steps):
        is_last = step is walk.steps[-1]
        if at < _MOST_STEPS - 1 or is_last:
            shapes = [shape for shape in _shapes(view, walk, step) for _ in (1, 2)]
            data = {axis: [shape[:, n].tolist() for shape in shapes] for n, axis in enumerate("xy")}
            said = f"Step {at + 1}. {step_sentence(walk, at)}"
            layout = {
                "annotations": [CLOSE_UP_LABEL, *(labels if is_last else [])],
                "title.text": said,
            }
            steps.append({"method": "update", "args": [data, layout, stepped], "label": at + 1})
    slider = {"steps": steps, "active": len(steps) - 1, **_SLIDER}
    return finished(figure, 430, sliders=[slider]).update_layout(
        yaxis2={"title": None, "showticklabels": False},
        annotations=[CLOSE_UP_LABEL, *labels],
        title={
            "text": said,
            "x": 0,
            "y": 0.99,
            "yanchor": "top",
            "font_size": 15,
            "font_weight": 700,
        },
        margin={"t": 44, "r": 150},
        legend={"orientation": "v", "x": 1.03, "y": 0.04, "yanchor": "top", "tracegroupgap": 0},
    )


def _shapes(view: FlatView, walk: TreeWalk, step: Step) -> list[Floats]:
    """The pruned cells, the opened ones, those that the step acts on, the ball and the best."""
    groups = (step.pruned, step.opened, step.nodes)
    cells = [_apart(_outline(walk.cells[n].region) for n in group) for group in groups]
    ball = walk.ball_at(step.radius) if np.isfinite(step.radius) else _apart([])
    return [*cells, ball, np.vstack([_GAP, view.coordinates[step.best]])]


def rank_labels(places: Floats) -> dict[int, str]:
    """By the point that it stands beside. Ranks whose labels would overlap share one.

    `places` are the points, nearest first, in widths and heights of their picture.
    """
    labels = {at: [at + 1] for at in range(len(places))}

    def overlap(left: int, right: int) -> bool:
        across, up = places[right] - places[left]
        return bool(abs(up) < _LABEL_HEIGHT and 0 <= across < _RANK_WIDTH * len(labels[left]))

    while pair := next((pair for pair in permutations(labels, 2) if overlap(*pair)), None):
        labels[pair[0]] += labels.pop(pair[1])
    return {at: ", ".join(map(str, sorted(ranks))) for at, ranks in labels.items()}


def _labels(
    view: FlatView, walk: TreeWalk, names: Sequence[str], spans: Floats
) -> list[dict[str, Any]]:
    """A rank beside each neighbour in the close view, and their names in a list beside it."""
    places = view.coordinates[walk.neighbours[:_MOST_NAMED]]
    beside = {"xref": "x2", "yref": "y2", "xanchor": "left", "xshift": 7, "showarrow": False}
    marks = [
        {"x": places[at, 0], "y": places[at, 1], "text": text, **beside}
        for at, text in rank_labels(places / spans).items()
    ]
    lines = [f"{n}. {chart_text(name, 20)}" for n, name in enumerate(names[:_MOST_NAMED], 1)]
    if len(names) > _MOST_NAMED:
        lines.append(f"and {len(names) - _MOST_NAMED} more")
    place = {"xanchor": "left", "yanchor": "top", "xshift": 6, "align": "left"}
    return [*marks, CLOSE_UP_LABEL | place | {"text": "<br>".join(lines)}]


def _filled(colour: str) -> dict[str, Any]:
    return {"fill": "toself", "fillcolor": faded(colour, 0.22), **_line(colour, 1)}


def _line(colour: str, width: float) -> dict[str, Any]:
    return {"mode": "lines", "line": {"color": colour, "width": width}}


def _outline(corners: Floats) -> Floats:
    (left, bottom), (right, top) = corners
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]])


def _apart(lines: Iterable[Floats]) -> Floats:
    """Many lines as one trace."""
    return np.vstack([_GAP, *(np.vstack([line, _GAP]) for line in lines)])
