import numpy as np
import pandas as pd
import pytest

from knncore import KNNClassifier, KNNRegressor, evaluate, predict_file
from knncore.predict.files import explain_rows, predict_table, read_rows_for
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


def test_one_row_s_probability_is_free_of_class_weights_too():
    X, y = customers(300, 0)
    plain, balanced = (KNNClassifier(30, class_weight=w).fit(X, y) for w in (None, "balanced"))
    row = int(np.argmax(y == "left"))
    expected, found = plain.explain(row=row).class_shares, balanced.explain(row=row)
    np.testing.assert_allclose(found.probabilities, expected)
    assert found.class_shares["left"] > expected["left"]


def test_ranked_rows_keep_their_cells_their_numbers_and_their_own_reasons():
    model = KNNClassifier(30).fit(*customers(500, 0))
    lines = ["rank,calls,noise,other,plan", "007,-2.0,0,0,yearly", ",,,,", "008,2.50,0,0,monthly"]
    table, rows = read_rows_for(model, "\n".join(lines).encode()), np.array([1, 0])
    whole = predict_table(model, table, reasons=True, neighbours=1)
    top = predict_table(model, table).ranked(rows, explain_rows(model, table, rows, neighbours=1))
    assert top.iloc[0, :4].tolist() == [1, 3, "008", "2.50"]
    assert list(top)[:3] == ["rank (2)", "row", "rank"]
    pd.testing.assert_frame_equal(top[list(whole.added)], whole.added[::-1].reset_index(drop=True))


def test_a_column_of_two_numbers_is_a_reason_by_its_value():
    X, y = customers(2_000, 0)
    X["plan"] = (X["plan"] == "monthly").astype(int)
    row = b"calls,noise,other,plan\n1.3,0,0,1"
    reasons = predict_file(KNNClassifier(60).fit(X, y), row, reasons=True)["counts most"].item()
    assert "plan is 1" in reasons.split("; ")


def test_the_features_that_count_most_are_those_that_made_the_answer():
    model = KNNClassifier(60).fit(*customers(4_000, 0))
    row = pd.DataFrame({"calls": [1.3], "noise": [1.0], "other": [0.0], "plan": ["monthly"]})
    reasons = predict_file(model, csv(row), reasons=True)["counts most"].item()
    assert reasons.split("; ")[:2] == ["calls is high", "plan is monthly"]


def test_a_row_whose_vote_no_one_cell_changes_still_has_reasons():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=["a", "b", "noise"])
    model = KNNClassifier(3).fit(X, X["a"] + X["b"] > 1)
    rows = pd.DataFrame({"a": [2, 0, 2], "b": [2, 2, 0], "noise": 0})
    assert (model.predict_proba(rows)[:, 1] == 1).all()
    reasons = predict_file(model, csv(rows[:1]), reasons=True)["counts most"].item()
    assert set(reasons.split("; ")) == {"a is high", "b is high"}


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


@pytest.mark.parametrize("levels", [3, 400])
@pytest.mark.parametrize("numbers", [0, 2])
def test_a_files_distance_to_nearest_is_that_of_kneighbors(levels, numbers):
    random = np.random.default_rng(0)
    X = pd.DataFrame({name: pd.Categorical(random.integers(levels, size=1_300)) for name in "ab"})
    X = X.join(pd.DataFrame(random.normal(size=(len(X), numbers)).round(1)).add_prefix("x"))
    model = KNNClassifier(7).fit(X[:1_200], random.integers(2, size=1_200))
    found = predict_file(model, X[1_200:].to_csv(index=False).encode())["distance to nearest"]
    assert found.to_numpy() == pytest.approx(model.kneighbors(X[1_200:], 1)[0][:, 0])
