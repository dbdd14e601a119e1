import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from knncore import KNNClassifier, KNNRegressor, build_index, load_dataset
from knncore.studies.boundary import picture
from knncore.studies.metrics.balls import (
    EXAMPLES,
    cloud,
    cosine_wedge,
    distances_on_plane,
    unit_ball,
)
from knncore.studies.metrics.contributions import scaling_effect
from knncore.studies.metrics.side_by_side import neighbourhoods, side_by_side
from knncore.studies.plane import make_plane

MOONS, AXES = load_dataset("moons", rows=150), ("x1", "x2")
PLAIN, PAIR = KNNClassifier(scaling="none"), ("euclidean", "manhattan")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("euclidean", "euclidean"),
        ("manhattan", "cityblock"),
        ("chebyshev", "chebyshev"),
        ("minkowski", "minkowski"),
        ("cosine", "cosine"),
        ("mahalanobis", "mahalanobis"),
        ("hamming", "hamming"),
    ],
)
def test_every_metric_equals_scipys(ours, theirs):
    points, queries = np.random.default_rng(0).integers(1, 6, (2, 40, 5)).astype(float)
    more = {"minkowski": {"p": 0.7}, "mahalanobis": {"VI": np.linalg.inv(np.cov(points.T))}}
    expected = np.sort(cdist(queries, points, theirs, **more.get(ours, {})))
    found, _ = build_index(points, ours, p=0.7).query(queries, 40)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("p", [0.5, 1, 2, 3, np.inf])
def test_a_unit_ball_lies_at_distance_one(p):
    distances, _ = build_index([[0, 0]], "minkowski", p=p).query(unit_ball(p), 1)
    np.testing.assert_allclose(distances, 1)


def test_the_ellipse_the_diamond_and_the_wedge_are_lines_of_equal_distance():
    iris = cloud(load_dataset("iris"), ("petal length (cm)", "sepal width (cm)"))
    inverse = np.linalg.inv(np.cov(iris.coordinates.T, ddof=0))
    np.testing.assert_allclose(cdist(iris.ellipse, [[0, 0]], "mahalanobis", VI=inverse), 1)
    assert np.ptp(np.abs(iris.gower_diamond / np.ptp(iris.coordinates, axis=0)).sum(axis=1)) < 1e-12
    edges = cosine_wedge((2, 1), 0.05, 3)[[1, -2]]
    np.testing.assert_allclose(cdist(edges, [[2, 1]], "cosine"), 0.05)


def test_the_boundaries_and_their_disagreement_are_scikit_learns():
    comparison = side_by_side(PLAIN, MOONS, AXES, (*PAIR, "hamming"))
    grid = make_plane(PLAIN, MOONS, AXES).grid(comparison.backdrop.cells)
    theirs = [
        KNeighborsClassifier(metric=m).fit(MOONS.X.to_numpy(), MOONS.y).predict(grid) for m in PAIR
    ]
    for metric, labels in zip(PAIR, theirs, strict=True):
        assert (comparison.backdrop.classes[comparison.pictures[metric]] == labels).all()
    apart = comparison.between(*PAIR)
    assert apart.over_picture == (theirs[0] != theirs[1]).mean() > 0
    assert len(set(neighbourhoods(PLAIN, MOONS, AXES, PAIR, apart.telling_location).answers)) == 2
    assert list(comparison.unsuited) == ["hamming"]
    assert (picture(PLAIN, MOONS, AXES).values == comparison.pictures["euclidean"]).all()


def test_each_metrics_neighbours_are_its_nearest_rows():
    near = neighbourhoods(PLAIN, MOONS, AXES, PAIR, (0.4, 0.3))
    nearest = [
        set(cdist([[0.4, 0.3]], MOONS.X, m)[0].argsort()[:5]) for m in ("euclidean", "cityblock")
    ]
    assert [set(near.rows[seated]) for seated in near.is_neighbour] == nearest
    assert near.shared == len(nearest[0] & nearest[1])


def test_unscaled_population_takes_californias_distance_and_its_score():
    data = load_dataset("california")
    effect = scaling_effect(KNNRegressor(scaling="none"), data.X, data.y, range(1, 21))
    assert effect.contributions.loc["Population", "before"] > 0.95
    assert effect.contributions["after"].max() < 0.25
    np.testing.assert_allclose(effect.contributions.sum(), 1)
    assert effect.after.best_score == pytest.approx(0.6352, abs=1e-4)
    assert effect.before.best_score == pytest.approx(1.06, abs=0.01)
    assert effect.gain.is_clear


@pytest.mark.parametrize("metric", ["correlation", "canberra", "braycurtis"])
def test_a_specialised_ball_is_drawn_from_scipys_distances(metric):
    example = EXAMPLES[metric]
    first, second = example.steps
    spot = [first[30], second[80], *example.row[2:]]
    expected = cdist([spot], [example.row], metric).item()
    assert distances_on_plane(metric)[30, 80] == pytest.approx(expected)


def test_a_metric_that_cannot_adjust_is_not_drawn_for_a_model_that_does():
    data, model = load_dataset("wave"), KNNRegressor(aggregate="adjusted")
    found = side_by_side(model, data, tuple(data.X.columns), ("manhattan", "cosine"))
    assert list(found.pictures) == ["manhattan"] and "adjusted" in found.unsuited["cosine"]
