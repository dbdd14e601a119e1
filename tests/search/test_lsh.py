import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from knncore.search import build_index, recall


@pytest.fixture(scope="module")
def clusters():
    random = np.random.default_rng(0)
    rows = random.normal(size=(100, 48))[random.integers(100, size=10_100)]
    rows += 0.7 * random.normal(size=rows.shape)
    return rows[100:], rows[:100]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_effort_buys_recall_with_a_share_of_the_points(clusters, metric, form):
    points, queries = clusters
    exact = build_index(points, metric)
    quick, thorough = (build_index(form(points), metric, "lsh", effort=e) for e in (1, 8))
    assert recall(exact, exact, queries, 10) == 1
    assert recall(quick, exact, queries, 10) < 0.95 < recall(thorough, exact, queries, 10)
    assert quick.share_looked_at(queries, 10) < thorough.share_looked_at(queries, 10) < 0.1


@pytest.mark.parametrize("k", [10, 500])
def test_answers_are_k_real_rows_at_their_true_distances(clusters, k):
    points, queries = clusters
    distances, found = build_index(points, algorithm="lsh", effort=1).query(queries, k)
    assert found.min() >= 0
    assert all(len(set(line)) == k for line in found)
    np.testing.assert_allclose(distances, np.take_along_axis(cdist(queries, points), found, 1))


def test_answers_depend_on_the_seed_and_not_on_row_order(clusters):
    points, queries = clusters

    def found(rows, seed):
        return build_index(rows, algorithm="lsh", effort=1, seed=seed).query(queries, 10)[0]

    np.testing.assert_array_equal(found(points[::-1], 0), found(points, 0))
    assert (found(points, 1) != found(points, 0)).any()


def test_hashing_works_far_from_the_origin(clusters):
    points, queries = (part + 1e9 for part in clusters)
    index = build_index(points, algorithm="lsh")
    assert recall(index, build_index(points), queries, 10) > 0.9
    assert index.share_looked_at(queries, 10) < 0.1
