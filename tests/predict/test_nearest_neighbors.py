import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.neighbors import LocalOutlierFactor
from sklearn.utils.estimator_checks import parametrize_with_checks

from knncore import Dataset, KNNError, KNNRegressor, NearestNeighbors, Validation
from knncore.data import naming_columns
from knncore.predict import nearest_neighbors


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
    monkeypatch.setattr(nearest_neighbors, "_MOST_KEPT_NEIGHBOURS", kept)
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
def test_groups_are_the_connected_components_of_all_pairs_within_the_radius(radius):
    random = np.random.default_rng(2)
    points = random.uniform(0, 6, (40, 2)).repeat(9, axis=0) + random.normal(0, 0.01, (360, 2))
    points = random.permutation(np.vstack([points, points[:5]]))
    labels = connected_components(cdist(points, points) <= radius)[1]
    groups = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    found = NearestNeighbors(scaling="none").fit(points).near_duplicates(radius)
    assert as_lists(found) == sorted(group for group in groups if len(group) > 1)


@pytest.mark.parametrize("radius", [-1, np.nan, "near"])
def test_a_radius_that_is_no_distance_is_refused(radius):
    with pytest.raises(KNNError, match="The radius is"):
        NearestNeighbors().fit(mixed_table(20)).near_duplicates(radius)


def test_similarity_keeps_every_row_and_names_them_by_what_it_leaves_out():
    titles = [f"the song that we all sang on day {n} of the year" for n in range(60)]
    table = mixed_table(60).assign(id=range(60), code=[f"X{n}" for n in range(60)], title=titles)
    data = Dataset.from_table(table, task="similarity")
    assert (data.y, data.has_target, data.dropped_rows) == (None, False, 0)
    assert list(data.X) == [*"abcdef", "colour"]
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
