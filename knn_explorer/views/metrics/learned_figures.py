"""The learned scale of each number, and the distances between a category's values."""

from collections.abc import Hashable

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, finished
from knncore.space.learned.space import LevelDistances, NumberScale

_PER_ROW = 3


def level_name(level: Hashable) -> str:
    return "(missing)" if level is None else str(level)


def scales_figure(scales: dict[Hashable, NumberScale]) -> go.Figure:
    """On one vertical scale, so that a number that hardly counts is flat."""
    across = min(_PER_ROW, len(scales))
    down = -(-len(scales) // across)
    height = 30 + 180 * down
    figure = make_subplots(
        down,
        across,
        subplot_titles=[chart_text(name, 22) for name in scales],
        shared_yaxes=True,
        horizontal_spacing=0.05,
        vertical_spacing=70 / height,
    )
    for at, scale in enumerate(scales.values()):
        figure.add_scatter(
            x=scale.values,
            y=scale.distances,
            mode="lines+markers",
            line_color=BLUE,
            marker_size=4,
            hovertemplate="%{x}: %{y:.2f} from the least<extra></extra>",
            row=at // across + 1,
            col=at % across + 1,
        )
    top = max(float(scale.distances[-1]) for scale in scales.values()) or 1
    figure.update_yaxes(range=[-0.05 * top, 1.05 * top], nticks=4).update_xaxes(nticks=4)
    figure.update_yaxes(title="Distance", col=1).update_annotations(font_size=13)
    return finished(figure, height, showlegend=False, margin_t=24)


def levels_figure(category: LevelDistances) -> go.Figure:
    """Values that are held alike sit side by side, so they show as pale squares."""
    grouped = [level for alike in category.alike for level in alike]
    levels = [*grouped, *(level for level in category.levels if level not in grouped)]
    order = [category.levels.index(level) for level in levels]
    names = [chart_text(level_name(level), 24) for level in levels]
    heatmap = go.Heatmap(
        z=category.distances[order][:, order],
        zmin=0,
        colorscale=[[0, "white"], [1, BLUE]],
        colorbar={"title": "Distance", "thickness": 12},
        text=[[f"{first} and {second}" for second in names] for first in names],
        hovertemplate="%{text}: %{z:.2f}<extra></extra>",
        xgap=1,
        ygap=1,
    )
    ticks = {"tickvals": list(range(len(names))), "ticktext": names, "showgrid": False}
    return finished(
        go.Figure(heatmap),
        max(300, 140 + 17 * len(names)),
        xaxis={**ticks, "zeroline": False},
        yaxis={**ticks, "zeroline": False, "autorange": "reversed"},
        margin_t=8,
    )
