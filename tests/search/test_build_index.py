import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from knncore import KNNError
from knncore.search import build_index, index_points
from knncore.space.geometry import Geometry

EXACT = ["naive", "brute", "kd_tree", "auto"]
EVERY_COSINE = [(name, np.array) for name in [*EXACT, "lsh"]] + [
    (name, sparse.csr_array) for name in ["naive", "brute", "inverted", "lsh"]
]
SCIPY = [
    ("euclidean", "euclidean", {}),
    ("manhattan", "cityblock", {}),
    ("chebyshev", "chebyshev", {}),
    ("minkowski", "minkowski", {"p": 3}),
    ("minkowski", "minkowski", {"p": 0.7}),
    ("cosine", "cosine", {}),
    ("mahalanobis", "mahalanobis", {}),
    ("hamming", "hamming", {}),
]


def rows(count, width=8, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width)).round(1)


@pytest.mark.parametrize("algorithm", EXACT)
@pytest.mark.parametrize(("metric", "name", "options"), SCIPY)
def test_every_metric_equals_scipy(algorithm, metric, name, options):
    points, queries = rows(300), rows(30, seed=1)
    fitted = {"VI": np.linalg.inv(np.cov(points.T))} if metric == "mahalanobis" else options
    truth = cdist(queries, points, name, **fitted)
    distances, found = build_index(points, metric, algorithm, **options).query(queries, 9)
    np.testing.assert_allclose(distances, np.sort(truth)[:, :9], rtol=1e-9)
    np.testing.assert_array_equal(found, np.argsort(truth.round(10), kind="stable")[:, :9])


@pytest.mark.parametrize(("metric", "name", "options"), SCIPY[:6])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_points_equal_scipy_whatever_the_form_of_the_queries(metric, name, options, form):
    table = rows(230, 30) * (rows(230, 30, seed=1) > 0.5)
    truth = np.sort(cdist(table[200:], table[:200], name, **options))[:, :4]
    for points, queries in [(form, form), (form, np.array), (np.array, form)]:
        index = build_index(points(table[:200]), metric, **options)
        np.testing.assert_allclose(index.query(queries(table[200:]), 4)[0], truth, rtol=1e-9)


@pytest.mark.parametrize("algorithm", [*EXACT, "lsh"])
def test_distances_keep_their_digits_far_from_the_origin(algorithm):
    distances, found = build_index([[1e9], [1e9 + 3]], algorithm=algorithm).query([[1e9 + 2]], 2)
    assert (distances.tolist(), found.tolist()) == ([[1, 2]], [[1, 0]])


@pytest.mark.parametrize(("algorithm", "form"), EVERY_COSINE)
def test_a_zero_vector_is_at_cosine_distance_one(algorithm, form):
    for point, query in [([0, 0], [1, 2]), ([1, 2], [0, 0])]:
        distances, _ = build_index(form([point]), "cosine", algorithm).query(form([query]), 1)
        assert distances[0, 0] == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize(("algorithm", "form"), EVERY_COSINE)
def test_parallel_rows_are_at_cosine_distance_exactly_zero(algorithm, form):
    points = np.random.default_rng(0).normal(size=(50, 9))
    index = build_index(form(np.vstack([3 * points, points])), "cosine", algorithm)
    distances, found = index.query(form(points), 2)
    assert not distances.any()
    assert found.tolist() == [[row, row + 50] for row in range(50)]


@pytest.mark.parametrize("algorithm", EXACT)
def test_a_singular_covariance_uses_the_pseudo_inverse(algorithm):
    index = build_index([[0, 0], [1, 2], [2, 4]], "mahalanobis", algorithm)
    np.testing.assert_allclose(index.query([[0, 0]], 3)[0], [[0, 1, 2]], atol=1e-12)


@pytest.mark.parametrize("algorithm", EXACT)
def test_minkowski_works_below_one(algorithm):
    assert build_index([[1, 0]], "minkowski", algorithm, p=0.5).query([[0, 1]], 1)[0] == 4


@pytest.mark.parametrize("algorithm", EXACT)
def test_a_tie_hidden_by_rounding_goes_to_the_lowest_row(algorithm):
    tied = [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]]
    for points in (tied, tied[::-1]):
        index = build_index([*points, [9, 9, 9]], "manhattan", algorithm)
        assert index.query([[0, 0, 0]], 1)[1].tolist() == [[0]]
        assert index.query([[0, 0, 0]], 3)[1].tolist() == [[0, 1, 2]]


def test_a_constant_column_is_not_dropped():
    assert build_index([[0, 1], [5, 1]]).query([[3, 5]], 2)[0][0, 1] == 5


@pytest.mark.parametrize(("algorithm", "form"), EVERY_COSINE)
def test_an_index_survives_pickling(algorithm, form):
    index, queries = build_index(form(rows(100)), "cosine", algorithm), rows(5, seed=1)
    before = index.query(queries, 3)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(index)).query(queries, 3), before)


