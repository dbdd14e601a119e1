import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from knncore import KNNClassifier
from knncore.sampling import affordable, cells_per_row, sample


@pytest.mark.parametrize(("width", "rows"), [(8, 25_000), (80, 25_000), (200, 10_000), (9e4, 400)])
def test_a_wider_table_gets_fewer_rows_down_to_a_floor(width, rows):
    assert affordable(25_000, width) == rows


def test_the_floor_never_raises_a_small_budget():
    assert affordable(100, 9e4) == 100


def test_a_text_is_as_wide_as_the_words_of_an_average_row():
    texts = [f"first{row} second{row} third{row} fourth{row}" for row in range(60)]
    X = pd.DataFrame({"size": np.arange(60.0), "note": texts})
    features = KNNClassifier().training_data(X, np.arange(60) % 2).features
    assert cells_per_row(features) == 2 + 4


def test_a_sample_is_seeded_ascending_and_without_repeats():
    rows = sample(1_000, 50, seed=3)
    assert len(rows) == 50 and (np.diff(rows) > 0).all()
    assert_array_equal(rows, sample(1_000, 50, seed=3))
    assert not np.array_equal(rows, sample(1_000, 50, seed=4))
    assert_array_equal(sample(30, 50), np.arange(30))
