import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.space.learned.tables import learned, mixed, points

X, y = mixed(600)


@pytest.fixture(scope="module")
def model():
    return learned().fit(X, y)


def test_the_features_that_make_the_target_count_most(model):
    importances = model.trained_.space.summary().importances
    assert importances[["x", "letter"]].min() > 3 * importances.drop(["x", "letter"]).max()
    spreads = {}
    for name in X:
        only_this_varies = X.iloc[np.zeros(600, int)].assign(**{name: X[name].to_numpy()})
        spreads[name] = points(model, only_this_varies).var(axis=0).sum() ** 0.5
    assert importances.to_dict() == pytest.approx(
        {name: spread / sum(spreads.values()) for name, spread in spreads.items()}
    )


def test_a_scale_is_steepest_where_the_target_steps(model):
    scale = model.trained_.space.summary().scales["x"]
    steepest = (np.diff(scale.distances) / np.diff(scale.values)).argmax()
    assert_allclose(scale.values[steepest : steepest + 2], 0, atol=0.3)
    along = points(model, X.iloc[np.zeros(len(scale.values), int)].assign(x=scale.values))
    assert_allclose(np.diff(scale.distances), np.linalg.norm(np.diff(along, axis=0), axis=1))


def test_levels_with_the_same_effect_are_nearest_and_only_they_are_alike(model):
    categories = model.trained_.space.summary().categories
    letters, pairs = categories["letter"], ["ab", "cd", "ef"]
    nearest = [letters.levels[at] for at in letters.distances.argsort()[:, 1]]
    assert {"".join(sorted(two)) for two in zip(letters.levels, nearest, strict=True)} == {*pairs}
    assert letters.alike
    assert all("".join(sorted(levels)) in pairs for levels in letters.alike)
    assert [set(levels) for levels in categories["colour"].alike] == [{"red", "green", None}]


def test_feature_shares_add_up_and_fall_on_the_features_that_differ(model):
    assert model.explain(X[:1].assign(x=0.5)).feature_shares.sum() == pytest.approx(1)
    assert model.explain(row=4).feature_shares.sum() == pytest.approx(1)
    row = X.iloc[[0]].assign(x=-1.0, letter="a")
    one, both = row.assign(x=1.0), row.assign(x=1.0, letter="f")
    start, middle, end = (points(model, rows)[0] for rows in (row, one, both))
    of_x = (middle - start) @ (end - start) / ((end - start) ** 2).sum()
    shares = model.trained_.space.contributions(model.features(row), model.features(both))
    assert_allclose(shares, [[of_x, 1 - of_x, 0, 0, 0]])
