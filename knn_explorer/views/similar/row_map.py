"""All rows on a map, with the odd ones marked, and lines from one row to its neighbours."""

from functools import partial

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import chart, notes, on_stage
from knn_explorer.ui.row_map import about_map, map_figure, map_scene, row_maps
from knn_explorer.ui.tabs import fold, headline
from knn_explorer.ui.text import chart_text
from knn_explorer.ui.theme import GREY, RED, finished
from knn_explorer.views.similar import compute, odd, rows, sentences
from knncore.arrays import Floats, Ints
from knncore.data.wording import counted
from knncore.studies.similar import ODD, ranking

_MOST_MARKED = 200
_ODD_COLOUR = "#E8457C"


def show(work: Workspace) -> None:
    asked, top = rows.asked_row(work), st.container()
    rows.target_notice(work)
    left, right = st.columns([5, 3], gap="medium")
    with right, on_stage("control"):
        rows.search_box(work, asked)
    question, maps = compute.question(work, asked.query), row_maps(work, [work.finder_any_k])
    found, outliers = ranking(question.state, question.query), compute.outliers(work)

    (graph,), (spots,), nearest = maps.graphs, maps.coordinates, found.rows[: work.settings.k]
    features, own = question.state.training.features, np.array([question.query.own_row])
    near = graph.coordinates_of(spots, features.take(nearest), nearest)
    # A described row may be blank in most features, so its neighbours place it better.
    centre = near.mean(axis=0)
    if not asked.is_typed:
        (centre,) = graph.coordinates_of(spots, question.query.features, own)
    with top:
        neighbours = counted(len(near), "neighbour")
        headline(
            sentences.outliers_sentence(outliers),
            f"The star is {rows.called(work, asked)}, joined to its {neighbours}.",
        )
    key = f"similar-map-{hash(asked.key)}"

    def clicked(key: str) -> None:
        for point in st.session_state[key].selection.points[:1]:
            rows.pick(work, int(np.ravel(point["customdata"])[0]))

    def draw(figure: go.Figure, alt: str, key: str) -> None:
        chart(figure, alt, key=key, on_select=partial(clicked, key), selection_mode="points")

    whole = map_figure(map_scene(work, maps))
    oddest = outliers.ranked[outliers.scores[outliers.ranked] >= ODD][:_MOST_MARKED]
    if len(oddest):
        places = graph.coordinates_of(spots, features.take(oddest), oddest)
        mark = {"symbol": "diamond-open", "color": _ODD_COLOUR, "size": 13, "line_width": 2}
        whole.add_trace(_points(work, oddest, places, mark).update(name="Odd", showlegend=True))
    _add_neighbours(whole, work, centre, nearest, near)
    close = close_up(whole, np.vstack([centre, near]))
    with left:
        draw(whole, "A map of the rows", key)
        notes("Click a point to start from it.", *about_map(work, maps))
    with right:
        draw(close, "The map around the row and its neighbours", f"{key}-close")
        odd.listing(work, outliers)
    fold("similar.factors", "More odd rows", odd.factors)


def close_up(whole: go.Figure, spots: Floats) -> go.Figure:
    """The map around `spots`. On the whole of it, the star covers its nearest neighbours."""
    low, high = spots.min(axis=0), spots.max(axis=0)
    room = np.maximum(0.2 * (high - low), 0.002)
    across, up = np.column_stack([low - room, high + room]).tolist()
    frame = {"type": "rect", "x0": 0, "x1": 1, "y0": 0, "y1": 1, "xref": "paper", "yref": "paper"}
    return finished(
        go.Figure(whole.data).update_traces(marker_showscale=False),
        140,
        xaxis={"visible": False, "range": across},
        yaxis={"visible": False, "range": up},
        shapes=[frame | {"line": {"color": GREY, "width": 1}}],
        title={"text": "Close up", "font": {"size": 13, "weight": 400}, "x": 0},
        margin={"l": 1, "r": 1, "t": 22, "b": 1},
        showlegend=False,
    )


def _add_neighbours(
    figure: go.Figure, work: Workspace, centre: Floats, nearest: Ints, near: Floats
) -> None:
    x, y = np.array([end for spot in near for end in (centre, spot, (np.nan, np.nan))]).T
    plain = {"hoverinfo": "skip", "showlegend": False}
    figure.add_scatter(x=x, y=y, mode="lines", line={"color": GREY, "width": 1.5}, **plain)
    ring = {"symbol": "circle-open", "color": RED, "size": 11, "line_width": 1.5}
    figure.add_trace(_points(work, nearest, near, ring).update(name="Neighbours"))
    star = {"symbol": "star", "color": RED, "size": 16, "line": {"color": "white", "width": 1}}
    figure.add_scatter(x=centre[:1], y=centre[1:], mode="markers", marker=star, **plain)


def _points(work: Workspace, some: Ints, spots: Floats, marker: dict[str, object]) -> go.Scatter:
    return go.Scatter(
        x=spots[:, 0].astype(np.float32),
        y=spots[:, 1].astype(np.float32),
        mode="markers",
        marker=marker,
        unselected={"marker": {"opacity": 1}},
        customdata=some.tolist(),
        text=[chart_text(name, 70) for name in compute.names(work).names.iloc[some]],
        hoverinfo="text",
        showlegend=False,
    )
