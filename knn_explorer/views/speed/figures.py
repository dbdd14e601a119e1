"""Timings of the searches against rows or dimensions, and LSH's recall curve."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui.theme import BLUE, GREEN, GREY, ORANGE, PINK, SKY, finished
from knn_explorer.views.speed.names import SEARCHES
from knn_explorer.views.speed.sentences import quoted_effort
from knncore.studies.speed.benchmark import Benchmark, Spread
from knncore.studies.speed.recall_curve import EFFORTS, RecallCurve

_LOOKS = {
    "naive": (GREY, "square"),
    "brute": (ORANGE, "diamond"),
    "kd_tree": (BLUE, "circle"),
    "scikit_tree": (GREEN, "triangle-up"),
    "inverted": (SKY, "triangle-down"),
    "lsh": (PINK, "star"),
}
_HEIGHT = 365
# The height of a label, as a share of the axis of recall.
_LABEL_HEIGHT = 0.06
_SECONDS = {"tickformat": "~s", "ticksuffix": "s", "hoverformat": ".3~s"}


def benchmark_figure(result: Benchmark, of_the_index: bool = False) -> go.Figure:
    """What a query costs or, with `of_the_index`, what building and keeping the index does."""
    titles = (
        ("Time to build", "Memory") if of_the_index else ("Time for a query", "Points looked at")
    )
    figure = _panels(titles, [1.4, 1], 0.12)
    for name in result.names:
        steps, timings = list(result.of(name)), list(result.of(name).values())
        times = [timing.build if of_the_index else timing.query for timing in timings]
        sizes = [each.nbytes if of_the_index else each.share_looked_at or None for each in timings]
        for column, values in enumerate((_with_bars("y", times), {"y": sizes}), 1):
            figure.add_scatter(
                x=steps, **values, **_style(name), showlegend=column == 1, row=1, col=column
            )
    _mark_left_out(figure, result)
    units = _SECONDS, {**_SECONDS, "ticksuffix": "B"} if of_the_index else {"tickformat": ".3~%"}
    for column, unit in enumerate(units, 1):
        drawn = [y for trace in figure.select_traces(col=column) for y in _heights(trace) if y]
        figure.update_yaxes(**_decades(drawn), **unit, col=column)
        figure.update_xaxes(**_step_axis(result, 4 if column == 1 else 3), col=column)
    return _finished(figure)


def recall_figure(result: RecallCurve) -> go.Figure:
    figure = _panels(("Recall against speed", "Predictions changed"), [1.6, 1], 0.14)
    efforts, points = list(result.points), list(result.points.values())
    figure.add_scatter(
        **_with_bars("x", [point.timing.query for point in points]),
        y=[point.recall for point in points],
        text=_effort_labels(result),
        hovertext=[f"Effort {effort}" for effort in efforts],
        textposition="bottom right",
        **_style("lsh") | {"mode": "lines+markers+text"},
    )
    for name, timing in result.exact.items():
        alone = _style(name, size=12) | {"mode": "markers"}
        figure.add_scatter(**_with_bars("x", [timing.query]), y=[1], **alone)
    figure.add_bar(
        x=[str(effort) for effort in efforts],
        y=[point.changed for point in points],
        texttemplate="%{y:,}",
        textposition="outside",
        marker_color=PINK,
        name="Changed",
        showlegend=False,
        row=1,
        col=2,
    )
    for effort in result.left_out:
        _cross(figure, "x2", EFFORTS.index(effort), "y2 domain", 0.04, PINK)
    most = max([point.changed for point in points] + [4])
    ticks = [step * 10.0**power for power in range(-9, 1) for step in (1, 2, 5)]
    return _finished(figure).update_layout(
        xaxis={"title": "Time for a query", "type": "log", "tickvals": ticks, **_SECONDS},
        yaxis={"title": "True neighbours found", "tickformat": ".0%", "range": [0, 1.06]},
        xaxis2={
            "title": "Effort",
            "type": "category",
            "categoryarray": [str(effort) for effort in EFFORTS],
            "range": [-0.5, len(EFFORTS) - 0.5],
        },
        yaxis2={"title": f"Of {result.asked:,}", "range": [0, 1.15 * most], "tickformat": ",d"},
    )


def _effort_labels(result: RecallCurve) -> list[str]:
    """The headline's effort, and each other one that has room. High efforts crowd together."""
    points = result.points
    named = [quoted_effort(result)] if points else []
    for effort, point in points.items():
        if all(abs(point.recall - points[other].recall) >= _LABEL_HEIGHT for other in named):
            named.append(effort)
    return [str(effort) if effort in named else "" for effort in points]


