import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.spatial import distance
from sklearn.base import clone

from knncore import KNNError, KNNRegressor, NearestNeighbors, build_index, sweep_k
from tests.space.test_space import TEXTS, as_text, distances

RATIOS = ["canberra", "braycurtis", "jaccard"]
PROFILES = ["correlation", "spearman"]
COUNTS = np.random.default_rng(0).poisson(2, (46, 7)).astype(float)
ROWS, QUERIES = COUNTS[:40], COUNTS[40:]


def scipys(queries, rows, metric, **options):
    if metric == "spearman":
        queries, rows = stats.rankdata(queries, axis=1), stats.rankdata(rows, axis=1)
    if metric == "jaccard":
        queries, rows = queries != 0, rows != 0
    name = "correlation" if metric == "spearman" else metric
    return distance.cdist(queries, rows, name, **options)


def lopsided(a, b):
    return np.abs(a - b).sum() + max(a[0] - b[0], 0.0)


@pytest.mark.parametrize("metric", [*RATIOS, *PROFILES, "cityblock", lopsided])
def test_a_metric_equals_scipys(metric):
    found = distances(ROWS, QUERIES, metric=metric, scaling="none")
    assert_allclose(found, scipys(QUERIES, ROWS, metric), atol=1e-14)


@pytest.mark.parametrize(("spelling", "name"), [("l1", "manhattan"), ("l2", "euclidean")])
def test_scikit_learns_spellings_are_the_same_metrics(spelling, name):
    assert_array_equal(distances(ROWS, ROWS, metric=spelling), distances(ROWS, ROWS, metric=name))
    assert_array_equal(*(build_index(ROWS, m).query(QUERIES, 3)[0] for m in (spelling, name)))


@pytest.mark.parametrize("metric", [*RATIOS, *PROFILES])
def test_feature_weights_are_scipys(metric):
    weights = np.array([2, 0, 0.5, 1, 3, 1, 1])
    found = distances(
        ROWS, QUERIES, metric=metric, scaling="none", feature_weights=dict(enumerate(weights))
    )
    kept = weights > 0
    # A factor on each value is its square on each product.
    w = weights[kept] ** (2 if metric in PROFILES else 1)
    assert_allclose(found, scipys(QUERIES[:, kept], ROWS[:, kept], metric, w=w), atol=1e-14)


@pytest.mark.parametrize("metric", [*RATIOS, *PROFILES, lopsided])
def test_a_missing_value_is_the_mean_or_under_jaccard_absent(metric):
    rows, filled = ROWS.copy(), ROWS.copy()
    rows[:3, 1] = np.nan
    filled[:3, 1] = 0 if metric == "jaccard" else ROWS[3:, 1].mean()
    found = distances(rows, rows[:5], metric=metric, scaling="none")
    assert_allclose(found, scipys(filled[:5], filled, metric), atol=1e-14)


@pytest.mark.parametrize("metric", RATIOS)
def test_counts_are_never_scaled(metric):
    assert_allclose(distances(ROWS, QUERIES, metric=metric), scipys(QUERIES, ROWS, metric))


@pytest.mark.parametrize("metric", RATIOS)
@pytest.mark.parametrize("words", [(True, False), ("Yes", "no"), ("y", "n"), ("1", "0")])
def test_yes_and_no_are_one_and_zero(metric, words):
    ticks = ROWS > 1
    table = pd.DataFrame(np.where(ticks, *words)).astype("category")
    expected = scipys(ticks[:5] * 1.0, ticks * 1.0, metric)
    assert_allclose(distances(table, table[:5], metric=metric), expected)


def test_two_categories_differ_by_one_under_canberra():
    table = pd.DataFrame({"count": [1, 3], "colour": ["red", "blue"]})
    assert_allclose(distances(table, table[:1], metric="canberra"), [[0, 1.5]])


def test_jaccard_compares_texts_as_sets_of_words():
    words = [set(text.split()) for text in TEXTS]
    expected = [[1 - len(a & b) / len(a | b) for b in words] for a in words]
    assert_allclose(distances(as_text(TEXTS), as_text(TEXTS), metric="jaccard"), expected)


@pytest.mark.parametrize("metric", PROFILES)
def test_a_flat_row_is_at_one_from_everything(metric):
    rows = np.array([[0.1, 0.1, 0.1], [1, 2, 4], [7, 7, 7]])
    assert_allclose(build_index(rows, metric).query(rows[:1], 3)[0], 1)


def test_opposite_rows_are_farthest_under_bray_curtis():
    rows = np.array([[-1.0, 2], [5, 5]])
    found, order = build_index(rows, "braycurtis").query([[1, -2]], 2)
    assert order.tolist() == [[1, 0]]
    assert np.isfinite(found).all()


