import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict

from knncore import (
    KNNClassifier,
    KNNError,
    KNNRegressor,
    Validation,
    evaluate,
    load_dataset,
    sweep_k,
    tune,
)
from knncore.evaluation.context import make_context
from knncore.evaluation.other_models import OtherModel
from knncore.studies.metrics.leaderboard import leaderboard

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(240, 3)), RANDOM.permutation(240) + 1_000, list("abc"))
SIGNAL = X.a + 0.7 * RANDOM.normal(size=240)
TWO = pd.Series(np.where(SIGNAL > 0.7, "bad", "good"), X.index)
THREE = pd.Series(np.digitize(SIGNAL, [0, 1]), X.index)
PRICE = np.exp(SIGNAL)
COSTS = {("bad", "good"): 5}
CV = KFold(4, shuffle=True, random_state=0)


def by_scikit_learn(name, model, y, label):
    """The folds' mean, with shares from the same model without its class weights."""
    found = []
    for train, test in CV.split(X):
        fitted, truth = clone(model).fit(X.iloc[train], y.iloc[train]), y.iloc[test]
        predicted = fitted.predict(X.iloc[test])
        if name == "mape":
            found.append(metrics.mean_absolute_percentage_error(truth, predicted))
            continue
        plain = clone(model).set_params(class_weight=None).fit(X.iloc[train], y.iloc[train])
        shares = pd.DataFrame(plain.predict_proba(X.iloc[test]).round(12), columns=plain.classes_)
        if name == "f1":
            found.append(metrics.f1_score(truth == label, predicted == label))
        elif name == "average_precision":
            found.append(metrics.average_precision_score(truth == label, shares[label]))
        elif name == "brier":
            found.append(metrics.brier_score_loss(truth, shares.to_numpy(), labels=plain.classes_))
        else:
            found.append((metrics.confusion_matrix(truth, predicted) * [[0, 5], [1, 0]]).sum() / 60)
    return np.mean(found)


CASES = [
    ("f1", KNNClassifier(7), TWO, "bad"),
    (("f1", "good"), KNNClassifier(7), TWO, "good"),
    (("f1", 1), KNNClassifier(7), THREE, 1),
    ("average_precision", KNNClassifier(7, class_weight="balanced"), TWO, "bad"),
    (("average_precision", 0), KNNClassifier(7, class_weight="balanced"), THREE, 0),
    ("brier", KNNClassifier(7, class_weight="balanced"), TWO, None),
    ("brier", KNNClassifier(7, weights="distance"), THREE, None),
    ("cost", KNNClassifier(7, costs=COSTS), TWO, None),
    ("mape", KNNRegressor(7), PRICE, None),
]


@pytest.mark.parametrize(("scoring", "model", "y", "label"), CASES)
def test_scores_agree_with_scikit_learn_in_a_sweep_and_a_report(scoring, model, y, label):
    name = scoring if isinstance(scoring, str) else scoring[0]
    expected = by_scikit_learn(name, model, y, label)
    assert sweep_k(model, X, y, [3, 7], CV, scoring).score_at(7) == pytest.approx(expected)
    assert evaluate(model, X, y, CV, scoring).scores[name] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scoring", "model", "y", "label"), CASES[1:2] + CASES[3:4] + CASES[5:6] + CASES[7:]
)
def test_tuning_and_the_leaderboard_improve_each_score(scoring, model, y, label):
    start = clone(model).set_params(n_neighbors=1)
    found = tune(start, X, y, scoring=scoring, budget=25)
    assert (
        found.score.sign
        * (found.search_score - sweep_k(start, X, y, [1], "loo", scoring).best_score)
        > 0
    )
    again = sweep_k(found.model, X, y, [found.model.n_neighbors], "loo", scoring)
    assert found.search_score == pytest.approx(again.best_score)
    scores = leaderboard(model, X, y, [5, 15], CV, scoring).table()[found.score.name]
    assert (found.score.sign * scores).round(12).is_monotonic_decreasing


def test_each_baseline_is_the_best_constant_for_its_score():
    report = evaluate(KNNClassifier(costs=COSTS), X, TWO, "loo")
    bad, baselines = (TWO == "bad").mean(), {n: b.value for n, b in report.baselines.items()}
    assert report.score.name == "cost"
    assert baselines["cost"] == pytest.approx(1 - bad) and 1 - bad < 5 * bad
    assert baselines["accuracy"] == pytest.approx(1 - bad)
    assert baselines["f1"] == pytest.approx(2 * bad / (1 + bad))
    assert baselines["average_precision"] == pytest.approx(bad)
    assert baselines["brier"] == pytest.approx(bad * (1 - bad))
    least = min(np.abs(value / PRICE - 1).mean() for value in PRICE)
    assert evaluate(KNNRegressor(), X, PRICE, "loo").baselines["mape"].value == pytest.approx(least)


