from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from knncore import Dataset, KNNClassifier, Validation, evaluate, load_dataset
from knncore.evaluation.context import make_context
from knncore.evaluation.held_out import scored_rows
from knncore.studies import row_map as graph_module
from knncore.studies.boundary import axes_clearly_lose, curve
from knncore.studies.row_map import (
    class_groups,
    held_out_neighbourhood,
    held_out_rows,
    layout,
    map_rows,
    neighbour_graph,
)

WINE = load_dataset("wine")


def graph_of(data, **parameters):
    model = KNNClassifier(**parameters)
    rows = map_rows(model, data, Validation())
    return neighbour_graph(model, data, rows.drawn, rows.fitted)


def agreement(spots, labels):
    """How often a row's five nearest on the map have its label."""
    labels = np.asarray(labels)
    return (labels[KDTree(spots).query(spots, 6)[1][:, 1:]] == labels[:, None]).mean()


def test_the_graph_has_the_models_own_scaling_weights_and_metric():
    graph = graph_of(WINE, metric="manhattan", feature_weights={"ash": 3})
    points = (WINE.X - WINE.X.mean()) / WINE.X.std(ddof=0)
    points["ash"] *= 3
    expected = np.sort(cdist(points, points, "cityblock"))[:, 1 : graph.distances.shape[1] + 1]
    assert_allclose(graph.distances, expected, atol=1e-9)


def test_the_layout_is_seeded_and_keeps_neighbours_nearer_than_its_start():
    graph = graph_of(WINE)
    spots = layout(graph)
    assert_array_equal(spots, layout(graph_of(WINE)))
    assert_allclose([spots.min(), spots.max()], [0, 1], atol=1e-12)

    def kept(spots):
        drawn = KDTree(spots).query(spots, 6)[1][:, 1:]
        return np.mean([np.isin(a, b[:5]) for a, b in zip(drawn, graph.neighbours, strict=True)])

    assert kept(spots) > kept(graph.start) + 0.1
    assert agreement(spots, WINE.y) > 0.9
    assert sorted(label for label, _ in class_groups(spots, pd.factorize(WINE.y)[0])) == [0, 1, 2]


@pytest.mark.parametrize("rows", [2, 5, 12, 200])
@pytest.mark.parametrize("values", [[0.0], [0.0, 1e140]])
def test_copies_few_rows_and_vast_values_are_laid_out(rows, values):
    X = pd.DataFrame({"a": np.resize(values, rows), "b": 1.0})
    data = replace(WINE, X=X, y=pd.Series(np.resize(["p", "q"], rows)))
    assert np.isfinite(layout(graph_of(data, scaling="none"))).all()


def test_a_single_drawn_row_lies_in_the_middle():
    graph = neighbour_graph(KNNClassifier(), WINE, np.array([3]), np.arange(100))
    assert layout(graph).tolist() == [[0.5, 0.5]]


def test_a_row_that_is_not_drawn_lies_among_its_own_class(monkeypatch):
    monkeypatch.setattr(graph_module, "MOST_POINTS_DRAWN", 80)
    graph = graph_of(WINE)
    spots, features = layout(graph), KNNClassifier().training_data(WINE.X, WINE.y).features
    every = graph.coordinates_of(spots, features, np.arange(len(WINE.y)))
    assert len(spots) == 80
    assert_array_equal(every[graph.rows], spots)
    assert agreement(every, WINE.y) > 0.85


def test_a_learned_map_never_sees_the_targets_of_the_rows_that_it_draws():
    graph = graph_of(WINE, metric="learned")
    y = WINE.y.copy()
    y.iloc[graph.rows] = np.random.default_rng(0).permutation(y.iloc[graph.rows])
    assert graph_of(replace(WINE, y=y), metric="learned").digest == graph.digest


def test_a_learned_map_pulls_apart_classes_that_noise_columns_hide():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 15))).add_prefix("x")
    data = Dataset.from_table(X.assign(label=np.where(X.x0 > 0, "p", "q")), target="label")
    learned = graph_of(data, metric="learned")
    plain = neighbour_graph(KNNClassifier(), data, learned.rows, learned.rows)
    labels = data.y.iloc[learned.rows]
    assert agreement(layout(learned), labels) > agreement(layout(plain), labels) + 0.15


@pytest.mark.parametrize("method", ["folds", "loo", "split", "time"])
def test_the_predictions_are_those_that_are_scored_and_a_rows_neighbours_give_them(method):
    model, cv = KNNClassifier(7, class_weight="balanced"), Validation(method).cv(WINE)
    context = make_context(model, WINE.X, WINE.y, cv)
    rows = np.unique(scored_rows(context.folds))
    found = held_out_rows(context, model.params(), rows, [1, 7])
    report = evaluate(model, WINE.X, WINE.y, cv)
    assert_array_equal(found.predicted[:, 1], report.predicted)
    assert_array_equal(found.is_mistake[:, 1], report.predicted != report.actual)
    for at in range(0, len(rows), 20):
        near = held_out_neighbourhood(context, model.params(), rows[at], [1, 7])
        assert rows[at] not in near.rows
        assert near.targets[0] == found.predicted[at, 0]
        assert_array_equal(near.predictions.values[0], found.predicted[at])


@pytest.mark.parametrize(("axes", "loses"), [(("x0", "x1"), False), (("x0", "x2"), True)])
def test_two_axes_clearly_lose_only_where_they_miss_what_matters(axes, loses):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3))).add_prefix("x")
    data = Dataset.from_table(X.assign(label=np.where(X.x0 * X.x1 > 0, "p", "q")), target="label")
    given = KNNClassifier(), data, Validation(), "accuracy", range(1, 20)
    assert axes_clearly_lose(curve(*given, axes), curve(*given)) == loses
