import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import LocalOutlierFactor
from sklearn.utils.estimator_checks import parametrize_with_checks

from knncore import Dataset, KNNError, KNNRegressor, NearestNeighbors, Validation
from knncore.data import naming_columns
from knncore.predict import intervals, outliers


def mixed_table(rows=600):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 6)) * [1, 10, 100, 1, 5, 2], columns=[*"abcdef"])
    table.loc[::23, "b"] = np.nan
    return table.assign(colour=random.choice(["red", "green", "blue"], rows))


def grid_with_copies(seed):
    return np.random.default_rng(seed).integers(6, size=(90, 2)).astype(float) ** 2


def plain_factors(points, k):
    distances = cdist(points, points, "cityblock")
    reach = np.sort(cdist(points, np.unique(points, axis=0), "cityblock"))[:, k]
    near = (distances <= reach[:, None]) & ~np.eye(len(points), dtype=bool)
    density = near.sum(axis=1) / (np.maximum(distances, reach) * near).sum(axis=1)
    return near @ density / near.sum(axis=1) / density


def as_lists(groups):
    return [group.tolist() for group in groups]


@parametrize_with_checks([NearestNeighbors()])
def test_it_keeps_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_its_neighbours_are_those_of_the_other_estimators():
    table, shared = mixed_table(), {"metric": "gower", "feature_weights": {"a": 3}}
    finder = NearestNeighbors(**shared).fit(table)
    model = KNNRegressor(**shared).fit(table, table["a"])
    for rows in (None, table.iloc[:9, ::-1]):
        assert_array_equal(finder.kneighbors(rows), model.kneighbors(rows))


@pytest.mark.parametrize("k", [1, 5, 20])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_without_ties_outlier_scores_equal_scikit_learns(metric, k):
    points = np.random.default_rng(1).normal(size=(300, 5))
    theirs = -LocalOutlierFactor(k, metric=metric).fit(points).negative_outlier_factor_
    ours = NearestNeighbors(k, metric=metric, scaling="none").fit(points).outlier_scores()
    assert_allclose(ours, theirs, rtol=1e-6)


@pytest.mark.parametrize("kept", [0, 10**6])
@pytest.mark.parametrize("seed", range(4))
def test_ties_and_copies_follow_the_definition_in_any_row_order(seed, kept, monkeypatch):
    monkeypatch.setattr(outliers, "_MOST_KEPT_NEIGHBOURS", kept)
    points, order = grid_with_copies(seed), np.random.default_rng(seed).permutation(90)
    finder = NearestNeighbors(3, metric="manhattan", scaling="none")
    assert_allclose(finder.fit(points).outlier_scores(), plain_factors(points, 3))
    assert_allclose(finder.fit(points[order]).outlier_scores(), plain_factors(points, 3)[order])


def test_planted_odd_rows_lead_even_beside_hundreds_of_copies():
    table = mixed_table()
    table.loc[5, "a"], table.loc[50, "c"], table.loc[500, "e"] = 12, -1200, 60
    table = pd.concat([table, table.iloc[[7] * 200]], ignore_index=True)
    scores = NearestNeighbors(10).fit(table).outlier_scores()
    assert set(np.argsort(-scores)[:3]) == {5, 50, 500}
    assert scores[600:] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "rows",
    [
        [[1.0, 2.0]] * 9,
        [[1.0, 2.0], [3.0, 1.0]],
        [[0.1 * n, 0.3 * n] for n in range(1, 30)] + [[1, 0], [0, 0], [0, 0]],
    ],
)
def test_outlier_scores_stay_finite_and_positive_with_few_distinct_rows(rows):
    finder = NearestNeighbors(2, metric="cosine", scaling="none").fit(rows)
    scores = finder.outlier_scores()
    assert (np.isfinite(scores) & (scores > 0)).all()
    assert all(len(group) > 1 for group in finder.near_duplicates())


