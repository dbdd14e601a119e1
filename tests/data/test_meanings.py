"""Columns whose cells look like one thing and mean another."""

import numpy as np
import pandas as pd
import pytest

from knncore.data import Dataset, conform, date_columns, read_table
from knncore.data.new_rows import labelled_rows


def file_of(name, cells):
    rows = "".join(f"{cell},{n * 0.37 % 5:.2f}\n" for n, cell in enumerate(cells))
    return f"{name},z\n{rows}".encode()


def feature(name, cells, kind=None, **options):
    """The Dataset of a file, which must give the same features when it comes as new rows."""
    content = file_of(name, cells)
    data = Dataset.from_table(read_table(content, **options), "z", kinds=kind and {name: kind})
    pd.testing.assert_frame_equal(conform(read_table(content, verbatim=True), data.X), data.X)
    return data


def target(name, cells):
    return Dataset.from_table(read_table(file_of(name, cells)), name)


def test_labels_that_differ_only_in_case_stay_apart_when_merging_would_leave_one():
    data = feature("gene", ["AA", "Aa", "aa", " Aa"] * 5)
    assert data.X["gene"][:4].tolist() == ["AA", "Aa", "aa", "Aa"]
    assert conform(pd.DataFrame({"gene": ["aA"]}), data.X)["gene"].tolist() == ["aA"]


def test_a_merge_of_letter_case_is_noted_and_can_be_undone():
    cells = ["AA", "Aa", "aa", "Bb"] * 5
    merged = feature("gene", cells)
    assert merged.X["gene"].nunique() == 2
    assert "letter case" in merged.table.notes[-1]
    assert feature("gene", cells, keep_case=True).X["gene"].tolist() == cells


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y"])
@pytest.mark.parametrize(("step", "day"), [("MS", 1), ("QS", 1), ("MS", 5)])
def test_one_day_of_each_month_is_read_as_months(spelling, step, day):
    months = pd.date_range("2021-01-01", "2022-12-01", freq=step) + pd.Timedelta(days=day - 1)
    data = feature("when", months.strftime(spelling), "number")
    assert date_columns(data.table.frame)["when"].tolist() == months.tolist()
    assert not any("could be" in note for note in data.notes)


@pytest.mark.parametrize("kinds", [{}, {"when": "number"}])
def test_dates_whose_order_is_open_get_a_note(kinds):
    table = pd.DataFrame({"when": [f"01/{n:02}/2021" for n in range(1, 9)], "x": [1.5, 2] * 4})
    data = Dataset.from_table(table.assign(y=list("aabbabba")), "y", kinds=kinds)
    assert "'01/02/2021' could be day first or month first" in data.notes[-1]


@pytest.mark.parametrize(("mark", "rows"), [("<1.0", 25), ("< 1", 25), ("BDL", 22)])
def test_a_few_measurements_below_detection_leave_a_target_regression(mark, rows):
    data = target("lead", [f"{1.5 + n * 0.7:.1f}" for n in range(22)] + [mark] * 3)
    assert (data.task, len(data.y)) == ("regression", rows)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (np.resize(np.arange(1, 52), 167), "regression"),
        (np.repeat(np.arange(40), 3), "classification"),
        (np.resize(np.arange(26), 200), "classification"),
    ],
)
def test_numbers_named_class_are_classes_only_if_they_are_filled_like_classes(values, task):
    assert target("Class", values).task == task


@pytest.mark.parametrize("digits", [18, 22])
@pytest.mark.parametrize("missing", [[], [""]])
def test_long_codes_are_categories_with_every_digit(digits, missing):
    codes = [10 ** (digits - 1) + n for n in range(5)]
    data = feature("account", codes * 6 + missing)
    assert list(map(int, data.X["account"].cat.categories)) == codes
    unseen = pd.DataFrame({"account": [str(codes[-1] + 1)]})
    assert list(map(int, conform(unseen, data.X)["account"])) == [codes[-1] + 1]


def test_long_codes_stay_apart_when_labelled_rows_are_added():
    codes = [10**17 + n for n in range(5)]
    data = feature("account", codes * 6)
    new = read_table(file_of("account", [codes[1], ""]), verbatim=True)
    longer = pd.concat([data.table.frame, labelled_rows(new, data, data.table.frame)])
    assert Dataset.from_table(longer, "z", kinds=data.kinds).X["account"].nunique() == 5


@pytest.mark.parametrize("name", ["zipcode", "zip", "postcode", "Postal Code", "shipZip", "PLZ"])
@pytest.mark.parametrize("missing", [[], [""]])
def test_a_postal_code_is_a_category(name, missing):
    assert feature(name, [98101, 98052, 10001] * 6 + missing).kinds == {name: "category"}


@pytest.mark.parametrize("name", ["zip_population", "gzip", "income"])
def test_other_numbers_of_five_digits_stay_numbers(name):
    assert feature(name, [98101, 98052, 10001] * 6).kinds == {name: "number"}


def test_times_with_dots_are_times_of_day():
    cells = [f"{hour:02}.00.00" for hour in range(24)]
    data = feature("Time", cells, "number")
    assert data.X["Time"].tolist() == pytest.approx(range(24))
    assert date_columns(data.table.frame) == {}
