import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from knncore import Dataset, KNNError, Validation, build_index
from knncore.predict.fitted import FittedState
from knncore.space.features import read_features
from knncore.space.learned import cache, learned_map, sample
from knncore.space.learned.cache import clear_learned_maps
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.metrics import why_unsuited
from knncore.threads import set_thread_count, thread_count
from tests.evaluation.tables import visits, walks
from tests.formats import declare_text
from tests.space.learned.tables import learned, mixed, points


@pytest.fixture
def fits(monkeypatch):
    """One entry for each map that is learned, starting from an empty cache."""
    calls, learn = [], cache.learn_map
    monkeypatch.setattr(cache, "learn_map", lambda *given: calls.append(1) or learn(*given))
    clear_learned_maps()
    return calls


@parametrize_with_checks([learned(True, 5, tie_break="first"), learned(False, 5)])
def test_it_keeps_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classify", [True, False])
def test_it_beats_euclidean_distance_where_features_are_noise(classify):
    (X, y), (X_new, y_new) = mixed(), mixed(1000, seed=1)
    if classify:
        y, y_new = y > 2.5, y_new > 2.5
    ours, plain = (
        1 - learned(classify, metric=metric).fit(X, y).score(X_new, y_new)
        for metric in ("learned", "euclidean")
    )
    assert ours < 0.6 * plain


def test_shuffled_targets_score_as_the_baseline_does():
    X, y = mixed(600)
    y = np.random.default_rng(0).permutation(y)
    assert -0.1 < cross_val_score(learned(k=50), X, y, cv=3).mean() < 0.02
    accuracy = cross_val_score(learned(True, 50), X, y > np.median(y), cv=3).mean()
    assert accuracy == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("most_rows", [100, 1000])
def test_row_and_column_order_change_no_bit(named, most_rows, monkeypatch, fits):
    monkeypatch.setattr(sample, "MOST_FITTED_ROWS", most_rows)
    (X, y), rng = mixed(150), np.random.default_rng(0)
    y = np.arange(150) % 2
    # The same values beside the same targets: only the other columns tell this one from x.
    X["twin"] = np.roll(X.x, 2)
    order = rng.permutation(150)
    first, second = (t if named else t.to_numpy() for t in (X, X.iloc[order, ::-1]))
    plain, other = learned(True).fit(first, y), learned(True).fit(second, y[order])
    assert len(fits) == 2
    assert_array_equal(other.trained_.space.points, plain.trained_.space.points[order])
    clear_learned_maps()


def test_the_thread_count_changes_no_bit(fits):
    (X, y), before, found = mixed(600), thread_count(), []
    try:
        for count in (1, 3):
            set_thread_count(count)
            clear_learned_maps()
            found.append(learned().fit(X, y).trained_.space.points)
    finally:
        set_thread_count(before)
    assert len(fits) == 2
    assert_array_equal(*found)


def test_a_row_lands_on_one_point_whatever_rows_come_with_it():
    X, y = mixed()
    model = learned().fit(X, y)
    for rows in ([7], [7, 7, 3], np.arange(300)[::-7]):
        assert_array_equal(points(model, X.iloc[rows]), model.trained_.space.points[rows])


def test_a_missing_number_can_carry_the_answer():
    X, _ = mixed()
    assert learned(True).fit(X[:200], X.noise.isna()[:200]).score(X, X.noise.isna()) > 0.98


def test_balanced_weights_find_a_rare_class():
    rng = np.random.default_rng(0)
    y = rng.random(2400) < 0.04
    X = rng.normal(size=(2400, 6)) + np.outer(y, [2, 0, 0, 0, 0, 0])
    plain, balanced = (
        learned(True, 50, class_weight=weight).fit(X[:600], y[:600])
        for weight in (None, "balanced")
    )
    assert not np.allclose(points(plain, X), points(balanced, X))
    before, after = (
        balanced_accuracy_score(y[600:], m.predict(X[600:])) for m in (plain, balanced)
    )
    assert after > before + 0.05


def test_a_weight_of_0_or_a_constant_column_is_as_if_the_column_were_not_there():
    X, y = mixed()
    dropped = learned(feature_weights={"x": 0}).fit(X.assign(same=1.0), y)
    without = learned().fit(X.drop(columns="x"), y)
    assert_array_equal(dropped.trained_.space.points, without.trained_.space.points)


def test_a_feature_weight_is_a_factor_on_the_learned_difference():
    X, y = mixed()
    pair = X.iloc[[0, 0]].assign(x=[-1.0, 1.0])
    plain, tripled = (points(learned(feature_weights=w).fit(X, y), pair) for w in (None, {"x": 3}))
    assert_allclose(np.diff(tripled, axis=0), 3 * np.diff(plain, axis=0), atol=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e140])
def test_extreme_units_are_learned_from_as_well(unit):
    X, y = mixed()
    X["x"] *= unit
    predicted = learned().fit(X[:200], y[:200] * unit).predict(X[200:]) / unit
    assert np.corrcoef(predicted, y[200:])[0, 1] > 0.9


