"""The formats that say more about their columns than a CSV does."""

import datetime
import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from knncore import KNNError
from knncore.data import Dataset, conform, date_columns, read_table
from knncore.data.reading import typed

FRAME = pd.DataFrame({"x": np.arange(40) * 0.37 % 5, "kind": list("ab") * 20})


def as_parquet(columns, **options):
    buffer = io.BytesIO()
    parquet.write_table(pa.table(columns), buffer, **options)
    return buffer.getvalue()


def as_arff(attributes, rows):
    lines = ["@relation r", *(f"@attribute {each}" for each in attributes), "@data", *rows]
    return "\n".join(lines).encode()


def assert_new_rows_match_training(content, **options):
    X = Dataset.from_table(read_table(content), **options).X
    pd.testing.assert_frame_equal(conform(read_table(content, verbatim=True), X), X)
    return X


@pytest.mark.parametrize("index", [np.arange(40) % 7 * 3, [f"r{n % 4}" for n in range(40)]])
def test_an_unnamed_index_is_left_out(index):
    data = Dataset.from_table(read_table(FRAME.set_axis(index).to_parquet()))
    assert (data.y.name, list(data.X), list(data.left_out)) == (
        "kind",
        ["x"],
        ["__index_level_0__"],
    )


def test_a_named_index_is_a_column_but_never_the_guessed_target():
    table = read_table(FRAME.set_axis(pd.Index(np.arange(40) % 3, name="label")).to_parquet())
    assert Dataset.from_table(table).y.name == "kind"
    assert Dataset.from_table(table, "label").y.nunique() == 3


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_seconds_in_training_and_in_new_rows(unit):
    waits = pd.to_timedelta([530, 20, None, 7] * 10, unit="s").as_unit(unit)
    X = assert_new_rows_match_training(FRAME.assign(wait=waits).to_parquet(), target="kind")
    assert X["wait"][:2].tolist() == [530, 20]


def test_a_struct_is_skipped_beside_a_column_named_as_its_field():
    table = read_table(as_parquet({"s": [{"x": 1}, {"x": 2}], "s.x": [1.5, 2.5]}))
    assert table.frame.to_dict("list") == {"s.x": [1.5, 2.5]}
    assert "'s'" in table.notes[-1]


def test_a_far_int96_date_keeps_its_year():
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(2020, 1, 1)]
    content = as_parquet({"day": days}, use_deprecated_int96_timestamps=True)
    assert date_columns(read_table(content).frame)["day"].tolist() == days


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_strings_are_read(encoding):
    columns = {"word": ["ant", "anvil", "bee"] * 900, "other": ["p", "q"] * 1350}
    content = as_parquet(columns, use_dictionary=["other"], column_encoding={"word": encoding})
    assert read_table(content).frame.to_dict("list") == columns


def test_a_file_of_only_nested_columns_says_so():
    with pytest.raises(KNNError, match=r"only columns of lists.*'tags'"):
        read_table(as_parquet({"tags": [[1], [2]]}))


def test_long_codes_stay_apart_beside_a_null():
    codes = [10**17 + 1, 10**17 + 2, None, 10**17 + 1] * 10
    content = as_parquet({"account": codes, "y": FRAME.kind})
    assert assert_new_rows_match_training(content)["account"].nunique() == 2


@pytest.mark.parametrize("file", ["arff", "parquet"])
@pytest.mark.parametrize(
    "labels", [["AA", "Aa", "aa", "b"], ["1.1", "1.10"], ["1", "2", "none"], ["1", "01", "NA"]]
)
def test_declared_labels_stay_as_declared(file, labels):
    cells = list(map(str, np.resize(labels, 40)))
    content = pd.DataFrame({"c": pd.Categorical(cells), "y": FRAME.x}).to_parquet()
    if file == "arff":
        rows = [f"{cell},{y}" for cell, y in zip(cells, FRAME.x, strict=True)]
        content = as_arff([f"c {{{','.join(labels)}}}", "y real"], rows)
    assert assert_new_rows_match_training(content, target="y")["c"].tolist() == cells
    assert Dataset.from_table(read_table(content), "c").y.tolist() == cells


@pytest.mark.parametrize("separator", [",", " , ", "\t", " ", "  \t"])
@pytest.mark.parametrize("comment", ["", " % it's 5, or so"])
def test_arff_values_may_be_parted_by_spaces_and_followed_by_a_comment(separator, comment):
    labels = separator.join(["'5% a, b'", "c"])
    rows = [separator.join(row) for row in (["1.5", "'5% a, b'"], ["?", "c"])] + ["{0 2, 1 c}"]
    content = as_arff(["x\tnumeric", f"k {{{labels}}}"], rows)
    frame = read_table(content.replace(b"\n", f"{comment}\n".encode())).frame
    assert frame.fillna({"x": -1}).to_dict("list") == {
        "x": [1.5, -1, 2],
        "k": ["5% a, b", "c", "c"],
    }


@pytest.mark.parametrize(
    ("declared", "cell"),
    [
        ('"dd/MM/yyyy"', "03/02/2021"),
        ("'MM/dd/yy'", "02/03/21"),
        ("yyyyddMM", "20210302"),
        ("\"yyyy-MM-dd'T'HH:mm:ss\"", "2021-02-03T00:00:00"),
        ('"d MMM yyyy hh:mm a"', "'3 Feb 2021 12:00 AM'"),
    ],
)
def test_an_arff_date_is_read_in_its_declared_format(declared, cell):
    frame = read_table(as_arff([f"day date {declared}", "n real"], [f"{cell},1", "?,2"])).frame
    assert date_columns(frame)["day"].tolist() == [pd.Timestamp("2021-02-03"), pd.NaT]


