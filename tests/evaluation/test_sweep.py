from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.dummy import DummyClassifier

from knncore import (
    Dataset,
    KNNClassifier,
    KNNError,
    KNNRegressor,
    Validation,
    load_dataset,
    sweep_k,
)
from knncore.evaluation import sweep as sweeping
from knncore.evaluation.context import make_context
from tests.formats import declare_text
from tests.predict.reference import tables_with_ties
from tests.predict.test_properties import averages, spaces, votes

THEIR_NAMES = {
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "roc_auc": "roc_auc_ovr",
}


def separate_fits(model, rows, targets, ks, cv, scoring):
    name = THEIR_NAMES.get(scoring, scoring)
    _, scores = model_selection.validation_curve(
        model, rows, targets, param_name="n_neighbors", param_range=ks, cv=cv, scoring=name
    )
    return scores.T * (-1 if name.startswith("neg_") else 1)


@pytest.fixture(scope="module")
def california():
    return load_dataset("california")


@pytest.fixture(scope="module")
def toy():
    return load_dataset("toy")


@pytest.mark.parametrize(
    ("method", "metric", "best_k", "figures"),
    [
        ("ordered_split", "euclidean", 11, {1: 0.9774, 10: 0.8298, 11: 0.8278}),
        ("folds", "euclidean", 13, {1: 0.7958, 10: 0.6361, 13: 0.6352, 50: 0.6570}),
        ("folds", "manhattan", 10, {10: 0.5977}),
    ],
)
def test_california_gives_the_reference_figures(california, method, metric, best_k, figures):
    rows = np.arange(20_640)
    cv = 5 if method == "folds" else [(rows[:14_447], rows[14_447:])]
    sweep = sweep_k(KNNRegressor(metric=metric), california.X, california.y, cv=cv)
    assert sweep.best_k == best_k
    assert {k: round(sweep.score_at(k), 4) for k in figures} == figures


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@settings(max_examples=20)
@given(
    tables_with_ties(mixed=True),
    spaces,
    votes,
    st.sampled_from(["accuracy", "balanced_accuracy", "f1_macro"]),
)
def test_a_sweep_of_votes_equals_separate_fits(table, space, rules, scoring):
    rows, labels, _, _ = table
    labels[2:4] = labels[-2:] = ["A", "B"]
    model, ks, cv = KNNClassifier(**space, **rules), [1, 2, 5], model_selection.KFold(3)
    sweep = sweep_k(model, rows, labels, ks, cv, scoring)
    assert_allclose(sweep.fold_scores, separate_fits(model, rows, labels, ks, cv, scoring))


@settings(max_examples=20)
@given(tables_with_ties(mixed=True), spaces, averages, st.sampled_from(["rmse", "mae", "r2"]))
def test_a_sweep_of_averages_equals_separate_fits(table, space, rules, scoring):
    rows, _, values, _ = table
    values = values + np.arange(len(values)) / 7
    model, ks, cv = KNNRegressor(**space, **rules), [1, 4, 5], model_selection.KFold(3)
    sweep = sweep_k(model, rows, values, ks, cv, scoring)
    assert_allclose(
        sweep.fold_scores, separate_fits(model, rows, values, ks, cv, scoring), atol=1e-9
    )


@pytest.mark.parametrize("name", ["toy", "moons"])
def test_roc_auc_equals_scikit_learns(name):
    data, cv = load_dataset(name), model_selection.StratifiedKFold(3)
    # Under any other rule, scikit-learn would rank by the rounding step that a tie's winner gets.
    expected = separate_fits(
        KNNClassifier(tie_break="first"), data.X, data.y, [1, 8], cv, "roc_auc"
    )
    assert_allclose(
        sweep_k(KNNClassifier(), data.X, data.y, [1, 8], cv, "roc_auc").fold_scores, expected
    )


def test_a_folds_vocabulary_comes_from_its_own_rows():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.zipf(1.3, 8)) for _ in range(60)]
    table, values = pd.DataFrame({"words": texts}), random.normal(size=60)
    declare_text(table, "words")
    model, cv = KNNRegressor(metric="cosine", weights="distance"), model_selection.KFold(3)
    expected = separate_fits(model, table, values, [1, 4], cv, "rmse")
    assert_allclose(sweep_k(model, table, values, [1, 4], cv).fold_scores, expected)


