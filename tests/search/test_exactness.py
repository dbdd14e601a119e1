import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from knncore.search import build_index, index_points
from knncore.search.kernels import rough_lists
from knncore.space.geometry import Geometry
from tests.search.reference import answers, assert_exact, decimal_distance, searches

DENSE = ["naive", "brute", "kd_tree", "auto"]


@pytest.mark.parametrize("algorithm", DENSE)
@settings(max_examples=120)
@given(searches())
def test_a_dense_index_equals_the_definition(algorithm, search):
    points, queries, geometry, k = search
    assert_exact(index_points(points, geometry, algorithm), points, queries, k)


@pytest.mark.parametrize("algorithm", ["naive", "brute"])
@settings(max_examples=120)
@given(searches())
def test_a_sparse_index_equals_the_definition(algorithm, search):
    points, queries, geometry, k = search
    points, queries = sparse.csr_array(points), sparse.csr_array(queries)
    assert_exact(index_points(points, geometry, algorithm), points, queries, k)


@given(searches(powers=["cosine"]))
def test_inverted_lists_equal_the_definition(search):
    points, queries, geometry, k = search
    points, queries = sparse.csr_array(points), sparse.csr_array(queries)
    assert_exact(index_points(points, geometry, "inverted"), points, queries, k)


@given(searches(), st.sampled_from([1, 3, 16, 40]))
def test_the_leaf_size_never_changes_an_answer(search, leaf_size):
    points, queries, geometry, k = search
    assert_exact(index_points(points, geometry, "kd_tree", leaf_size=leaf_size), points, queries, k)


@pytest.mark.parametrize("spread", [1e-3, 1e-6, 1e-9])
def test_float32_never_ranks_what_it_cannot_tell_apart(spread):
    random = np.random.default_rng(0)
    centres = random.normal(size=(4, 40))
    rows = centres[random.integers(4, size=420)] + spread * random.normal(size=(420, 40))
    assert_exact(index_points(rows[:400], Geometry(), "brute"), rows[:400], rows[400:], 5)


@pytest.mark.parametrize("algorithm", DENSE)
@pytest.mark.parametrize("query_scale", [1e-200, 1e8, 1e40, 1e149])
def test_queries_on_another_scale_than_the_points_are_exact(algorithm, query_scale):
    random = np.random.default_rng(1)
    points = np.vstack([random.normal(size=(99, 8)), np.zeros(8)])
    queries = random.normal(size=(5, 8)) * query_scale
    assert_exact(index_points(points, Geometry(), algorithm), points, queries, 3)


@pytest.mark.parametrize("algorithm", DENSE)
@pytest.mark.parametrize("p", [0.05, 2, 7.5, 1000])
@pytest.mark.parametrize("scale", [1e-300, 1, 1e149])
def test_no_power_overflows_or_underflows(algorithm, p, scale):
    rows = np.random.default_rng(2).normal(size=(41, 3)) * scale
    truth = np.array([decimal_distance(rows[0], row, p) for row in rows[1:]])
    distances, found = build_index(rows[1:], "minkowski", algorithm, p).query(rows[:1], 5)
    assert found[0].tolist() == np.argsort(truth)[:5].tolist()
    np.testing.assert_allclose(distances[0], np.sort(truth)[:5], rtol=1e-12)


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "auto"])
@pytest.mark.parametrize("width", [3, 12])
def test_a_large_index_equals_the_plain_loop(algorithm, width):
    rows = np.random.default_rng(3).integers(0, 200, (230_200, width)) / 7
    assert_equals_naive(rows[200:], rows[:200], "euclidean", algorithm, 7)


def assert_equals_naive(points, queries, metric, algorithm, k):
    distances, found = build_index(points, metric, algorithm).query(queries, k)
    expected, expected_rows = build_index(points, metric, "naive").query(queries, k)
    np.testing.assert_array_equal(found, expected_rows)
    np.testing.assert_allclose(distances, expected, rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "canberra"])
@pytest.mark.parametrize("k", [1, 7, 50, 200])
def test_a_scan_that_starts_from_a_cut_is_exact_on_sorted_rows_and_long_ties(metric, k):
    rows = np.random.default_rng(k).integers(0, 3, (2_050, 9))
    points = rows[40:][np.lexsort(rows[40:].T)]
    # The origin is where a block's unused lanes lie.
    assert_equals_naive(points + 1, np.vstack([rows[:40] + 1, np.zeros(9)]), metric, "brute", k)


