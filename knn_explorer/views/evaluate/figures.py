"""Evaluate's figures. Where a mark can be clicked, its `customdata` says what it stands for."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from knn_explorer.ui.text import capitalised, chart_text
from knn_explorer.ui.theme import BLUE, GREY, ORANGE, RED, SKY, faded, finished
from knncore.data.wording import counted
from knncore.evaluation.diagnostics import Subgroups, confused_pairs, worst_first
from knncore.evaluation.estimates import Estimate
from knncore.evaluation.report import Report
from knncore.sampling import MOST_POINTS_DRAWN, sample

MOST_CLASSES_DRAWN = 12
_WORST_POINTS = 200
_HEIGHT = 360
_GUIDE = {"mode": "lines", "line": {"color": GREY, "dash": "dash"}, "hoverinfo": "skip"}
_SHARES = {"tickformat": ".0%", "range": [-0.03, 1.03]}
# Plotly would dim every mark but the one that was clicked.
_UNDIMMED = {"unselected": {"marker": {"opacity": 1}}}


def per_class_figure(report: Report) -> go.Figure:
    """Of many classes, those with the lowest F1."""
    classes = report.per_class[lambda table: table.rows > 0]
    is_cut = len(classes) > MOST_CLASSES_DRAWN
    shown = classes.nsmallest(MOST_CLASSES_DRAWN, "f1") if is_cut else classes
    figure = go.Figure()
    for name, words, colour in (
        ("recall", "Found", BLUE),
        ("precision", "Right when predicted", ORANGE),
    ):
        figure.add_bar(
            x=shown[name],
            orientation="h",
            name=f"{words} ({name})",
            marker_color=colour,
            texttemplate="%{x:.0%}" if len(shown) <= 6 else "",
            hovertemplate="%{x:.1%}",
        )
    title = f"The {len(shown)} weakest of {len(classes)} classes" if is_cut else None
    height = min(_HEIGHT, 140 + 70 * len(shown))
    return finished(
        figure,
        height,
        xaxis={"title": title, **_SHARES, "range": [0, 1]},
        yaxis=_names(shown.index, 28),
    )


def predicted_figure(report: Report, target: object) -> go.Figure:
    ends = [report.actual.min(), report.actual.max()]
    figure = _cloud(report, report.actual, report.predicted).add_scatter(x=ends, y=ends, **_GUIDE)
    name = chart_text(target, 30)
    return figure.update_layout(xaxis_title=f"Actual {name}", yaxis_title="Predicted")


def residual_figure(report: Report, target: object, marked: int | None = None) -> go.Figure:
    ends = [report.predicted.min(), report.predicted.max()]
    figure = _cloud(report, report.predicted, report.residuals)
    figure.add_scatter(x=ends, y=[0, 0], **_GUIDE)
    if marked is not None:
        ring = {"symbol": "circle-open", "size": 15, "color": RED, "line_width": 2}
        at = {"x": [report.predicted[marked]], "y": [report.residuals[marked]]}
        figure.add_scatter(**at, mode="markers", marker=ring, hoverinfo="skip", **_UNDIMMED)
    name = chart_text(target, 30)
    return figure.update_layout(xaxis_title=f"Predicted {name}", yaxis_title="Actual − predicted")


def confusion_figure(report: Report, marked: tuple[int, int] | None = None) -> go.Figure:
    """The matrix or, where that would be a smear, its commonest mistakes."""
    assert report.classes is not None
    if len(report.classes) > MOST_CLASSES_DRAWN:
        return _pairs_figure(report, report.classes, marked)
    counts = report.confusion
    # Shaded by the share of each actual class, so that a rare class shows as clearly.
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure = go.Figure().add_heatmap(
        z=shares,
        text=counts,
        texttemplate="%{text:,}",
        textfont={"size": 16 if len(counts) <= 6 else 11, "color": "#111"},
        hoverinfo="skip",
        colorscale=[[0, "#eef3f8"], [1, SKY]],
        zmin=0,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    # A heatmap takes no clicks, so an unseen mark in each cell does.
    actual, predicted = np.indices(counts.shape).reshape(2, -1).tolist()
    figure.add_scatter(
        x=predicted,
        y=actual,
        customdata=list(zip(actual, predicted, strict=True)),
        text=[f"{share:.0%} of its class" for share in shares.ravel()],
        mode="markers",
        marker_color=faded(SKY, 0),
        hoverinfo="text",
    )
    if marked is not None:
        down, across = marked
        box = {"x0": across - 0.48, "x1": across + 0.48, "y0": down - 0.48, "y1": down + 0.48}
        figure.add_shape(type="rect", line={"color": RED, "width": 3}, **box)
    names = _names(report.classes, 14)
    return finished(
        figure,
        _HEIGHT,
        xaxis=names | {"title": "Predicted", "range": names["range"][::-1]},
        yaxis=names | {"title": "Actual"},
        hovermode="closest",
        hoverdistance=-1,
        margin_t=8,
    )


def subgroups_figure(
    found: Subgroups, column: object, text: Callable[[float], str], marked: int | None = None
) -> go.Figure:
    """`text` writes a loss."""
    parts, figure = found.table[found.table.column == column], go.Figure()
    for name, colour, is_worse in (("Clearly worse", RED, True), ("Others", SKY, False)):
        places = np.flatnonzero((parts.excess > 1) == is_worse)
        some = parts.iloc[places]
        figure.add_bar(
            x=some.loss,
            y=places,
            customdata=places[:, None].tolist(),
            orientation="h",
            name=name,
            showlegend=is_worse,
            marker={"color": colour, "line": {"color": GREY, "width": 3 * (places == marked)}},
            error_x={"array": some.error, "color": GREY},
            hovertext=[text(loss) for loss in some.loss],
            hoverinfo="text",
            **_UNDIMMED,
        )
    ends = {"x": [found.overall] * 2, "y": [-0.5, len(parts) - 0.5]}
    figure.add_scatter(**ends, name="All rows", **_GUIDE)
    apart = "<br>" if len(parts) <= 7 else ": "
    names = [
        f"{chart_text(part, 22)}{apart}{chart_text(text(loss))} in {counted(rows, 'row')}"
        for part, loss, rows in zip(parts.part, parts.loss, parts.rows, strict=True)
    ]
    across = {"showticklabels": False, "rangemode": "nonnegative", "fixedrange": True}
    return finished(
        figure,
        min(_HEIGHT, 130 + 50 * len(parts)),
        xaxis={"title": capitalised(found.measure), **across},
        yaxis=_names(parts.part) | {"ticktext": names},
        barmode="overlay",
        showlegend=True,
    )


def calibration_figure(bins: pd.DataFrame) -> go.Figure:
    figure = go.Figure().add_scatter(
        x=[0, 1], y=[0, 1], name="Comes true as often as it says", **_GUIDE
    )
    for name, colour, is_off in (("Within chance", BLUE, False), ("Clearly off", RED, True)):
        some = bins[bins.is_off == is_off]
        figure.add_scatter(
            x=some.share,
            y=some.rate,
            name=name,
            mode="markers",
            marker={"color": colour, "size": 7 + 17 * np.sqrt(some.rows / bins.rows.max())},
            error_y={
                "array": some.high - some.rate,
                "arrayminus": some.rate - some.low,
                "color": faded(colour, 0.5),
            },
            customdata=some.rows,
            hovertemplate="%{customdata:,} rows at %{x:.0%}: true for %{y:.0%}<extra></extra>",
        )
    axes = {
        "xaxis": {"title": "Probability", **_SHARES},
        "yaxis": {"title": "Came true", **_SHARES},
    }
    return finished(figure, _HEIGHT, **axes)


def rules_figure(rules: dict[str, Estimate]) -> go.Figure:
    """Each rule's cost. The first is the one in use."""
    costs = list(rules.values())
    figure = go.Figure().add_bar(
        x=[each.value for each in costs],
        orientation="h",
        marker_color=[BLUE] + [faded(GREY, 0.6)] * (len(costs) - 1),
        error_x={"array": [each.error for each in costs], "color": GREY},
        hoverinfo="skip",
    )
    names = [chart_text(name, 50) for name in rules]
    axes = {"xaxis_title": "Held-out cost per row", "yaxis": _names(rules) | {"ticktext": names}}
    return finished(figure, 90 + 50 * len(costs), margin_t=8, **axes)


