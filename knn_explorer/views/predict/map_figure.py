"""The neighbours around a row, in kilometres. It needs no tiles, so no other host learns where."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import GREY, ORANGE, RED, SKY, class_colour, class_shape, faded, finished
from knncore.data.wording import number
from knncore.predict.explanation import Explanation
from knncore.studies.one_row import Places

_MOST_NUMBERED = 30
_MOST_IN_LEGEND = 3
_HEIGHT, _TOP_MARGIN, _VIEW = 270, 24, 1.25
# In pixels: a label's height and a character's width, and how far a label stands from its mark.
_LINE, _CHARACTER, _GAP = 13, 7, 6
_SIDES = {
    f"{vertical} {horizontal}": (across, up)
    for vertical, up in (("top", 1), ("bottom", -1), ("middle", 0))
    for horizontal, across in (("center", 0), ("right", 1), ("left", -1))
    if across or up
}


def map_figure(
    places: Places, explanation: Explanation, names: Sequence[object], written: Callable[[Any], str]
) -> go.Figure:
    """A neighbour has its number in the list, where there is room. `names` has one for each that
    is drawn, and `written` writes a target."""
    reach = float(np.nanmax(places.kilometres)) or 1.0
    figure = go.Figure()
    others = {"color": faded(GREY, 0.25), "size": 4}
    figure.add_scatter(
        x=places.others[:, 0],
        y=places.others[:, 1],
        mode="markers",
        marker=others,
        hoverinfo="skip",
        name="Other rows",
    )
    _add_rings(figure, reach)
    _add_neighbours(figure, places, explanation, names, written, reach)
    own = {"color": ORANGE, "size": 15, "symbol": "star", "line": {"color": "white", "width": 1}}
    figure.add_scatter(x=[0], y=[0], mode="markers", marker=own, name="This row", hoverinfo="name")
    axis = {"visible": False, "range": [-_VIEW * reach, _VIEW * reach]}
    figure.add_annotation(text="↑ N", x=1, y=1, xref="paper", yref="paper", showarrow=False)
    return finished(
        figure,
        _HEIGHT,
        xaxis=axis,
        yaxis=axis | {"scaleanchor": "x"},
        margin_t=_TOP_MARGIN,
        margin_b=0,
        legend_y=1,
        legend_traceorder="reversed",
    )


def _add_neighbours(
    figure: go.Figure,
    places: Places,
    explanation: Explanation,
    names: Sequence[object],
    written: Callable[[Any], str],
    reach: float,
) -> None:
    near, shares, kilometres = places.neighbours, explanation.class_shares, places.kilometres
    targets, is_class = explanation.targets[: len(near)], shares is not None
    labels = rank_labels(near * (_HEIGHT - _TOP_MARGIN) / (2 * _VIEW * reach))
    classes = np.zeros(len(near), int) if shares is None else shares.index.get_indexer(targets)

    def hover(row: int) -> str:
        name, target = chart_text(names[row], 40), chart_text(written(targets[row]))
        return f"{row + 1}. {name}<br>{target}<br>{number(kilometres[row], 2)} km away"

    for at in (present := np.unique(classes).tolist()):
        rows = np.flatnonzero(classes == at).tolist()
        figure.add_scatter(
            x=near[rows, 0],
            y=near[rows, 1],
            mode="markers+text",
            text=[labels[row][0] if row in labels else "" for row in rows],
            textposition=[labels[row][1] if row in labels else "top center" for row in rows],
            textfont={"color": RED, "weight": "bold"},
            marker={
                "color": class_colour(at) if is_class else SKY,
                "symbol": class_shape(at),
                "size": 10 if len(near) <= _MOST_NUMBERED else 7,
                "line": {"color": "white", "width": 1},
            },
            hovertext=[*map(hover, rows)],
            hoverinfo="text",
            name=chart_text(targets[rows[0]], 12) if is_class else "Listed",
            showlegend=len(present) <= _MOST_IN_LEGEND,
        )


def rank_labels(pixels: np.ndarray) -> dict[int, tuple[str, str]]:
    """The text and the side of each neighbour that has room for a label, the nearest first.

    Neighbours at one place share a label. None covers another, or a mark.
    """
    ranks: dict[tuple[float, ...], list[int]] = {}
    for rank, place in enumerate(pixels[:_MOST_NUMBERED].tolist(), 1):
        if not np.isnan(place).any():
            ranks.setdefault(tuple(place), []).append(rank)
    # Each box is its centre and its half size. The first is the row's own star.
    marks = np.column_stack([pixels, np.full(pixels.shape, _GAP - 2)])
    boxes, labels = np.vstack([[0, 0, _GAP, _GAP], marks]), {}
    for place, shared in ranks.items():
        text = ", ".join(map(str, shared[:3])) + ("…" if len(shared) > 3 else "")
        half = np.array([len(text) * _CHARACTER, _LINE]) / 2
        for side, direction in _SIDES.items():
            centre = place + np.array(direction) * (half + _GAP)
            if not (np.abs(boxes[:, :2] - centre) < boxes[:, 2:] + half).all(axis=1).any():
                boxes, labels[shared[0] - 1] = np.vstack([boxes, [*centre, *half]]), (text, side)
                break
    return labels


def _add_rings(figure: go.Figure, reach: float) -> None:
    """Two or more, a round distance apart."""
    unit = 10 ** np.floor(np.log10(reach / 1.5))
    step = unit * max(size for size in (1, 2, 5) if unit * size <= reach / 1.499)
    line = {"color": faded(GREY, 0.5), "width": 1, "dash": "dot"}
    for radius in np.arange(step, _VIEW * reach + step / 2, step):
        box = {"x0": -radius, "x1": radius, "y0": -radius, "y1": radius}
        figure.add_shape(type="circle", line=line, layer="below", **box)
    figure.add_annotation(
        text=f"Rings are {step:,g} km apart", x=1, y=0, xref="paper", yref="paper", showarrow=False
    )