def test_comparison_models_decide_by_the_same_costs():
    model = KNNClassifier(costs=COSTS)
    context = make_context(model, X, TWO, CV)
    priced, plain = (OtherModel("linear", context, m.params()) for m in (model, KNNClassifier()))
    assert priced.evaluate().value < 0.8 * plain.evaluate().value


def test_rows_are_indexed_as_x_without_those_that_have_no_target():
    y = TWO.mask(X.index == X.index[3])
    rows = evaluate(KNNClassifier(class_weight="balanced"), X, y).rows
    assert_array_equal(rows.index, X.index.delete(3))
    assert_array_equal(rows.actual, y.dropna())
    rows = evaluate(KNNClassifier(class_weight="balanced"), X, TWO, CV).rows
    weighted = cross_val_predict(KNNClassifier(class_weight="balanced"), X, TWO, cv=CV)
    shares = cross_val_predict(KNNClassifier(), X, TWO, cv=CV, method="predict_proba")
    assert_array_equal(rows.predicted, weighted)
    assert_allclose(rows[["share bad", "share good"]], shares)


def test_repeated_folds_list_each_row_once_and_score_as_the_sweep_does():
    data, model = load_dataset("penguins"), KNNClassifier(3)
    cv = Validation("repeated").cv(data)
    report = evaluate(model, data.X, data.y, cv)
    assert_array_equal(report.rows.index, data.X.index)
    assert report.scores["accuracy"] == sweep_k(model, data.X, data.y, [3], cv).best_score
    assert len(repr(report)) < 600


def test_a_test_table_gets_the_fitted_models_own_predictions():
    words = pd.Series(RANDOM.choice(["red", "green", "blue"], 240), X.index, "category")
    table = X.assign(colour=words)
    new = table[160:].assign(colour=["pink", "red"] * 40)[["colour", "c", "b", "a"]]
    labels = TWO[160:].mask(new.index == new.index[0], "odd")
    model = KNNClassifier(costs=COSTS)
    report = evaluate(model, table[:160], TWO[:160], test=(new, labels))
    predicted = model.fit(table[:160], TWO[:160]).predict(new)
    assert_array_equal(report.rows.index, new.index)
    assert_array_equal(report.rows.predicted, predicted)
    assert report.scores["accuracy"] == pytest.approx((predicted == labels).mean())
    assert report.notes == ("No training row is 'odd', so those test rows are mistakes.",)


def test_test_rows_that_occur_in_training_are_counted_and_scored_apart():
    model = KNNRegressor(1)
    report = evaluate(model, X[:160], PRICE[:160], test=(X[100:], PRICE[100:]))
    fresh = evaluate(model, X[:160], PRICE[:160], test=(X[160:], PRICE[160:]))
    assert_array_equal(report.rows.in_training, np.arange(140) < 60)
    assert report.without_copies.value == pytest.approx(fresh.scores["rmse"])
    assert "60 of 140" in report.notes[0] and not fresh.notes


def test_training_rows_under_changed_labels_are_told_and_scored_apart():
    changed = TWO[100:].mask(np.arange(140) < 25, TWO[100:].map({"bad": "good", "good": "bad"}))
    report = evaluate(KNNClassifier(), X[:160], TWO[:160], test=(X[100:], changed))
    fresh = evaluate(KNNClassifier(), X[:160], TWO[:160], test=(X[160:], TWO[160:]))
    assert_array_equal(report.is_relabelled, np.arange(140) < 25)
    assert (report.in_training.sum(), report.new_rows, fresh.new_rows) == (35, 80, 80)
    assert report.without_copies.value == pytest.approx(fresh.scores["accuracy"])
    assert "another target: 25 of 140" in report.notes[0]


def test_a_test_table_of_one_class_gets_no_verdict_against_the_baseline():
    is_good = (TWO == "good") & (np.arange(240) >= 160)
    report = evaluate(KNNClassifier(), X[:160], TWO[:160], test=(X[is_good], TWO[is_good]))
    assert report.against_baseline is None and "baseline" not in repr(report)
    assert "Every test row is 'good'" in report.notes[0]
    assert evaluate(KNNClassifier(), X, SIGNAL > 0).against_baseline.is_better


@pytest.mark.parametrize(
    ("model", "y", "given", "cause"),
    [
        (KNNRegressor(), THREE, {"scoring": "mape"}, "can be 0"),
        (KNNClassifier(), TWO, {"scoring": ("f1", "ugly")}, "not a class"),
        (KNNClassifier(), TWO, {"scoring": ("brier", "bad")}, "not of one class"),
        (KNNClassifier(), TWO, {"test": X}, "not a pair"),
        (KNNClassifier(), TWO, {"test": (X, THREE)}, "none of the training"),
        (KNNClassifier(), TWO, {"test": (X[["a"]], TWO)}, "lack the columns 'b', 'c'"),
    ],
)
def test_what_cannot_be_scored_is_refused(model, y, given, cause):
    with pytest.raises(KNNError, match=cause):
        evaluate(model, X, y, **given)
