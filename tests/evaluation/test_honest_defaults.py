"""With nothing set, no score is flattered by copies, groups, time or a missing code."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from knncore import Dataset, KNNClassifier, KNNRegressor, Validation, load_dataset, sweep_k, tune
from knncore.evaluation.dependence import find_dependence
from tests.evaluation.tables import copied, noise, oversampled, shuffled, visits, walks


def swept(table, cv=None, **options):
    data = table if isinstance(table, Dataset) else Dataset.from_table(table, "target")
    model = KNNClassifier() if data.task == "classification" else KNNRegressor()
    cv = cv.cv(data) if isinstance(cv, Validation) else cv or Validation().cv(data)
    return sweep_k(model, data.X, data.y, cv=cv, **options)


def weak_signal(random, rows=300):
    table = noise(random, rows)
    return table.assign(target=np.where(table.x0 + random.normal(size=rows) > 0, "yes", "no"))


def with_dates(table):
    return table.assign(date=pd.date_range("2021-01-01", periods=len(table)).strftime("%Y-%m-%d"))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("cv", [None, 5, "loo"])
def test_copied_rows_score_as_the_table_without_them(random, cv):
    table = weak_signal(random)
    copies = shuffled(random, table.loc[table.index.repeat(random.integers(3, 5, len(table)))])
    assert swept(copies, Validation("folds")).expected_score > 0.95
    assert swept(copies, cv).expected_score == pytest.approx(swept(table).expected_score, abs=0.05)


def test_copies_among_a_few_categories_are_found_by_their_effect(random):
    table = (noise(random, 200, 10) > 0).assign(target=random.choice(["no", "yes"], 200))
    table = shuffled(random, pd.concat([table] * 4))
    assert swept(table, Validation("folds")).expected_score > 0.85
    assert swept(table, 5).expected_score < 0.6


def test_an_oversampled_class_scores_as_a_guess(random):
    table = oversampled(random)
    assert swept(table, Validation("folds")).expected_score > 0.9
    assert swept(table).expected_score < 0.6 and not swept(table).beats_baseline


@pytest.mark.parametrize(
    ("name", "people", "each"),
    [("patient_id", 60, 8), ("subject", 12, 40), ("CustomerNo", 60, 8), ("speaker", 15, 20)],
)
def test_one_persons_rows_stay_together_and_the_id_is_no_feature(random, name, people, each):
    table = visits(random, True, name, people, each)
    data = Dataset.from_table(table, "target")
    assert name in data.left_out
    for train, test in [*Validation().cv(data), Validation().one_split(data)]:
        assert not set(table[name][train]) & set(table[name][test])
    assert swept(data, Validation("folds")).expected_score > 0.9
    assert not swept(data).beats_baseline


def test_an_id_under_any_name_is_known_by_its_effect(random):
    table = visits(random, name="rig", people=30)
    table["rig"] = table.rig.map(lambda number: "abcdef"[number % 6] * (1 + number // 6))
    assert find_dependence(Dataset.from_table(table, "target")).group_column == "rig"


@pytest.mark.parametrize("order", ["shuffled", "oldest first", "newest first"])
def test_random_walks_are_tested_on_later_rows_in_any_row_order(random, order):
    table = walks(random)
    if order != "shuffled":
        table = table.sort_values("date", ascending=order == "oldest first", ignore_index=True)
    data = Dataset.from_table(table, "target")
    for train, test in [*Validation().cv(data), Validation().one_split(data)]:
        assert table.date[train].max() < table.date[test].min()
    assert swept(data, Validation("folds"), scoring="r2").expected_score > 0.9
    assert swept(data, scoring="r2").expected_score < 0 and not swept(data).beats_baseline


def test_people_and_time_are_respected_together(random):
    people = visits(random, False, people=40, each=30)
    days = random.integers(300, size=len(people))
    drift = random.normal(size=(300, 2)).cumsum(axis=0)[days]
    table = people.assign(
        x4=drift[:, 0],
        target=people.target + drift[:, 1] / 3,
        date=(pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d"),
    )
    for train, test in Validation().cv(Dataset.from_table(table, "target")):
        assert table.date[train].max() < table.date[test].min()
        assert not set(table.patient_id[train]) & set(table.patient_id[test])


def test_a_missing_code_in_the_target_is_not_predicted(random):
    table = noise(random, 400).abs().assign(target=random.random(400))
    table.iloc[::10] = -200
    data = Dataset.from_table(table, "target")
    assert set(data.missing_codes) == set(table.columns) and len(data.y) == 360
    assert swept(data, scoring="r2").expected_score < 0.05


NO_TRAP = {
    "yes/no columns": lambda r: (noise(r, 600, 6) > 0).assign(
        target=lambda t: t.x0 ^ t.x1 ^ (r.random(600) < 0.1)
    ),
    "yes/no columns that go together": lambda r: (
        noise(r, 400, 14).add(1.5 * (side := r.choice([-1, 1], 400)), axis=0) > 0
    ).assign(target=side),
    "an idle date": lambda r: with_dates(weak_signal(r)),
    "an idle ID": lambda r: weak_signal(r).assign(patient_id=r.integers(60, size=300)),
    "a capped income": lambda r: weak_signal(r).assign(
        income=r.lognormal(10.8, 0.6, 300).round().clip(max=99_999)
    ),
    "a city that matters": lambda r: noise(r, 600).assign(
        city=[f"town {chr(65 + at)}" for at in r.integers(25, size=600)],
        target=lambda t: t.city.map(lambda name: ord(name[-1])) + r.normal(size=600),
    ),
}


@pytest.mark.parametrize("name", ["california", "penguins", "iris", *NO_TRAP])
def test_a_clean_table_keeps_its_shuffled_folds(random, name):
    data = (
        Dataset.from_table(NO_TRAP[name](random), "target")
        if name in NO_TRAP
        else load_dataset(name)
    )
    assert not data.missing_codes
    for ours, plain in zip(Validation().cv(data), Validation("folds").cv(data), strict=True):
        assert_array_equal(ours[1], plain[1])
    plain = swept(data, Validation("folds"), ks=[5])
    assert_array_equal(swept(data, 5, ks=[5]).fold_scores, plain.fold_scores)


@pytest.mark.parametrize("is_classification", [True, False])
@pytest.mark.parametrize("make", [copied, visits, walks])
def test_with_no_signal_no_default_score_is_clearly_above_the_baseline(make, is_classification):
    tables = [make(np.random.default_rng(seed), is_classification) for seed in range(8)]
    assert all(swept(table, Validation("folds")).beats_baseline for table in tables)
    assert not any(swept(table).beats_baseline for table in tables)


def test_a_search_within_automatic_folds_is_not_flattered(random):
    data = Dataset.from_table(visits(random, False), "target")
    found = tune(KNNRegressor(), data.X, data.y, cv=Validation().cv(data), budget=20)
    assert found.search_score > 0.85 * data.y.std()


def test_classes_smaller_than_the_number_of_folds_are_still_validated():
    table = pd.DataFrame({"x": np.arange(12) ** 1.5, "target": np.repeat(list("abc"), 4)})
    data = Dataset.from_table(table, "target")
    folds = Validation().cv(data)
    assert len(folds) == 5
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(12))
    assert all(data.y.iloc[train].nunique() == 3 for train, _ in folds)
