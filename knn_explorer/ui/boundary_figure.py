"""A model's boundary, or its surface, over the rows on a plane: alone, or several side by side.

It is Plotly's drawing of a `PlaneScene`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui.scene import Legend, axis_scene, plane_scene
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import GREY, RED, faded
from knncore.arrays import Floats
from knncore.studies.boundary import Backdrop, Picture
from knncore.studies.plane import Axis

_MOST_IN_LEGEND = 12


def boundary_figure(picture: Picture, height: int = 460) -> go.Figure:
    """Show `plane_note` beside it."""
    figure = panels_on(picture.backdrop, [f"K={picture.k}"], height)
    add_answers(figure, picture.backdrop, picture.values, 1)
    add_rows(figure, picture.backdrop, 1, size=7)
    return figure


def plane_note(back: Backdrop) -> str:
    """What a picture on this plane is a model of, and how many rows it shows, as plain text."""
    return plane_scene(back).note


def panels_on(back: Backdrop, titles: Sequence[str], height: int) -> go.Figure:
    """A row of empty panels on one plane, which zoom together. They count from 1."""
    figure = make_subplots(
        cols=len(titles),
        subplot_titles=list(titles),
        shared_yaxes=True,
        horizontal_spacing=0.015,
    )
    figure.update_annotations(font_size=14)
    figure.update_xaxes(**plane_axis(back.x)).update_yaxes(**plane_axis(back.y))
    for column in range(2, len(titles) + 1):
        figure.update_xaxes(matches="x", col=column).update_yaxes(title=None, col=column)
    lines = 1 + max(title.count("<br>") for title in titles)
    legend = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0}
    return figure.update_layout(
        height=height,
        margin={"l": 8, "r": 8, "t": 12 + 20 * lines, "b": 8},
        modebar_orientation="v",
        legend={**legend, "itemsizing": "constant"},
    )


def plane_axis(axis: Axis) -> dict[str, Any]:
    scene = axis_scene(axis, most_ticks=4)
    shown = {
        "title": {"text": chart_text(scene.label), "standoff": 10},
        "range": [scene.low, scene.high],
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
    }
    # Plotly's own ticks follow a zoom.
    if scene.is_number:
        return shown
    texts = [chart_text(text) for _, text in scene.ticks]
    return {**shown, "tickvals": [at for at, _ in scene.ticks], "ticktext": texts}


def add_answers(figure: go.Figure, back: Backdrop, values: np.ndarray, column: int) -> None:
    """`values` has a number, or a position in the classes, for each spot of the grid."""
    legend = plane_scene(back).legend
    colours = [look.colour for look in legend.looks]
    if legend.value_range is not None:
        low, high = legend.value_range
        look = {"colorscale": colours, "zmin": low, "zmax": high, "opacity": 0.85}
        bar = colour_bar(legend.target)
        add_field(figure, back, values.astype(np.float32), column, **look, **bar)
        figure.data[-1].showscale = column == 1
        return
    count = len(colours)
    scale = [
        ((at + edge) / count, faded(colour, 0.36))
        for at, colour in enumerate(colours)
        for edge in (0, 1)
    ]
    look = {"colorscale": scale, "zmin": -0.5, "zmax": count - 0.5, "showscale": False}
    add_field(figure, back, values.astype(np.int8), column, **look)


def add_differences(
    figure: go.Figure, back: Backdrop, sizes: Floats, column: int, **look: Any
) -> None:
    """Where models differ, from clear to red."""
    top = float(np.quantile(sizes, 0.995)) or float(sizes.max()) or 1.0
    scale = [(0, faded(RED, 0.0)), (1, faded(RED, 0.95))]
    add_field(
        figure, back, sizes.astype(np.float32), column, colorscale=scale, zmin=0, zmax=top, **look
    )


def add_field(
    figure: go.Figure, back: Backdrop, values: np.ndarray, column: int, **look: Any
) -> None:
    x, y, z = back.x.steps(back.cells), back.y.steps(back.cells), values.reshape(back.cells, -1)
    figure.add_heatmap(x=x, y=y, z=z, hoverinfo="skip", row=1, col=column, **look)


def colour_bar(title: str, **more: Any) -> dict[str, Any]:
    heading = {"text": chart_text(title, 28), "side": "right"}
    return {"colorbar": {"title": heading, "thickness": 10, "x": 1.0, **more}}


def add_rows(
    figure: go.Figure, back: Backdrop, column: int, size: float = 5, is_faint: bool = False
) -> None:
    """The first panel's rows make the legend."""
    scene = plane_scene(back)
    size *= 1 if len(scene.spots) <= 600 else 0.7
    if is_faint:
        marker = {"color": faded(GREY, 0.55), "size": 0.7 * size}
        at = {"x": scene.spots[:, 0], "y": scene.spots[:, 1], "row": 1, "col": column}
        figure.add_scatter(**at, mode="markers", marker=marker, showlegend=False, hoverinfo="skip")
        return
    for trace in row_traces(back, scene.spots, scene.targets, size):
        trace.showlegend = trace.showlegend and column == 1
        figure.add_trace(trace, row=1, col=column)


def row_traces(back: Backdrop, spots: Floats, targets: np.ndarray, size: float) -> list[go.Scatter]:
    """Rows in the colour and the shape of their class, or in the colour of their value."""
    traces = marked_rows(plane_scene(back).legend, spots, targets, size)
    return [trace.update(hoverinfo="skip") for trace, _ in traces]


def marked_rows(
    legend: Legend, spots: Floats, targets: np.ndarray, size: float
) -> list[tuple[go.Scatter, np.ndarray]]:
    """A trace for each class, or one for all values, with the positions of its rows."""
    plain = {"mode": "markers", "marker_size": size}
    if legend.value_range is not None:
        (low, high), colours = legend.value_range, [look.colour for look in legend.looks]
        trace = go.Scatter(x=spots[:, 0], y=spots[:, 1], showlegend=False, **plain)
        trace.marker.update(color=targets, colorscale=colours, cmin=low, cmax=high)
        trace.marker.line = {"width": 0.5, "color": GREY}
        return [(trace, np.arange(len(targets)))]
    marked = []
    for at in np.unique(targets).tolist():
        rows, look = np.flatnonzero(targets == at), legend.looks[at]
        trace = go.Scatter(x=spots[rows, 0], y=spots[rows, 1], name=chart_text(look.name), **plain)
        trace.update(legendgroup=str(at), showlegend=len(legend.looks) <= _MOST_IN_LEGEND)
        trace.marker.update(color=look.colour, symbol=look.shape)
        marked.append((trace, rows))
    return marked