def test_only_a_bounded_number_of_common_levels_get_vectors(monkeypatch):
    monkeypatch.setattr(learned_map, "_MOST_LEVELS_IN_ALL", 4)
    levels = np.repeat(list("abcdefg"), [9, 8, 7, 6, 6, 2, 1])
    found = learned_map.fit_knots(read_features(pd.DataFrame({"level": levels})), np.array([0]))
    assert sorted(found.values[:-1]) == [0, 1, 2]


def test_rare_and_unseen_levels_share_a_vector():
    X, y = mixed()
    X.loc[0, "letter"] = "rare"
    rare, unseen, common = points(
        learned().fit(X, y), X.iloc[[0, 0, 0]].assign(letter=["rare", "unseen", "a"])
    )
    assert_array_equal(rare, unseen)
    assert not np.allclose(rare, common)


def test_with_nothing_that_varies_every_row_ties():
    model = learned(k=2).fit(np.ones((4, 2)), [1.0, 2, 3, 6])
    assert_allclose(model.predict([[0, 5]]), 3)
    assert model.explain(row=0).feature_shares.empty
    assert model.trained_.space.summary().importances.empty


def test_text_sparse_and_very_wide_tables_are_refused_with_the_reason():
    X, y = mixed(30)
    X["note"] = [f"the note of row number {row} goes on for a while" for row in range(30)]
    declare_text(X, "note")
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1001)))
    for table, cause in ((X, "text"), (sparse.csr_array(wide), "sparse"), (wide, "1,001")):
        assert cause in why_unsuited("learned", read_features(table))
        with pytest.raises(KNNError, match=cause):
            learned().fit(table, y)
    assert learned(feature_weights={"note": 0}).fit(X, y).predict(X).shape == (30,)


def test_it_is_refused_where_there_is_no_target():
    with pytest.raises(KNNError, match="target"):
        build_index(np.eye(3), metric="learned")


def test_only_a_change_in_what_is_learned_from_learns_again(fits):
    X, y = mixed(60)
    learned().fit(X, y)
    learned(k=3, weights="uniform", scaling="none", feature_weights={"x": 2}).fit(X.copy(), y)
    assert len(fits) == 1
    learned().fit(X, np.append(y[:-1], 0))
    learned().fit(X.assign(x=np.append(X.x[:-1], 0)), y)
    learned().fit(X.replace({"a": "z"}), y)
    learned(feature_weights={"x": 0}).fit(X, y)
    for model in (learned(), learned(True), learned(True, class_weight={1: 3})):
        model.fit(X, (y > 2).astype(int))
    assert len(fits) == 8
    clear_learned_maps()
    learned().fit(X, y)
    assert len(fits) == 9


def test_fitting_reports_progress_and_can_be_stopped(fits):
    def stop(done):
        if done > 0:
            raise InterruptedError

    (X, y), model, seen = mixed(60), learned(), []
    with pytest.raises(InterruptedError):
        model.fit(X, y, progress=stop)
    assert not hasattr(model, "trained_")
    model.fit(X, y, progress=seen.append)
    assert len(fits) == 2
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)
    assert len(set(seen)) > 4


def test_a_stored_map_is_restored_without_learning(fits):
    X, y = mixed()
    state, file = learned().fit(X, y).trained_, io.BytesIO()
    np.savez(file, allow_pickle=False, **state.space.map.arrays())
    clear_learned_maps()
    arrays = dict(np.load(io.BytesIO(file.getvalue())))
    restored = FittedState(state.params, state.training, learned=LearnedMap.from_arrays(arrays))
    assert len(fits) == 1
    assert_array_equal(restored.space.points, state.space.points)
    with pytest.raises(KNNError, match="damaged"):
        LearnedMap.from_arrays({**arrays, "vectors": arrays["vectors"][:-1]})
    with pytest.raises(KNNError, match="other columns"):
        FittedState(state.params, learned().training_data(X[["x"]], y), learned=state.space.map)


@pytest.mark.parametrize(("make", "part"), [(visits, "groups"), (walks, "times")])
def test_the_final_fit_stops_early_on_the_validations_groups_and_times(make, part, monkeypatch):
    told, learn = [], cache.learn_map
    monkeypatch.setattr(cache, "learn_map", lambda *given: told.append(given[2]) or learn(*given))
    clear_learned_maps()
    data = Dataset.from_table(make(np.random.default_rng(0), False), "target")
    Validation().fit(learned(False), data)
    ours, expected = getattr(told[0], part), getattr(Validation().rows(data), part)
    assert_array_equal(np.equal.outer(ours, ours), np.equal.outer(expected, expected))
    if part == "times":
        assert_array_equal(np.argsort(ours), np.argsort(expected))
    with pytest.raises(KNNError, match=f"{part} has 3"):
        learned(False).fit(data.X, data.y, **{part: [1, 2, 3]})
