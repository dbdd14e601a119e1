import numpy as np
import pandas as pd
import pytest

from knncore import Dataset, KNNError
from knncore.data import conform

ROWS = 60
DAYS = pd.date_range("2020-01-01", periods=ROWS).astype("str")


def dataset(labels, **options):
    random = np.random.default_rng(0)
    cells = pd.Series(labels).sample(ROWS, replace=True, random_state=0, ignore_index=True)
    return Dataset.from_table(pd.DataFrame({"c": cells, "y": random.random(ROWS)}), **options)


@pytest.mark.parametrize(
    "steps",
    [
        ["low", "medium", "high"],
        ["LOW", "Med", "high", "Very_High"],
        ["small", "medium", "large"],
        ["S", "M", "L", "XL"],
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly Agree"],
        ["very dissatisfied", "somewhat dissatisfied", "somewhat satisfied", "very satisfied"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["never", "sometimes", "always"],
    ],
)
def test_a_plain_scale_is_ordered(steps):
    assert dataset(sorted(steps)).orders == {"c": steps}
    assert dataset(steps, kinds={"c": "category"}).kinds == {"c": "category"}


@pytest.mark.parametrize(
    "labels", [["low", "high"], ["low", "medium", "high", "unknown"], ["S", "M", "D"]]
)
def test_other_labels_have_no_order(labels):
    assert dataset(labels).kinds == {"c": "category"}


def test_a_declared_order_keeps_its_unused_steps():
    steps = ["tin", "bronze", "silver", "gold"]
    assert dataset(pd.Categorical(["gold", "tin"], steps, ordered=True)).orders == {"c": steps}
    assert dataset(pd.cut([1, 5, 11], [0, 2, 10, 20])).orders["c"] == [
        "(0, 2]",
        "(2, 10]",
        "(10, 20]",
    ]


def test_an_order_can_be_given_and_is_otherwise_sorted():
    steps = ["bronze", "silver", "gold"]
    assert dataset(steps, orders={"c": steps}).orders == {"c": steps}
    assert dataset(steps, kinds={"c": "ordered"}).orders == {"c": sorted(steps)}
    assert dataset([1.0, 2.0, 3.0, None], orders={"c": [2, 1, 3]}).orders == {"c": [2, 1, 3]}
    with pytest.raises(KNNError, match="holds 'gold', which has no place"):
        dataset(steps, orders={"c": steps[:2]})
    with pytest.raises(KNNError, match="each label once"):
        dataset(steps, orders={"c": [*steps, "gold"]})


def test_new_rows_take_the_spellings_and_the_order():
    like = dataset(["low", "medium", "high"]).X
    rows = conform(pd.DataFrame({"C": ["HIGH ", "low", None]}), like)
    assert rows.c.dtype == like.c.dtype
    assert rows.c.cat.codes.tolist() == [2, 0, -1]


def test_a_date_is_left_out_unless_it_is_asked_for_or_alone():
    table = pd.DataFrame({"day": DAYS, "x": np.sin(range(ROWS)), "y": np.cos(range(ROWS))})
    assert Dataset.from_table(table).kinds == {"x": "number"}
    assert Dataset.from_table(table, kinds={"day": "date"}).kinds["day"] == "date"
    assert Dataset.from_table(table, kinds={"day": "number"}).kinds["day"] == "number"
    assert Dataset.from_table(table[["day", "y"]]).kinds == {"day": "date"}
    with pytest.raises(KNNError, match="'x' is set to date"):
        Dataset.from_table(table, kinds={"x": "date"})
