"""The colours, shapes and layout that every figure shares. They suit light and dark alike."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import hex_to_rgb, sample_colorscale

from knn_explorer.ui.text import capitalised
from knncore.evaluation.scores import Score
from knncore.space.metrics import METRICS

# Okabe and Ito's colours for colour-blind viewers, then three of Paul Tol's.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9",
    "#D55E00", "#BBB022", "#8866CC", "#44AA99", "#AA4466",
)  # fmt: skip
# Eleven shapes against ten colours give each of 100 classes a pair of its own.
SHAPES = (
    "circle", "square", "triangle-up", "diamond", "triangle-down", "cross",
    "star", "pentagon", "x", "triangle-left", "triangle-right",
)  # fmt: skip
# There are more metrics than colours. These are for those that seldom meet in one chart.
_MORE_METRIC_COLOURS = ("#A0703C", "#7A9A01", "#E8457C", "#6F7FA8", "#B04FC4", "#2F8F9D", "#D6409F")
BLUE, ORANGE, GREEN, PINK, SKY, RED = COLOURS[:6]
GREY = "#868C96"
VALUE_SCALE = "Viridis"
CLOSE_UP_LABEL: dict[str, Any] = {
    "text": "Close up",
    "x": 1,
    "y": 1,
    "xref": "paper",
    "yref": "paper",
    "yanchor": "bottom",
    "showarrow": False,
}


def class_colour(position: int) -> str:
    """The colour of the class at this position in label order, which is that of `classes_`."""
    return COLOURS[position % len(COLOURS)]


def class_shape(position: int) -> str:
    return SHAPES[position % len(SHAPES)]


def metric_colour(metric: str) -> str:
    colours = COLOURS + _MORE_METRIC_COLOURS
    return colours[list(METRICS).index(metric) % len(colours)]


def value_colours(count: int) -> list[tuple[int, ...]]:
    """Red, green and blue at even steps of the scale for a numeric target."""
    colours = sample_colorscale(VALUE_SCALE, count, colortype="tuple")
    return [tuple(round(255 * part) for part in colour) for colour in colours]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = hex_to_rgb(colour)
    return f"rgba({red},{green},{blue},{opacity})"


def finished(figure: go.Figure, height: int = 380, **layout: Any) -> go.Figure:
    """Tight margins, with the legend in a row on top."""
    # Assigned, since `update_layout` takes several times as long to parse its keys.
    own = figure.layout
    own.height, own.margin = height, own.margin.to_plotly_json() | {"l": 8, "r": 8, "t": 36, "b": 8}
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0, "title": {"text": ""}}
    own.legend = own.legend.to_plotly_json() | legend
    for axis in (*figure.select_xaxes(), *figure.select_yaxes()):
        axis.automargin = True
    return figure.update_layout(**layout)


def k_axis(ks: Sequence[int] | np.ndarray) -> dict[str, Any]:
    """An axis of K: logarithmic over a wide range, where the small Ks would be squeezed."""
    if ks[-1] <= 60 or ks[-1] < 10 * ks[0]:
        return {"title": "K", "tickformat": "d", "dtick": 1 if ks[-1] - ks[0] < 12 else None}
    ticks = [k for k in (1, 2, 5, 10, 20, 50, 100, 200, 500) if ks[0] <= k <= ks[-1]]
    return {"title": "K", "type": "log", "tickvals": ticks}


def score_range(score: Score, estimates: Iterable[tuple[float, float]]) -> list[float]:
    """Room for each value and its error, with no tick beyond a perfect score."""
    values, errors = np.nan_to_num([*estimates]).T
    perfect = float(score.higher_is_better)
    shortfalls = score.errors(values)
    least = max(0.0, float(min(shortfalls - errors)))
    most = float(max(shortfalls + errors))
    if most <= least:
        # A single value with no error still needs an axis of some width.
        most = 1.1 * least if least else 0.1
    room = 0.08 * (most - least)
    return sorted(perfect - score.sign * end for end in (least - room, most + room))


def score_axis(score: Score) -> dict[str, Any]:
    return {"title": capitalised(score.label), "tickformat": ".1~%" if score.as_percent else ".4~r"}