def _panels(titles: Sequence[str], widths: list[float], spacing: float) -> go.Figure:
    figure = make_subplots(
        cols=len(titles), subplot_titles=titles, column_widths=widths, horizontal_spacing=spacing
    )
    return figure.update_annotations(font_size=15)


def _finished(figure: go.Figure) -> go.Figure:
    """The titles take the legend's usual place, so it goes above them."""
    return finished(figure, _HEIGHT).update_layout(legend_y=1.1, margin_t=56)


def _style(name: str, size: int = 7) -> dict[str, Any]:
    colour, shape = _LOOKS[name]
    return {
        "name": SEARCHES[name],
        "legendgroup": name,
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2, "dash": "dot" if name == "lsh" else "solid"},
        "marker": {"color": colour, "symbol": shape, "size": size},
    }


def _with_bars(axis: str, spreads: list[Spread]) -> dict[str, Any]:
    bars = {
        "array": [max(spread.repeats) - spread.median for spread in spreads],
        "arrayminus": [spread.median - min(spread.repeats) for spread in spreads],
        "thickness": 1,
        "width": 3,
    }
    return {axis: [spread.median for spread in spreads], f"error_{axis}": bars}


def _heights(trace: go.Scatter) -> list[float]:
    """Its values, or the ends of their bars."""
    values, bars = np.array(trace.y, float), trace.error_y
    if bars.array is not None:
        values = np.concatenate([values - bars.arrayminus, values + bars.array])
    return np.nan_to_num(values).tolist()


def _decades(values: list[float]) -> dict[str, Any]:
    """Whole powers of ten, so that there are always two ticks."""
    low, high = math.log10(min(values, default=1)), math.log10(max(values, default=1))
    top = math.ceil(high)
    return {"type": "log", "dtick": 1, "range": [min(math.floor(low), top - 1) - 0.1, top + 0.1]}


def _step_axis(result: Benchmark, ticks: int) -> dict[str, Any]:
    steps = result.steps
    even = np.geomspace(steps[0], steps[-1], ticks)
    shown = sorted({min(steps, key=lambda step: abs(math.log(step / at))) for at in even})
    return {
        "title": result.axis.capitalize(),
        "type": "log",
        "range": [math.log10(steps[0]) - 0.15, math.log10(steps[-1]) + 0.15],
        "tickvals": shown,
        "ticktext": [f"{step / 1000:.3g}k" if step >= 1000 else str(step) for step in shown],
        "tickangle": 0,
        "hoverformat": ",d",
    }


def _mark_left_out(figure: go.Figure, result: Benchmark) -> None:
    """Along the top edge, at no value of the axis, since none was measured."""
    names = list(dict.fromkeys(name for name, _ in result.left_out))
    for name, step in result.left_out:
        height = 0.97 - 0.05 * names.index(name)
        _cross(figure, "x", math.log10(step), "y domain", height, _LOOKS[name][0])
    if names:
        marker = {"symbol": "x-thin-open", "color": GREY}
        figure.add_scatter(x=[None], y=[None], name="Left out", mode="markers", marker=marker)


def _cross(figure: go.Figure, xref: str, x: float, yref: str, y: float, colour: str) -> None:
    figure.add_annotation(
        {"x": x, "xref": xref, "y": y, "yref": yref, "yanchor": "middle", "showarrow": False},
        text="×",
        font={"color": colour, "size": 20},
        hovertext="Left out: too slow for the budget",
    )
