"""What many dimensions do to distances, neighbourhoods and hubs."""

from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from knn_explorer.ui.metric_names import metric_name
from knn_explorer.ui.theme import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    faded,
    finished,
    metric_colour,
)
from knncore.studies.dimensions import (
    BINS,
    DIMENSIONS,
    HUB_DIMENSIONS,
    ROWS_ALONG_A_FEATURE,
    Concentration,
    Hubs,
    Intrinsic,
    Locality,
    rows_needed,
    skew,
)

_OWN = "This data"
_OWN_MARK = {"symbol": "star", "size": 18, "color": RED}
_MOST_DIMENSIONS_OF_ROWS = 12


def concentration_figure(study: Concentration, dimensions: int) -> go.Figure:
    figure, centres = _pair("All the distances", "Nearest over farthest"), BINS[1:]
    for name, distances, colour in (
        ("Random in 2D", study.random_at(2), GREY),
        (f"Random in {dimensions:,}D", study.random_at(dimensions), BLUE),
        (_OWN, study.own, RED),
    ):
        _add_histogram(figure, centres, distances.histogram, name, colour)
    for metric in study.random:
        line = {"color": metric_colour(metric), "width": 3 if metric == study.metric else 1.5}
        at = {"x": DIMENSIONS, "y": study.contrasts(metric), "row": 1, "col": 2}
        figure.add_scatter(
            **at, name=metric_name(metric, study.p), mode="lines", line=line, legend="legend2"
        )
    # Up to 20 dimensions a steep curve would cross a name above the mark.
    side = "middle right" if 2 < study.own_dimensions <= 20 else "top center"
    _mark_own(figure, study.own_dimensions, study.own.contrast, 2, side)
    return _finished_pair(
        figure,
        xaxis={"title": "Distance over the mean distance"},
        yaxis={"title": "Share of pairs", "tickformat": ".0%"},
        xaxis2=_dimension_axis(),
        yaxis2={"tickformat": ".0%", "range": [-0.05, 1.05]},
    )


def locality_figure(study: Locality) -> go.Figure:
    along = ROWS_ALONG_A_FEATURE
    figure = _pair(
        f"Edge of the cube = {study.share:g}<sup>1/d</sup>",
        f"Rows needed = {along}<sup>d</sup>, but a query = n × d",
    )
    steps, own = study.dimensions, study.own_dimensions
    figure.add_scatter(
        x=steps, y=study.edge(steps), name="Formula", mode="lines", line={"color": BLUE, "width": 3}
    )
    ring = {"symbol": "circle-open", "size": 10, "color": BLUE}
    counted = {"x": list(study.measured), "y": list(study.measured.values())}
    figure.add_scatter(**counted, name="Counted on random rows", mode="markers", marker=ring)
    _mark_own(
        figure, own, float(study.edge(own)), 1, "middle right" if own <= 20 else "bottom center"
    )

    few = np.arange(1, _MOST_DIMENSIONS_OF_ROWS + 1)
    for name, values, colour, dash in (
        (f"Rows for {along} a side", rows_needed(few), ORANGE, "solid"),
        ("Cost of one query", study.query_cost(few), GREEN, "solid"),
        ("This data's n rows", np.full(len(few), study.own_rows), RED, "dot"),
    ):
        line = {"color": colour, "width": 3, "dash": dash}
        figure.add_scatter(
            x=few, y=values, name=name, mode="lines", line=line, legend="legend2", row=1, col=2
        )
    return _finished_pair(
        figure,
        xaxis=_dimension_axis(),
        yaxis={
            "title": "Share of each feature's range",
            "tickformat": ".0%",
            "range": [-0.05, 1.05],
        },
        xaxis2={"title": "Dimensions", "dtick": 2},
        yaxis2={"type": "log", "exponentformat": "power", "dtick": 2},
    )


