import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore

from knncore import KNNClassifier, KNNError, KNNRegressor, NearestNeighbors, load_dataset, sweep_k
from knncore.data.generated import cylinder_bell_funnel
from knncore.space.features import read_features
from knncore.studies.metrics.leaderboard import candidates
from tests.search.reference import warped
from tests.space.test_space import distances

nan = np.nan
WALKS = np.random.default_rng(0).normal(size=(12, 15)).cumsum(axis=1)


def recurrence(queries, series, window):
    return [[warped(query, each, window) for each in series] for query in queries]


@pytest.mark.parametrize("estimator", [KNNClassifier, KNNRegressor, NearestNeighbors])
def test_every_estimator_warps_within_its_window(estimator):
    model = estimator(9, metric="dtw", window=0.3, scaling="none").fit(WALKS[3:], np.arange(9) % 2)
    assert_allclose(model.kneighbors(WALKS[:3])[0], np.sort(recurrence(WALKS[:3], WALKS[3:], 0.3)))


@pytest.mark.parametrize("scaling", ["standard", "minmax", "robust", "quantile"])
@pytest.mark.parametrize("unit", [1, 1e-200, 1e140])
def test_every_scaling_standardises_each_series_by_itself(scaling, unit):
    standard = zscore(WALKS, axis=1)
    found = distances(WALKS[3:] * unit, WALKS[:3] * 7 + 100, metric="dtw", scaling=scaling)
    assert_allclose(found, recurrence(standard[:3], standard[3:], 0.1))


def test_a_flat_series_standardises_to_zeros():
    model = NearestNeighbors(1, metric="dtw").fit(WALKS[:, :3])
    assert not model.transform([[0.3, 0.1 + 0.2, 0.3], [5, nan, nan]])[:, :3].any()


@pytest.mark.parametrize("scaling", ["none", "standard"])
def test_gaps_are_interpolated_and_trailing_ones_end_the_series(scaling):
    given = [[1, nan, nan, 7, 2, 0], [nan, nan, 3, 1, nan, nan], [2, 9, nan, 5, 4, nan]]
    meant = [[1, 3, 5, 7, 2, 0], [3, 3, 3, 1], [2, 9, 7, 5, 4]]
    meant = meant if scaling == "none" else [zscore(each) for each in meant]
    found = distances(np.array(given), np.array(given), metric="dtw", window=0.2, scaling=scaling)
    assert_allclose(found, recurrence(meant, meant, 0.2))


def test_empty_columns_after_every_series_change_nothing():
    wider = np.hstack([WALKS, np.full((12, 30), nan)])
    assert_allclose(distances(wider, wider, metric="dtw"), distances(WALKS, WALKS, metric="dtw"))


def test_a_row_with_no_value_is_the_mean_series_and_says_so():
    model = KNNRegressor(3, metric="dtw").fit(WALKS, np.arange(12.0))
    empty = np.full((1, 15), nan)
    assert_allclose(model.kneighbors(empty), model.kneighbors(WALKS.mean(axis=0)[None]))
    assert model.explain(empty).rests_on_nothing


def test_a_constant_column_is_still_a_step():
    rows = WALKS.copy()
    rows[:, [0, 6]] = 4
    found = distances(rows, WALKS, metric="dtw", scaling="none")
    assert_allclose(found, recurrence(WALKS, rows, 0.1))


def test_only_numbers_with_a_weight_are_steps():
    table = pd.DataFrame(WALKS).add_prefix("t")
    wider = table.assign(site=list("abc") * 4, age=np.arange(12) * 9.0)
    found = distances(wider, wider, metric="dtw", feature_weights={"age": 0, "t3": 5})
    assert_allclose(found, distances(table, table, metric="dtw"))
    with pytest.raises(KNNError, match="no feature that counts is a number"):
        NearestNeighbors(metric="dtw").fit(wider[["site"]])


def test_a_new_rows_columns_take_the_training_order():
    table = pd.DataFrame(WALKS).add_prefix("t")
    model = NearestNeighbors(metric="dtw").fit(table)
    assert_array_equal(model.kneighbors(table.sort_index(axis=1)), model.kneighbors(table))


def test_a_step_contributes_what_warping_cannot_match():
    bump, query = np.zeros((2, 20))
    bump[4:7], query[6:9], query[[12, 15]] = 5, 5, [1, -2]
    model = KNNRegressor(1, metric="dtw", scaling="none").fit([bump, bump + 50], [0.0, 1.0])
    shares = model.explain([query]).feature_shares
    assert shares[shares > 0].to_dict() == pytest.approx({12: 0.2, 15: 0.8})


def test_warping_succeeds_on_the_built_in_series_where_euclidean_fails():
    data = load_dataset("cbf")
    plain, warping = (
        sweep_k(KNNClassifier(metric=metric), data.X, data.y).best_score
        for metric in ("euclidean", "dtw")
    )
    assert plain + 0.08 < warping > 0.95
    tried = candidates(read_features(data.X), 2)
    assert [each.scaling for each in tried if each.metric == "dtw"] == ["standard", "none"]


@pytest.mark.parametrize("overlap", [1, 6])
def test_the_built_in_series_true_probabilities_match_how_often_each_class_is_drawn(overlap):
    truth = cylinder_bell_funnel(overlap)
    X, y = truth.draw(3_000, seed=1)
    expected = truth.expected(X)
    is_right = np.array(truth.labels)[expected.argmax(axis=1)] == y
    assert is_right.mean() == pytest.approx(expected.max(axis=1).mean(), abs=0.025)
