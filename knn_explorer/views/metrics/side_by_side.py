"""Boundaries under several metrics, where two disagree, and their neighbours at a spot."""

from itertools import combinations

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.boundary_figure import plane_note
from knn_explorer.ui.layout import chart, lead, notes, on_stage
from knn_explorer.ui.metric_names import metric_name, offered_metrics
from knn_explorer.ui.score_sentences import lowered_k_sentence
from knn_explorer.ui.tabs import fold, headline
from knn_explorer.ui.text import md
from knn_explorer.views.metrics import compute, sentences, shapes
from knn_explorer.views.metrics.figures import comparison_figure, neighbourhoods_figure
from knncore.studies.metrics.leaderboard import distinct_p
from knncore.studies.metrics.side_by_side import Neighbourhoods
from knncore.studies.plane import suits_axes

_MOST_METRICS = 4
_PICTURE = "side-by-side"


def show(work: Workspace) -> None:
    if not work.data.has_target:
        headline(
            "Each metric has its own shape of near.", "With a target, their boundaries show too."
        )
        shapes.show(work)
        return
    _boundaries(work)
    fold("metrics.shapes", "The shape of near, under each metric", shapes.show)


def _boundaries(work: Workspace) -> None:
    top, row = st.container(), st.container(horizontal=True, vertical_alignment="center")
    p, own = distinct_p(work.settings.p), work.settings.metric
    names = {metric: metric_name(metric, p) for metric in offered_metrics(work)}
    is_drawable = own != "euclidean" and suits_axes(own, work.data.X, work.axes)
    default = ("euclidean", own if is_drawable else "manhattan")
    with row:
        chosen = controls.several(
            "metrics.shown",
            "Metrics",
            names,
            default,
            max_selections=_MOST_METRICS,
            label_visibility="collapsed",
        )
    comparison = compute.comparison(work, chosen, p)
    for metric, reason in comparison.unsuited.items():
        st.markdown(f":gray-badge[{labels.METRICS[metric]} is not drawn] {md(reason)}")
    pairs = {"-".join(pair): pair for pair in combinations(comparison.pictures, 2)}
    if not pairs:
        with top:
            lead("Choose two or more metrics that suit this picture, to see where they disagree.")
        return
    # A pair that is no longer drawn gives way quietly: it is no fault of the link's.
    wanted = controls.current("metrics.pair", None, lambda given: isinstance(given, str))
    pair = pairs.get(wanted, next(iter(pairs.values())))
    if len(pairs) > 1:
        row.selectbox(
            "Disagreement of",
            list(pairs),
            list(pairs.values()).index(pair),
            format_func=lambda key: " against ".join(names[metric] for metric in pairs[key]),
            key=(pair_key := f"pair-{'-'.join(pairs)}-{wanted}"),
            on_change=lambda: update(**{"metrics.pair": st.session_state[pair_key]}),
            label_visibility="collapsed",
            width=260,
        )

    back, apart, both = (
        comparison.backdrop,
        comparison.between(*pair),
        (names[pair[0]], names[pair[1]]),
    )
    spot = work.settings.probe or apart.telling_location
    near = compute.neighbours(work, pair, p, spot)
    with top:
        headline(sentences.disagreement_sentence(work, comparison, apart, both))
        with on_stage("picture"):
            whole, close = st.columns([5, 2])
        st.markdown(md(sentences.neighbours_sentence(work, comparison, near, both)))
    with whole:
        chart(
            comparison_figure(comparison, p, pair, apart, spot),
            "Each metric's boundary, and where two disagree",
            key=_PICTURE,
            on_select=_move_probe,
            selection_mode="points",
        )
    with close:
        chart(neighbourhoods_figure(back, near, both), "The two metrics' neighbours at the spot")
    notes(
        "Click to move the spot, which is Explore's probe.",
        "Close up, an outlined row is a neighbour under one metric alone.",
        lowered_k_sentence(work.settings.k, comparison.k),
        plane_note(back),
        "" if back.is_whole else "Choose the axes on Explore.",
    )
    with st.expander("The neighbours at the spot"):
        st.dataframe(_table(work, near, both), hide_index=True, alt="The neighbours at the spot")
        if near.is_cut:
            notes("So many rows tie here that only the nearest are listed and counted.")


def _move_probe() -> None:
    if points := st.session_state[_PICTURE].selection.points:
        update(probe=(float(points[0]["x"]), float(points[0]["y"])))


def _table(work: Workspace, near: Neighbourhoods, names: tuple[str, str]) -> pd.DataFrame:
    whose = np.where(near.is_neighbour.all(axis=0), "Both", np.where(near.is_neighbour[0], *names))
    axes, y = work.data.X[list(work.axes)].iloc[near.rows], work.data.y.iloc[near.rows]
    table = pd.concat([axes, y], axis=1).rename(columns={"Row": "Row ", "Near by": "Near by "})
    table.insert(0, "Row", y.index + 1)
    table.insert(1, "Near by", whose)
    return table.iloc[np.argsort(near.is_neighbour.all(axis=0), kind="stable")]