def test_leave_one_out_shows_a_row_its_twin_and_never_itself():
    sweep = sweep_k(KNNClassifier(scaling="none"), [[0], [0]], ["A", "B"], [1], "loo")
    assert sweep.fold_scores.tolist() == [[0]]
    assert "once, on all rows" in sweep.notes[0]


def test_k_is_capped_at_the_smallest_training_fold_with_a_note():
    sweep = sweep_k(KNNRegressor(), np.arange(10)[:, None], np.arange(10), range(1, 10), 5)
    assert sweep.ks.tolist() == list(range(1, 9))
    assert sweep.notes == ("K stops at 8, because the smallest training fold has 8 rows.",)


def test_a_wild_test_row_moves_no_other_prediction(toy):
    model = KNNClassifier()
    cv = Validation("split").cv(toy)

    def answers(rows):
        return make_context(model, rows, toy.y, cv).predict(model.params(), [1, 9])[0].values

    wild = toy.X.copy()
    wild.iloc[cv[0][1][0], 0] = 1e6
    assert_array_equal(answers(wild)[1:], answers(toy.X)[1:])


@pytest.mark.parametrize("repeats", [1, 3])
def test_the_plateau_and_the_expected_score_follow_their_definitions(toy, repeats):
    cv = model_selection.RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    sweep = sweep_k(KNNClassifier(), toy.X, toy.y, range(1, 200), cv)
    error = sweep.standard_error
    assert error > sweep.fold_scores[:, sweep.best_k - 1].std(ddof=1) / np.sqrt(5)
    assert sweep.plateau == tuple(range(sweep.plateau[0], sweep.plateau[-1] + 1))
    assert all(sweep.best_score - sweep.score_at(k) <= error + 1e-12 for k in sweep.plateau)
    for outside in {sweep.plateau[0] - 1, sweep.plateau[-1] + 1} - {0}:
        assert sweep.best_score - sweep.score_at(outside) > error

    picked = []
    for run in sweep.fold_scores.reshape(repeats, 5, -1):
        for fold in range(5):
            others = (run.sum(axis=0) - run[fold]).round(9)
            picked.append(run[fold, np.flatnonzero(others == others.max())[-1]])
    assert sweep.expected_score == pytest.approx(np.mean(picked))
    guess = model_selection.cross_val_score(DummyClassifier(), toy.X, toy.y, cv=cv)
    assert sweep.baseline == pytest.approx(guess.mean())


def test_a_k_that_takes_every_training_row_is_never_the_best():
    # Even classes then tie, and the nearest row decides, which it would not among all the rows.
    data = load_dataset("moons", rows=60, overlap=0.2)
    sweep = sweep_k(KNNClassifier(), data.X, data.y)
    assert sweep.score_at(48) == sweep.best_score
    assert sweep.best_k < 10 and 48 not in sweep.close_ks


def test_of_equal_scores_the_largest_k_is_best():
    rows = np.r_[np.arange(20), np.arange(20) + 100][:, None]
    assert sweep_k(KNNClassifier(), rows, [0] * 20 + [1] * 20, range(1, 8)).best_k == 7


@pytest.mark.parametrize("cv", [5, "loo"])
def test_on_noise_the_expected_score_is_chance_where_the_best_flatters(cv):
    sweeps = []
    for seed in range(25):
        random = np.random.default_rng(seed)
        rows, labels = random.normal(size=(100, 3)), random.permutation(100) % 2
        sweeps.append(sweep_k(KNNClassifier(), rows, labels, cv=cv))
    best = np.mean([sweep.best_score for sweep in sweeps])
    expected = np.mean([sweep.expected_score for sweep in sweeps])
    assert best > 0.55
    assert expected == pytest.approx(0.5, abs=0.035)


def test_one_folds_error_is_the_binomial_one(toy):
    sweep = sweep_k(KNNClassifier(), toy.X, toy.y, cv="loo")
    binomial = np.sqrt(sweep.best_score * (1 - sweep.best_score) / 400)
    assert sweep.standard_error == pytest.approx(binomial, rel=0.15)


@pytest.mark.parametrize("cv", [4, "loo"])
def test_batches_of_ks_and_an_executor_change_nothing(toy, cv, monkeypatch):
    plain = sweep_k(KNNClassifier(), toy.X, toy.y, cv=cv)
    monkeypatch.setattr(sweeping, "_MOST_PREDICTIONS", 2_000)
    with ThreadPoolExecutor(2) as executor:
        other = sweep_k(KNNClassifier(), toy.X, toy.y, cv=cv, executor=executor)
    assert_array_equal(other.fold_scores, plain.fold_scores)
    assert (other.expected_score, other.plateau) == (plain.expected_score, plain.plateau)


