"""No default score is flattered by dependence that no column names, and clean tables are let be."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

from benchmarks import dependence as simulated
from knncore import (
    Dataset,
    KNNClassifier,
    KNNRegressor,
    Validation,
    headline,
    load_dataset,
    load_model,
    save_model,
    tune,
)
from knncore.data import BUILT_IN
from knncore.evaluation.dependence import find_dependence
from knncore.studies.health import check_health
from tests.evaluation.tables import noise, shuffled, targets, visits
from tests.evaluation.test_honest_defaults import swept

SHUFFLED = Validation("folds")


@pytest.fixture(params=[0, 1, 2])
def random(request):
    return np.random.default_rng(request.param)


def dataset(table, **options):
    return Dataset.from_table(table, "target", **options)


def assert_no_better_than_a_guess(data, claimed=0.85):
    scoring = "r2" if data.task == "regression" else None
    assert swept(data, SHUFFLED, scoring=scoring).expected_score > claimed
    honest = swept(data, scoring=scoring)
    assert not honest.beats_baseline
    assert honest.expected_score < (0.15 if scoring else 0.7)
    assert Validation("folds").faults(data) and Validation("loo").faults(data)


def assert_stay_together(data, groups):
    for train, test in [*Validation().cv(data), Validation().one_split(data)]:
        assert not set(groups[train]) & set(groups[test])


def walks(random, rows=600):
    return noise(random, rows, 6).cumsum().rename(columns={"x5": "target"})


def windows(random, labels, each=20):
    """Overlapping windows of noise, by the mean and the spread of each of four channels."""
    rolling = (noise(random, each + 99, 4).rolling(100) for _ in labels)
    parts = [pd.concat([r.mean(), r.std().add_suffix("_sd")], axis=1).dropna() for r in rolling]
    return pd.concat(parts, ignore_index=True).assign(target=np.repeat(labels, each))


DAYS = pd.date_range("2020-01-01", periods=600)
STAMPS = {
    "frame": np.arange(600),
    "clock": pd.date_range("2020-01-01", periods=600, freq="min").strftime("%H:%M:%S"),
    "week": pd.date_range("2010-01-04", periods=600, freq="7D").strftime("%G-W%V"),
    "日付": [f"{day.year}年{day.month}月{day.day}日" for day in DAYS],
}


@pytest.mark.parametrize("stamp", [None, *STAMPS])
def test_random_walks_in_order_are_no_better_than_a_guess(random, stamp):
    table = walks(random) if stamp is None else walks(random).assign(**{stamp: STAMPS[stamp]})
    assert_no_better_than_a_guess(dataset(table))


@pytest.mark.parametrize("stamp", STAMPS)
def test_a_column_that_is_left_out_orders_a_shuffled_file(stamp):
    random = np.random.default_rng(0)
    data = dataset(shuffled(random, walks(random).assign(**{stamp: STAMPS[stamp]})))
    assert stamp in data.left_out and stamp in Validation().describe(data)
    assert_no_better_than_a_guess(data)


@pytest.mark.parametrize("name", ["elapsed", "year"])
def test_a_column_still_orders_when_it_is_left_out_by_choice(name):
    random = np.random.default_rng(0)
    table = shuffled(random, walks(random).assign(**{name: 1990 + np.arange(600) / 20}))
    assert_no_better_than_a_guess(dataset(table, kinds={name: "left_out"}))


@pytest.mark.parametrize("is_sorted", [False, True])
def test_overlapping_windows_of_recordings_score_as_a_guess(random, is_sorted):
    labels = random.permutation(["no", "yes"] * 15)
    data = dataset(windows(random, np.sort(labels) if is_sorted else labels))
    assert_no_better_than_a_guess(data)
    assert all(data.y.iloc[train].nunique() == 2 for train, _ in Validation().cv(data))


@pytest.mark.parametrize("jitter", [0.02, 0.1])
@pytest.mark.parametrize("columns", [5, 10])
def test_near_copies_score_as_a_guess(random, jitter, columns):
    rows = np.repeat(np.arange(100), 4)
    table = noise(random, 100, columns).iloc[rows].reset_index(drop=True)
    table = (table + jitter * noise(random, 400, columns)).assign(
        target=targets(random, 100, True)[rows]
    )
    assert_no_better_than_a_guess(dataset(shuffled(random, table)))


@pytest.mark.parametrize("spread", [0, 0.02])
def test_sites_known_only_by_their_coordinates_score_as_a_guess(random, spread):
    site = np.repeat(np.arange(40), 15)
    points = random.uniform(0, 10, (40, 2))[site] + random.normal(0, spread, (600, 2))
    table = pd.DataFrame(points, columns=["latitude", "longitude"])
    table["target"] = random.normal(size=40)[site] + random.normal(0, 0.3, 600)
    assert_no_better_than_a_guess(dataset(shuffled(random, table)), claimed=0.75)


def test_clumps_too_large_for_a_list_of_neighbours_are_found(random):
    table = visits(random, people=30, each=150)
    data = dataset(table.drop(columns="patient_id"))
    assert_stay_together(data, table.patient_id.to_numpy())


@pytest.mark.parametrize("likeness", [0.05, 0.35])
def test_a_person_in_the_prefix_of_a_file_name_scores_as_a_guess(random, likeness):
    who, take = np.divmod(np.arange(480), 12)
    table = noise(random, 40, 8).iloc[who].reset_index(drop=True) + likeness * noise(random, 480, 8)
    names = [f"s{person:02}_take{number}.wav" for person, number in zip(who, take, strict=True)]
    table = table.assign(file=names, target=targets(random, 40, True)[who])
    assert_no_better_than_a_guess(dataset(shuffled(random, table)))


def test_a_column_still_groups_after_our_own_remedy_leaves_it_out(random):
    table = visits(random, name="mrn")
    table["mrn"] = random.integers(10_000, 99_999, 61)[table.mrn]
    table.iloc[:, :5] += 0.15 * noise(random, len(table))
    data = dataset(table)
    remedy = check_health(KNNClassifier(), data).findings["groups"].remedy
    without = dataset(table, **remedy.data)
    assert "mrn" in without.left_out and find_dependence(without).group_column == "mrn"
    np.testing.assert_equal(list(Validation().cv(without)), list(Validation().cv(data)))
    assert_no_better_than_a_guess(without)


def hospitals(random, label_of):
    table = visits(random, people=120, each=4)
    hospital = table.patient_id % 12
    table.iloc[:, :5] += 3 * random.normal(size=(12, 5))[hospital]
    labels = random.permutation(["no", "yes"] * 6)[hospital]
    table["hospital"] = [f"St {chr(65 + each)}" for each in hospital]
    return table.assign(target=labels) if label_of == "hospital" else table


@pytest.mark.parametrize("column", ["hospital", "patient_id"])
def test_nested_groups_use_the_coarsest_that_flatters(random, column):
    table = hospitals(random, column)
    data = dataset(table)
    assert find_dependence(data).group_column == column
    assert_stay_together(data, table[column].to_numpy())
    assert not swept(data).beats_baseline


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(
    "names",
    [("year", "month", "date_of_month"), ("arrival_year", "arrival_month", "arrival_day_of_month")],
)
def test_a_date_in_three_columns_is_one_date(names, is_shuffled):
    random = np.random.default_rng(0)
    months = DAYS.month_name() if names[0] != "year" else DAYS.month
    table = walks(random).assign(**dict(zip(names, (DAYS.year, months, DAYS.day), strict=True)))
    order = random.permutation(600) if is_shuffled else np.arange(600)
    data = dataset(table.iloc[order].reset_index(drop=True))
    assert find_dependence(data).time_columns == names
    assert all(order[train].max() < order[test].min() for train, test in Validation().cv(data))


def test_an_hour_that_starts_again_each_day_is_not_the_time(random):
    data = dataset(walks(random).assign(hour=np.arange(600) % 24))
    assert not find_dependence(data).time_columns
    assert_no_better_than_a_guess(data)


@pytest.mark.parametrize("folds", [2, 3, 5, 10])
def test_blocks_of_plain_rows_are_scikit_learns_unshuffled_folds(folds):
    data = dataset(noise(np.random.default_rng(0), 600).rename(columns={"x0": "target"}))
    theirs = list(KFold(folds).split(data.X))
    np.testing.assert_equal(list(Validation("blocks", folds).cv(data)), theirs)
    assert_array_equal(Validation("blocks").one_split(data)[1], np.arange(420, 600))


def test_blocks_end_where_recordings_do_and_are_what_auto_uses(random):
    table = windows(random, random.permutation(["no", "yes"] * 14), each=23)
    data, recording = dataset(table), np.arange(len(table)) // 23
    cut = sum(len({*recording[a]} & {*recording[b]}) for a, b in Validation("blocks").cv(data))
    assert cut <= 2
    assert not Validation("blocks").faults(dataset(walks(random)))


def test_blocks_of_a_file_sorted_by_class_test_every_class():
    data = load_dataset("iris")
    for _, test in Validation("blocks").cv(data):
        assert data.y.iloc[test].value_counts().tolist() == pytest.approx([10, 10, 10], abs=4)
    assert swept(data, Validation("blocks")).expected_score > 0.9


@pytest.mark.parametrize("rows", [4, 5, 7, 12])
@pytest.mark.parametrize("classes", [2, 4, None])
def test_a_tiny_table_has_blocks(rows, classes):
    target = np.sort(np.arange(rows) % classes).astype(str) if classes else np.arange(rows) ** 1.5
    data = dataset(noise(np.random.default_rng(0), rows).assign(target=target))
    blocks = Validation("blocks")
    assert_array_equal(np.sort(np.concatenate([test for _, test in blocks.cv(data)])), range(rows))
    assert all(map(len, blocks.one_split(data)))
    assert np.isfinite(swept(data, blocks).expected_score)


def test_a_search_within_blocks_is_not_flattered_and_they_survive_a_pickle():
    data = dataset(walks(np.random.default_rng(0)))
    cv = Validation().cv(data)
    assert tune(KNNRegressor(), data.X, data.y, cv=cv, budget=15).search_score > 0.4 * data.y.std()
    np.testing.assert_equal(list(Validation().cv(pickle.loads(pickle.dumps(data)))), list(cv))


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_set_keeps_its_shuffled_folds(name):
    assert not simulated.departs(load_dataset(name))


@pytest.mark.parametrize(
    ("name", "by"),
    [
        ("california", "MedHouseVal"),
        ("california", "Latitude"),
        ("spirals", "x1"),
        ("wave", "x1"),
        ("wave", "y"),
        ("breast_cancer", "mean radius"),
        ("penguins", "island"),
    ],
)
def test_a_file_that_is_merely_sorted_keeps_its_shuffled_folds(name, by):
    data = load_dataset(name)
    table = data.table.frame.sort_values(by, ignore_index=True)
    assert not simulated.departs(Dataset.from_table(table, data.target, missing_codes={}))


@pytest.mark.parametrize("jitter", [0.001, 0.1])
@pytest.mark.parametrize("added", [200, 1_200])
def test_a_series_is_found_though_jittered_rows_were_added_after_it(random, jitter, added):
    table = walks(random)
    more = table.sample(added, replace=True, random_state=random)
    more.iloc[:, :-1] += random.normal(0, jitter, (added, 5)) * table.iloc[:, :-1].std().to_numpy()
    assert_no_better_than_a_guess(dataset(pd.concat([table, more], ignore_index=True)))


@pytest.mark.parametrize("others", [[], ["MedInc"], ["HouseAge"]])
@pytest.mark.parametrize("is_classes", [False, True])
def test_places_that_are_listed_by_region_are_no_series(others, is_classes):
    table = load_dataset("california").table.frame
    target = table.MedHouseVal > 2 if is_classes else table.MedHouseVal
    data = dataset(table[["Latitude", "Longitude", *others]].assign(target=target))
    assert find_dependence(data).series is None


@pytest.mark.parametrize("scatter", [0, 0.3, 1])
def test_a_track_whose_target_follows_the_order_is_a_series(random, scatter):
    table = noise(random, 3_000, 3).cumsum().set_axis(["latitude", "longitude", "target"], axis=1)
    table["target"] += random.normal(0, scatter * table.target.std(), len(table))
    assert find_dependence(dataset(table)).series is not None


def test_clean_tables_in_any_order_seldom_lose_their_shuffled_folds():
    assert sum(simulated.departs(simulated.clean(seed)[1]) for seed in range(200)) < 200 / 50


@pytest.mark.parametrize(("traps", "is_named"), simulated.MIXES)
def test_with_no_signal_no_mix_of_traps_is_clearly_above_the_baseline(traps, is_named):
    for seed in (0, 1):
        assert not simulated.beats_baseline(
            simulated.without_signal(seed, traps, is_named), Validation()
        )


def covered(table, new, path):
    data = dataset(table)
    save_model(Validation().fit(KNNRegressor(), data), path, data)
    low, high = load_model(path).predict_interval(new[data.X.columns]).T
    return np.mean((low <= new.target) & (new.target <= high))


@pytest.mark.parametrize("is_named", [True, False])
def test_a_saved_models_intervals_cover_new_patients(tmp_path, is_named):
    shares = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        table, new = (
            visits(random, False, people=n, each=each) for n, each in ((80, 12), (500, 1))
        )
        table = table.assign(target=table.target + random.normal(0, 0.05, len(table)))
        table = table if is_named else table.drop(columns="patient_id")
        shares.append(covered(table, new, tmp_path / "model.knn"))
    assert np.mean(shares) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_saved_models_intervals_cover_the_near_future_of_a_trend(tmp_path, is_dated):
    shares = []
    for seed in range(10):
        random, trend = np.random.default_rng(seed), np.arange(660) / 60
        table = noise(random, 660, 4).cumsum().add(5 * trend, axis=0)
        table["target"] = trend + random.normal(0, 0.3, 660)
        known = table[:600].assign(date=DAYS) if is_dated else table[:600]
        shares.append(covered(known, table[600:], tmp_path / "model.knn"))
    assert np.mean(shares) > 0.8


def test_the_headline_of_a_series_is_that_of_its_blocks():
    data = dataset(walks(np.random.default_rng(0)))
    assert headline(KNNRegressor(), data).verdict != "better"
    assert headline(KNNRegressor(), data, SHUFFLED).verdict == "better"
