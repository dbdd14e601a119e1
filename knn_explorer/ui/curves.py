"""Rows of a series table as curves: in a figure, in a list, and in a table's column."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from plotly.subplots import make_subplots

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import BLUE, RED, class_colour, faded, finished
from knncore.arrays import Floats, Ints
from knncore.data.table import Table, casefold, unique_names
from knncore.sampling import sample
from knncore.space.metrics import get_metric
from knncore.studies.one_row import Query
from knncore.studies.series import Series, find_series

QUERY_COLOUR = RED
_MOST_NEIGHBOURS = 20
_MOST_CLASSES = 8
_CURVES_A_CLASS = 12
_MOST_LINKS = 80
_MOST_SMALL_STEPS = 200


def series_in(work: Workspace) -> Series | None:
    """None unless the rows are series."""
    return work.run("Looking for series", find_series, work.data)


def row_curves(work: Workspace, series: Series, rows: Sequence[int] | Ints) -> Floats:
    """Of positions in `work.data.X`. They are standardised where DTW compares them so."""
    return series.of(work.data.X.iloc[list(rows)], _is_standardised(work))


def query_curve(work: Workspace, series: Series, query: Query) -> Floats:
    if isinstance(query, int):
        return row_curves(work, series, [query])[0]
    return series.of(query.X, _is_standardised(work))[0]


def row_colours(work: Workspace, rows: Sequence[int] | Ints) -> list[str]:
    """Each row's class colour, or one colour where there are no classes."""
    if not work.is_classification:
        return [BLUE] * len(rows)
    return [class_colour(work.classes.index(label)) for label in work.data.y.iloc[list(rows)]]


def neighbours_figure(
    work: Workspace, series: Series, query: Query, rows: Sequence[int] | Ints, height: int = 300
) -> go.Figure:
    """A row over its nearest `rows`."""
    rows, figure, named = list(rows)[:_MOST_NEIGHBOURS], go.Figure(), set()
    drawn = zip(rows, row_curves(work, series, rows), row_colours(work, rows), strict=True)
    for rank, (row, curve, colour) in enumerate(drawn):
        name = chart_text(work.data.y.iloc[row], 24) if work.is_classification else "Neighbours"
        figure.add_scatter(
            x0=1,
            y=curve,
            line={"color": faded(colour, 0.4 if rank else 0.9), "width": 1 if rank else 2},
            name=name,
            legendgroup=name,
            showlegend=name not in named,
            hovertemplate=f"Row {work.data.X.index[row] + 1:,}",
        )
        named.add(name)
    own = query_curve(work, series, query)
    figure.add_scatter(x0=1, y=own, line={"color": QUERY_COLOUR, "width": 3}, name="This row")
    return finished(figure.update_traces(mode="lines"), height, xaxis_title="Step")


def some_matches(path: Ints) -> Ints:
    """Those of a warping path to draw, since a line for every one would be a solid band."""
    return path[_spaced(len(path), _MOST_LINKS)]


def classes_figure(work: Workspace, series: Series, height: int = 320) -> go.Figure:
    """Some rows of each of the commonest classes, a panel for each, with one of them in bold.

    With no classes it is one panel of all the rows.
    """
    panels: dict[Any, tuple[Ints, str]] = {"": (np.arange(len(work.data.X)), BLUE)}
    if work.is_classification:
        y = work.data.y
        commonest = set(y.value_counts().index[:_MOST_CLASSES])
        panels = {
            label: (np.flatnonzero(y == label), class_colour(at))
            for at, label in enumerate(work.classes)
            if label in commonest
        }
    down = 1 if len(panels) <= 4 else 2
    across = -(-len(panels) // down)
    titles = [chart_text(name, 24) for name in panels]
    figure = make_subplots(down, across, True, "all", subplot_titles=titles)
    for at, (rows, colour) in enumerate(panels.values()):
        curves = series.of(work.data.X.iloc[rows[sample(len(rows), _CURVES_A_CLASS)]])
        steps = np.broadcast_to(np.arange(1, curves.shape[1] + 1), curves.shape)
        place = {"row": at // across + 1, "col": at % across + 1}
        faint, bold = {"color": faded(colour, 0.25), "width": 1}, {"color": colour, "width": 2}
        figure.add_scatter(x=_apart(steps[1:]), y=_apart(curves[1:]), line=faint, **place)
        figure.add_scatter(x0=1, y=curves[0], line=bold, **place)
    figure.update_traces(mode="lines", hoverinfo="skip").update_annotations(font_size=14)
    return finished(figure, height, showlegend=False)


def curve_address(curve: Floats, colour: str = BLUE) -> str:
    """A small drawing as a data address, which stretches to any size."""
    known = curve[~np.isnan(curve)]
    low, span = (known.min(), np.ptp(known) or 1) if len(known) else (0, 1)
    steps = _spaced(len(curve))
    steps = steps[~np.isnan(curve[steps])]
    x, y = 300 * steps / max(len(curve) - 1, 1), 96 - 92 * (curve[steps] - low) / span
    points = " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y, strict=True))
    line = f'<polyline points="{points}" stroke="{colour}" vector-effect="non-scaling-stroke"/>'
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 300 100" preserveAspectRatio="none" '
        f'fill="none" stroke-width="1.5" stroke-linejoin="round">{line}</svg>'
    )
    return f"data:image/svg+xml;base64,{b64encode(drawing.encode()).decode()}"


def sparkline(curve: Floats, alt: str, colour: str = BLUE, width: int = 160) -> str:
    """`curve_address` as HTML, a third as high as it is wide."""
    style = f"display:block;width:{width}px;height:{width // 3}px;max-width:100%"
    return f'<img src="{curve_address(curve, colour)}" alt="{escape(alt)}" style="{style}">'


def with_curve_column(
    frame: pd.DataFrame, series: Series, decimal: str = "."
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The rows with one column of curves in the place of their steps, and its `column_config`.

    The cells may be typed or as written. A frame that lacks a step comes back as it is.
    """
    steps = set(map(casefold, series.names))
    is_step = np.array([casefold(name) in steps for name in frame.columns])
    if is_step.sum() < len(steps) or frame.empty:
        return frame, {}
    curves = series.of(Table(frame.loc[:, is_step].reset_index(drop=True), decimal=decimal))
    shown = frame.loc[:, ~is_step].copy()
    name = unique_names([*shown.columns, "Series"])[-1]
    cells = [curve[~np.isnan(curve)].tolist() for curve in curves[:, _spaced(len(steps))]]
    shown.insert(int(is_step.argmax()), name, pd.Series(cells, shown.index))
    return shown, {name: st.column_config.LineChartColumn(width="medium", color=BLUE)}


def _is_standardised(work: Workspace) -> bool:
    return get_metric(work.settings.metric).uses_window and work.settings.scaling != "none"


def _spaced(count: int, most: int = _MOST_SMALL_STEPS) -> Ints:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _apart(lines: np.ndarray) -> Floats:
    """Several lines as one trace, with a gap after each."""
    return np.column_stack([lines, np.full(len(lines), np.nan)]).ravel()
