import numpy as np
import pandas as pd
import pytest

from knncore import Dataset, KNNError, NearestNeighbors, read_table
from knncore.data import naming_columns
from knncore.predict.nearest_neighbors import nearest_rows
from knncore.studies.matching import (
    differing_cells,
    joined_table,
    likely_columns,
    match_file,
    near_pairs,
    paired_cells,
)
from knncore.studies.similar import indexed, row_names
from tests.companies import companies, with_typos

FIRST = companies(2_000)
FINDER = NearestNeighbors(metric="cosine")


def table(frame, **options):
    return read_table(frame.to_csv(index=False).encode(), **options)


def dataset(frame):
    return Dataset.from_table(table(frame), task="similarity")


@pytest.mark.parametrize("matched", [100, 1_400, 2_000])
def test_companies_with_typos_are_matched_at_the_proposed_cut_and_strangers_are_not(matched):
    second = pd.concat([with_typos(FIRST[:matched]), companies(2_000 - matched, seed=1)])
    found = match_file(FINDER, dataset(FIRST), table(second, verbatim=True))
    is_true = (found.rows == np.arange(2_000)) & (np.arange(2_000) < matched)
    assert (found.is_match() & is_true).sum() >= 0.95 * matched
    assert (found.is_match() & ~is_true).sum() < 0.02 * matched


@pytest.mark.parametrize("rows", [40, 200])
def test_spelling_that_a_small_table_lacks_counts_against_a_stranger(rows):
    second = pd.concat([with_typos(FIRST[:rows]), companies(rows, seed=1)])
    is_match = match_file(FINDER, dataset(FIRST[:rows]), table(second, verbatim=True)).is_match()
    assert is_match[:rows].mean() >= 0.95 and is_match[rows:].mean() < 0.05


def test_near_duplicates_find_the_pairs_where_every_row_has_one():
    groups = FINDER.fit(dataset(pd.concat([FIRST, with_typos(FIRST)])).X).near_duplicates()
    pairs = sum(len(group) == 2 and group[1] - group[0] == len(FIRST) for group in groups)
    assert pairs >= 0.95 * len(FIRST)


def test_the_joined_table_keeps_both_files_cells_and_marks_what_differs():
    data = dataset(FIRST.assign(ref=[f"{n:06}" for n in range(2_000)]))
    second = pd.DataFrame(
        {
            "ADDRESS": [FIRST.address[7].upper(), "", "1 Nowhere"],
            "Name": [FIRST.name[7][1:], "", "Quux"],
            "paid": ["1.50", "2", "3"],
        }
    )
    found = match_file(FINDER, data, table(second, verbatim=True))
    joined = joined_table(found, data, 0.5)
    pd.testing.assert_frame_equal(joined[second.columns], second, check_dtype=False)
    assert joined["match"].tolist() == ["yes", "no", "no"]
    assert joined["matched ref"].tolist() == ["000007", "", ""]
    assert joined["matched row"][0] == "8" and found.lead[0] > 0.2
    assert found.around(0.5, 5).tolist() == [0, 2]
    assert differing_cells(*paired_cells(found, data, np.array([0]))).iloc[0].tolist() == [
        True,
        False,
    ]


def test_files_with_no_column_in_common_are_refused_unless_the_columns_are_paired():
    data, second = dataset(FIRST), table(FIRST[:9].add_prefix("their "), verbatim=True)
    with pytest.raises(KNNError, match="none of the table's 'name', 'address'"):
        match_file(FINDER, data, second)
    assert match_file(FINDER, data, second, {"name": "their name"}).rows.tolist() == list(range(9))


def test_columns_that_are_named_differently_are_paired_by_their_spelling():
    theirs = with_typos(FIRST[:100]).set_axis(["Supplier", "Where"], axis=1)[["Where", "Supplier"]]
    theirs.insert(0, "Note", ["paid in full", "overdue"] * 50)
    found = likely_columns(dataset(FIRST), table(theirs, verbatim=True))
    assert found == {"name": "Supplier", "address": "Where"}
    assert likely_columns(dataset(FIRST), table(theirs[["Note"]], verbatim=True)) == {}


def test_cells_differ_only_in_more_than_case_and_trailing_zeros():
    own, theirs = (
        pd.DataFrame([["1.50", "ACME", "007", "", "2"]]),
        [["1.5", "Acme", "7", "", "2.1"]],
    )
    assert differing_cells(own, pd.DataFrame(theirs)).iloc[0].tolist() == [0, 0, 1, 0, 1]


def test_a_tables_near_pairs_come_once_each_with_its_copies():
    state = indexed(NearestNeighbors(scaling="none"), np.array([[0.0], [1], [5], [1], [20]]), None)
    found = near_pairs(state, nearest_rows(state))
    assert list(zip(found.own, found.rows, strict=True)) == [(1, 3), (0, 1), (2, 1), (4, 2)]
    assert found.likeness == pytest.approx(np.clip(1 - np.array([0, 1, 4, 15]) / 8.8, 0, 1))


@pytest.mark.parametrize(
    "frame", [FIRST, FIRST[:12], FIRST[["name"]], FIRST.assign(id=FIRST.index)]
)
def test_a_table_of_names_in_which_nothing_could_be_a_target_has_none(frame):
    data = Dataset.from_table(frame)
    assert (data.task, data.kinds["name"]) == ("similarity", "text")
    assert Dataset.from_table(frame.assign(sales=np.sqrt(frame.index))).target == "sales"


def test_a_saved_index_names_no_row():
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["a", "b"])
    assert row_names(Dataset.from_table(read_table(frame.to_csv().encode()))).names[4] == "Row 5"


def test_search_by_name_ignores_accents_and_punctuation():
    names = row_names(
        dataset(pd.concat([FIRST[:9], pd.DataFrame({"name": ["O’Brién-Ström S.A."]})]))
    )
    assert [names.find(typed).tolist() for typed in ("obrien strom", "O'Brien, sa")] == [[9], [9]]


def test_with_no_target_names_and_addresses_count_by_their_spelling():
    frame = pd.concat([FIRST[:300], pd.DataFrame({"name": ["Kalomi Foods"]})], ignore_index=True)
    frame = frame.assign(
        ref=[f"CUST-{n:04}" for n in range(301)], size=["small", "big", "mid"] * 100 + ["big"]
    )
    data = dataset(frame)
    assert list(data.left_out) == ["ref"] and naming_columns(data)[0] == "name"
    query = pd.DataFrame({"name": ["Kalmi Foods"], "address": [None], "size": ["big"]})
    assert NearestNeighbors(1).fit(data.X).kneighbors(query)[1].item() == 300
    assert (
        "name" in Dataset.from_table(table(frame.assign(x=np.sqrt(frame.index))), "size").left_out
    )
