import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

from knncore import KNNClassifier, KNNRegressor, Validation, evaluate, load_dataset
from knncore.evaluation.context import make_context
from knncore.evaluation.decision import decision, sweep_thresholds
from knncore.evaluation.diagnostics import (
    MISSING,
    RARER,
    calibration,
    confused_pairs,
    explain_held_out,
    subgroups,
    worst_first,
)
from knncore.evaluation.estimates import compare_rows

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 2))
Y = np.where(RANDOM.random(600) < 1 / (1 + np.exp(1.2 - 1.5 * X[:, 0])), "bad", "good")
COSTS = {("bad", "good"): 5}
REPORT = evaluate(KNNClassifier(10), X, Y)


def test_a_flipped_label_is_the_most_confident_mistake():
    y = (X[:, 0] > 0).astype(int)
    y[flipped := X[:, 0].argmax()] = 0
    report = evaluate(KNNClassifier(15), X, y)
    assert report.positions[worst_first(report)[0]] == flipped
    assert len(worst_first(report, (0, 1))) == report.confusion[0, 1]
    assert confused_pairs(report, 12).rows.sum() == (report.actual != report.predicted).sum()


@pytest.mark.parametrize("method", ["folds", "repeated", "loo", "time"])
def test_a_rows_neighbours_are_those_that_made_its_held_out_prediction(method):
    data, model = load_dataset("diabetes"), KNNRegressor(4)
    cv = Validation(method).cv(data)
    report = evaluate(model, data.X, data.y, cv)
    for place in worst_first(report)[:3]:
        found = explain_held_out(model, data.X, data.y, cv, report.positions[place])
        assert found.targets @ found.weights == pytest.approx(report.predicted[place])
        assert report.positions[place] not in found.rows


def test_a_part_with_more_errors_is_pointed_out():
    is_wrong = REPORT.actual != REPORT.predicted
    is_hard = RANDOM.random(600) < np.where(is_wrong, 0.5, 0.1)
    columns = pd.DataFrame(RANDOM.normal(size=(600, 20))).add_prefix("noise ")
    found = subgroups(REPORT, columns.assign(age=np.where(is_hard, np.nan, X[:, 1])))
    assert (found.worst.column, found.worst.part, found.compared) == ("age", MISSING, 106)
    assert found.worst.loss == pytest.approx(is_wrong[is_hard].mean())
    assert found.worst.rest == pytest.approx(is_wrong[~is_hard].mean())


def test_many_columns_of_noise_seldom_have_a_clearly_worse_part():
    tables = (np.random.default_rng(seed).normal(size=(600, 20)) for seed in range(20))
    found = [subgroups(REPORT, pd.DataFrame(table).add_prefix("c")) for table in tables]
    assert sum(each.worst is not None for each in found) <= 2


def test_every_kind_of_column_divides_all_the_rows_or_is_left_out():
    columns = pd.DataFrame(
        {
            "id": [f"row {at}" for at in range(600)],
            "same": 1.0,
            "empty": np.nan,
            "day": pd.date_range("2020-01-01", periods=600).strftime("%Y-%m-%d"),
            "town": pd.Categorical(
                [f"t{at % 30}" for at in range(600)], [f"t{at}" for at in range(40)]
            ),
            "mostly 0": np.where(np.arange(600) < 550, 0, np.arange(600)),
            "flag": np.arange(600) % 2 == 0,
        }
    )
    table = subgroups(REPORT, columns).table
    assert table.groupby("column").rows.sum().to_dict() == dict.fromkeys(columns.columns[3:], 600)
    assert {"2020-04-29 or earlier", RARER, "0", "550 or more", "True"} <= set(table.part)


def test_a_few_peoples_many_rows_are_weak_evidence():
    people = np.arange(400) // 50
    losses = np.array([3, 1, 1, 0, 1, 2, 0, 1.0])[people]
    assert compare_rows(losses, people < 2).is_worse
    assert not compare_rows(losses, people < 2, people).is_clear


