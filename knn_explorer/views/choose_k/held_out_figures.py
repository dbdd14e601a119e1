"""Held-out predictions at one K, against the truth."""

import numpy as np
import plotly.graph_objects as go
from sklearn.metrics import roc_curve

from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, GREY, faded, finished
from knncore.evaluation.folds import sample
from knncore.evaluation.formulas import SHARE_DECIMALS
from knncore.evaluation.report import Report

_MOST_POINTS = 3_000
_GUIDE = {"mode": "lines", "line": {"color": GREY, "dash": "dash"}, "hoverinfo": "skip"}


def confusion_figure(report: Report) -> go.Figure:
    """Shaded by the share of each actual class, so that a rare class shows as clearly."""
    assert report.classes is not None
    counts, places = report.confusion, list(range(len(report.classes)))
    figure = go.Figure(
        go.Heatmap(
            z=counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
            text=counts,
            texttemplate="%{text:,}" if len(places) <= 15 else "",
            textfont={"size": 14, "color": "#111"},
            hovertemplate="%{text:,} rows, %{z:.0%} of their class<extra></extra>",
            colorscale=[[0, "#eef3f8"], [1, "#56B4E9"]],
            zmin=0,
            zmax=1,
            showscale=False,
            xgap=2,
            ygap=2,
        )
    )
    names = [chart_text(label, 18) for label in report.classes]
    ticks = {"tickvals": places, "ticktext": names, "showgrid": False, "zeroline": False}
    return finished(
        figure,
        340,
        xaxis={"title": "Predicted", **ticks},
        yaxis={"title": "Actual", "autorange": "reversed", **ticks},
        margin_t=8,
    )


def roc_figure(report: Report) -> go.Figure:
    """Of the chosen class against the rest."""
    assert report.classes is not None and report.shares is not None
    shares = report.shares[:, report.positive].round(SHARE_DECIMALS)
    false_alarms, recalls, _ = roc_curve(report.actual == report.positive, shares)
    figure = go.Figure()
    name = f"Finding {chart_text(report.classes[report.positive], 24)}"
    figure.add_scatter(x=false_alarms, y=recalls, name=name, mode="lines", line_color=BLUE)
    figure.add_scatter(x=[0, 1], y=[0, 1], name="Chance", **_GUIDE)
    return finished(
        figure,
        340,
        xaxis={"title": "False alarms, as a share of the other class", "tickformat": ".0%"},
        yaxis={"title": "Recall", "tickformat": ".0%"},
    )


def predicted_figure(report: Report, target: object) -> go.Figure:
    ends = [report.actual.min(), report.actual.max()]
    figure = _cloud(report.actual, report.predicted).add_scatter(x=ends, y=ends, **_GUIDE)
    name = chart_text(target, 30)
    return figure.update_layout(xaxis_title=f"Actual {name}", yaxis_title="Predicted")


def residual_figure(report: Report, target: object) -> go.Figure:
    ends = [report.predicted.min(), report.predicted.max()]
    figure = _cloud(report.predicted, report.residuals).add_scatter(x=ends, y=[0, 0], **_GUIDE)
    name = chart_text(target, 30)
    return figure.update_layout(xaxis_title=f"Predicted {name}", yaxis_title="Actual − predicted")


def _cloud(across: np.ndarray, up: np.ndarray) -> go.Figure:
    rows = sample(len(across), _MOST_POINTS)
    marker = {"size": 5, "color": faded(BLUE, 0.7 if len(rows) < 600 else 0.35)}
    figure = go.Figure(
        go.Scatter(x=across[rows], y=up[rows], mode="markers", marker=marker, name="")
    )
    if len(rows) < len(across):
        note = f"A sample of {len(rows):,} of {len(across):,} rows"
        figure.add_annotation(text=note, x=0, y=1.08, xref="paper", yref="paper", showarrow=False)
    return finished(figure, 340, showlegend=False)
