"""Small inputs with one right answer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knncore import KNNClassifier, KNNError, KNNRegressor


def column(*values):
    return np.array(values, dtype=float)[:, None]


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_rows_tied_at_the_kth_distance_split_the_vote(order):
    model = KNNClassifier(1, scaling="none").fit(column(-1, 1)[order], np.array(["A", "B"])[order])
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5]]


def test_tied_rows_share_the_remaining_seats():
    model = KNNRegressor(2, scaling="none").fit(column(1, 2, -2, 2), [10, 0, 30, 60])
    assert model.predict([[0]]) == pytest.approx([20])
    grounds = model.explain([[0]])
    assert grounds.rows[0] == 0
    assert_allclose(grounds.seats, [1, 1 / 3, 1 / 3, 1 / 3])


def test_rounding_does_not_hide_a_tie():
    rows = [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [9, 9, 9]]
    model = KNNClassifier(1, metric="manhattan", scaling="none").fit(rows, ["A", "B", "A"])
    assert model.predict_proba([[0, 0, 0]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(("rule", "winner"), [("nearest", "B"), ("prior", "A"), ("first", "A")])
def test_a_tied_vote_follows_its_rule(rule, winner):
    model = KNNClassifier(2, scaling="none", tie_break=rule).fit(column(1, 2, 9), ["B", "A", "A"])
    assert model.predict([[0]]).tolist() == [winner]


def test_exact_matches_take_all_the_weight():
    model = KNNRegressor(3, scaling="none", weights="distance").fit(column(0, 0, 1), [1, 3, 100])
    assert model.predict([[0]]).tolist() == [2]


@pytest.mark.parametrize(
    ("class_weight", "winner"), [(None, "A"), ("balanced", "B"), ({"B": 2}, "B")]
)
def test_class_weights_let_a_rare_class_win(class_weight, winner):
    model = KNNClassifier(5, scaling="none", class_weight=class_weight)
    assert model.fit(column(*range(10)), list("BBAAAAAAAA")).predict([[0]]).tolist() == [winner]


def test_a_query_with_no_values_rests_on_the_means_and_says_so():
    table = pd.DataFrame({"a": [0, 4, 5, 11.0], "b": [0, 1, 2, 5.0]})
    model = KNNRegressor(1).fit(table, [1, 2, 3, 4])
    grounds = model.explain({"a": None, "b": None})
    assert (grounds.prediction, grounds.filled, grounds.rests_on_nothing) == (3, ("a", "b"), True)
    assert not model.explain({"a": 1, "b": None}).rests_on_nothing


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "mahalanobis", "hamming", "gower"])
def test_a_constant_column_changes_nothing(metric):
    random = np.random.default_rng(0)
    rows, values, queries = random.normal(size=(30, 2)), random.normal(size=30), np.eye(2)
    plain = KNNRegressor(metric=metric).fit(rows, values).kneighbors(queries)
    padded = KNNRegressor(metric=metric).fit(np.c_[rows, np.full(30, 0.1)], values)
    assert_allclose(padded.kneighbors(np.c_[queries, [0.1, 7]]), plain)


def test_with_only_constant_columns_every_row_ties():
    assert KNNRegressor(1).fit(np.ones((4, 2)), [1, 2, 3, 6]).predict([[0, 5]]).tolist() == [3]


def test_quantile_scaling_sees_every_row():
    random = np.random.default_rng(0)
    rows, values = random.lognormal(size=(16_000, 2)), random.normal(size=16_000)
    order, queries = random.permutation(16_000), random.lognormal(size=(200, 2))
    model = KNNRegressor(scaling="quantile")
    first = model.fit(rows, values).predict(queries)
    assert_array_equal(model.fit(rows[order], values[order]).predict(queries), first)


def test_a_row_without_a_target_is_dropped_and_rows_keep_their_numbers():
    model = KNNClassifier(1).fit(column(0, 1, 5), ["A", None, "B"])
    assert model.n_dropped_rows_ == 1
    assert model.classes_.tolist() == ["A", "B"]
    assert model.kneighbors([[4]])[1].tolist() == [[2]]
    assert model.explain(row=2).rows.tolist() == [0]


@pytest.mark.parametrize(
    ("model", "rows", "targets", "cause"),
    [
        (KNNClassifier(1), [[0], [1]], ["A", "A"], "only one class"),
        (KNNClassifier(1), [[0], [1]], [0.5, 1.5], "continuous"),
        (KNNClassifier(1), [[0], [1]], ["A", 1], "mix words and numbers"),
        (KNNClassifier(1), column(*range(101)), range(101), "limit is 100"),
        (KNNClassifier(1, class_weight={"a": 2}), [[0], [1]], ["A", "B"], "'a'"),
        (KNNRegressor(3), [[0], [1]], [0, 1], "K is 3, but there are only 2 rows"),
        (KNNRegressor(501), column(*range(600)), range(600), "limit is 500"),
        (KNNRegressor(1), [[0], [np.inf]], [0, 1], "infinite value in row 2"),
        (KNNRegressor(1), [[0], [1]], [0, np.inf], "infinite"),
        (KNNRegressor(1), [[0], [1]], ["A", "B"], "needs numbers"),
        (KNNRegressor(1), [[0], [1]], [0], "2 rows, but y has 1"),
        (KNNRegressor(1), pd.DataFrame({"a": []}), [], "0 rows"),
        (KNNRegressor(1, metric="taxi"), [[0], [1]], [0, 1], "'taxi'"),
        (KNNRegressor(1, metric="minkowski", p=0), [[0], [1]], [0, 1], "p is 0"),
        (KNNRegressor(1, feature_weights={"z": 1}), [[0], [1]], [0, 1], "'z'"),
        (KNNRegressor(1, feature_weights={0: 0}), [[0], [1]], [0, 1], "weight 0"),
    ],
)
def test_a_refusal_names_its_cause(model, rows, targets, cause):
    with pytest.raises(KNNError, match=cause):
        model.fit(rows, list(targets))
