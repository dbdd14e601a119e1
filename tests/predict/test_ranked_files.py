import numpy as np
import pandas as pd
import pytest

from knncore import KNNClassifier, KNNRegressor, evaluate, predict_file
from knncore.studies.gains import gains


def customers(count, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(count, 3)).round(3), columns=["calls", "noise", "other"])
    X["plan"] = random.choice(["monthly", "yearly"], count)
    chance = 1 / (1 + np.exp(3 - 2 * X["calls"] - 1.5 * (X["plan"] == "monthly")))
    return X, pd.Series(np.where(random.random(count) < chance, "left", "stayed"), name="churn")


def csv(frame):
    return frame.to_csv(index=False).encode()


def test_a_probability_is_a_probability_under_class_weights():
    (X, y), (new, _) = customers(3_000, 0), customers(3_000, 1)
    plain, balanced = (KNNClassifier(30, class_weight=w).fit(X, y) for w in (None, "balanced"))
    found = predict_file(balanced, csv(new))
    assert found["share left"].mean() == pytest.approx((y == "left").mean(), abs=0.02)
    np.testing.assert_allclose(found["share left"], plain.predict_proba(new)[:, 0], atol=1e-6)
    assert (found["predicted churn"] == "left").sum() > 1.5 * (plain.predict(new) == "left").sum()


def test_the_features_that_count_most_are_those_that_made_the_answer():
    model = KNNClassifier(60).fit(*customers(4_000, 0))
    row = pd.DataFrame({"calls": [1.3], "noise": [1.0], "other": [0.0], "plan": ["monthly"]})
    reasons = predict_file(model, csv(row), reasons=True)["counts most"].item()
    assert reasons.split("; ")[:2] == ["calls is high", "plan is monthly"]


def test_a_row_s_reasons_do_not_depend_on_the_rows_beside_it():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 30))).add_prefix("x")
    model = KNNRegressor().fit(X, X["x0"] - X["x1"])
    whole, alone = (predict_file(model, csv(rows + 0.1), reasons=True) for rows in (X, X[:2]))
    assert whole["counts most"][:2].tolist() == alone["counts most"].tolist()


def test_a_download_can_name_each_row_s_nearest_rows():
    (X, y), (new, _) = customers(100, 0), customers(5, 1)
    model = KNNClassifier().fit(X[50:], y[50:])
    found, rows = predict_file(model, csv(new), neighbours=2), model.kneighbors(new, 2)[1] + 50
    np.testing.assert_array_equal(found[["nearest 1", "nearest 2"]], rows + 1)
    assert found["nearest 2 churn"].tolist() == y[rows[:, 1]].tolist()
    assert found.columns[-2:].tolist() == ["distance to nearest", "flags"]


@pytest.mark.parametrize("k", [5, 40])
def test_the_promised_catch_of_the_top_rows_holds(k):
    misses, held = [], []
    for seed in range(40):
        (X, y), (new, truth) = customers(1_500, 2 * seed), customers(600, 2 * seed + 1)
        report = evaluate(model := KNNClassifier(k), X, y)
        chances = model.fit(X, y).predict_proba(new)[:, 0]
        found = gains(model, report, 0, chances)
        caught = (truth == "left").to_numpy()[found.order[:100]].sum()
        misses.append(caught - found.expected[99])
        held.append(found.low[99] <= caught <= found.high[99])
    assert abs(np.mean(misses)) < 2 and np.mean(held) >= 0.8
