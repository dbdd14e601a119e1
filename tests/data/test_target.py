from itertools import islice

import numpy as np
import pandas as pd
import pytest

from knncore.data.target import could_be_target, guess_target, likely_targets

ROWS = 120
CELLS = {
    "labels": np.resize(["p", "q", "r"], ROWS),
    "two": np.resize(["A", "N"], ROWS),
    "yes": np.resize(["yes", "no", "no"], ROWS),
    "codes": np.resize([1, 3, 2], ROWS),
    "sorted": np.repeat([1, 2, 3], ROWS // 3),
    "id": np.arange(ROWS),
}
MANY = " ".join(f"m{n}" for n in range(10))


def table(columns):
    """From words such as "size colour:labels". A column is a measurement unless it says."""
    random = np.random.default_rng(0)
    parts = (column.partition(":") for column in columns.split())
    return pd.DataFrame({n: CELLS[kind] if kind else random.random(ROWS) for n, _, kind in parts})


GUESSES = [
    # The columns, the guess, and the guess of release 0.1.0.
    (f"activity:labels {MANY}", "activity", "m9"),
    (f"id:id activity:labels {MANY}", "activity", "m9"),
    (f"cultivar:sorted {MANY}", "cultivar", "m9"),
    (f"doors:codes {MANY}", "m9", "m9"),
    (f"sex:labels {MANY}", "m9", "m9"),
    (f"site:labels {MANY} stage:labels", "stage", "stage"),
    ("site:labels a b c", "c", "c"),
    ("type:two shape:labels habitat:labels", "type", "habitat"),
    ("type:two a b quality:codes", "quality", "quality"),
    ("type:labels a b failed:yes", "failed", "failed"),
    ("a default:yes b job:labels", "default", "job"),
    ("a default:yes b y:yes", "y", "y"),
    ("a default:yes b subscribed:yes", "subscribed", "subscribed"),
    ("a default:yes b class:two", "class", "class"),
    ("a default_rate b", "b", "b"),
    ("a isFraud:yes b", "isFraud", "b"),
    ("a b median_house_value coast:labels", "median_house_value", "coast"),
    ("a b salary league:two", "salary", "league"),
    ("a b salary hired:yes", "hired", "hired"),
    ("a salary b c:labels", "c", "c"),
    ("survived:yes a class:labels alone:yes", "survived", "class"),
    ("x y group:labels", "group", "group"),
    ("economy a b origin:codes", "economy", "origin"),
    ("a label:two b target", "target", "target"),
    ("a true_label:two b", "true_label", "true_label"),
]


@pytest.mark.parametrize(("columns", "target", "_"), GUESSES)
def test_the_target_is_guessed_by_general_signs(columns, target, _):
    assert guess_target(table(columns)) == target


def test_the_runners_up_could_each_be_the_target():
    found = likely_targets(table("id:id survived:yes a class:labels b c"))
    assert list(islice(found, 3)) == ["survived", "class", "c"]
    assert list(found) == ["b", "a"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Subject", np.arange(ROWS) // 12),
        ("Subject", [f"s{n % 30:02}" for n in range(ROWS)]),
        ("Zip", 94_100 + np.arange(ROWS) % 17),
        ("postal_code", np.resize(["SW1A 1AA", "M1 1AE", "B33 8TH"], ROWS)),
    ],
)
def test_whose_a_row_is_or_its_postal_code_is_never_guessed(name, values):
    frame = table("a b kind:labels").assign(**{name: values})
    assert guess_target(frame) == "kind" and name not in likely_targets(frame)
    assert guess_target(frame, could_be_target) == name
