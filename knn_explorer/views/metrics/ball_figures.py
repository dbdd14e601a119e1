"""The shape of near: each metric's ball, side by side."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui.theme import GREY, faded, finished, metric_colour
from knncore.space.metrics import METRICS
from knncore.studies.metrics.balls import (
    EXAMPLES,
    Cloud,
    cosine_wedge,
    distances_on_plane,
    unit_ball,
)

WEDGE_DISTANCE = 0.05
_REACH = 1.7
_HEIGHT = 410
_AXIS = {
    "constrain": "domain",
    "showgrid": True,
    "fixedrange": True,
    "gridcolor": faded(GREY, 0.25),
    "zeroline": False,
}


def balls_figure(cloud: Cloud | None) -> go.Figure:
    """Without a `cloud`, Mahalanobis and Gower are drawn for unrelated features of one range."""
    towards, arm = (0.9, 0.6), _REACH
    outlines = {
        "manhattan": unit_ball(1),
        "euclidean": unit_ball(2),
        "chebyshev": unit_ball(np.inf),
        "cosine": cosine_wedge(towards, WEDGE_DISTANCE, 2 * _REACH),
        "mahalanobis": cloud.ellipse if cloud else unit_ball(2),
        "gower": cloud.gower_diamond if cloud else unit_ball(1),
        "hamming": np.array([[-arm, 0], [arm, 0], [0, 0], [0, arm], [0, -arm], [0, 0]]),
    }
    titles = [f"<b>{METRICS[name].label}</b><br>{METRICS[name].formula}" for name in outlines]
    figure = make_subplots(2, 4, subplot_titles=titles, vertical_spacing=0.14)
    for at, (name, outline) in enumerate(outlines.items()):
        place = {"row": 1 + at // 4, "col": 1 + at % 4}
        if cloud and name in ("mahalanobis", "gower"):
            dots = {"color": faded(GREY, 0.5), "size": 3}
            x, y = cloud.coordinates.T
            figure.add_scatter(x=x, y=y, mode="markers", marker=dots, **place)
        colour, (x, y) = metric_colour(name), outline.T
        line, fill = {"color": colour, "width": 3}, faded(colour, 0.25)
        figure.add_scatter(
            x=x, y=y, mode="lines", line=line, fill="toself", fillcolor=fill, **place
        )
        _add_centre(figure, towards if name == "cosine" else (0, 0), colour, place)
        figure.update_yaxes(scaleanchor=f"x{at + 1 if at else ''}", **place)
    return _finished(
        figure, _HEIGHT, range=[-_REACH, _REACH], tickvals=[-1, 0, 1], showticklabels=False
    )


def specialised_balls_figure(names: list[str]) -> go.Figure:
    """A row's first value runs up and its second across, as latitude and longitude do on a map."""
    examples, down = {name: EXAMPLES[name] for name in names}, -(-len(names) // 3)
    titles = [
        f"<b>{METRICS[name].label}</b>, within {example.radius:,g}<br>{METRICS[name].formula}"
        for name, example in examples.items()
    ]
    figure = make_subplots(down, 3, subplot_titles=titles, vertical_spacing=0.27)
    for at, (name, example) in enumerate(examples.items()):
        place, colour = {"row": 1 + at // 3, "col": 1 + at % 3}, metric_colour(name)
        up, across = example.steps
        figure.add_contour(
            x=across,
            y=up,
            z=np.minimum(distances_on_plane(name) / example.radius, 2).astype(np.float32),
            # Plotly fills what a constraint leaves out.
            contours={"type": "constraint", "operation": ">", "value": 1},
            fillcolor=faded(colour, 0.25),
            line={"color": colour, "width": 3},
            showscale=False,
            **place,
        )
        _add_centre(figure, (example.row[1], example.row[0]), colour, place)
        figure.update_xaxes(range=example.second, **place)
        figure.update_yaxes(range=example.first, scaleanchor=f"x{at + 1 if at else ''}", **place)
    return _finished(figure, 30 + 190 * down, tickfont_size=11)


def _add_centre(
    figure: go.Figure, spot: tuple[float, float], colour: str, place: dict[str, int]
) -> None:
    marker = {"color": colour, "size": 8}
    figure.add_scatter(x=spot[:1], y=spot[1:], mode="markers", marker=marker, **place)


def _finished(figure: go.Figure, height: int, **axis: Any) -> go.Figure:
    figure.update_xaxes(_AXIS | axis).update_yaxes(_AXIS | axis).update_annotations(font_size=14)
    margin = {"l": 8, "r": 8, "t": 46, "b": 8}
    return finished(figure, height, showlegend=False, hovermode=False, margin=margin)