def _pairs_figure(report: Report, classes: np.ndarray, marked: tuple[int, int] | None) -> go.Figure:
    pairs = confused_pairs(report, MOST_CLASSES_DRAWN)
    cells = list(zip(pairs.actual.tolist(), pairs.predicted.tolist(), strict=True))
    names = [f"{chart_text(classes[a], 34)}<br>→ {chart_text(classes[p], 32)}" for a, p in cells]
    figure = go.Figure().add_bar(
        x=pairs.rows,
        orientation="h",
        customdata=cells,
        texttemplate="%{x:,}",
        hovertext=[f"{share:.0%} of its class" for share in pairs.share],
        hoverinfo="text",
        marker_color=[RED if cell == marked else SKY for cell in cells],
        **_UNDIMMED,
    )
    return finished(
        figure,
        _HEIGHT + 50,
        xaxis={"title": "Rows: actual → predicted", "fixedrange": True},
        yaxis=_names(cells) | {"ticktext": names, "tickfont_size": 11},
        margin_t=0,
    )


def _names(labels: Collection[object], most: int | None = None) -> dict[str, Any]:
    """An axis with a place for each label, from the top down."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [chart_text(label, most) for label in labels],
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }


def _cloud(report: Report, across: np.ndarray, up: np.ndarray) -> go.Figure:
    rows = np.union1d(sample(len(across), MOST_POINTS_DRAWN), worst_first(report)[:_WORST_POINTS])
    figure = go.Figure().add_scatter(
        x=across[rows],
        y=up[rows],
        customdata=rows[:, None].tolist(),
        mode="markers",
        marker={"size": 6, "color": faded(BLUE, 0.7 if len(rows) < 600 else 0.4)},
        hovertemplate="%{x:,.4~r}, %{y:,.4~r}<extra></extra>",
        **_UNDIMMED,
    )
    if len(rows) < len(across):
        note = f"A sample of {len(across):,} rows, and the {_WORST_POINTS} worst"
        figure.add_annotation(text=note, x=0, y=1.08, xref="paper", yref="paper", showarrow=False)
    return finished(figure, _HEIGHT, showlegend=False, hovermode="closest")