def test_planted_near_copies_are_found_and_nothing_else():
    table = mixed_table()
    copies = table.iloc[[3, 3, 40, 46]].assign(a=lambda rows: rows["a"] + [0.02, -0.02, 0, 0.03])
    finder = NearestNeighbors().fit(pd.concat([table, copies]))
    assert as_lists(finder.near_duplicates()) == [[3, 600, 601], [40, 602], [46, 603]]
    assert as_lists(finder.near_duplicates(0)) == [[40, 602]]


@pytest.mark.parametrize("radius", [0, 0.02, 0.3, 0.8, 2])
def test_a_group_lies_within_the_radius_of_one_of_its_rows_in_any_row_order(radius):
    random = np.random.default_rng(2)
    points = random.uniform(0, 6, (40, 2)).repeat(9, axis=0) + random.normal(0, 0.01, (360, 2))
    points = np.vstack([points, points[:5]])
    groups = NearestNeighbors(scaling="none").fit(points).near_duplicates(radius)
    is_near, grouped = cdist(points, points) <= radius, np.concatenate(groups)
    assert all(is_near[np.ix_(group, group)].all(axis=1).any() for group in groups)
    assert len(set(grouped)) == len(grouped)
    alone = np.delete(np.arange(len(points)), grouped)
    assert is_near[np.ix_(alone, alone)].sum() == len(alone)
    order = random.permutation(len(points))
    again = NearestNeighbors(scaling="none").fit(points[order]).near_duplicates(radius)
    assert sorted(sorted(order[group]) for group in again) == as_lists(groups)


def test_rows_in_a_line_do_not_chain_into_one_group():
    groups = NearestNeighbors(scaling="none").fit(np.arange(300.0)[:, None]).near_duplicates(1)
    assert max(map(len, groups)) == 3


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize("things", [10, 1_000])
def test_the_default_radius_finds_the_near_copies_however_many_they_are(things, size):
    random = np.random.default_rng(0)
    of_row = np.r_[np.arange(1_000), np.arange(things).repeat(size - 1)]
    points = random.normal(size=(1_000, 10))[of_row] + random.normal(0, 0.1, (len(of_row), 10))
    groups = NearestNeighbors().fit(points).near_duplicates()
    right = sum(len(group) == size and len(set(of_row[group])) == 1 for group in groups)
    assert right >= things - max(1, 0.03 * things) and len(groups) - right <= 0.03 * things


@pytest.mark.parametrize("columns", [1, 2, 5, 30])
def test_rows_that_are_near_by_chance_are_no_duplicates(columns):
    assert (
        not NearestNeighbors()
        .fit(np.random.default_rng(0).random((2_000, columns)))
        .near_duplicates()
    )


def houses(districts, random):
    district, beds = random.integers(districts, size=1_000), random.integers(2, 5, 1_000)
    place = random.normal(size=(districts, 2))[district] + random.normal(0, 0.1, (1_000, 2))
    return pd.DataFrame(place, columns=["north", "east"]).assign(
        district=[f"d{n}" for n in district], beds=beds, area=beds + random.normal(0, 0.3, 1_000)
    )


def products(levels, random):
    kinds = pd.DataFrame(
        random.choice(list("abcdefghijklmnopqrst")[: levels[0]], (1_000, levels[1]))
    )
    return kinds.add_prefix("kind").assign(price=random.normal(size=1_000))


@pytest.mark.parametrize(
    "make, levels",
    [(houses, 60), (houses, 150), (houses, 300), (products, (3, 5)), (products, (20, 2))],
)
def test_rows_that_merely_share_their_categories_are_no_duplicates(make, levels):
    table = make(levels, np.random.default_rng(0))
    assert sum(map(len, NearestNeighbors().fit(table).near_duplicates())) < 0.02 * len(table)