@pytest.mark.parametrize("size", [64, 333, 1_024])
@pytest.mark.parametrize("k", [1, 30])
def test_inverted_lists_are_exact_with_columns_of_every_frequency(size, k):
    random = np.random.default_rng(size)
    rows = random.normal(size=(size + 37, 90)) * (random.random((size + 37, 90)) < 1 / np.r_[1:91])
    rows[[3, -3]] = 0
    points, queries = sparse.csr_array(rows[:size]), sparse.csr_array(rows[size - 2 :])
    assert_equals_naive(points, queries, "cosine", "inverted", k)


def hard_sparse_rows(kind, random, size):
    shares = np.r_[1, 0.6, 0.3, 0.15, np.full(60, 0.03)]
    rows = random.random((size, len(shares))) * (random.random((size, len(shares))) < shares)
    if kind == "signed":
        return rows * random.choice([-1, 1], rows.shape)
    if kind == "nearly copies":
        copies = rows[random.integers(8, size=size)]
        return copies * (
            1 + random.normal(size=rows.shape) * 10 ** random.uniform(-9, -2, (size, 1))
        )
    if kind == "one vast column":
        return rows * np.r_[10 ** random.uniform(1, 9), np.ones(63)]
    if kind == "vast in some rows":
        return rows * np.r_[1, 1, 1e6, np.ones(60), 1e4]
    if kind == "of every size":
        return rows * 10 ** random.uniform(-40, 0, rows.shape)
    if kind == "mostly unrelated":
        return rows[:, 4:] * (random.random((size, 60)) < 0.1)
    return np.ceil(2 * rows)


@pytest.mark.parametrize("tile", [128, 2**16])
@pytest.mark.parametrize(
    "kind",
    [
        "signed",
        "nearly copies",
        "one vast column",
        "vast in some rows",
        "of every size",
        "mostly unrelated",
        "counts",
    ],
)
def test_rough_lists_never_rank_what_they_cannot_tell_apart(kind, tile, monkeypatch):
    monkeypatch.setattr(rough_lists, "_TILES", (tile,))
    for seed, k in enumerate([1, 4, 20, 300]):
        rows = sparse.csr_array(hard_sparse_rows(kind, np.random.default_rng(seed), 3_040))
        assert_equals_naive(rows[40:], rows[:42], "cosine", "inverted", k)


def plane_points(kind, random):
    if kind == "a lattice with copies":
        return random.integers(-6, 7, (300, 2)) / 4
    if kind == "a tight cluster":
        return np.vstack([random.normal(size=(400, 2)) * 1e-7, random.normal(size=(30, 2))])
    if kind == "a few":
        return random.normal(size=(5, 2)).repeat(20, axis=0)
    return random.normal(size=(400, 2))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "haversine"])
@pytest.mark.parametrize("kind", ["a cloud", "a lattice with copies", "a tight cluster", "a few"])
def test_a_grid_that_is_answered_in_tiles_equals_the_plain_loop(kind, metric):
    points = plane_points(kind, np.random.default_rng(0))
    grid = np.mgrid[-2:2:65j, -2.5:2.5:81j].reshape(2, -1).T
    for k in (1, 15, 60):
        assert_equals_naive(points, grid, metric, "kd_tree", k)


@pytest.mark.parametrize("scale", [1e-300, 1e-120, 1, 1e140])
@pytest.mark.parametrize("p", [1, 2])
def test_tiles_keep_every_tie_on_a_slice_with_a_category(p, scale):
    random = np.random.default_rng(1)
    points = random.integers(-4, 5, (150, 4)) / 2 * scale
    grid = np.mgrid[-1:1:33j, -1:1:33j, 0.5:1, 1:2].reshape(4, -1).T * scale
    geometry = Geometry(p, np.array([np.inf, np.inf, np.inf, 0.25]) * scale)
    tiled, plain = (
        answers(index_points(points, geometry, name), grid, 12) for name in ("kd_tree", "naive")
    )
    assert [set(groups) for groups, _ in tiled] == [set(groups) for groups, _ in plain]
