"""The metrics' boundaries side by side, and how much each feature counts."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui import boundary_figure
from knn_explorer.ui.metric_names import metric_name, scaling_phrase
from knn_explorer.ui.text import capitalised, chart_text
from knn_explorer.ui.theme import BLUE, CLOSE_UP_LABEL, GREEN, GREY, ORANGE, PINK, faded, finished
from knncore.arrays import Floats
from knncore.studies.boundary import Backdrop
from knncore.studies.metrics.contributions import ScalingEffect
from knncore.studies.metrics.side_by_side import Disagreement, Neighbourhoods, SideBySide

_CLICKABLE_CELLS = 48
_MOST_BARS = 12
_HEIGHT = 350


def comparison_figure(
    comparison: SideBySide,
    p: float,
    pair: tuple[str, str],
    apart: Disagreement,
    spot: tuple[float, float],
) -> go.Figure:
    """A panel for each metric, and one for where `pair` differ. A click gives a spot."""
    back = comparison.backdrop
    titles = [metric_name(metric, p) for metric in comparison.pictures]
    both = " and ".join(metric_name(metric) for metric in pair)
    titles.append("Disagreement" if len(titles) == 2 else f"{both}<br>disagree here")
    figure = boundary_figure.panels_on(back, titles, _HEIGHT)
    for column, values in enumerate(comparison.pictures.values(), 1):
        boundary_figure.add_answers(figure, back, values, column)
        boundary_figure.add_rows(figure, back, column)
    # One above the other, since side by side they overlap on a narrow screen.
    figure.update_traces(colorbar_len=0.55, colorbar_y=0.77, selector={"showscale": True})
    bar = boundary_figure.colour_bar("Difference", len=0.55, y=0.23)
    boundary_figure.add_differences(
        figure, back, apart.differences, len(titles), showscale=back.classes is None, **bar
    )
    boundary_figure.add_rows(figure, back, len(titles), is_faint=True)

    # A heatmap reports no clicks, so an unseen grid of points lies over each panel.
    across, up = (
        grid.ravel() for grid in np.meshgrid(*(a.steps(_CLICKABLE_CELLS) for a in (back.x, back.y)))
    )
    unseen = {"mode": "markers", "showlegend": False, "hoverinfo": "none", "opacity": 0}
    ring = {"symbol": "circle-open-dot", "size": 16, "color": PINK, "line_width": 3}
    for column in range(1, len(titles) + 1):
        figure.add_scatter(x=across, y=up, **unseen, row=1, col=column)
        figure.add_scatter(
            **_xy(np.array([spot])),
            mode="markers",
            marker=ring,
            showlegend=False,
            hoverinfo="skip",
            row=1,
            col=column,
        )
    return figure.update_traces(unselected_marker_opacity=1, selector={"type": "scatter"})


def neighbourhoods_figure(
    back: Backdrop, near: Neighbourhoods, names: tuple[str, str]
) -> go.Figure:
    """A close view of both metrics' balls, with a ring on each row that only one of them holds."""
    figure = go.Figure(boundary_figure.row_traces(back, near.coordinates, near.targets, 11))
    figure.update_traces(showlegend=False)
    figure.add_scatter(
        **_xy(back.coordinates),
        mode="markers",
        marker={"color": faded(GREY, 0.5), "size": 5},
        showlegend=False,
    )
    for at, (colour, dash) in enumerate(((BLUE, "solid"), (ORANGE, "dash"))):
        ball, line = near.balls[at], {"color": colour, "dash": dash}
        figure.add_scatter(
            **_xy(np.vstack([ball, ball[:1]])), name=names[at], mode="lines", line=line
        )
        only = near.coordinates[near.is_neighbour[at] & ~near.is_neighbour[1 - at]]
        ring = {
            "symbol": ("circle-open", "square-open")[at],
            "size": 22,
            "color": colour,
            "line_width": 2,
        }
        figure.add_scatter(**_xy(only), showlegend=False, mode="markers", marker=ring)
    mark = {"symbol": "x-thin-open", "size": 12, "color": PINK, "line_width": 3}
    figure.add_scatter(
        **_xy(np.array([near.location])), mode="markers", marker=mark, showlegend=False
    )
    axes = {}
    for at, (name, axis) in enumerate((("xaxis", back.x), ("yaxis", back.y))):
        reach = np.abs(np.vstack([near.coordinates, *near.balls])[:, at] - near.location[at]).max()
        reach = 1.2 * reach or (axis.high - axis.low) / 20
        shown = [
            max(axis.low, near.location[at] - reach),
            min(axis.high, near.location[at] + reach),
        ]
        axes[name] = boundary_figure.plane_axis(axis) | {"range": shown}
    axes["yaxis"]["title"] = None
    figure.add_annotation(CLOSE_UP_LABEL | {"x": 0.5})
    legend = {"yref": "container", "y": 0}
    return finished(figure, _HEIGHT, hovermode=False, **axes).update_layout(
        legend=legend, margin_t=32
    )


def shares_figure(effect: ScalingEffect, learned: pd.Series | None) -> go.Figure:
    """A panel without scaling, one with it, and one for the `learned` importances, if any."""
    titles = [capitalised(scaling_phrase(scaling)) for scaling in ("none", effect.scaling)]
    panels = effect.contributions.set_axis(titles, axis=1)
    if not effect.has_numbers:
        panels = panels.iloc[:, :1].set_axis([metric_name(effect.metric)], axis=1)
    if learned is not None:
        panels = panels.assign(Learned=learned).fillna(0)
    panels = panels.loc[panels.max(axis=1).sort_values(ascending=False, kind="stable").index]
    # One feature left over gets a bar under its own name.
    shares = panels[: _MOST_BARS + (len(panels) == _MOST_BARS + 1)]
    names = [chart_text(name, 28) for name in shares.index]
    if len(rest := panels[len(shares) :]):
        names.append(f"The other {len(rest):,}")
    figure = make_subplots(
        cols=panels.shape[1],
        subplot_titles=list(panels),
        shared_yaxes=True,
        horizontal_spacing=0.04,
    )
    for column, title in enumerate(panels, 1):
        figure.add_bar(
            x=[*shares[title], rest[title].sum()][: len(names)],
            y=list(range(len(names))),
            orientation="h",
            marker_color=GREEN if title == "Learned" else BLUE if column > 1 else ORANGE,
            texttemplate="%{x:.0%}",
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
            row=1,
            col=column,
        )
    figure.update_xaxes(
        range=[0, 1.3 * max(shares.max(axis=None), rest.sum().max())], visible=False
    )
    figure.update_yaxes(tickvals=list(range(len(names))), ticktext=names, autorange="reversed")
    return finished(figure, min(390, 80 + 40 * len(names)), showlegend=False)


def _xy(spots: Floats) -> dict[str, Floats]:
    return {"x": spots[:, 0], "y": spots[:, 1]}
