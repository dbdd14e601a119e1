"""The tab that steps through a KD-tree, and follows a clicked query down it."""

import random
from functools import partial
from typing import Any

import streamlit as st

from knn_explorer.state.visitor import update, visitor
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui import controls, labels
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.tabs import headline, slider
from knn_explorer.views.speed import compute
from knn_explorer.views.speed.sentences import counted, percent
from knn_explorer.views.speed.tree_figure import tree_figure
from knncore.studies.speed.tree import FlatView, TreeWalk, walk_tree

_PICTURE = "speed-tree"
_LEAF_SIZES = {size: f"Leaves of {size} points" for size in (8, 16, 32)}


def inside_the_tree(work: Workspace) -> None:
    view, top = compute.tree_view(work), st.container()
    left, right = st.columns([3, 2], vertical_alignment="center", gap="medium")
    with right, st.container(horizontal=True, wrap=False):
        leaf_size = controls.select(
            "speed.leaf", "Leaf size", _LEAF_SIZES, 32, label_visibility="collapsed"
        )
        st.button("Random query", on_click=_random_query)
    # Shares of the axes, since an option holds nothing in the units of someone's data.
    shares = controls.current("speed.query", None, _is_pair_of_shares)
    query = None if shares is None else view.spot_at(shares)
    walk = walk_tree(view, leaf_size, work.settings.k, query)
    with left:
        level = _level(walk.depth)
    with top:
        headline(walk_sentence(walk), "Click a spot to move the query.")
        chart(
            tree_figure(view, walk, level),
            "The tree's splits, and the cells that one query visits and prunes",
            key=_PICTURE,
            on_select=partial(_move_query, view),
            selection_mode="points",
        )
    notes(
        level_sentence(walk, level),
        "The thin boxes are the tightest around each cell's points. A cell is pruned when its box "
        "lies beyond the nearest found so far.",
        f"This is the engine's own tree, on these two axes of {len(view.spots):,} "
        f"{'sampled ' if len(view.spots) < len(work.data.X) else ''}rows, under the "
        f"{labels.METRICS[view.metric]} metric.",
        "Rows are scattered within their category." if view.x.levels or view.y.levels else "",
        "Choose the axes on Explore.",
    )


def walk_sentence(walk: TreeWalk) -> str:
    looked, points = walk.trace.looked_at, walk.cells[1].points
    leaves = counted(len(walk.level(walk.depth)), "leaf", "leaves")
    return (
        f"To find its {len(walk.neighbours)} nearest, this query opens {len(walk.leaves_visited)} "
        f"of {leaves} and prunes {counted(len(walk.trace.pruned), 'cell')}: it looks at "
        f"{looked:,} of {counted(points, 'distinct point')} ({percent(looked / points)})."
    )


def level_sentence(walk: TreeWalk, level: int) -> str:
    sizes = [cell.points for cell in walk.level(level)]
    held = f"{min(sizes):,} to " if min(sizes) < max(sizes) else ""
    return f"Level {level} has {counted(len(sizes), 'cell')} of {held}{max(sizes):,} points."


def _level(depth: int) -> int:
    if depth == 0:
        return 0
    # A level that another table or leaf size had is no fault of the link's.
    if controls.current("speed.level", 0, lambda given: isinstance(given, int)) > depth:
        visitor().settings = visitor().settings.changed(**{"speed.level": None})
    return slider("speed.level", "Level", range(depth + 1), depth, "Level {}")


def _is_pair_of_shares(given: Any) -> bool:
    is_pair = isinstance(given, tuple) and len(given) == 2
    return is_pair and all(isinstance(share, int | float) and 0 <= share <= 1 for share in given)


def _random_query() -> None:
    update(**{"speed.query": (round(random.random(), 3), round(random.random(), 3))})


def _move_query(view: FlatView) -> None:
    if points := st.session_state[_PICTURE].selection.points:
        update(**{"speed.query": view.shares_of((points[0]["x"], points[0]["y"]))})
