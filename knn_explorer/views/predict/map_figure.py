"""The neighbours around a row, in kilometres. It needs no tiles, so no other host learns where."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import GREY, ORANGE, SKY, class_colour, class_shape, faded, finished
from knn_explorer.views.predict.sentences import answer_text
from knncore.data.wording import number
from knncore.predict.explanation import Explanation
from knncore.studies.one_row import Places

_MOST_NUMBERED = 30
_MOST_IN_LEGEND = 3


def map_figure(
    places: Places, explanation: Explanation, names: Sequence[object], height: int
) -> go.Figure:
    """Each neighbour has its number in the list. `names` has one for each that is drawn."""
    reach = float(np.nanmax(places.kilometres)) or 1.0
    figure = go.Figure()
    others = {"color": faded(GREY, 0.4), "size": 4}
    figure.add_scatter(
        x=places.others[:, 0],
        y=places.others[:, 1],
        mode="markers",
        marker=others,
        hoverinfo="skip",
        name="Other rows",
    )
    _add_rings(figure, reach)
    _add_neighbours(figure, places, explanation, names)
    own = {"color": ORANGE, "size": 15, "symbol": "star", "line": {"color": "white", "width": 1}}
    figure.add_scatter(x=[0], y=[0], mode="markers", marker=own, name="This row", hoverinfo="name")
    axis = {"visible": False, "range": [-1.25 * reach, 1.25 * reach]}
    figure.add_annotation(text="↑ N", x=1, y=1, xref="paper", yref="paper", showarrow=False)
    return finished(
        figure,
        height,
        xaxis=axis,
        yaxis=axis | {"scaleanchor": "x"},
        margin_t=24,
        margin_b=0,
        legend_y=1,
        legend_traceorder="reversed",
    )


def _add_neighbours(
    figure: go.Figure, places: Places, explanation: Explanation, names: Sequence[object]
) -> None:
    near, shares, kilometres = places.neighbours, explanation.class_shares, places.kilometres
    targets, labels = explanation.targets[: len(near)], _numbers(near)
    is_numbered, is_class = len(near) <= _MOST_NUMBERED, shares is not None
    classes = np.zeros(len(near), int) if shares is None else shares.index.get_indexer(targets)

    def hover(row: int) -> str:
        name, target = chart_text(names[row], 40), chart_text(answer_text(targets[row], is_class))
        return f"{row + 1}. {name}<br>{target}<br>{number(kilometres[row], 2)} km away"

    for at in (present := np.unique(classes).tolist()):
        rows = np.flatnonzero(classes == at).tolist()
        figure.add_scatter(
            x=near[rows, 0],
            y=near[rows, 1],
            mode="markers+text" if is_numbered else "markers",
            text=[labels[row] for row in rows],
            textposition="top center",
            marker={
                "color": class_colour(at) if is_class else SKY,
                "symbol": class_shape(at),
                "size": 11 if is_numbered else 7,
                "line": {"color": "white", "width": 1},
            },
            hovertext=[*map(hover, rows)],
            hoverinfo="text",
            name=chart_text(targets[rows[0]], 12) if is_class else "Neighbours",
            showlegend=len(present) <= _MOST_IN_LEGEND,
        )


def _numbers(near: np.ndarray) -> list[str]:
    """Neighbours at one place share a label, where theirs would cover each other."""
    ranks: dict[tuple[float, ...], list[int]] = {}
    for rank, place in enumerate(near.tolist(), 1):
        ranks.setdefault(tuple(place), []).append(rank)
    labels = {at[0]: ", ".join(map(str, at[:4])) + "…" * (len(at) > 4) for at in ranks.values()}
    return [labels.get(rank, "") for rank in range(1, len(near) + 1)]


def _add_rings(figure: go.Figure, reach: float) -> None:
    """Two or more, a round distance apart."""
    unit = 10 ** np.floor(np.log10(reach / 1.5))
    step = unit * max(size for size in (1, 2, 5) if unit * size <= reach / 1.499)
    line = {"color": faded(GREY, 0.5), "width": 1, "dash": "dot"}
    for radius in np.arange(step, 1.25 * reach + step / 2, step):
        box = {"x0": -radius, "x1": radius, "y0": -radius, "y1": radius}
        figure.add_shape(type="circle", line=line, layer="below", **box)
    figure.add_annotation(
        text=f"Rings are {step:,g} km apart", x=1, y=0, xref="paper", yref="paper", showarrow=False
    )
