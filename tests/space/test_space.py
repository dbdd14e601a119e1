import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_distances
from sklearn.preprocessing import QuantileTransformer

from knncore import KNNError, KNNRegressor, build_index
from knncore.space.scaling import SCALINGS
from tests.formats import declare_text


def distances(table, queries, **parameters):
    """From each query to each training row, in row order."""
    model = KNNRegressor(len(table), **parameters).fit(table, np.zeros(len(table)))
    found, rows = model.kneighbors(queries)
    return np.take_along_axis(found, rows.argsort(axis=1), axis=1)


PEOPLE = pd.DataFrame({"age": [20, 30, 60], "colour": ["red", "blue", "red"]})
TEXTS = ["the cat sat on the mat", "the dog sat on the log", "cats and dogs may fight at night"]


def as_text(texts):
    table = pd.DataFrame({"words": texts})
    declare_text(table, "words")
    return table


def test_gower_is_the_mean_of_scaled_differences_and_mismatches():
    assert_allclose(distances(PEOPLE, PEOPLE[:1], metric="gower"), [[0, 0.625, 0.5]])


def test_hamming_is_the_share_of_features_that_differ():
    assert_allclose(distances(PEOPLE, PEOPLE[:1], metric="hamming"), [[0, 1, 0.5]])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "minkowski"])
def test_categories_differ_by_one_and_a_gap_is_one_of_them(metric):
    table = pd.DataFrame({"c": pd.Categorical([3, 50, 700, None])})
    queries = pd.DataFrame({"c": [3, None, 4]})
    expected = [[0, 1, 1, 1], [1, 1, 1, 0], [1, 1, 1, 1]]
    assert_allclose(distances(table, queries, metric=metric, p=0.5), expected)


@pytest.mark.parametrize("levels", [3, 300])
def test_cosine_sees_categories_one_hot(levels):
    table = pd.DataFrame({"x": np.arange(400) / 99, "c": pd.Categorical(np.arange(400) % levels)})
    one_hot = pd.get_dummies(table, dtype=float)
    found = distances(table, table[:5], metric="cosine", scaling="none")
    assert_allclose(found, cdist(one_hot[:5], one_hot, "cosine"), atol=1e-12)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_under_cosine_an_all_zero_row_is_at_one_from_everything(form):
    rows = np.array([[0.0, 0], [1, 2], [0, 0], [-2, 1]])
    found, order = build_index(form(rows), "cosine").query(form(rows), 4)
    expected = np.take_along_axis(cosine_distances(rows, rows.copy()), order, axis=1)
    assert_allclose(found, expected, atol=1e-15)


@pytest.mark.parametrize("is_singular", [False, True])
def test_mahalanobis_fits_its_covariance_before_the_weights(is_singular):
    random = np.random.default_rng(0)
    rows, queries = random.normal(size=(40, 3)) * [1, 5, 2], random.normal(size=(4, 3))
    rows[:, 2] = rows[:, 0] + rows[:, 1] + (0 if is_singular else rows[:, 2])
    weights = np.array([2, 1, 0.5])
    expected = cdist(
        queries * weights, rows * weights, "mahalanobis", VI=np.linalg.pinv(np.cov(rows.T))
    )
    found = distances(
        rows,
        queries,
        metric="mahalanobis",
        scaling="none",
        feature_weights=dict(enumerate(weights)),
    )
    assert_allclose(found, expected)


def test_mahalanobis_keeps_a_column_in_tiny_units():
    rows = np.random.default_rng(0).normal(size=(20, 2))
    tiny = rows * [1e6, 1e-6]
    found = distances(tiny, tiny, metric="mahalanobis", scaling="none")
    assert_allclose(found, distances(rows, rows, metric="mahalanobis"))


def test_a_weight_is_a_factor_on_the_scaled_difference():
    weights = {"age": 2, "colour": 3}
    found = distances(
        PEOPLE, PEOPLE[:1], metric="manhattan", scaling="minmax", feature_weights=weights
    )
    assert_allclose(found, [[0, 3.5, 2]])


@pytest.mark.parametrize("scaling", ["standard", "minmax", "robust", "none"])
def test_scaling_and_weights_keep_their_digits_far_from_the_origin(scaling):
    rows = np.array([[0.0], [3], [7]])
    parameters = {"scaling": scaling, "feature_weights": {0: 0.3}}
    far = distances(rows + 1e12, [[1e12 + 2]], **parameters)
    assert_allclose(far / far[0, 1], [[2, 1, 5]], rtol=1e-12)


@pytest.mark.parametrize(("metric", "name"), [("cosine", "cosine"), ("manhattan", "cityblock")])
def test_text_is_unit_length_tfidf(metric, name):
    queries = ["the cat and the zebra"]
    tfidf = TfidfVectorizer().fit(TEXTS)
    expected = cdist(tfidf.transform(queries).toarray(), tfidf.transform(TEXTS).toarray(), name)
    assert_allclose(distances(as_text(TEXTS), as_text(queries), metric=metric), expected)


@pytest.mark.parametrize("metric", ["mahalanobis", "hamming", "gower"])
def test_a_metric_that_does_not_suit_text_says_so(metric):
    with pytest.raises(KNNError, match=f"{metric.title()} metric doesn't suit text"):
        distances(as_text(TEXTS), as_text(TEXTS), metric=metric)


@pytest.mark.parametrize(
    ("metric", "expected"), [("euclidean", 100 / 101), ("manhattan", 10 / 11), ("chebyshev", 1)]
)
def test_a_features_share_is_its_part_of_the_sum(metric, expected):
    model = KNNRegressor(1, metric=metric, scaling="none").fit(PEOPLE, [1, 2, 3])
    shares = model.explain(row=0).feature_shares
    assert shares.to_dict() == pytest.approx({"age": expected, "colour": 1 - expected})


@pytest.mark.parametrize("weight", [0.25, 0.5, 1, 2])
def test_categories_differ_by_their_weight_whatever_it_is(weight):
    table = pd.DataFrame({"c": list("abcd")})
    found = distances(table, pd.DataFrame({"c": ["a", "z"]}), feature_weights={"c": weight})
    assert_allclose(found, weight * np.array([[0, 1, 1, 1], [1, 1, 1, 1]]))


@pytest.mark.parametrize("written", [2, 2.0, "2"])
def test_a_category_is_known_whether_it_comes_as_a_number_or_as_its_digits(written):
    found = distances(pd.DataFrame({"kids": ["1", "2", "3+"]}), pd.DataFrame({"kids": [written]}))
    assert_allclose(found, [[1, 0, 1]])


@pytest.mark.parametrize("rows", [2, 3, 40, 2_500])
def test_quantile_scaling_equals_scikit_learns_on_repeats_and_outside_the_range(rows):
    random = np.random.default_rng(rows)
    numbers = random.normal(size=(rows + 300, 4)) * [1, 1, 3, 0]
    numbers[:, 1], numbers[:, 2] = numbers[:, 1].clip(-0.5, 0.5), numbers[:, 2].round()
    training, numbers = numbers[:rows], np.vstack([numbers, [[99] * 4, [-99] * 4, [np.nan] * 4]])
    expected = QuantileTransformer(n_quantiles=min(1000, rows), subsample=None).fit(training)
    found = SCALINGS["quantile"].fit(np.sort(training.T))(numbers)
    np.testing.assert_allclose(found, expected.transform(numbers), atol=1e-12)
