import numpy as np
import pandas as pd
import pytest

from knncore import Dataset
from knncore.data.exclusions import MANY_LABELS


def table(labels, skew, rows=7_500):
    random = np.random.default_rng(0)
    chances = 1 / np.arange(1, labels + 1) ** skew
    codes = np.r_[
        np.arange(labels), random.choice(labels, rows - labels, p=chances / chances.sum())
    ]
    names = ["".join(chr(97 + int(digit)) for digit in str(code)).title() for code in codes]
    return pd.DataFrame({"Surname": names, "x": random.random(rows), "y": random.random(rows)})


@pytest.mark.parametrize("skew", [0, 0.6])
def test_thousands_of_labels_with_few_rows_each_are_left_out(skew):
    assert Dataset.from_table(table(2_500, skew), "y").left_out == {"Surname": MANY_LABELS}
    assert "Surname" in Dataset.from_table(table(2_500, skew), "y", kinds={"Surname": "category"}).X
    assert "Surname" in Dataset.from_table(table(2_500, skew).drop(columns="x"), "y").X


@pytest.mark.parametrize(("labels", "skew"), [(300, 0), (1_600, 1.5)])
def test_labels_that_most_rows_share_with_many_stay(labels, skew):
    assert "Surname" in Dataset.from_table(table(labels, skew), "y").X
