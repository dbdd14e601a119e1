"""What the target and the features hold."""

from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui.date_ticks import plotly_date_ticks
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, class_colour, finished
from knncore.data.dates import date_text
from knncore.data.wording import span
from knncore.studies.distributions import Distribution, Distributions

ACROSS = 2
_MOST_SLANTED_LABELS = 6
_ROW_HEIGHT = 200


def target_figure(target: Distribution) -> go.Figure:
    """The class balance, or the spread of a numeric target."""
    counts = target.counts[0]
    bars = go.Bar(y=counts, marker_color=BLUE, **_bars(target))
    if target.edges is None:
        bars.marker.color = [class_colour(at) for at in range(len(counts))]
        if len(counts) <= 8:
            bars.update(text=[f"{share:.1%}" for share in counts / counts.sum()], textangle=0)
            bars.update(textposition="outside", cliponaxis=False)
    axis = {"title": chart_text(target.name, 36), **_ticks(target)}
    return finished(go.Figure(bars), 320, xaxis=axis, yaxis_title="Rows", margin_t=20)


def distributions_figure(found: Distributions) -> go.Figure:
    """A small chart for each column, stacked by class."""
    across = min(ACROSS, len(found.columns))
    down = -(-len(found.columns) // across)
    titles = [
        ("Words in " if column.counts_words else "") + chart_text(column.name, 24)
        for column in found.columns
    ]
    figure = make_subplots(
        down, across, subplot_titles=titles, vertical_spacing=0.5 / down, horizontal_spacing=0.12
    )
    names = [chart_text(label, 20) for label in found.classes] or [""]
    for at, column in enumerate(found.columns):
        cell = {"row": at // across + 1, "col": at % across + 1}
        for layer, (name, counts) in enumerate(zip(names, column.counts, strict=True)):
            legend = {"name": name, "legendgroup": str(layer), "showlegend": bool(name) and not at}
            figure.add_bar(
                y=counts, marker_color=class_colour(layer), **_bars(column), **legend, **cell
            )
        figure.update_xaxes(**_ticks(column), **cell)
    figure.update_annotations(font_size=13).update_yaxes(title_text="Rows", col=1)
    height = 110 + _ROW_HEIGHT * down
    legend_on_top = {"legend_y": 1 + 28 / (height - 100), "legend_traceorder": "normal"}
    return finished(figure, height, barmode="stack", margin_t=60, **legend_on_top)


def _bars(column: Distribution) -> dict[str, Any]:
    hover = {"hovertemplate": "%{customdata}: %{y:,} rows<extra></extra>", "marker_line_width": 0}
    if (edges := column.edges) is None:
        labels = [chart_text(label, 60) for label in column.labels]
        return {"x": list(range(len(labels))), "customdata": labels, **hover}
    spans = [
        f"{date_text(a)} to {date_text(b)}" if column.counts_days else span(a, b)
        for a, b in pairwise(edges)
    ]
    return {
        "x": (edges[:-1] + edges[1:]) / 2,
        "width": 0.92 * np.diff(edges),
        "customdata": spans,
        **hover,
    }


def _ticks(column: Distribution) -> dict[str, Any]:
    if column.edges is not None:
        return plotly_date_ticks(column.edges[0], column.edges[-1], 3) if column.counts_days else {}
    step = len(column.labels) // 25 + 1
    places = list(range(0, len(column.labels), step))
    # Plotly sets crowded labels upright, where long ones would reach the chart below.
    longest = 12 if len(places) <= _MOST_SLANTED_LABELS else 9
    text = [chart_text(column.labels[at], longest) for at in places]
    return {"tickvals": places, "ticktext": text, "tickfont_size": 11}
