"""One row's answer, what made its neighbours near, and what a file's top rows catch."""

import numpy as np
import plotly.graph_objects as go

from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, GREEN, GREY, ORANGE, SKY, class_colour, faded, finished
from knncore.arrays import Ints
from knncore.data.wording import number
from knncore.predict.explanation import Explanation
from knncore.predict.intervals import LEVEL
from knncore.studies.gains import Gains
from knncore.studies.one_row import ExplainedRow

_MOST_CLASSES = 5
_MOST_FEATURES = 12
_MOST_POINTS = 500


def answer_figure(explained: ExplainedRow, target: object) -> go.Figure:
    """The leading classes' probabilities, or the neighbours' values around the answer."""
    if (shares := explained.explanation.probabilities) is None:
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


def gains_figure(gains: Gains, top: int, caught: Ints | None, name: str) -> go.Figure:
    """How many of the class are among the first N rows, at each N. `caught` is the file's count."""
    rows = len(gains.order)
    tops = np.union1d(np.linspace(0, rows, min(rows + 1, _MOST_POINTS)).round().astype(int), top)

    def line(counts: np.ndarray, **more: object) -> go.Scatter:
        hover = "%{y:,.0f} in the top %{x:,}"
        return go.Scatter(
            x=tops, y=np.r_[0, counts][tops], mode="lines", hovertemplate=hover, **more
        )

    edge: dict[str, object] = {"line_width": 0, "showlegend": False, "name": "Range"}
    chance = gains.total * np.arange(1, rows + 1) / rows
    figure = go.Figure(
        [
            line(gains.low, **edge),
            line(gains.high, fill="tonexty", fillcolor=faded(BLUE, 0.18), **edge),
            line(gains.expected, name="By held-out rows", line_color=BLUE),
            line(chance, name="At random", line={"color": GREY, "dash": "dot"}),
        ]
    )
    if caught is not None:
        figure.add_trace(line(caught, name="This file", line={"color": GREEN, "width": 1.5}))
    expected = gains.expected[top - 1]
    figure.add_vline(top, line={"color": ORANGE, "width": 2})
    figure.add_scatter(
        x=[top],
        y=[expected],
        mode="markers+text",
        text=[f" {expected:,.0f} "],
        textposition="bottom right" if top < 0.8 * rows else "bottom left",
        marker={"color": ORANGE, "size": 10},
        cliponaxis=False,
        showlegend=False,
        hoverinfo="skip",
    )
    axes = {
        "xaxis": {"title": {"text": "Rows taken", "standoff": 8}, "range": [0, rows]},
        "yaxis": {"title": chart_text(name, 18), "rangemode": "tozero"},
    }
    return finished(figure, 180, margin_t=22, margin_b=0, **axes)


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
        title += f",<br>and the {LEVEL:.0%} interval"
    axis = {"title": {"text": title, "standoff": 4}}
    return finished(
        figure, 155, xaxis=axis, yaxis={"visible": False, "range": [-0.2, 1.2]}, margin_t=20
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
