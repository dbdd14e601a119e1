"""`Table.written`: the cells as they came, for downloads."""

import gzip
import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from knncore.data import Dataset, Table, read_table, reading
from knncore.data.writing import write_csv
from knncore.studies.similar import groups_table, outliers_table
from tests.data.reading.test_formats import xlsx

CELLS = {
    "born": ["19161214", "", "19500101", "NA"],
    "price": ["19.90", "$1,200", "5", "1e3"],
    "mass": ["1.50 kg", "2 kg", "3 kg", "4 kg"],
    "colour": ["Red", " red", "blue", "?"],
}
CSV = ("Title\n\n" + pd.DataFrame(CELLS).to_csv(index=False)).encode()
FILES = {
    "csv": CSV,
    "gzip": gzip.compress(CSV),
    "json": pd.DataFrame(CELLS).to_json(orient="records").encode(),
    "parquet": pd.DataFrame(CELLS).to_parquet(),
    "xlsx": xlsx(Data=[list(CELLS), *zip(*CELLS.values(), strict=True)]),
}


@pytest.mark.parametrize("kind", FILES)
def test_cells_are_as_the_file_had_them_and_so_after_pickling(kind):
    table = read_table(FILES[kind])
    size = len(pickle.dumps(table))
    assert table.frame["price"].tolist() == [19.9, 1200, 5, 1000]
    assert table.written.to_dict("list") == CELLS
    assert len(pickle.dumps(table)) == size
    assert pickle.loads(pickle.dumps(table)).written.to_dict("list") == CELLS


def test_appended_rows_are_written_from_their_values():
    table = read_table(CSV)
    added = pd.DataFrame({"born": [20010203.0], "price": [0.5], "mass": [7.0], "colour": [None]})
    written = replace(table, frame=pd.concat([table.frame, added], ignore_index=True)).written
    assert written[:4].to_dict("list") == CELLS
    assert written.iloc[4].tolist() == ["20010203", "0.5", "7 kg", ""]


def test_a_changed_value_is_never_written_as_it_was():
    table = read_table(CSV)
    table.frame.loc[1, "price"] = 7.25
    assert table.written["price"].tolist() == ["19.90", "7.25", "5", "1e3"]
    reversed_rows = replace(table, frame=table.frame[::-1].reset_index(drop=True))
    assert reversed_rows.written["price"].tolist() == ["1000", "5", "7.25", "19.9"]


def test_a_table_that_is_cut_down_holds_none_of_the_other_rows():
    table = read_table(CSV)
    assert b"19500101" not in pickle.dumps(replace(table, frame=table.frame[:1].copy()))


def test_a_frames_values_are_written_plainly():
    frame = pd.DataFrame(
        {
            "phone": [441632960123, np.nan],
            "small": np.array([0.1, 2], np.float32),
            "count": pd.array([2**62 + 1, None], "Int64"),
            "share": pd.array([0.25, None], "Float64"),
            "code": pd.Categorical([2**62 + 1, None], [2**62 + 1]),
            "day": pd.to_datetime(["2024-01-31", None]),
        },
        index=[7, 3],
    )
    assert Table.of(frame).written.to_numpy().tolist() == [
        ["441632960123", "0.1", str(2**62 + 1), "0.25", str(2**62 + 1), "2024-01-31"],
        ["", "2", "", "", "", ""],
    ]


def test_a_large_file_is_not_held_and_its_values_outlive_it(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_KEPT_BYTES", 10)
    (path := tmp_path / "t.csv").write_bytes(CSV)
    table = read_table(path)
    assert b"1.50 kg" not in pickle.dumps(table)
    assert replace(table).written.to_dict("list") == CELLS
    path.unlink()
    assert table.written["price"].tolist() == ["19.9", "1200", "5", "1000"]


def test_a_sheets_numbers_take_the_decimal_mark_of_its_download():
    table = read_table(xlsx(Data=[["a", "b"], [1.234, "2,5"], [950, "3,5"]]))
    write_csv(table.written, file := io.BytesIO(), table)
    assert read_table(file.getvalue()).frame.equals(table.frame)


def test_similars_downloads_hold_the_cells_as_they_came():
    data = Dataset.from_table(read_table(CSV), task="similarity")
    odd = outliers_table(data, np.array([4.0, 3, 2, 1]))
    groups = groups_table(data, [np.array([0, 1]), np.array([2, 3])])
    for table in (odd, groups):
        assert table[list(CELLS)].to_dict("list") == CELLS
