"""What well-known programs and agencies write, from the file to the data set."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from knncore.data import Dataset, conform, read_table
from knncore.errors import KNNError

MEASUREMENTS = [n + 0.5 for n in range(40)]


def with_kinds(cells):
    rows = "".join(f"{cell}\t{'ab'[n % 2]}\n" for n, cell in enumerate(cells))
    return f"x\tkind\n{rows}".encode()


@pytest.mark.parametrize(
    "columns", [{"x": [0.3, 0.1, 0.7, 0.2]}, {"x": [1, 9, 4, 4], "z": [2, 5, 3, 8]}]
)
def test_a_first_row_that_counts_up_is_not_taken_for_the_header_of_a_saved_frame(columns):
    frame = pd.DataFrame({**columns, "kind": list("abab")})
    pd.testing.assert_frame_equal(read_table(frame.to_csv().encode()).frame.iloc[:, 1:], frame)


def test_a_first_row_that_starts_with_zero_is_data():
    assert len(read_table(b"0,0.3,a\n1,0.1,b\n0,0.7,a\n1,0.2,b\n").frame) == 4


def test_the_index_of_a_sampled_frame_is_a_row_number():
    frame = pd.DataFrame({"x": np.arange(9000) / 7, "kind": list("ab") * 4500})
    table = read_table(frame.sample(99, random_state=0).to_csv().encode())
    assert Dataset.from_table(table).left_out == {"column 1": "A row number."}


def test_without_a_header_the_class_may_follow_an_id():
    rows = "".join(f"{n + 1},{'MB'[n % 2]},{x}\n" for n, x in enumerate(MEASUREMENTS))
    assert Dataset.from_table(read_table(rows.encode())).y.name == "column 2"


@pytest.mark.parametrize(
    ("written", "meant"),
    [("<0.25", 0.25), ("90+", 90), ("7.5*", 7.5), ("12.5 p", 12.5), ("$ -", 0), ("MM", np.nan)],
)
def test_a_measurement_stays_one_however_often_it_is_marked_and_so_in_new_rows(written, meant):
    data = Dataset.from_table(read_table(with_kinds(MEASUREMENTS + [written] * 20)))
    assert_array_equal(data.X["x"], MEASUREMENTS + [meant] * 20)
    new = read_table(with_kinds([1.5, 2.5, 3.5, 4.5, written]), verbatim=True, header=True)
    assert_array_equal(conform(new, data.X)["x"], [1.5, 2.5, 3.5, 4.5, meant])


def test_a_second_line_of_names_is_no_row_and_names_the_unnamed():
    rows = "".join(f"{n},{20 + n},Bus,Train\n" for n in range(9))
    frame = read_table(f"ID,Age,Uses,\n,Response,Bus,Train\n{rows}".encode()).frame
    assert (list(frame), len(frame)) == (["ID", "Age", "Uses", "Train"], 9)


def test_subtotals_are_no_rows():
    lines = [
        "Site,Qty",
        "N,1",
        "N,2",
        "N Total,3",
        "Sum Total,7",
        "S,4",
        "S Total,4",
        "Grand Total,14",
    ]
    table = read_table("\n".join(lines).encode())
    assert table.frame["Qty"].tolist() == [1, 2, 7, 4]
    assert "Skipped the subtotals on lines 4, 7." in table.notes


def test_a_cell_merged_down_counts_for_all_its_rows():
    book = openpyxl.Workbook()
    rows = [
        ["Site", "Deal"],
        [None, "Price", "Qty"],
        ["N", 1.5, 3],
        [None, 2.5, 1],
        [None, 3, 2],
        ["S", 4, 7],
    ]
    for row in [[], *rows]:
        book.active.append([None, *row])
    for cells in ("B2:B3", "C2:D2", "B4:B5"):
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    frame = read_table(file.getvalue()).frame
    assert list(frame) == ["Site", "Price", "Qty"]
    assert frame["Site"].fillna("").tolist() == ["N", "N", "", "S"]


def test_an_array_is_refused_as_a_table():
    with pytest.raises(KNNError, match="Give a DataFrame"):
        Dataset.from_table(np.zeros((9, 2)))


def test_group_names_over_a_table_of_labels_are_no_row():
    frame = read_table(b"Site,Look,\nSite,Colour,Shape\n" + b"N,red,o\nS,blue,x\n" * 3).frame
    assert (list(frame), len(frame)) == (["Site", "Colour", "Shape"], 6)


@pytest.mark.parametrize("separator", [",", ";"])
def test_lines_that_were_saved_as_one_quoted_cell_are_split(separator):
    lines = ['"age,""job"",y"', '"30,""cook"",no"', '"41,""vet"",yes"', '"52,""cook"",no"']
    frame = read_table("\n".join(lines).replace(",", separator).encode()).frame
    assert frame.to_dict("list") == {
        "age": [30, 41, 52],
        "job": ["cook", "vet", "cook"],
        "y": ["no", "yes", "no"],
    }


@pytest.mark.parametrize(
    ("types", "roles"),
    [
        ("c\td\td", "\t\tclass"),
        ("continuous\tdiscrete\tyes no", "\tmeta\tclass"),
        ("c\td\td", "\t\t"),
        ("c\ts\td", "\tm\tc"),
        ("\t\td", "i\tunit=cm\tclass"),
    ],
)
@pytest.mark.parametrize("first", [["1.5", "2", "3"], ["young", "old", "old"]])
def test_oranges_rows_of_types_and_roles_are_skipped(types, roles, first):
    rows = "".join(
        f"{cell}\tred\t{y}\n" for cell, y in zip(first, ["yes", "no", "no"], strict=True)
    )
    frame = read_table(f"age\tcolour\ty\n{types}\n{roles}\n{rows}".encode()).frame
    assert (list(frame), frame["y"].tolist()) == (["age", "colour", "y"], ["yes", "no", "no"])


@pytest.mark.parametrize(
    "rows",
    [
        "c,s,t\nc,m,w\nd,s,w\nc,m,t\n",
        "c,s,t\nc,,w\nc,s,t\nc,m,t\n",
        "a b,c d,e f\n,,\ng h,i j,k l\nm n,o p,q r\nm n,o p,q r\n",
    ],
)
def test_labels_that_look_like_oranges_types_are_rows(rows):
    assert len(read_table(f"cap,stem,ring\n{rows}".encode()).frame) == 4
