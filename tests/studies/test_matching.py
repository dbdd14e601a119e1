import numpy as np
import pandas as pd
import pytest

from knncore import Dataset, KNNError, NearestNeighbors, read_table
from knncore.data import naming_columns
from knncore.studies.matching import joined_table, match_file, paired_cells
from knncore.studies.similar import row_names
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
    assert paired_cells(found, data, np.array([0]))[2].iloc[0].tolist() == [True, False]


def test_files_with_no_column_in_common_are_refused_unless_the_columns_are_paired():
    data, second = dataset(FIRST), table(FIRST[:9].add_prefix("their "), verbatim=True)
    with pytest.raises(KNNError, match="none of the table's 'name', 'address'"):
        match_file(FINDER, data, second)
    assert match_file(FINDER, data, second, {"name": "their name"}).rows.tolist() == list(range(9))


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