def test_folds_on_threads_change_nothing_and_can_be_stopped(california, monkeypatch):
    X, y, heard = california.X[:4_000], california.y[:4_000], []
    monkeypatch.setattr(sweeping, "thread_count", lambda: 3)
    together = sweep_k(KNNRegressor(), X, y, progress=heard.append)
    assert heard == sorted(heard) and heard[-1] == 1
    with pytest.raises(ZeroDivisionError):
        sweep_k(KNNRegressor(), X, y, progress=lambda done: done / 0)
    monkeypatch.setattr(sweeping, "thread_count", lambda: 1)
    assert_array_equal(together.fold_scores, sweep_k(KNNRegressor(), X, y).fold_scores)


def test_a_sample_of_rows_is_scored_but_all_rows_train(toy):
    model = KNNClassifier()
    folds = make_context(model, toy.X, toy.y).sampled(most_scored=100)
    assert (folds.rows_scored, folds.smallest_training(model.params())) == (100, 320)
    assert "100 of the 400" in folds.notes[0]


def test_progress_rises_to_one_and_can_stop_the_sweep(toy):
    heard = []
    sweep_k(KNNClassifier(), toy.X, toy.y, progress=heard.append)
    assert heard == sorted(heard)
    assert heard[-1] == 1
    with pytest.raises(ZeroDivisionError):
        sweep_k(KNNClassifier(), toy.X, toy.y, progress=lambda done: done / 0)


def test_groups_stay_together_and_time_runs_forward():
    days = pd.date_range("2024-01-01", periods=40)[::-1]
    table = pd.DataFrame({"day": days.strftime("%Y-%m-%d"), "site": list("abcd") * 10})
    random = np.random.default_rng(0)
    data = Dataset.from_table(table.assign(x=random.random(40), y=random.random(40)), target="y")
    by_site, by_day = Validation("groups", column="site"), Validation("time", column="day")
    for train, test in [*by_site.cv(data), by_site.one_split(data)]:
        assert not set(table.site[train]) & set(table.site[test])
    for train, test in [*by_day.cv(data), by_day.one_split(data)]:
        assert days[train].max() < days[test].min()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"ks": [9]}, "K is 9, but the smallest training fold has 8 rows"),
        ({"ks": []}, "empty"),
        ({"cv": 11}, "10 rows can't be split"),
        ({"cv": "all"}, "'all'"),
        ({"cv": [([0, 1], [1, 2])]}, "tests rows that it trains on"),
        ({"cv": [([0], [10])]}, "rows that X lacks"),
        ({"scoring": "accuracy"}, "doesn't suit regression"),
        ({"cv": 10, "scoring": "r2"}, "only one value"),
    ],
)
def test_a_refused_sweep_names_its_cause(arguments, cause):
    with pytest.raises(KNNError, match=cause):
        sweep_k(KNNRegressor(), np.arange(10)[:, None], np.arange(10), **arguments)


@pytest.mark.parametrize(
    ("cv", "rows", "cause"),
    [
        (5, 40, "split the groups"),
        ("loo", 40, "split the groups"),
        (model_selection.GroupKFold(), 9, "groups has 9"),
    ],
)
def test_groups_are_never_ignored(cv, rows, cause):
    X = np.arange(40.0)[:, None]
    with pytest.raises(KNNError, match=cause):
        sweep_k(KNNRegressor(), X, X[:, 0], cv=cv, groups=np.arange(rows) // 4)


def twelve_rows():
    rows = np.repeat([0.0, 10, 20], 4) + np.tile([0, 1, 2, 3], 3)
    return rows[:, None], np.repeat(["a", "b", "c"], 4)


def test_the_baseline_of_equal_classes_is_never_below_a_guess():
    # Each fold's commonest training class is the one that it tests least.
    X, y = twelve_rows()
    assert sweep_k(KNNClassifier(), X, y, cv=5).baseline >= 0.3
    alone = list(model_selection.LeaveOneOut().split(X))
    assert sweep_k(KNNClassifier(), X, y, cv=alone).baseline == pytest.approx(1 / 3)


def test_an_expected_score_short_of_perfect_has_a_margin_though_the_best_k_has_none():
    found = sweep_k(KNNClassifier(), *twelve_rows(), cv=5)
    assert (found.best_score, found.standard_error) == (1, 0)
    assert found.expected_score < 1
    assert found.expected_error > 0.05
