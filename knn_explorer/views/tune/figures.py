"""Tuning: the search, the steps and the weights."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, GREEN, GREY, faded, finished, score_axis
from knncore.studies.tuning import Tuning

_MOST_BARS = 20
_ROW_HEIGHT = 26


def search_chart(found: Tuning, budget: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The search's own score against the evaluations spent, as data and a Vega-Lite spec.

    Streamlit redraws such a chart in place, where each new Plotly figure would start blank.
    """
    spent = [0, *(step.evaluations for step in found.steps), found.evaluations]
    scores = [found.start_score, *(step.score for step in found.steps), found.search_score]
    axis = score_axis(found.score)
    shown = {"title": axis["title"], "format": axis["tickformat"]}
    number = {"type": "quantitative"}
    spec = {
        "height": 330,
        "mark": {"type": "line", "interpolate": "step-after", "color": BLUE, "strokeWidth": 3},
        "encoding": {
            "x": {"field": "Evaluations", **number, "scale": {"domain": [0, budget]}},
            "y": {"field": "score", **number, "scale": {"zero": False}, "axis": shown},
        },
    }
    return pd.DataFrame({"Evaluations": spent, "score": scores}), spec


def steps_figure(found: Tuning) -> go.Figure:
    """A waterfall: each bar runs from the score before its step to the score after."""
    score = found.score
    after = [found.start_score, *(step.score for step in found.steps)]
    names = ["Start", *(chart_text(step.change, 28) for step in found.steps)]
    places = list(range(len(after)))
    figure = go.Figure().add_bar(
        y=places[1:],
        base=after[:-1],
        x=[score.sign * step.gain for step in found.steps],
        orientation="h",
        marker_color=faded(GREEN, 0.75),
        hoverinfo="skip",
    )
    figure.add_scatter(
        x=after,
        y=places,
        mode="markers+text",
        marker={"size": 8, "color": [GREY] + [GREEN] * len(found.steps)},
        text=[f" {score.text(value)} " for value in after],
        textposition="middle right" if score.higher_is_better else "middle left",
        hovertext=["Start"]
        + [f"K={s.choice.k}; gained by {s.clearance:.1f} standard errors" for s in found.steps],
        hoverinfo="text",
        cliponaxis=False,
    )
    span = (max(after) - min(after)) or abs(after[0]) * 0.1 or 1
    below, above = (0.05, 0.25) if score.higher_is_better else (0.25, 0.05)
    axis = score_axis(score)
    axis |= {
        "range": [min(after) - below * span, max(after) + above * span],
        "showticklabels": False,
    }
    axis["title"] += ", the search's own"
    return _rows(figure, names, axis)


def weights_figure(found: Tuning) -> go.Figure:
    """The heaviest features first."""
    heaviest = sorted(found.feature_weights.items(), key=lambda pair: -pair[1])
    kept = len(found.names) - len(found.dropped)
    heaviest = heaviest[: min(_MOST_BARS, max(kept, _MOST_BARS // 2))]
    weights = [weight for _, weight in heaviest]
    figure = go.Figure().add_bar(
        x=weights,
        y=list(range(len(weights))),
        orientation="h",
        marker_color=BLUE,
        text=[f"{weight:g}" if weight else "dropped" for weight in weights],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    some = f", the {len(heaviest)} heaviest of {len(found.names):,}"
    title = "Weight" + (some if len(found.names) > len(heaviest) else "")
    names = [chart_text(name, 24) for name, _ in heaviest]
    return _rows(figure, names, {"title": title, "range": [0, 1.15 * weights[0]]})


def _rows(figure: go.Figure, names: list[str], xaxis: dict[str, object]) -> go.Figure:
    """Rows are numbered and then labelled, because two labels may read the same."""
    count = len(names)
    yaxis = {
        "tickvals": list(range(count)),
        "ticktext": names,
        "range": [max(count, 3) - 0.5, -0.5],
        "zeroline": False,
        "showgrid": False,
    }
    height = 80 + _ROW_HEIGHT * max(count, 4)
    return finished(figure, height, xaxis=xaxis, yaxis=yaxis, showlegend=False, margin_t=8)
