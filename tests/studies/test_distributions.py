import numpy as np
import pandas as pd

from knncore import Dataset, load_dataset
from knncore.studies.distributions import distributions, summaries, target_distribution


def test_a_histogram_by_class_is_numpys():
    data = load_dataset("penguins")
    found = distributions(data, ["bill_length_mm"])
    (column,) = found.columns
    for label, counts in zip(found.classes, column.counts, strict=True):
        values = data.X.bill_length_mm[data.y == label].dropna()
        assert counts.tolist() == np.histogram(values, column.edges)[0].tolist()


def test_whole_numbers_get_bars_of_equally_many_values():
    table = pd.DataFrame({"a": np.tile(np.arange(60), 3), "target": np.arange(180) ** 0.5})
    (column,) = distributions(Dataset.from_table(table), ["a"]).columns
    assert column.counts.tolist() == [[6] * 30]


def test_the_bars_of_a_category_account_for_every_row():
    shops = [f"shop{at % 14}" if at % 3 else None for at in range(300)]
    table = pd.DataFrame({"shop": shops, "target": np.arange(300) % 2})
    (column,) = distributions(Dataset.from_table(table), ["shop"]).columns
    assert (column.labels[0], column.labels[-1]) == ("(missing)", "(others)")
    assert column.counts.sum() == 300


def test_the_class_balance_is_in_label_order():
    balance = target_distribution(load_dataset("penguins"))
    assert balance.labels == ("Adelie", "Chinstrap", "Gentoo")
    assert balance.counts.tolist() == [[152, 68, 124]]


def test_a_summary_counts_gaps_and_values():
    about = summaries(pd.DataFrame({"a": [2, None, 5, 5], "b": list("xyxz")}))
    assert about.loc["a"].tolist() == [1, 2, 2, 5]
    assert about.loc["b"].tolist()[:2] == [0, 3]