def test_an_arff_date_that_breaks_its_format_is_refused():
    with pytest.raises(KNNError, match="row 2 of 'day' holds '02/13/2021'"):
        read_table(as_arff(['day date "dd/MM/yyyy"'], ["01/02/2021", "02/13/2021"]))


RECORDS = [
    {"x": 1.234, "ok": True, "code": "007", "tags": [1]},
    {"x": 950, "ok": False, "code": None, "late": 3},
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=2),
        "\r\n".join(map(json.dumps, RECORDS)) + "\r\n\r\n",
        json.dumps({"count": 2, "results": RECORDS}),
        "```json\n// export\n" + "\n".join(map(json.dumps, RECORDS)) + "\n```",
    ],
    ids=["a list", "lines", "wrapped", "pasted"],
)
def test_json_records_are_rows(text):
    table = read_table(text.encode())
    assert table.frame.astype(object).fillna("").to_dict("list") == {
        "x": [1.234, 950],
        "ok": ["true", "false"],
        "code": ["007", ""],
        "late": ["", 3],
    }
    assert any("'tags'" in note for note in table.notes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1}\n{"a": 2,}\n', "line 2"),
        (FRAME.to_json(), 'orient="records"'),
        ("[" * 100_000, "can't be read"),
        ('[{"a": "\\ud800"}]', "can't be read"),
        ('[{"\\ud800": 1}]', "can't be read"),
        ("[{}]", "no rows"),
    ],
    ids=range(6),
)
def test_json_that_is_no_table_is_refused_with_the_cause(text, cause):
    with pytest.raises(KNNError, match=cause):
        read_table(text.encode())


@pytest.mark.parametrize(("digits", "scale"), [(18, 0), (30, 0), (18, 10)])
@pytest.mark.parametrize("missing", [[], [None]])
def test_decimal_keys_keep_every_digit(digits, scale, missing):
    keys = [10 ** (digits - 1) + n for n in range(40)]
    column = pa.array([*map(Decimal, keys), *missing], pa.decimal128(38, scale))
    table = read_table(as_parquet({"key": column}))
    assert list(map(int, table.frame["key"].dropna())) == keys
    assert table.written["key"].tolist() == [f"{k:f}" if k else "" for k in column.to_pylist()]


@pytest.mark.parametrize(
    ("scale", "written"), [(2, ["19.90", "-0.07", "1.00"]), (9, ["0.000000000", "0.000000012"])]
)
def test_a_decimal_is_its_nearest_float_and_is_written_as_it_came(scale, written):
    table = read_table(as_parquet({"x": pa.array(map(Decimal, written), pa.decimal128(12, scale))}))
    assert table.frame["x"].tolist() == list(map(float, written))
    assert table.written["x"].tolist() == written


def test_arff_numbers_are_exact_and_are_written_as_they_came():
    rows = [[str(10**17 + 1), "19.90", "007"], [str(10**17 + 2), "1e3", "12"]]
    table = read_table(as_arff(["key integer", "x real", "n numeric"], map(",".join, rows)))
    assert table.frame.to_dict("list") == {
        "key": [10**17 + 1, 10**17 + 2],
        "x": [19.9, 1000],
        "n": [7, 12],
    }
    assert table.written.to_numpy().tolist() == rows
    with pytest.raises(KNNError, match="row 2 of 'x' holds 'ten'"):
        read_table(as_arff(["x real"], ["1", "ten"]))


SURVEY = pd.DataFrame(
    {
        "mass": [1.5, np.nan, 3, 4],
        "age": [30.0, 41, 99, 52],
        "mood": [3.0, 1, 2, 1],
        "town": ["Lima", "", "Pau", "Lima"],
        "day": [datetime.date(2024, 1, day) for day in range(1, 5)],
    }
)


@pytest.mark.parametrize("kind", ["sav", "dta", "sas7bdat", "xport"])
def test_a_statistics_programs_file_is_read(kind, tmp_path):
    getattr(pyreadstat, f"write_{kind}")(SURVEY, str(tmp_path / "survey"))
    frame = read_table(tmp_path / "survey").frame
    expected = read_table(SURVEY.astype({"age": int, "mood": int}).to_csv(index=False).encode())
    pd.testing.assert_frame_equal(frame.iloc[:, :4], expected.frame.iloc[:, :4])
    assert frame["day"].dt.date.tolist() == SURVEY["day"].tolist()


def test_spss_labels_their_order_and_missing_values_are_kept(tmp_path):
    pyreadstat.write_sav(
        SURVEY,
        str(tmp_path / "survey"),
        variable_value_labels={"mood": {1: "sad", 2: "calm", 3: "glad"}, "age": {99: "refused"}},
        variable_measure={"mood": "ordinal"},
        missing_ranges={"age": [99]},
    )
    table = read_table(tmp_path / "survey")
    assert table.frame["mood"].sort_values().tolist() == ["sad", "sad", "calm", "glad"]
    assert table.written.iloc[2].tolist() == ["3", "", "calm", "Pau", "2024-01-03"]


def test_a_damaged_spss_file_is_refused_even_if_its_reader_dies(monkeypatch):
    with pytest.raises(KNNError, match="SPSS file is damaged"):
        read_table(b"$FL2@(#) SPSS DATA FILE")
    monkeypatch.setattr(typed, "_READSTAT", "import os; os._exit(139)")
    with pytest.raises(KNNError, match="the reader stopped"):
        read_table(b"$FL2@(#) SPSS DATA FILE")
