import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from knncore import KNNClassifier, KNNRegressor
from knncore.predict.weighting import KERNELS
from tests.predict import reference

WITH_BANDWIDTH = ["triangular", "epanechnikov", "gaussian"]


def weights_at_zero(name, distances, k):
    model = KNNRegressor(k, weights=name, scaling="none")
    return model.fit(np.array(distances)[:, None], range(len(distances))).explain([[0]]).weights


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("inverse_square", [1, 1 / 4, 1 / 9]),
        ("triangular", [3, 2, 1]),
        ("epanechnikov", [15, 12, 7]),
        # The normal quantile of 1/8 is -1.1503494.
        ("gaussian", [math.exp(-((1.1503494 * d / 4) ** 2) / 2) for d in (1, 2, 3)]),
        ("exponential", [math.exp(-d) for d in (1, 2, 3)]),
    ],
)
def test_each_kernel_gives_its_worked_example(name, expected):
    found = weights_at_zero(name, [1, 2, 3, 4, 9], 3)
    assert_allclose(found, np.divide(expected, sum(expected)), rtol=1e-6)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("steps", [2, 5, 1000])
def test_one_search_equals_the_plain_rules_at_every_k(name, steps):
    random = np.random.default_rng(steps)
    size = 160 if steps == 2 else 24
    rows, queries = (random.integers(steps, size=(count, 2)) / steps for count in (size, 4))
    rows[: size // 2] = rows[0] if steps == 2 else rows[: size // 2]
    labels, values = random.integers(3, size=size), random.integers(9, size=size) * 1.5
    ks = [1, 2, 3, 7, size - 2, size - 1]
    for rules in ({"class_weight": "balanced"}, {"aggregate": "mean"}, {"aggregate": "median"}):
        kind, y = (KNNRegressor, values) if "aggregate" in rules else (KNNClassifier, labels)
        model = kind(weights=name, scaling="none", **rules).fit(rows, y)
        new = model.trained_.predict(model.features(queries), [*ks, size], probabilities=True)
        left_out = model.trained_.predict_left_out(np.arange(4), ks, probabilities=True)
        for row in range(4):
            for found, distances, targets in (
                (new, cdist(queries, rows)[row], y),
                (left_out, np.delete(cdist(rows, rows)[row], row), np.delete(y, row)),
            ):
                for j, k in enumerate([*ks, size][: found.values.shape[1]]):
                    given = list(distances), list(targets), k, name
                    if kind is KNNRegressor:
                        expected = reference.average(*given, **rules)
                    else:
                        expected, shares = reference.vote(*given, **rules)
                        assert_allclose(
                            found.weighted_probabilities[row, j], [shares[c] for c in range(3)]
                        )
                    assert found.values[row, j] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", WITH_BANDWIDTH)
@pytest.mark.parametrize(
    "distances",
    [[1, 2], [0, 0, 0, 5], [-0.3, 0.1 + 0.2, 0.3, 5]],
    ids=["no neighbour K+1", "all exact matches", "all tied with neighbour K+1"],
)
def test_weights_are_equal_where_a_bandwidth_tells_nothing_apart(name, distances):
    found = weights_at_zero(name, distances, 2)
    assert len(found) > 1
    assert_allclose(found, 1 / len(found))


def test_exponential_weights_do_not_underflow_far_from_the_data():
    found = weights_at_zero("exponential", [1e6, 1e6 + 1, 2e6], 2)
    assert_allclose(found, np.array([math.e, 1]) / (math.e + 1))


def test_other_targets_are_predicted_as_by_a_fit_on_them():
    random = np.random.default_rng(0)
    rows, targets = random.integers(4, size=(40, 2)), random.integers(3, size=(3, 40))
    for model in (KNNClassifier(4, weights="gaussian"), KNNRegressor(4, aggregate="median")):
        state = model.fit(rows, targets[0]).trained_
        others = targets.astype(state.training.targets.dtype)
        found = state.predict_for_targets(model.features(rows + 0.3), [4], others)
        for y, predictions in zip(targets, found, strict=True):
            assert_allclose(predictions.values[:, 0], model.fit(rows, y).predict(rows + 0.3))
