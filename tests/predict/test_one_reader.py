"""The same cells give the same answer, however they reach a model."""

import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_explorer.predict_command import predict_command
from knncore import (
    Dataset,
    KNNClassifier,
    KNNError,
    KNNRegressor,
    load_dataset,
    load_model,
    predict_file,
    read_table,
    save_model,
)
from knncore.data import conform
from knncore.data.new_rows import edited_row, labelled_rows, table_of, written_row

ZONES = [
    None,
    "UTC",
    "Asia/Tokyo",
    tz.gettz("Europe/Oslo"),
    tz.tzoffset(None, 19_800),
    datetime.timezone(datetime.timedelta(hours=-7), "PDT"),
]
COLOURS = ["red", "Blue", "grün", "dark grey"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("one-reader")


def reloaded(model, folder):
    save_model(model, folder / "model.knn")
    return load_model(folder / "model.knn")


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def plain_rows(random, count, zone):
    minutes = pd.to_timedelta(random.integers(900_000, size=count), unit="min")
    moments = pd.Series(pd.Timestamp("2022-01-01", tz="UTC") + minutes)
    rows = pd.DataFrame(
        {
            "size": random.normal(size=count).round(4),
            "count": random.integers(9, size=count).astype(float),
            "colour": random.choice(COLOURS, count),
            "code": random.choice([3, 14, 159], count),
            "paid": random.random(count) < 0.5,
            "when": moments.dt.tz_convert(zone),
            "note": [
                " ".join(random.choice([f"w{n}x" for n in range(20)], 9)) for _ in range(count)
            ],
        }
    )
    for name in ("size", "count", "colour", "when"):
        rows[name] = rows[name].mask(random.random(count) < 0.1)
    return rows.astype({"code": "category"})


def retyped(rows, types):
    """The same values in other dtypes."""
    if types == "objects":
        return rows.astype(dict.fromkeys(["count", "colour", "paid"], object))
    if types == "categories":
        return rows.astype({"colour": "category", "paid": "category"})
    return rows if types == "numpy" else rows.convert_dtypes(dtype_backend=types)


def respelled(rows, random):
    """The same values as someone else would write them."""
    case = random.choice([str.upper, str.lower, " {} ".format])
    yes, no = [("1", "0"), ("yes", "no"), ("TRUE", "FALSE")][random.integers(3)]
    local = rows["when"].dt.tz_localize(None)
    # A clock time names one moment, except in the hour that autumn repeats.
    is_clear = local.dt.tz_localize(rows["when"].dt.tz, ambiguous="NaT").notna()
    written = local.dt.strftime(["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S"][random.integers(2)])
    return rows.assign(
        colour=rows["colour"].map(case, na_action="ignore"),
        code=rows["code"].astype(float).astype("str"),
        paid=np.where(rows["paid"], yes, no),
        when=written.where(is_clear, rows["when"].astype("str")),
    ).rename(columns=str.title)


TYPES = st.sampled_from(["numpy", "numpy_nullable", "pyarrow", "objects", "categories"])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(ZONES), TYPES, TYPES, st.booleans())
def test_every_way_in_gives_the_same_answer(folder, seed, zone, trained_as, asked_as, classify):
    random = np.random.default_rng(seed)
    training, new = plain_rows(random, 60, zone), plain_rows(random, 12, zone)
    new.loc[0, "colour"] = "never seen"
    y = pd.Series(
        random.choice(["a", "b", "c"], 60) if classify else random.normal(size=60), name="y"
    )
    kind = KNNClassifier if classify else KNNRegressor
    model = kind(3, weights="distance").fit(retyped(training, trained_as), y)
    reference, loaded = kind(3, weights="distance").fit(training, y), reloaded(model, folder)
    assert type(loaded) is kind

    def answers(of, rows):
        if classify:
            return of.predict_proba(rows)
        return np.column_stack([of.predict(rows), of.predict_interval(rows)])

    expected = answers(reference, new)
    new = new[random.permutation(new.columns)]
    arrow = pa.Table.from_pandas(new.astype({"code": int}))
    written = respelled(new, random)
    # Polars takes no zone that is only an offset.
    in_utc = new if zone is None else new.assign(when=new["when"].dt.tz_convert("UTC"))
    for rows in (
        retyped(new, asked_as),
        written,
        arrow,
        pl.from_pandas(in_utc.astype({"code": int})),
    ):
        for each in (model, loaded):
            np.testing.assert_allclose(answers(each, rows), expected, rtol=1e-9, atol=1e-12)

    (folder / "new.csv").write_bytes(csv(written))
    predict_command(
        [str(folder / n) for n in ("model.knn", "new.csv")] + ["-qo", f"{folder}/o.csv"]
    )
    for each in (model, loaded):
        predict_file(each, folder / "new.csv", output=folder / "library.csv")
        assert (folder / "library.csv").read_bytes() == (folder / "o.csv").read_bytes()
    cells = pd.read_csv(folder / "o.csv", dtype=str, keep_default_na=False)
    own = pd.read_csv(folder / "new.csv", dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(cells[own.columns], own)
    found = cells.filter(regex="^share" if classify else "^predicted|90%").astype(float)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_frames_are_matched_by_name(convert):
    frame = load_dataset("penguins").table.frame
    frame = frame.assign(seen=pd.date_range("2020-01-01", periods=len(frame)).date)
    data = Dataset.from_table(frame, "species", kinds={"seen": "date"})
    other = Dataset.from_table(convert(frame), "species", kinds={"seen": "date"})
    pd.testing.assert_frame_equal(other.X, data.X)
    features = frame[list(data.X)]
    model = KNNClassifier().fit(convert(features), convert(frame)["species"])
    expected = KNNClassifier().fit(data.X, data.y).predict_proba(data.X)
    np.testing.assert_allclose(model.predict_proba(convert(frame.iloc[:, ::-1])), expected)
    assert model.feature_names_in_.tolist() == list(data.X)


@pytest.mark.parametrize(
    ("labels", "asked"),
    [
        (["red", "blue"], "Blue"),
        ([False, True], 1),
        ([False, True], "Yes"),
        (["no", "yes"], True),
        ([0.0, 1.0], "true"),
        (pd.Series(["x", 1, "1"], dtype=object), "1"),
        (pd.Series(["x", "1", 1], dtype=object), 1.0),
    ],
)
def test_another_spelling_of_a_label_is_that_label(labels, asked, folder):
    model = KNNClassifier(1).fit(pd.DataFrame({"a": labels}), [0, 1, 1][: len(labels)])
    for each in (model, reloaded(model, folder)):
        distances, rows = each.kneighbors(pd.DataFrame({"a": [asked]}))
        assert (distances.item(), rows.item()) == (0, 1)


def days_read(training, cells):
    frame = pd.DataFrame({"when": training, "y": ["a", "b"] * (len(training) // 2)})
    like = Dataset.from_table(frame, "y", kinds={"when": "date"}).X
    days = conform(pd.DataFrame({"when": cells}), like)["when"]
    return pd.to_datetime(days, unit="D").dt.round("s").astype("str").tolist()


ISO = ["2023-01-05", "2023-03-17", "2023-06-01", "2023-11-30"]
DAY_FIRST = ["05/01/2023", "17/03/2023", "01/06/2023", "30/11/2023"]


@pytest.mark.parametrize(
    ("training", "cells", "expected"),
    [
        (
            ISO,
            ["01/07/2023", "25/07/2023", "07/01/2023"],
            ["2023-07-01", "2023-07-25", "2023-01-07"],
        ),
        (DAY_FIRST, ["01/07/2023", "07/25/2023"], ["2023-01-07", "2023-07-25"]),
        (DAY_FIRST, ["01/07/2023", "01/08/2024"], ["2023-07-01", "2024-08-01"]),
        (ISO, ["45108", "20230701", "1688169600", "19539"], ["2023-07-01"] * 4),
        (ISO, [45108.0], ["2023-07-01"]),
        ([f"{day}T08:00+09:00" for day in ISO], ["2023-07-01 10:00"], ["2023-07-01 01:00:00"]),
        ([f"{day}T08:00+09:00" for day in ISO], ["2023-07-01 10:00Z"], ["2023-07-01 10:00:00"]),
    ],
)
def test_a_column_of_dates_is_read_one_way_by_its_own_evidence_first(training, cells, expected):
    assert days_read(training, cells) == expected


@pytest.mark.parametrize("cell", ["07/25/2023", "May", "soon"])
def test_a_cell_that_is_no_date_in_its_column_s_order_is_refused(cell):
    with pytest.raises(KNNError, match="needs dates, but row 3"):
        days_read(ISO, ["25/07/2023", "26/07/2023", cell])


def test_dates_that_nothing_puts_in_order_are_named():
    model = KNNRegressor(1).fit(pd.DataFrame({"when": pd.to_datetime(ISO)}), [1, 2, 3, 4])
    new = pd.DataFrame({"when": ["06/01/2023", "03/03/2023"]})
    with pytest.warns(UserWarning, match="'06/01/2023' could be day first"):
        assert model.predict(new).tolist() == [3, 2]
    assert predict_file(model, csv(new))["flags"].str.contains("day first").tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize(("scale", "expected"), [(1, 1.025), (1000, 1025)])
def test_a_point_typed_in_a_table_of_commas_is_read_to_suit_the_column(scale, expected):
    rows = pd.DataFrame({"density": scale * np.linspace(0.98, 1.05, 12), "y": ["a", "b"] * 6})
    data = Dataset.from_table(read_table(csv(rows, sep=";", decimal=",")), "y")
    assert edited_row(data, 0, {"density": "1.025"}).X["density"].item() == expected
    added = table_of([{"density": "1.025", "y": "a"}], data)
    assert labelled_rows(added, data, data.table.frame)["density"].item() == expected


def test_added_rows_keep_every_column_and_leave_the_table_s_dates_as_they_were():
    frame = pd.DataFrame(
        {
            "patient": [f"P{n // 2}" for n in range(12)],
            "day": DAY_FIRST * 3,
            "x": np.sqrt(range(12)),
        }
    ).assign(y=["a", "b"] * 6)
    data = Dataset.from_table(read_table(csv(frame)), "y")
    assert list(data.X) == ["x"]
    cells = written_row(data, 0) | {"Y": "b", "Patient": "p3", "DAY": "07/25/2023", "other": "z"}
    added = labelled_rows(table_of([cells], data), data, data.table.frame)
    assert added.iloc[0].to_dict() == {"patient": "P3", "day": "2023-07-25", "x": 0, "y": "b"}


def test_intervals_ignore_the_order_of_the_columns():
    data = load_dataset("diabetes")
    X, y = pd.concat([data.X, data.X[:100]]), pd.concat([data.y, data.y[:100]])
    found = [KNNRegressor().fit(rows, y).predict_interval(data.X) for rows in (X, X.iloc[:, ::-1])]
    np.testing.assert_allclose(*found)


def test_a_dataset_s_rows_keep_their_format_through_parquet():
    content = b"mass,day,y\n" + b"".join(
        b"%d.5 kg,1%d/02/2024,%d\n" % (n, n, n % 2) for n in range(8)
    )
    data = Dataset.from_table(read_table(content), "y", kinds={"day": "date"})
    model = KNNClassifier(1).fit(pd.read_parquet(io.BytesIO(data.X.to_parquet())), data.y)
    assert model.kneighbors(pd.DataFrame({"mass": ["1.5 kg"], "day": ["11/02/2024"]}))[0] == 0