@pytest.mark.parametrize(
    ("metric", "terms"),
    [
        ("canberra", [1 / 3, 1, 0]),
        ("braycurtis", [1, 4, 0]),
        ("jaccard", [0, 1, 0]),
        (lopsided, [1, 4, 0]),
    ],
)
def test_a_features_share_is_its_term_of_the_sum(metric, terms):
    model = KNNRegressor(1, metric=metric, scaling="none").fit([[2, 4, 3], [90, 0, 0]], [0, 1])
    shares = model.explain([[1, 0, 3]]).feature_shares
    assert_allclose(shares, np.array(terms) / sum(terms))


@pytest.mark.parametrize("metric", RATIOS)
@given(st.integers(0, 2**32))
def test_every_search_of_pairs_finds_scipys_nearest_and_their_ties(metric, seed):
    random = np.random.default_rng(seed)
    size, width = random.choice([1, 15, 17, 300]), random.choice([1, 3, 40])
    rows = random.integers(0, 4, (size + 20, width)) * (random.random((size + 20, width)) < 0.6)
    rows = rows + random.choice([0, 1e-7]) * random.normal(size=rows.shape)
    rows = rows * random.choice([1, 1e-200, 1e140])
    points, queries = rows[:size], rows[size - 1 :]
    truth, k = np.nan_to_num(scipys(queries, points, metric)), min(size, random.choice([1, 5, 60]))
    expected = np.sort(truth)[:, :k]
    for form in (np.array, sparse.csr_array):
        for algorithm in ("naive", "brute"):
            index = pickle.loads(pickle.dumps(build_index(form(points), metric, algorithm)))
            found, order = index.query(queries, k)
            assert_allclose(found, expected, rtol=1e-11)
            assert_allclose(np.take_along_axis(truth, order, axis=1), expected, rtol=1e-9)
            for block in index.search(queries, k):
                within = truth <= expected[:, -1:] * (1 + 1e-9)
                counted = np.add.reduceat(index.groups.counts[block.groups], block.starts[:-1])
                assert_array_equal(counted, within.sum(axis=1)[block.queries])


@pytest.mark.parametrize("metric", [*RATIOS, *PROFILES, lopsided])
def test_a_sweep_equals_a_fit_at_each_k(metric):
    values, ks = np.random.default_rng(1).normal(size=len(COUNTS)), [1, 2, 7]
    model, fold = KNNRegressor(metric=metric), (np.arange(40), np.arange(40, 46))
    sweep = sweep_k(model, COUNTS, values, ks, cv=[fold], scoring="mae")
    fits = (clone(model).set_params(n_neighbors=k).fit(ROWS, values[:40]) for k in ks)
    expected = [np.abs(fit.predict(QUERIES) - values[40:]).mean() for fit in fits]
    assert_allclose(sweep.fold_scores[0], expected)


@pytest.mark.parametrize("algorithm", ["kd_tree", "lsh", "inverted"])
def test_an_index_that_needs_differences_refuses_the_others(algorithm):
    with pytest.raises(KNNError, match="Use auto or brute"):
        build_index(ROWS, "canberra", algorithm)


@pytest.mark.parametrize("compiler", [njit, njit("f8(f8[:], f8[:])")])
def test_a_compiled_function_gives_what_the_plain_one_does(compiler):
    functions = lopsided, compiler(lopsided)
    plain, compiled = (build_index(ROWS, function).query(QUERIES, 9) for function in functions)
    assert_allclose(plain[0], np.sort(scipys(QUERIES, ROWS, lopsided))[:, :9])
    assert_array_equal(compiled, plain)


def test_a_function_finds_each_number_where_the_table_has_it():
    table = pd.DataFrame({"same": 4.0, "empty": np.nan, "off": [1.0, 2], "last": [0.0, 5]})
    found = distances(
        table,
        table[:1],
        metric=lambda a, b: a[0] + abs(a[2] - b[2]) + abs(a[3] - b[3]),
        scaling="none",
        feature_weights={"off": 0, "last": 2},
    )
    assert_allclose(found, [[4, 14]])


@pytest.mark.parametrize("returned", [np.nan, -1.0, np.inf, None])
def test_a_function_that_returns_no_distance_is_refused(returned):
    with pytest.raises(KNNError, match="metric function returned"):
        build_index(ROWS, lambda a, b: returned).query(QUERIES, 1)


@pytest.mark.parametrize("metric", PROFILES)
def test_a_profile_refuses_a_large_category_before_it_takes_the_memory(metric):
    table = pd.DataFrame({"size": np.arange(6_000.0), "shop": pd.Categorical(np.r_[:6_000] % 900)})
    with pytest.raises(KNNError, match="Leave 'shop' out"):
        NearestNeighbors(metric=metric).fit(table)
    NearestNeighbors(metric=metric).fit(table[:300])


@pytest.mark.parametrize("metric", PROFILES)
def test_a_profile_is_the_same_in_a_table_of_any_size(metric):
    rows = np.random.default_rng(0).normal(size=(2_500, 100))
    finder = NearestNeighbors(metric=metric, scaling="none").fit(rows[:9])
    assert (finder.transform(rows)[::-400] == finder.transform(rows[::-400])).all()
