from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from knncore import Dataset, KNNClassifier, KNNRegressor, Validation, load_dataset, sweep_k
from knncore.studies.tuning.nested import (
    Comparison,
    outer_context,
    score_others,
    score_tuned,
    tune_nested,
)
from tests.studies.tuning.tables import curve, noisy_toy

FOLDS = Validation("folds")


def dataset(X, y, **options):
    return Dataset.from_table(X.assign(target=np.asarray(y)), target="target", **options)


def untuned(model, *terms):
    context = outer_context(model, *terms)
    estimate = context.evaluate(model.params(), model.n_neighbors)
    return Comparison({"start": estimate}, context.rows_scored)


def headline(model, data, validation=FOLDS, scoring=None, with_boosting=False):
    terms = (model, data, validation, scoring)
    *_, nested = tune_nested(*terms, 60)
    others = score_others(*terms, True)
    others = list(others)[-1] if with_boosting else next(others)
    return score_tuned(*terms, nested.choices) | untuned(*terms, True) | others


def beats_baseline(table):
    return table.difference("tuned", "baseline").is_better


def test_with_shuffled_labels_the_headline_is_no_better_than_the_baseline():
    leads, errors = [], []
    for seed in range(6):
        X, y = noisy_toy(seed)
        table = headline(KNNClassifier(), dataset(X, np.random.default_rng(seed).permutation(y)))
        assert not beats_baseline(table)
        leads.append(table.difference("tuned", "baseline").size)
        errors.append(table.estimates["tuned"].error)
    # Flattery would show in the mean. One seed alone strays by two errors now and then.
    assert np.mean(leads) < 2 * np.linalg.norm(errors) / len(errors)


def test_with_real_labels_among_noise_tuning_is_a_clear_gain():
    table = headline(KNNClassifier(), dataset(*noisy_toy()))
    assert table.difference("tuned", "start").is_better and beats_baseline(table)


def test_the_contenders_score_what_scikit_learn_scores_on_the_same_folds():
    data = load_dataset("diabetes")
    table = headline(KNNRegressor(), data, with_boosting=True)
    for name, model, tolerance in (
        ("start", KNNRegressor(), 1e-9),
        ("baseline", DummyRegressor(), 1e-9),
        ("linear", make_pipeline(StandardScaler(), Ridge()), 1e-6),
        ("boosting", HistGradientBoostingRegressor(min_samples_leaf=17), 0.02),
    ):
        scoring = "neg_root_mean_squared_error"
        with threadpool_limits(1):
            scores = -cross_val_score(model, data.X, data.y, cv=FOLDS.cv(data), scoring=scoring)
        assert table.estimates[name].value == pytest.approx(scores.mean(), rel=tolerance)
        assert table.estimates[name].error >= 0.8 * scores.std(ddof=1) / np.sqrt(5)


@pytest.mark.parametrize("method", ["folds", "time", "ordered_split"])
def test_a_folds_search_never_sees_its_test_rows(method):
    model, data, validation = KNNRegressor(), dataset(*curve()), Validation(method)
    test = outer_context(model, data, validation, None, True).folds[-1].test
    X, y = data.X.copy(), data.y.copy()
    X.iloc[test, 1] *= 50
    y.iloc[test] = X.iloc[test, 1].fillna(0)
    before, after = (
        list(tune_nested(model, each, validation, None, 30))[-1]
        for each in (data, replace(data, X=X, y=y))
    )
    assert before.choices[-1] == after.choices[-1]
    assert (before.found.choice == after.found.choice) == (method == "ordered_split")


def test_groups_hold_for_the_headline_and_for_the_search():
    random = np.random.default_rng(0)
    groups = np.arange(400) // 10
    X = pd.DataFrame(random.normal(size=(40, 2))[groups] + random.normal(0, 0.01, (400, 2)))
    X = X.add_prefix("x").assign(person=groups)
    data = dataset(
        X, random.normal(size=40)[groups], kinds={"person": "left_out"}, task="regression"
    )
    by_group = Validation("groups", column="person")
    assert beats_baseline(headline(KNNRegressor(), data))
    assert not beats_baseline(headline(KNNRegressor(), data, by_group))
    *_, nested = tune_nested(KNNRegressor(), data, by_group, None, 60)
    assert nested.found.search_score > 0.8 * data.y.std()


def test_time_order_holds_for_the_search_even_in_a_shuffled_file():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"day": np.arange(500.0), "noise": random.normal(size=500)})
    order, walk = random.permutation(500), random.normal(size=500).cumsum()
    data = dataset(frame.iloc[order], walk[order], kinds={"day": "number"})
    shuffled, forward = (
        list(tune_nested(KNNRegressor(), data, validation, None, 40))[-1].found.search_score
        for validation in (FOLDS, Validation("time", column="day"))
    )
    assert forward > 3 * shuffled


def test_copied_rows_do_not_flatter_the_headline():
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.normal(size=(200, 3))).add_prefix("x"), random.normal(size=200)
    rows = np.tile(np.arange(200), 3)
    table = headline(KNNRegressor(1), dataset(X.iloc[rows], y[rows]), Validation())
    assert table.rows_scored == 600 and table.difference("start", "baseline").size < 0
    assert not beats_baseline(table)


def test_wherever_it_is_stopped_the_folds_have_come_as_far():
    model, data = KNNClassifier(), dataset(*noisy_toy())
    stream = tune_nested(model, data, FOLDS, None, 150)
    first = next(stream)
    assert not first.is_finished and set(first.choices) == {first.found.choice}
    later = next(each for each in stream if each.found.dropped)
    assert all(0 in choice.factors for choice in later.choices)


@pytest.mark.parametrize("method", ["auto", "loo", "repeated"])
def test_small_data_gets_nested_folds_and_large_data_one_part(method):
    small = outer_context(KNNRegressor(), dataset(*curve()), Validation(method), None, True)
    assert len(small.folds) == 5 and len(small.truth) == 300
    large = outer_context(KNNRegressor(), dataset(*curve(10_000)), Validation(method), None, True)
    assert len(large.folds) == 1


@pytest.mark.parametrize("method", ["auto", "loo", "repeated", "split", "time"])
def test_before_a_search_knn_has_the_score_that_the_sweep_gives_it(method):
    model, data, validation = KNNRegressor(7), dataset(*curve()), Validation(method)
    swept = sweep_k(model, data.X, data.y, cv=validation.cv(data)).at(7)
    ours = untuned(model, data, validation, None, False).estimates["start"]
    assert (ours.value, ours.error) == pytest.approx((swept.value, swept.error))


@pytest.mark.parametrize("with_number", [True, False])
def test_boosting_still_learns_from_a_category_of_many_levels(with_number):
    random = np.random.default_rng(0)
    shop = random.integers(300, size=3_000)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": random.normal(size=3_000)})
    y = random.normal(size=300)[shop] + random.normal(scale=0.3, size=3_000)
    data = dataset(X if with_number else X[["shop"]], y)
    *_, table = score_others(KNNRegressor(), data, Validation("split"), None, False)
    assert table.estimates["boosting"].value < 0.5 * table.estimates["baseline"].value


def test_every_contender_has_an_area_even_where_a_fold_lacks_a_class():
    X, y = noisy_toy(columns=1)
    y = y.astype(str).mask(np.arange(len(y)) == 0, "lone")
    model = KNNClassifier(class_weight="balanced")
    table = headline(model, dataset(X[::3], y[::3]), scoring="roc_auc", with_boosting=True)
    scores = {name: estimate.value for name, estimate in table.estimates.items()}
    assert scores.pop("baseline") == pytest.approx(0.5) and min(scores.values()) > 0.7
