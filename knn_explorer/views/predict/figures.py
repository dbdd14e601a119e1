"""One row's answer, how firm it is, and what made its neighbours near."""

import numpy as np
import plotly.graph_objects as go

from knn_explorer.ui import labels
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import GREY, ORANGE, RED, SKY, class_colour, class_shape, faded, finished
from knncore.data.wording import number
from knncore.predict.explanation import Explanation
from knncore.predict.intervals import LEVEL
from knncore.studies.one_row import ExplainedRow, Strip

_MOST_CLASSES = 5
_MOST_FEATURES = 12
_MOST_POINTS = 500


def answer_figure(explained: ExplainedRow, target: object) -> go.Figure:
    """The leading classes' shares of the vote, or the neighbours' values around the answer."""
    if (shares := explained.explanation.class_shares) is None:
        return _spread_figure(explained, target)
    shown = min(_MOST_CLASSES, max(2, np.count_nonzero(shares)))
    places = np.argsort(-shares.to_numpy(), kind="stable")[:shown]
    colours = [class_colour(at) for at in places]
    figure = _share_bars(list(shares.index[places]), shares.to_numpy()[places], colours)
    return finished(figure, 30 + 26 * len(places), margin_t=4)


def feature_shares_figure(explanation: Explanation) -> go.Figure:
    """Under the learned metric, a feature that offsets the others has a negative share."""
    shares = explanation.feature_shares.sort_values(ascending=False, key=abs)
    names, values = list(shares.index[:_MOST_FEATURES]), list(shares.iloc[:_MOST_FEATURES])
    if len(rest := shares.iloc[_MOST_FEATURES:]):
        names, values = [*names, f"({len(rest):,} more)"], [*values, rest.sum()]
    figure = _share_bars(names, np.array(values), [GREY] * len(names))
    return finished(figure, 30 + 24 * len(names), margin_t=4)


def strip_figure(strip: Strip) -> go.Figure:
    """A mark for each metric and K, with a frame around the model's own."""
    figure = _value_cells(strip) if strip.classes is None else _class_marks(strip)
    down, across = strip.own
    box = {"x0": across - 0.5, "x1": across + 0.5, "y0": down - 0.5, "y1": down + 0.5}
    figure.add_shape(
        type="rect", line={"color": RED if strip.classes is None else GREY, "width": 3}, **box
    )
    plain = {"showgrid": False, "zeroline": False, "fixedrange": True}
    metrics, ks = len(strip.metrics), len(strip.ks)
    return finished(
        figure,
        (80 if strip.classes is not None else 50) + 27 * max(metrics, 2),
        xaxis={
            "tickvals": list(range(ks)),
            "ticktext": [f"K={k}" if k == strip.ks[0] else str(k) for k in strip.ks],
            "range": [-0.55, ks - 0.45],
            **plain,
        },
        yaxis={
            "tickvals": list(range(metrics)),
            "ticktext": [labels.METRICS[metric] for metric in strip.metrics],
            "range": [metrics - 0.4, -0.6],
            **plain,
        },
        margin_t=30 if strip.classes is not None else 4,
    )


def _class_marks(strip: Strip) -> go.Figure:
    assert strip.classes is not None and strip.shares is not None
    figure = go.Figure(layout={"showlegend": True, "legend_itemsizing": "constant"})
    for at in np.unique(strip.values).tolist():
        down, across = np.nonzero(strip.values == at)
        shares = strip.shares[down, across]
        figure.add_scatter(
            x=across,
            y=down,
            mode="markers",
            name=chart_text(strip.classes[at], 24),
            marker={
                "color": class_colour(at),
                "symbol": class_shape(at),
                "size": 18 * shares**0.8,
                "opacity": 1,
                "line_width": 0,
            },
            customdata=shares,
            hovertemplate="%{customdata:.0%} of the vote",
        )
    return figure


def _value_cells(strip: Strip) -> go.Figure:
    # Colours span the target's own spread, so that a firm answer looks flat.
    centre, reach = strip.values[strip.own], strip.target_deviation
    cells = go.Heatmap(
        z=strip.values,
        text=[[number(value) for value in row] for row in strip.values],
        texttemplate="%{text}",
        hovertemplate="%{text}<extra></extra>",
        colorscale=[SKY, "#eef3f8", ORANGE],
        textfont_color="#111",
        zmin=centre - reach,
        zmax=centre + reach,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    return go.Figure(cells)


def _spread_figure(explained: ExplainedRow, target: object) -> go.Figure:
    explanation = explained.explanation
    values, weights = explanation.targets[:_MOST_POINTS], explanation.weights[:_MOST_POINTS]
    marks = go.Scatter(
        x=values,
        # Nearest on top, so that equal values don't hide each other.
        y=np.linspace(1, 0, len(values)),
        mode="markers",
        marker={"color": faded(SKY, 0.85), "size": 4 + 9 * np.sqrt(weights / weights.max())},
        customdata=weights,
        hovertemplate="%{x}, with weight %{customdata:.1%}<extra></extra>",
        cliponaxis=False,
    )
    figure = go.Figure(marks).add_vline(
        explanation.prediction,
        line={"color": ORANGE, "width": 3},
        annotation={
            "text": number(explanation.prediction),
            "yanchor": "bottom",
            "xanchor": "center",
        },
    )
    title = f"{chart_text(target, 36)} of each neighbour"
    if explained.interval is not None:
        figure.add_vrect(
            *explained.interval, fillcolor=faded(ORANGE, 0.15), line_width=0, layer="below"
        )
        title += f", and the {LEVEL:.0%} interval"
    axis = {"title": {"text": title, "standoff": 4}}
    return finished(
        figure, 140, xaxis=axis, yaxis={"visible": False, "range": [-0.2, 1.2]}, margin_t=20
    )


def _share_bars(names: list[object], shares: np.ndarray, colours: list[str]) -> go.Figure:
    places = list(range(len(names)))
    low, high = shares.min(initial=0), shares.max(initial=0) or 1
    # For the labels, which stand beyond the bars' ends.
    room = 0.25 * (high - low)
    bars = go.Bar(
        x=shares,
        y=places,
        orientation="h",
        marker_color=colours,
        text=[f"{share:z.1%}" if 0 < abs(share) < 0.01 else f"{share:z.0%}" for share in shares],
        textposition="outside",
        textfont_size=13,
        constraintext="none",
        cliponaxis=False,
        hoverinfo="skip",
    )
    ticks = {"tickvals": places, "ticktext": [chart_text(name, 20) for name in names]}
    return go.Figure(bars).update_layout(
        xaxis={
            "visible": False,
            "range": [low - room if low < 0 else 0, high + room],
            "fixedrange": True,
        },
        yaxis={**ticks, "autorange": "reversed", "fixedrange": True},
    )
