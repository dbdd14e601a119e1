"""What the target and the features hold."""

from collections.abc import Sequence
from html import escape
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go

from knn_explorer.ui.date_ticks import plotly_date_ticks
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, class_colour, finished
from knncore.data.dates import date_text
from knncore.data.wording import shortened, span
from knncore.studies.distributions import Distribution

_MOST_SLANTED_LABELS = 6
_FEW_BARS = 5
_ROW_HEIGHT = 100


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
    return finished(go.Figure(bars), 210, xaxis=axis, yaxis_title="Rows", margin_t=20)


def distribution_figure(column: Distribution, classes: Sequence[object]) -> go.Figure:
    """A low chart of one column, stacked by class."""
    figure, names = go.Figure(), [chart_text(label, 20) for label in classes] or [""]
    for layer, (name, counts) in enumerate(zip(names, column.counts, strict=True)):
        figure.add_bar(y=counts, name=name, marker_color=class_colour(layer), **_bars(column))
    axis = {"title": "Words" if column.counts_words else None, "fixedrange": True}
    return finished(
        figure,
        _ROW_HEIGHT,
        barmode="stack",
        showlegend=False,
        margin={"t": 0, "b": 0},
        # Plotly would keep 64 pixels for the bars, and cut slanted labels off.
        minreducedheight=30,
        xaxis=axis | _ticks(column),
        yaxis={"visible": False, "fixedrange": True},
    )


def legend_html(target: object, classes: Sequence[object]) -> str:
    """One legend for all of those charts, which are too low to hold it."""
    keys = (
        f'<span style="color:{class_colour(at)}">■</span>&nbsp;{escape(shortened(label, 20))}'
        for at, label in enumerate(classes)
    )
    return f"<small>{escape(shortened(target, 30))}:&ensp;{'&ensp; '.join(keys)}</small>"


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
    if (edges := column.edges) is not None:
        if column.counts_days:
            return plotly_date_ticks(edges[0], edges[-1], 3)
        # A few whole numbers would get ticks between them.
        return {"dtick": 1} if len(edges) - 1 <= _FEW_BARS else {}
    step = len(column.labels) // 25 + 1
    places = list(range(0, len(column.labels), step))
    # Plotly sets crowded labels upright, where long ones would leave the bars no room.
    longest = 12 if len(places) <= _MOST_SLANTED_LABELS else 9
    text = [chart_text(column.labels[at], longest) for at in places]
    return {"tickvals": places, "ticktext": text, "tickfont_size": 11}
