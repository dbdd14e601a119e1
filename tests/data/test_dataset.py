import numpy as np
import pandas as pd
import pytest

from knncore.data import Dataset, guess_target
from knncore.errors import KNNError

ROWS = 300
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=ROWS)
CLASSES = np.repeat(["a", "b", "c"], ROWS // 3)
PRICES = RANDOM.integers(100_000, 900_000, ROWS)
DAYS = pd.date_range("2020-01-01", periods=ROWS)


def frame(**columns):
    return pd.DataFrame({"x": X, **columns, "y": columns.get("y", CLASSES)})


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(ROWS), "row number"),
        ("case", np.arange(ROWS) + 5001, "row number"),
        ("n", RANDOM.permutation(ROWS), "row number"),
        ("Unnamed: 0", np.tile(np.arange(ROWS // 3), 3), "row number"),
        ("n", np.sort(RANDOM.choice(3 * ROWS, ROWS, replace=False)), "ID"),
        ("customerID", PRICES, "ID"),
        ("patient_id", RANDOM.integers(60, size=ROWS), "ID"),
        ("Account No", PRICES, "ID"),
        ("userid", PRICES, "ID"),
        ("CLIENTNUM", PRICES, "ID"),
        ("Patient", PRICES, "ID"),
        ("who", [f"Doe, Mr. John {n}" for n in range(ROWS)], "nearly all different"),
        ("sku", [f"A-{n % 250}" for n in range(ROWS)], "nearly all different"),
        ("when", DAYS, "date"),
        ("when", DAYS.strftime("%d/%m/%Y"), "date"),
        ("when", [f"{n % 24}:00" for n in range(ROWS)], "time of day"),
        ("same", 0.1, "same in every row"),
        ("nothing", np.nan, "empty"),
        ("code", np.repeat([7, 3, 5], ROWS // 3), "target under another name"),
    ],
)
def test_a_misleading_column_is_left_out_with_a_reason_and_a_way_back(name, values, reason):
    table = frame(**{name: values})
    data = Dataset.from_table(table, "y")
    assert list(data.X) == ["x"]
    assert reason in data.left_out[name]
    assert Dataset.from_table(table, "y", kinds={name: "category"}).kinds[name] == "category"


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("price", PRICES, "number"),
        ("price", np.sort(PRICES), "number"),
        ("weight", np.sort(RANDOM.integers(1500, 5000, ROWS)), "number"),
        ("dose", np.arange(ROWS) * 5, "number"),
        ("hour", np.arange(ROWS) % 24, "number"),
        ("year", np.arange(ROWS) + 1720, "number"),
        ("humid", PRICES, "number"),
        ("Number of rooms", RANDOM.integers(9, size=ROWS), "number"),
        ("body mass index", X + 25, "number"),
        ("store_id", RANDOM.integers(4, size=ROWS), "category"),
        ("ticked", RANDOM.choice(["x", None], ROWS), "category"),
        ("review", [f"this was the best of {n} films" for n in range(ROWS)], "text"),
    ],
)
def test_a_real_feature_stays(name, values, kind):
    assert Dataset.from_table(frame(**{name: values}), "y").kinds == {"x": "number", name: kind}


def test_a_quantity_in_other_units_is_the_target_and_a_good_predictor_is_not():
    table = frame(k=PRICES / 1000, log=np.log(PRICES), asked=PRICES + 9000 * X, y=PRICES)
    assert set(Dataset.from_table(table, "y").left_out) == {"k", "log"}


def test_titles_are_text_when_nothing_else_is_left():
    table = frame(title=[f"Blue Shirt {n}" for n in range(ROWS)]).drop(columns="x")
    assert Dataset.from_table(table, "y").kinds["title"] == "text"


def test_dates_and_times_set_to_number_count_days_and_hours():
    table = frame(day=DAYS.strftime("%d/%m/%Y"), at=["18.30.00", "06.00.00"] * (ROWS // 2))
    data = Dataset.from_table(table, "y", kinds={"day": "number", "at": "number"})
    assert data.X["day"].tolist() == list(range(18262, 18262 + ROWS))
    assert data.X["at"][:2].tolist() == pytest.approx([18.5, 6])


@pytest.mark.parametrize(
    ("values", "task"),
    [(CLASSES, "classification"), ([2.0, 4.0] * 150, "classification"), (PRICES, "regression")],
)
def test_the_task_follows_the_target(values, task):
    assert Dataset.from_table(frame(y=values), "y").task == task


def test_the_target_is_guessed_by_name_or_else_by_place():
    assert guess_target(frame(Survived=X > 0)) == "Survived"
    assert guess_target(frame().assign(id=range(ROWS), day=DAYS)) == "y"
    assert guess_target(pd.DataFrame({"column 1": CLASSES, "column 2": X})) == "column 1"


def test_rows_without_a_target_are_counted_and_the_rest_keep_their_positions():
    table = pd.DataFrame({0: X[:6], 1: [1, None, 2, 1, None, 2]}, index=list("uvwxyz"))
    data = Dataset.from_table(table, 1)
    assert list(data.X.index) == list(data.y.index) == [0, 2, 3, 5]
    assert (data.y.name, data.y.dtype, data.dropped_rows) == ("1", "int64", 2)
    assert data.notes == ("Dropped 2 rows with no '1'.",)


def test_each_remedy_does_its_job_and_leaves_the_table_alone():
    table = pd.DataFrame(
        {
            "id": range(8),
            "x": [-200, 1.5, 1.5, 3, 4, 5, 6, 7],
            "y": [0, 0, 0, 1, 1, 2, -200, 1],
        }
    )
    before = table.copy()
    data = Dataset.from_table(
        table, "y", missing_codes={"x": -200, "y": -200.0}, drop_repeats=True, min_class_rows=2
    )
    assert data.X["x"].fillna(0).to_dict() == {0: 0, 1: 1.5, 3: 3, 4: 4, 7: 7}
    assert (data.dropped_rows, len(data.notes)) == (3, 4)
    assert data.notes[0] == "Read -200 in 'x', 'y' as missing: 2 cells."
    assert table.equals(before) and data.table.frame.equals(before)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (frame(y="a"), {}, "only one class, 'a'"),
        (frame()[:2], {}, "2 rows"),
        (frame(y=np.nan), {}, "0 rows"),
        (frame(x=1.0), {}, "No column is left"),
        (frame(z=np.where(np.arange(ROWS) == 6, np.inf, X)), {}, "'z' has an infinite .* row 7"),
        (frame(y=np.where(np.arange(ROWS) == 6, np.inf, PRICES)), {}, "'y' has an infinite"),
        (frame(y=np.arange(ROWS) % 101), {"task": "classification"}, "101 classes"),
        (frame(), {"task": "regression"}, "holds 'a' in row 1"),
        (frame(), {"target": "z"}, "'z'.*'x', 'y'"),
        (frame(), {"kinds": {"x": "colour"}}, "'colour'"),
        (frame(z=CLASSES), {"kinds": {"z": "number"}}, "'z' is set to number"),
        (frame(), {"min_class_rows": 101}, "leaves 0 rows"),
    ],
)
def test_unusable_data_is_refused_with_the_cause(table, options, cause):
    with pytest.raises(KNNError, match=cause):
        Dataset.from_table(table, **{"target": "y", **options})


def test_complete_labels_in_front_are_the_target_when_the_last_column_is_often_missing():
    votes = {"first": list("ynnyyn") * 2, "last": ["y", None, "n", "y"] * 3}
    table = pd.DataFrame({"party": ["left", "right"] * 6, **votes})
    assert Dataset.from_table(table).y.name == "party"
