import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knncore import (
    Dataset,
    KNNClassifier,
    KNNError,
    KNNRegressor,
    Validation,
    evaluate,
    headline,
    load_model,
    save_model,
)


def houses(rows, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(price=table.a + random.normal(size=rows))


def pets():
    table = houses(60).rename(columns={"price": "kind"})
    table["kind"] = np.where(table.kind > 0, "cat", "dog")
    table.loc[3, "kind"] = "dgo"
    return table


@pytest.mark.parametrize("metric", ["euclidean", "learned"])
def test_a_corrected_model_is_that_of_the_table_corrected_by_hand(metric):
    table, new = pets(), houses(50, 1)[["a", "b"]]
    data = Dataset.from_table(table, "kind")
    model = Validation().fit(KNNClassifier(metric=metric), data.corrected({3: "dog", 5: None}))
    assert data.y[3] == "dgo" == data.table.frame.kind[3]
    table.loc[3, "kind"] = "dog"
    by_hand = KNNClassifier(metric=metric).fit(table.drop(5)[["a", "b"]], table.drop(5).kind)
    assert_array_equal(model.predict(new), by_hand.predict(new))


def test_a_class_that_corrections_empty_can_still_be_named_by_a_cost(tmp_path):
    data = Dataset.from_table(pets(), "kind").corrected({3: "dog"})
    model = KNNClassifier(costs={("dgo", "cat"): 2}, class_weight=None)
    save_model(Validation().fit(model, data), tmp_path / "pets.knn")
    loaded = load_model(tmp_path / "pets.knn")
    assert loaded.classes_.tolist() == ["cat", "dgo", "dog"]
    assert not loaded.predict_proba(data.X)[:, 1].any()


@pytest.mark.parametrize("drops", [False, True])
def test_mending_the_worst_misses_improves_neither_the_headline_nor_the_intervals(drops, tmp_path):
    data, new, model = Dataset.from_table(houses(600), "price"), houses(3000, 1), KNNRegressor(15)
    rows = evaluate(model, data.X, data.y).rows
    worst = rows.predicted[rows.residual.abs() > 0.7]
    mended = data.corrected({row: None if drops else value for row, value in worst.items()})
    assert headline(model, mended).value == headline(model, data).value

    def coverage(fitted):
        return new.price.between(*fitted.predict_interval(new[["a", "b"]]).T).mean()

    assert coverage(KNNRegressor(15).fit(mended.X, mended.y)) < 0.6
    assert coverage(Validation().fit(model, mended)) == pytest.approx(0.9, abs=0.03)
    save_model(model, tmp_path / "houses.knn")
    loaded = load_model(tmp_path / "houses.knn")
    assert_allclose(loaded.predict_interval(data.X), model.predict_interval(data.X))


@pytest.mark.parametrize(
    ("table", "targets", "cause"),
    [
        (pets(), {60: "cat"}, "no row"),
        (pets(), {0: "bird"}, "No row is 'bird'"),
        (pets(), dict.fromkeys(range(60), "cat"), "only one class"),
        (houses(9), {0: "much"}, "needs a number"),
        (houses(9), {0: np.inf}, "infinite"),
        (houses(9), dict.fromkeys(range(6)), "too few"),
    ],
)
def test_a_bad_correction_is_refused_with_its_cause(table, targets, cause):
    with pytest.raises(KNNError, match=cause):
        Dataset.from_table(table, table.columns[-1]).corrected(targets)
