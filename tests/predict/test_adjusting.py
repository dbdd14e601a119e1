"""The adjusted mean, and answers with neighbours struck out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.utils import get_tags

from knncore import KNNClassifier, KNNError, KNNRegressor, load_model, save_model
from knncore.predict import adjusting
from knncore.predict.params import AGGREGATES
from knncore.predict.weighting import KERNELS
from knncore.space.metrics import METRICS
from tests.formats import declare_text
from tests.predict import reference
from tests.predict.reference import tables_with_ties
from tests.predict.test_pools import many_levels
from tests.space.learned.tables import mixed

weightings = st.sampled_from(list(KERNELS))
ADJUSTING = [name for name, metric in METRICS.items() if metric.can_adjust]


def adjusted(k=10, **params):
    return KNNRegressor(k, aggregate="adjusted", **params)


def plane(rows=300, seed=0, width=3):
    X = np.random.default_rng(seed).random((rows, width))
    return X, X @ np.arange(1, width + 1)


def added_up(explanation):
    return explanation.weights @ (explanation.targets + explanation.corrections.sum(axis=1))


@pytest.mark.parametrize(("width", "k"), [(3, 20), (60, 20), (60, 200)])
def test_it_is_scikit_learns_ridge_line_at_the_query(width, k):
    (X, y), queries = plane(width=width), plane(5, 1, width)[0]
    model = adjusted(k, scaling="none").fit(X, y)
    for query, distances, rows in zip(queries, *model.kneighbors(queries), strict=True):
        line = Ridge(np.mean(distances**2)).fit(X[rows], y[rows])
        assert model.predict([query]) == pytest.approx(line.predict([query]), rel=1e-11)
        assert_allclose(
            model.explain([query]).corrections, (query - X[rows]) * line.coef_, 0, 1e-10
        )


@given(tables_with_ties(), weightings)
def test_every_k_of_one_search_follows_the_plain_rules_with_a_row_left_out_too(table, weights):
    rows, _, values, queries = table
    model, ks = adjusted(1, scaling="none", weights=weights).fit(rows, values), range(1, 11)
    new = model.trained_.predict(model.features(queries), ks).values
    for query, found in zip(queries.to_numpy(), new, strict=True):
        expected = [reference.adjusted(rows.to_numpy() - query, values, k, weights) for k in ks]
        assert_allclose(found, expected, atol=1e-9)
    for row, found in enumerate(model.trained_.predict_left_out(np.arange(4), ks).values):
        others = np.delete((rows - rows.iloc[row]).to_numpy(), row, 0), np.delete(values, row)
        assert_allclose(found, [reference.adjusted(*others, k, weights) for k in ks], atol=1e-9)


def test_a_category_is_corrected_for_by_whether_it_is_the_querys():
    X, y = mixed(80)
    X = X[["x", "letter", "colour"]].fillna("none")
    model = adjusted(25, scaling="none").fit(X[5:], y[5:])
    for at, found in enumerate(model.predict(X[:5])):
        differences = (X[5:] != X.iloc[at]).astype(float).assign(x=X.x - X.x[at])
        assert found == pytest.approx(reference.adjusted(differences.to_numpy(), y[5:], 25))


def test_it_removes_most_of_the_means_error_on_a_slope():
    new, truth = plane(500, 1)
    ours, plain = (
        np.abs(KNNRegressor(30, aggregate=name).fit(*plane()).predict(new) - truth).mean()
        for name in ("adjusted", "mean")
    )
    assert ours < 0.3 * plain


def test_one_neighbour_is_never_corrected():
    (X, y), new = plane(), plane(50, 1)[0] * 3
    model = adjusted(1).fit(X, y)
    assert_array_equal(model.predict(new), KNNRegressor(1).fit(X, y).predict(new))
    assert not model.explain(new[:1]).corrections.to_numpy().any()


def test_the_correction_fades_as_the_query_leaves_its_neighbours():
    X = np.random.default_rng(0).random((400, 2))
    y, queries = np.sin(6 * X[:, 0]) + X[:, 1], [[far, 0.5] for far in (1.2, 3, 1e3, 1e12)]
    moves = np.abs(
        adjusted().fit(X, y).predict(queries) - KNNRegressor(10).fit(X, y).predict(queries)
    )
    assert (np.diff(moves) < 0).all() and moves[2] < 1e-3 and moves[0] < 0.1 * y.std()


def test_an_answer_stays_within_the_training_targets_and_still_adds_up():
    X = np.linspace(0, 1, 200)[:, None]
    model = adjusted(100).fit(X, 100 * X[:, 0])
    assert model.predict([[-0.2], [1.2]]).tolist() == [0, 100]
    assert added_up(model.explain([[-0.2]])) == pytest.approx(0, abs=1e-10)
    # A row that is left out is no training target, so its own can't widen the range.
    model = adjusted(150).fit(np.vstack([X, [1.2]]), np.append(100 * X[:, 0], 120))
    assert (
        model.explain(row=200).prediction == 100 == pytest.approx(added_up(model.explain(row=200)))
    )


@pytest.mark.parametrize("unit", [1e-200, 1e140])
def test_the_units_of_the_features_and_the_target_change_nothing(unit):
    (X, y), new = plane(), plane(20, 1)[0]
    found = adjusted(scaling="none").fit(X * unit, y * unit).predict(new * unit) / unit
    assert_allclose(found, adjusted(scaling="none").fit(X, y).predict(new))


@pytest.mark.parametrize("metric", [*ADJUSTING, lambda a, b: np.abs(a - b).sum()])
def test_corrections_add_up_and_a_feature_that_agrees_has_none(metric, monkeypatch):
    monkeypatch.setattr(adjusting, "MOST_CELLS", 100)
    X, y = mixed(120)
    X["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(120) * 7 % 40, "D")
    X["rooms"] = np.arange(120) % 3
    model = adjusted(
        15, metric=metric, weights="gaussian", feature_weights={"more noise": 0, "x": 2}
    )
    model.fit(X[3:], y[3:])
    odd = X[:1].assign(letter="unseen", x=np.nan)
    for query, found in [(q, model.explain(q)) for q in (X[1:2], odd)] + [
        (X[8:9], model.explain(row=5))
    ]:
        assert added_up(found) == pytest.approx(found.prediction, abs=1e-11)
        assert list(found.corrections) == list(found.feature_shares.index)
        assert_array_equal(found.corrections.index, found.rows)
        agrees = (found.neighbours == query.iloc[0])[found.corrections.columns].to_numpy()
        assert agrees.any() and not found.corrections.to_numpy()[agrees].any()
        assert found.corrections.to_numpy().any()
    assert model.explain(X[1:2]).prediction == model.predict(X[1:2])
    assert KNNRegressor().fit(X, y).explain(row=0).corrections is None


@pytest.mark.parametrize("metric", [name for name in METRICS if name not in ADJUSTING])
def test_a_metric_that_measures_no_difference_by_feature_is_refused(metric):
    with pytest.raises(KNNError, match=f"which the {METRICS[metric].label} metric doesn't measure"):
        adjusted(metric=metric).fit(*plane(width=2))


def test_text_and_sparse_data_are_refused_unless_left_out():
    X, y = mixed(30)
    X["note"] = [f"the note of row number {row} goes on for a while" for row in range(30)]
    declare_text(X, "note")
    for table in (X, sparse.csr_array(np.eye(30))):
        with pytest.raises(KNNError, match="text or sparse"):
            adjusted().fit(table, y)
    assert not get_tags(adjusted()).input_tags.sparse
    found = adjusted(feature_weights={"note": 0}).fit(X, y).explain(row=0)
    assert added_up(found) == pytest.approx(found.prediction)
    with pytest.raises(KNNError, match="too many to adjust"):
        adjusted(metric="canberra").fit(pd.DataFrame({"a": pd.Categorical(range(300))}), range(300))


@pytest.mark.parametrize("weights", ["uniform", "gaussian"])
@pytest.mark.parametrize("aggregate", AGGREGATES)
def test_pools_change_no_adjusted_or_struck_answer(aggregate, weights):
    table, _, values = many_levels(640, 400, True)
    found = []
    for algorithm in ("auto", "brute"):
        model = KNNRegressor(30, aggregate=aggregate, weights=weights, algorithm=algorithm)
        state, ks = model.fit(table[:600], values[:600]).trained_, [1, 2, 5, 30, 300]
        assert (state.groups is not state.index.groups) == (algorithm == "auto")
        new = state.predict(model.features(table[600:]), ks).values
        struck = [model.explain(row=row, without=range(5, 300)).prediction for row in range(5)]
        found.append(np.vstack([new, state.predict_left_out(np.arange(40), ks).values, struck]))
    assert_allclose(*found, atol=1e-9)


def test_a_loaded_model_adjusts_as_the_saved_one(tmp_path):
    (X, y), new = mixed(), mixed(20, 1)[0]
    save_model(model := adjusted().fit(X, y), tmp_path / "model.knn")
    loaded = load_model(tmp_path / "model.knn")
    assert_array_equal(loaded.predict_interval(new), model.predict_interval(new))


@given(
    tables_with_ties(), st.integers(1, 7), weightings, st.sampled_from(AGGREGATES), st.booleans()
)
def test_struck_rows_are_answered_for_as_if_they_were_not_there(table, k, weights, name, left_out):
    rows, _, values, queries = table
    model = KNNRegressor(k, scaling="none", weights=weights, aggregate=name).fit(rows, values)
    asked = {"row": 3} if left_out else {"X": queries[:1]}
    struck = model.explain(**asked).rows[::2][:3]
    found = model.explain(**asked, without=[*struck, *struck])
    kept = np.setdiff1d(np.arange(len(rows)), [*struck, 3 if left_out else -1])
    differences = rows.to_numpy()[kept] - (rows[3:4] if left_out else queries[:1]).to_numpy()
    if name == "adjusted":
        expected = reference.adjusted(differences, values[kept], k, weights)
        assert added_up(found) == pytest.approx(expected, abs=1e-9)
    else:
        distances = list(np.linalg.norm(differences, axis=1))
        expected = reference.average(distances, values[kept], k, weights, name)
    assert found.prediction == pytest.approx(expected, abs=1e-9)
    assert np.isin(found.rows, kept).all() and found.seats.sum() == pytest.approx(k)


@given(tables_with_ties(), st.integers(1, 7), weightings)
def test_struck_rows_have_no_vote_and_the_model_is_left_as_it_was(table, k, weights):
    rows, labels, _, queries = table
    model = KNNClassifier(k, scaling="none", weights=weights).fit(rows, labels)
    before = model.explain(queries[:1])
    kept = np.setdiff1d(np.arange(len(rows)), before.rows[:3])
    distances = list(cdist(queries[:1], rows)[0, kept])
    _, expected = reference.vote(distances, list(labels[kept]), k, weights)
    found = model.explain(queries[:1], without=before.rows[:3]).class_shares
    assert_allclose(found, [expected.get(label, 0) for label in found.index], atol=1e-12)
    assert model.explain(queries[:1]).class_shares.equals(before.class_shares)


def test_rows_are_struck_by_their_place_in_x_and_k_stops_at_those_left():
    model = KNNRegressor(3).fit([[0], [1], [2], [3]], [np.nan, 10, 20, 60])
    assert model.explain([[0]], without=[1]).prediction == 40
    assert model.explain(row=1, without=[1, 2]).prediction == 60
    for without, cause in (([0], "Row 0"), ([1.5], "Row 1.5"), (1, "a list"), ([1, 2, 3], "Every")):
        with pytest.raises(KNNError, match=cause):
            model.explain([[0]], without=without)