def test_calibration_has_exact_binomial_intervals_and_ignores_class_weights():
    bins = calibration(REPORT, 0)
    weighted = calibration(evaluate(KNNClassifier(10, class_weight="balanced"), X, Y), 0)
    pd.testing.assert_frame_equal(bins, weighted)
    for each in bins.itertuples():
        is_in = np.isclose(REPORT.probabilities[:, 0], each.share)
        exact = binomtest((Y[is_in] == "bad").sum(), is_in.sum())
        assert_allclose([each.low, each.high], exact.proportion_ci(1 - 0.05 / len(bins)), atol=1e-9)


def test_one_neighbour_is_overconfident_and_many_are_not():
    few, many = (calibration(evaluate(KNNClassifier(k), X, Y), 0) for k in (1, 41))
    assert few.is_off.all() and not many.is_off.any()


def thresholds_of(model, X, y, flagged):
    model = model.set_params(threshold=(flagged, 0.5))
    context, k = make_context(model, X, y, 5, "cost"), model.n_neighbors
    return sweep_thresholds(context, model.params(), k, [k])


def test_thresholds_trace_the_roc_curve_between_flag_all_and_flag_none():
    found = thresholds_of(KNNClassifier(10, costs=COSTS), X, Y, "bad")
    bad = (Y == "bad").sum()
    assert (found.positives, found.negatives) == (bad, 600 - bad)
    points = {*zip(found.false_alarms / (600 - bad), found.hits / bad, strict=True)}
    expected = roc_curve(Y == "bad", REPORT.probabilities[:, 0].round(9), drop_intermediate=False)
    assert points | {(0, 0), (1, 1)} == {*zip(*expected[:2], strict=True)}


def test_the_rules_are_priced_beside_the_plain_vote_and_the_cheapest_class():
    found = decision(KNNClassifier(10, costs=COSTS), X, Y, 5)
    (_, missed), (false_alarms, _) = evaluate(KNNClassifier(10), X, Y).confusion
    priced = evaluate(KNNClassifier(10, costs=COSTS), X, Y)
    assert found.in_use.value == pytest.approx(priced.scores["cost"])
    assert found.plain_vote.value == pytest.approx((5 * missed + false_alarms) / 600)
    assert (found.cheapest_class, found.baseline.value) == (
        "bad",
        pytest.approx((Y != "bad").mean()),
    )


@pytest.mark.parametrize("percent", [1, 10, 30, 31, 100])
def test_an_adopted_threshold_does_what_its_step_showed(percent):
    model, step = KNNClassifier(10, costs=COSTS), percent - 1
    found = thresholds_of(model, X, Y, "bad")
    report = evaluate(model.set_params(threshold=("bad", percent / 100)), X, Y)
    assert_array_equal(report.confusion[:, 0], [found.hits[step], found.false_alarms[step]])
    assert report.scores["cost"] == pytest.approx(found.at(percent / 100).value)


def test_the_cheapest_threshold_on_noise_is_not_credited_with_its_luck():
    own, expected = [], []
    for random in map(np.random.default_rng, range(80)):
        noise, y = random.normal(size=(200, 2)), random.permutation(200) % 2
        found = thresholds_of(KNNClassifier(15), noise, y, 1)
        own.append(found.at(found.best_threshold).value)
        expected.append(found.expected.value)
    # Any rule truly costs 0.5, and each mean has a standard error of 0.004.
    assert np.mean(own) < 0.485 < np.mean(expected)


def test_a_moved_estimate_has_the_given_value_and_at_least_the_given_error():
    own = REPORT.estimate
    wide, narrow = own.moved_to(0.6, 0.1), own.moved_to(0.6, 0)
    assert (wide.value, wide.error, narrow.error) == pytest.approx((0.6, 0.1, own.error))