@pytest.mark.parametrize("algorithm", [*EXACT, "lsh"])
def test_changing_the_callers_array_changes_no_answer(algorithm):
    points = rows(100)
    index = build_index(points, algorithm=algorithm)
    points[:] = 7
    assert not index.query(rows(100), 1)[0].any()


def test_an_untidy_sparse_matrix_is_read_rightly_and_left_as_it_was():
    given = sparse.csr_array(([1.0, 0.0, 2.0, 3.0], [1, 0, 1, 1], [0, 3, 4]), shape=(2, 2))
    index = build_index(given)
    assert given.data.tolist() == [1, 0, 2, 3]
    given.data[:] = 9
    assert index.groups.counts.tolist() == [2]
    assert index.query([[4, 0]], 2)[0].tolist() == [[5, 5]]


def test_frames_integers_and_strided_arrays_are_the_same_points():
    whole = np.random.default_rng(0).integers(0, 9, (40, 6))
    expected = build_index(whole[:, ::2].astype(float)).query(whole[:5, ::2].astype(float), 4)
    for form in (pd.DataFrame, np.asfortranarray, np.float32, np.ndarray.tolist, np.asarray):
        found = build_index(form(whole[:, ::2])).query(form(whole[:5, ::2]), 4)
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("algorithm", "form"), EVERY_COSINE)
def test_no_queries_get_no_answers(algorithm, form):
    distances, found = build_index(form(rows(9)), "cosine", algorithm).query(np.empty((0, 8)), 2)
    assert distances.shape == found.shape == (0, 2)


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([1, 2, 3], {}, r"shape \(3,\)"),
        (sparse.coo_array(np.ones(3)), {}, r"shape \(3,\)"),
        (np.empty((0, 2)), {"metric": "gower"}, "0 rows"),
        (np.empty((2, 0)), {}, r"shape \(2, 0\)"),
        ([[1, 2], [3]], {}, "equal length"),
        ([["red"]], {}, "red"),
        ([[1j]], {}, "complex"),
        ([[1, 2], [3, np.nan]], {}, "nan in row 1, column 1"),
        (sparse.csr_array([[0, 0], [0, 0], [-np.inf, 1]]), {}, "-inf in row 2, column 0"),
        ([[1e200]], {}, r"1e\+200"),
        ([[1]], {"metric": "city"}, "'city'"),
        ([[1]], {"algorithm": "ball_tree"}, "'ball_tree'"),
        ([[1]], {"algorithm": "brute", "leaf_size": 3}, "no option 'leaf_size'"),
        ([[1]], {"algorithm": "kd_tree", "leaf_size": 0}, "leaf_size is 0"),
        ([[1]], {"algorithm": "lsh", "effort": 99}, "effort is 99"),
        ([[1]], {"algorithm": "lsh", "seed": -1}, "seed is -1"),
        ([[1]], {"algorithm": "lsh", "metric": "manhattan"}, "lsh index only suits"),
        ([[1]], {"algorithm": "inverted", "metric": "cosine"}, "dense"),
        (sparse.eye_array(2), {"algorithm": "inverted"}, "cosine"),
        (sparse.eye_array(2), {"algorithm": "kd_tree"}, "sparse"),
    ],
)
def test_bad_points_and_settings_are_refused_with_the_cause(points, options, cause):
    with pytest.raises(KNNError, match=cause):
        build_index(points, **options)


@pytest.mark.parametrize(
    ("queries", "k", "cause"),
    [
        ([[1, 2, 3]], 1, "3 columns.*built on 2"),
        ([1, 2], 1, r"shape \(2,\)"),
        ([[1, np.inf]], 1, "inf in row 0, column 1"),
        ([[1, 2]], 3, "K is 3"),
        ([[1, 2]], 1.5, "K is 1.5"),
    ],
)
def test_bad_queries_are_refused_with_the_cause(queries, k, cause):
    with pytest.raises(KNNError, match=cause):
        build_index(np.eye(2), "cosine").query(queries, k)


@pytest.mark.parametrize("algorithm", EXACT)
def test_a_distance_beyond_float64_is_refused(algorithm):
    with pytest.raises(KNNError, match=r"p at 0\.001"):
        build_index(np.ones((2, 3)), "minkowski", algorithm, p=0.001).query(np.zeros((1, 3)), 1)


@pytest.mark.parametrize("algorithm", EXACT)
@pytest.mark.parametrize("value", [np.nan, np.inf, -1e305])
def test_an_embedding_that_overflowed_is_refused(algorithm, value):
    for points, queries in [(np.eye(2), np.full((1, 2), value)), (np.diag([value, 1]), np.eye(2))]:
        with pytest.raises(KNNError, match="too large to measure"):
            index_points(points, Geometry(), algorithm).query(queries, 1)
