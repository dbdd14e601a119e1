from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from knncore import Dataset, KNNClassifier, KNNRegressor, load_dataset
from knncore.studies.speed.tree import flat_view, walk_tree

DATA = load_dataset("california")


def sheet_of(**settings):
    return flat_view(KNNRegressor(**settings), DATA, ("MedInc", "Population"), 0)


def holds(corners, spots):
    return ((spots >= corners[0] - 1e-9) & (spots <= corners[1] + 1e-9)).all(axis=-1)


@pytest.mark.parametrize("scaling", ["standard", "quantile", "none"])
def test_every_level_tiles_the_plane_and_each_cell_holds_its_points(scaling):
    walk = walk_tree(sheet_of(scaling=scaling), 16, 5)
    root = walk.cells[1]
    for depth in range(walk.depth + 1):
        cells = walk.level(depth)
        areas = [np.ptp(cell.region, axis=0).prod() for cell in cells]
        assert sum(areas) == pytest.approx(np.ptp(root.region, axis=0).prod())
        assert sum(cell.points for cell in cells) == root.points
        assert all(holds(cell.region, cell.box).all() for cell in cells)


@pytest.mark.parametrize(("metric", "p"), [("euclidean", 2), ("manhattan", 1)])
def test_the_walk_finds_the_true_neighbours_in_the_cells_that_it_visits(metric, p):
    view = sheet_of(metric=metric, feature_weights={"MedInc": 3})
    query, scale = view.location_at((0.3, 0.4)), np.array([3, 1]) / view.coordinates.std(axis=0)
    walk = walk_tree(view, 16, 7, query)

    def reach(spots):
        return cdist([query * scale], spots * scale, "minkowski", p=p)[0]

    assert list(walk.neighbours) == list(np.argsort(reach(view.coordinates))[:7])
    radius = reach(view.coordinates[walk.neighbours]).max()
    assert reach(walk.ball) == pytest.approx(radius)
    pruned = [walk.cells[number] for number in walk.trace.pruned]
    assert (reach(np.array([query.clip(*cell.box) for cell in pruned])) > radius).all()
    assert walk.trace.looked_at == sum(cell.points for cell in walk.leaves_visited)
    assert walk.trace.looked_at + sum(cell.points for cell in pruned) == walk.cells[1].points
    assert view.fractions_of(query) == (0.3, 0.4)


@pytest.mark.parametrize("k", [1, 7, 60])
def test_the_steps_follow_the_engines_walk_and_prune_nothing_near(k):
    view = sheet_of(scaling="none")
    # Without ties, a cell's box holds its own points and no others.
    view = replace(
        view,
        coordinates=view.coordinates
        + np.random.default_rng(0).random(view.coordinates.shape) / 1e3,
    )
    walk = walk_tree(view, 8, k, view.location_at((0.3, 0.2)))
    distances = cdist([walk.query], view.coordinates)[0]
    moves = [s.nodes[0] for s in walk.steps if s.action in ("start", "descend", "backtrack")]
    assert tuple(moves) == walk.trace.visited
    assert sorted(walk.steps[-1].pruned) == sorted(walk.trace.pruned)
    for step in walk.steps:
        inside = [holds(walk.cells[number].box, view.coordinates) for number in step.opened]
        seen = distances[np.any(inside, axis=0)] if inside else []
        assert distances[step.best] == pytest.approx(np.sort(seen)[:k])
        for number in step.pruned:
            assert (distances[holds(walk.cells[number].box, view.coordinates)] > step.radius).all()


def test_rows_that_share_their_categories_are_one_point():
    table = pd.DataFrame({"a": list("yn") * 30, "b": list("yyn") * 20, "class": list("pqqp") * 15})
    view = flat_view(KNNClassifier(), Dataset.from_table(table, "class"), ("a", "b"), 0)
    assert walk_tree(view, 8, 5).cells[1].points == 4