def hubs_figure(study: Hubs) -> go.Figure:
    figure = _pair("How often each row is chosen", "Skew of that count")
    widest = HUB_DIMENSIONS[-1]
    shown = (
        ("Random in 2D", study.random[2], GREY),
        (f"Random in {widest}D", study.random[widest], BLUE),
        (_OWN, study.own, RED),
    )
    for name, chosen, colour in shown:
        times, counts = np.unique(chosen.round(1), return_counts=True)
        line = {"color": colour, "width": 3, "shape": "vh"}
        at_least = counts[::-1].cumsum()[::-1]
        figure.add_scatter(x=times, y=at_least, name=name, mode="lines", line=line)
    skews = [skew(chosen) for chosen in study.random.values()]
    line = {"color": BLUE, "width": 3}
    figure.add_scatter(
        x=HUB_DIMENSIONS,
        y=skews,
        name="Random rows",
        mode="lines+markers",
        line=line,
        showlegend=False,
        row=1,
        col=2,
    )
    _mark_own(figure, study.own_dimensions, skew(study.own), 2)
    return _finished_pair(
        figure,
        xaxis={"title": f"Times among another row's {study.k} nearest"},
        yaxis={"title": "Rows chosen at least that often", "type": "log", "dtick": 1},
        xaxis2=_dimension_axis(),
    )


def intrinsic_figure(study: Intrinsic, digits: Intrinsic | None) -> go.Figure:
    """`digits` stands beside the data, as a table that is known to work with many features."""
    figure = _pair("Dimensions that are there, and that are filled", "The estimate at each scale")
    tables = {_OWN: study} | ({} if digits is None else {"Digits": digits})
    shuffled = [each.shuffled and each.shuffled.quoted for each in tables.values()]
    for name, values, colour, form in (
        ("There", [each.dimensions for each in tables.values()], GREY, ",d"),
        ("Filled, with the columns shuffled apart", shuffled, BLUE, ".1f"),
        ("Filled", [each.own.quoted for each in tables.values()], RED, ".1f"),
    ):
        text = {"texttemplate": f"%{{y:{form}}}", "textposition": "outside", "cliponaxis": False}
        figure.add_bar(
            x=list(tables), y=values, name=name, marker_color=colour, hoverinfo="skip", **text
        )
    for estimates, colour in ((study.own, RED), (study.shuffled, BLUE)):
        if estimates is not None:
            at = {"x": estimates.ks, "y": estimates.values, "row": 1, "col": 2}
            line = {"color": colour, "width": 3}
            figure.add_scatter(**at, name=_OWN, mode="lines", line=line, showlegend=False)
    ticks = [2, 5, 10, 20, 50, 100]
    return _finished_pair(
        figure,
        yaxis={"title": "Dimensions"},
        xaxis2={"title": "Neighbours looked at", "type": "log", "tickvals": ticks},
        yaxis2={"rangemode": "tozero"},
    )


def _pair(*titles: str) -> go.Figure:
    figure = make_subplots(cols=2, subplot_titles=titles, horizontal_spacing=0.1)
    return figure.update_annotations(font_size=15)


def _finished_pair(figure: go.Figure, **layout: Any) -> go.Figure:
    """Each panel's legend stands under it, where no data can run through it."""
    under = {"orientation": "v", "y": -0.22, "yanchor": "top", "bgcolor": "rgba(0,0,0,0)"}
    return finished(figure, 430, legend=under, legend2={**under, "x": 0.55}, **layout)


def _dimension_axis() -> dict[str, Any]:
    return {"title": "Dimensions", "type": "log", "dtick": 1, "tickformat": ",d"}


def _mark_own(
    figure: go.Figure, dimensions: int, value: float, column: int, side: str = "top center"
) -> None:
    figure.add_scatter(
        x=[dimensions],
        y=[value],
        name=_OWN,
        text=[_OWN],
        textposition=side,
        mode="markers+text",
        marker=_OWN_MARK,
        showlegend=False,
        cliponaxis=False,
        row=1,
        col=column,
    )


def _add_histogram(
    figure: go.Figure, ends: np.ndarray, shares: np.ndarray, name: str, colour: str
) -> None:
    line = {"color": colour, "shape": "vh", "width": 2}
    figure.add_scatter(
        x=ends,
        y=shares,
        name=name,
        mode="lines",
        line=line,
        fill="tozeroy",
        fillcolor=faded(colour, 0.2),
    )
