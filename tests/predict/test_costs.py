import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

from knncore import KNNClassifier, KNNError, load_dataset
from knncore.predict.costs import cost_matrix

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(200, 3)), RANDOM.normal(size=(150, 3))
THREE = np.array(["a", "b", "c"])[np.digitize(X[:, 0] + RANDOM.normal(size=200), [0.3, 1.3])]
TWO = np.where(THREE == "a", "good", "bad")
COSTS = {("c", "a"): 7.3, ("b", "a"): 2.1, ("a", "c"): 0.4, ("b", "b"): 0.1}


@pytest.mark.parametrize("class_weight", [None, "balanced", {"c": 9}])
def test_the_class_of_least_expected_cost_wins_whatever_the_class_weights(class_weight):
    shared = {"weights": "distance"}
    model = KNNClassifier(9, scaling="none", costs=COSTS, class_weight=class_weight, **shared)
    model.fit(X, THREE)
    shares = KNeighborsClassifier(9, **shared).fit(X, THREE).predict_proba(NEW)
    expected = shares @ cost_matrix(COSTS, model.classes_)
    assert_array_equal(model.predict(NEW), model.classes_[expected.argmin(axis=1)])
    assert (expected.argmin(axis=1) != shares.argmax(axis=1)).any()
    assert_allclose(model.predict_proba(NEW), shares)
    explanation = model.explain(NEW[:1])
    assert_allclose(explanation.expected_costs, expected[0])
    assert explanation.prediction == explanation.expected_costs.idxmin()


@pytest.mark.parametrize("tie_break", ["nearest", "prior", "first"])
def test_equal_costs_change_no_prediction_even_in_a_tie(tie_break):
    costs = {(a, b): 3 for a in "abc" for b in "abc" if a != b}
    plain, priced = (KNNClassifier(4, tie_break=tie_break, costs=c) for c in (None, costs))
    assert_array_equal(priced.fit(X, THREE).predict(NEW), plain.fit(X, THREE).predict(NEW))


def test_every_k_of_one_search_decides_as_its_own_model_does():
    model = KNNClassifier(costs=COSTS).fit(X, THREE)
    at_once = model.trained_.predict(model.features(NEW), [1, 4, 20]).values
    for column, k in zip(at_once.T, [1, 4, 20], strict=True):
        assert_array_equal(model.classes_[column], model.set_params(n_neighbors=k).predict(NEW))


@pytest.mark.parametrize("votes", [1, 3, 7, 10])
def test_a_share_of_exactly_the_threshold_is_flagged(votes):
    model = KNNClassifier(10, threshold=("bad", votes / 10), class_weight="balanced").fit(X, TWO)
    bad_votes = (TWO[model.kneighbors(NEW)[1]] == "bad").sum(axis=1)
    assert_array_equal(model.predict(NEW) == "bad", bad_votes >= votes)


def test_a_class_without_training_rows_is_never_the_cheapest():
    model = KNNClassifier(9, costs={("bad", "good"): 50, ("good", "bad"): 50})
    assert "other" not in model.partial_fit(X, TWO, classes=["other"]).predict(NEW)


def test_probabilities_are_free_of_class_weights_for_left_out_rows_too():
    data, rows = load_dataset("penguins"), np.arange(300)
    plain, weighted = (
        KNNClassifier(class_weight=weight).fit(data.X, data.y).trained_
        for weight in (None, "balanced")
    )
    shares = plain.predict_left_out(rows, [5, 40], True).weighted_probabilities
    found = weighted.predict_left_out(rows, [5, 40], True)
    assert_allclose(found.probabilities, shares, atol=1e-12)
    assert not np.allclose(found.weighted_probabilities, shares)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"costs": {("a", "z"): 2}}, "'z', which is not a class"),
        ({"costs": {("a", "b"): -1}}, "Give 0 to"),
        ({"costs": {("a", "b"): np.nan}}, "Give 0 to"),
        ({"costs": {"a": 2}}, "actual, predicted"),
        ({"costs": np.ones((3, 3))}, "actual, predicted"),
        ({"threshold": 0.3}, "a label and a share"),
        ({"threshold": ("a", 0.3)}, "needs two classes"),
    ],
)
def test_bad_costs_and_thresholds_are_refused(given, cause):
    with pytest.raises(KNNError, match=cause):
        KNNClassifier(**given).fit(X, THREE)