def test_near_copies_are_found_among_rows_that_share_their_categories():
    random = np.random.default_rng(0)
    table = houses(300, random)
    copies = table[:50].assign(area=table["area"][:50] + random.normal(0, 0.01, 50))
    groups = as_lists(NearestNeighbors().fit(pd.concat([table, copies])).near_duplicates())
    right = sum([row, 1_000 + row] in groups for row in range(50))
    assert right >= 45 and len(groups) - right <= 3


@pytest.mark.parametrize("matched", [0, 30, 500, 1_000])
def test_the_proposed_cut_parts_matches_from_strangers(matched):
    random = np.random.default_rng(0)
    first, second = random.normal(size=(2, 1_000, 8))
    second[:matched] = first[:matched] + random.normal(0, 0.1, (matched, 8))
    found = NearestNeighbors().fit(first).match(second)
    is_right = found.rows == np.arange(1_000)
    assert (found.is_match() & is_right).sum() >= matched - max(2, 0.03 * matched)
    assert (found.is_match() & ~is_right).sum() <= max(0.02 * matched, 1)
    assert (found.runner_up_distances >= found.distances).all()


@pytest.mark.parametrize("k", [1, 3, 4, 5, 20, 300])
def test_an_odd_row_among_few_distinct_ones_is_odd_at_any_k(k):
    random = np.random.default_rng(0)
    cars = np.column_stack([random.choice([2, 4], 300), random.choice([3, 5], 300)])
    scores = NearestNeighbors(k).fit(np.vstack([cars, [400, 3]])).outlier_scores()
    assert scores[-1] > 5 and scores[:-1].max() < 1.5


def test_pooling_rare_levels_changes_no_outlier_score_and_no_interval(monkeypatch):
    random = np.random.default_rng(0)
    # Some rows have only the one common level.
    levels = {name: pd.Categorical(random.integers(-40, 300, 900).clip(0)) for name in "ab"}
    table = pd.DataFrame(levels).assign(rooms=random.integers(3, size=900))
    table, y = pd.concat([table, table[:4]]), random.normal(size=904)

    def answers():
        scores = [NearestNeighbors(k).fit(table).outlier_scores() for k in (2, 12)]
        return np.column_stack([*scores, KNNRegressor().fit(table, y).predict_interval(table)])

    assert KNNRegressor().fit(table, y).trained_._pools is not None
    pooled = answers()
    for module in (outliers, intervals):
        monkeypatch.setattr(module, "make_pools", lambda *_: None)
    assert_allclose(pooled, answers(), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("radius", [-1, np.nan, "near"])
def test_a_radius_that_is_no_distance_is_refused(radius):
    with pytest.raises(KNNError, match="The radius is"):
        NearestNeighbors().fit(mixed_table(20)).near_duplicates(radius)


def test_similarity_keeps_every_row_and_names_them_by_their_names_and_codes():
    titles = [f"the song that we all sang on day {n} of the year" for n in range(60)]
    table = mixed_table(60).assign(id=range(60), code=[f"X{n}" for n in range(60)], title=titles)
    data = Dataset.from_table(table, task="similarity")
    assert (data.y, data.has_target, data.dropped_rows) == (None, False, 0)
    assert list(data.X) == [*"abcdef", "colour", "title"]
    assert naming_columns(data) == ["title", "code", "id"]
    assert Dataset.from_table(table[["title"]], task="similarity").kinds == {"title": "text"}
    twice = pd.concat([table, table], ignore_index=True)
    assert len(Dataset.from_table(twice, task="similarity", drop_repeats=True).X) == 60


def test_similarity_refuses_a_target_and_a_validation():
    with pytest.raises(KNNError, match="takes no target"):
        Dataset.from_table(mixed_table(), "colour", "similarity")
    with pytest.raises(KNNError, match="no target to validate on"):
        Validation().cv(Dataset.from_table(mixed_table(), task="similarity"))


def test_a_metric_that_learns_from_the_target_is_refused():
    with pytest.raises(KNNError, match="learns from a target"):
        NearestNeighbors(metric="learned").fit(mixed_table(20))
