"""The tab that steps through a KD-tree, and follows a clicked query down it."""

import random
from functools import partial
from typing import Any

import streamlit as st

from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.score_sentences import lowered_k_sentence
from knn_explorer.ui.tabs import headline, slider
from knn_explorer.views.speed import compute
from knn_explorer.views.speed.sentences import walk_sentence
from knn_explorer.views.speed.tree_figure import tree_figure
from knncore.studies.speed.tree import FlatView, walk_tree

_PICTURE = "speed-tree"
_LEAF_SIZES = {size: f"Leaves of {size} points" for size in (8, 16, 32)}


def inside_the_tree(work: Workspace) -> None:
    view, top = compute.tree_view(work), st.container()
    left, right = st.columns([1, 1], vertical_alignment="center", gap="medium")
    with right, st.container(horizontal=True):
        leaf_size = controls.select(
            "speed.leaf", "Leaf size", _LEAF_SIZES, 32, label_visibility="collapsed"
        )
        st.button("Random query", on_click=_random_query)
    # Shares of the axes, since an option holds nothing in the units of someone's data.
    shares = controls.current("speed.query", None, _is_pair_of_shares)
    query = None if shares is None else view.location_at(shares)
    walk = walk_tree(view, leaf_size, work.settings.k, query)
    names = compute.names_of(work, view.rows[walk.neighbours])
    with left:
        level = _level(walk.depth)
    with top:
        headline(walk_sentence(walk), "Drag the steps, or click the left picture.")
        chart(
            tree_figure(view, walk, level, names),
            "The tree's splits, and the cells that one query visits and prunes",
            key=_PICTURE,
            on_select=partial(_move_query, view),
            selection_mode="points",
        )
    notes(
        lowered_k_sentence(work.settings.k, len(walk.neighbours)),
        "Splits are blue. A cell is pruned when the tightest box around its points lies outside "
        f"the ring. This is our own tree, on two axes, under {labels.METRICS[view.metric]}.",
    )


def _level(depth: int) -> int:
    if depth == 0:
        return 0
    # A level that another table or leaf size had is no fault of the link's.
    if controls.current("speed.level", 0, lambda given: isinstance(given, int)) > depth:
        session().drop_option("speed.level")
    return slider("speed.level", "Level", range(depth + 1), depth, "Splits to level {}".format)


def _is_pair_of_shares(given: Any) -> bool:
    is_pair = isinstance(given, tuple) and len(given) == 2
    return is_pair and all(isinstance(share, int | float) and 0 <= share <= 1 for share in given)


def _random_query() -> None:
    update(**{"speed.query": (round(random.random(), 3), round(random.random(), 3))})


def _move_query(view: FlatView) -> None:
    if points := st.session_state[_PICTURE].selection.points:
        update(**{"speed.query": view.fractions_of((points[0]["x"], points[0]["y"]))})
