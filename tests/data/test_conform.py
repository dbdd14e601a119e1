import numpy as np
import pandas as pd
import pytest

from knncore.data import Dataset, conform, read_table
from knncore.errors import KNNError

TRAINING = b"""price,colour,grade,zip,day,y
"$1,200",Red,1,007,25/03/2024,a
$950,blue,2,012,01/02/2024,b
-200,Red,1,007,02/02/2024,b
$40,,2,012,03/02/2024,a
"""
LIKE = Dataset.from_table(
    read_table(TRAINING),
    "y",
    kinds={"grade": "category", "day": "number"},
    missing_codes={"price": -200},
).X


def new(text):
    return conform(read_table(text.encode(), verbatim=True), like=LIKE)


@pytest.mark.parametrize("verbatim", [True, False])
def test_the_training_file_conforms_to_itself(verbatim):
    X = conform(read_table(TRAINING, verbatim=verbatim), like=LIKE)
    pd.testing.assert_frame_equal(X, LIKE)
    assert X.attrs == LIKE.attrs


def test_one_row_in_another_order_case_and_spelling_is_typed_as_in_training():
    X = new("DAY;extra; Zip ;GRADE;Colour;Price\n01/02/2024;z;12;2.0; BLUE ;950,0\n")
    pd.testing.assert_frame_equal(X, LIKE[1:2].reset_index(drop=True))


def test_unseen_labels_stay_and_gaps_are_missing():
    X = new("price,colour,grade,zip,day\n?,green,9,NA,\n,Green,x,099,\n")
    assert X["colour"].tolist() == ["green", "green"]
    assert X["grade"].tolist() == [9, "x"]
    assert X[["price", "zip", "day"]].isna().sum().tolist() == [2, 1, 2]


def test_only_the_training_unit_is_taken_off():
    like = Dataset.from_table(read_table(b"w,y\n1.5 kg,a\n2 kg,b\n4 kg,a\n7 kg,b\n")).X
    assert conform(pd.DataFrame({"w": ["3 kg", "4"]}), like)["w"].tolist() == [3, 4]
    with pytest.raises(KNNError, match="'3 lb'"):
        conform(pd.DataFrame({"w": ["3 lb"]}), like)


def test_a_frame_keeps_its_index_and_its_exact_numbers():
    rows = LIKE.assign(price=pd.Series([1.234, 950, None, 1e-7], dtype=object)).set_axis(
        [9, 9, 3, 1]
    )
    X = conform(rows, like=LIKE)
    assert list(X.index) == [9, 9, 3, 1]
    np.testing.assert_array_equal(X["price"], [1.234, 950, np.nan, 1e-7])
    assert X["day"].tolist() == LIKE["day"].tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("price,colour,zip\n1,red,007\n", "lack the columns 'grade', 'day'"),
        ("price,colour,grade,zip,day\n1,red,1,7,\nlots,red,1,7,\n", "row 2 holds 'lots'"),
        ("price,colour,grade,zip,day\ninf,red,1,7,\n", "infinite"),
        ("PRICE,Price,colour,grade,zip,day\n1,2,red,1,7,\n", "could each be 'price'"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused_with_the_cause(text, cause):
    with pytest.raises(KNNError, match=cause):
        new(text)
