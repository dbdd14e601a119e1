import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors, preprocessing
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from knncore import (
    KNNClassifier,
    KNNError,
    KNNRegressor,
    NearestNeighbors,
    load_dataset,
    sweep_k,
    threads,
)

SCALERS = {
    "standard": preprocessing.StandardScaler(),
    "minmax": preprocessing.MinMaxScaler(),
    "robust": preprocessing.RobustScaler(),
    "quantile": preprocessing.QuantileTransformer(n_quantiles=200, subsample=None),
    "none": "passthrough",
}


@parametrize_with_checks([KNNClassifier(), KNNRegressor()])
def test_the_estimators_keep_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scaling", SCALERS)
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "minkowski", "cosine"])
def test_without_ties_predictions_equal_scikit_learns(metric, weights, scaling):
    random = np.random.default_rng(0)
    table = random.normal(size=(260, 4)) * [1, 10, 100, 0.1]
    table[::17, 1] = np.nan
    rows, queries = table[:200], table[200:]
    shared = {"n_neighbors": 6, "metric": metric, "weights": weights, "p": 3}
    for ours, theirs, targets in (
        (KNNClassifier(tie_break="first"), KNeighborsClassifier, random.integers(3, size=200)),
        (KNNRegressor(), KNeighborsRegressor, random.normal(size=200)),
    ):
        peer = make_pipeline(SimpleImputer(), SCALERS[scaling], theirs(**shared))
        ours.set_params(scaling=scaling, **shared).fit(rows, targets)
        assert_allclose(ours.predict(queries), peer.fit(rows, targets).predict(queries), atol=1e-9)


def test_a_model_with_words_and_missing_values_searches_a_grid_and_pickles():
    table = pd.DataFrame({"size": [1, 2, None, 8, 9, 7] * 3, "colour": list("rrrbbb") * 3})
    labels = list("AAABBB") * 3
    grid = {"knnclassifier__n_neighbors": [1, 3], "knnclassifier__metric": ["gower", "cosine"]}
    search = GridSearchCV(make_pipeline(KNNClassifier()), grid, cv=3).fit(table, labels)
    assert pickle.loads(pickle.dumps(search)).predict(table).tolist() == labels


def test_a_sparse_matrix_from_a_pipeline_is_searched_as_it_is():
    texts, labels = ["red fox", "red hen", "blue whale", "blue tit"], [0, 0, 1, 1]
    model = make_pipeline(TfidfVectorizer(), KNNClassifier(2, metric="cosine")).fit(texts, labels)
    assert_array_equal(model.predict(["a blue bird", "red deer"]), [1, 0])


def test_new_rows_are_matched_by_column_name():
    table = pd.DataFrame({"a": [0, 10.0], "b": [10, 0.0]})
    model = KNNRegressor(1).fit(table, [1, 2])
    assert model.predict(table[["b", "a"]].assign(extra="x")).tolist() == [1, 2]
    with pytest.raises(KNNError, match="lack the column 'b'"):
        model.predict(table[["a"]])


def test_a_refused_batch_leaves_the_model_as_it_was():
    model = KNNRegressor(1).fit([[0], [1]], [5, 6])
    with pytest.raises(KNNError, match="infinite"):
        model.partial_fit([[np.inf]], [7])
    assert model.partial_fit([[2]], [8]).predict([[0], [1], [2]]).tolist() == [5, 6, 8]


def test_a_later_batch_may_bring_a_new_class():
    model = KNNClassifier(1).partial_fit([[0]], [1]).partial_fit([[5]], [2])
    assert model.predict([[4], [1]]).tolist() == [2, 1]


def test_kneighbors_takes_scikit_learns_call_forms():
    X = np.random.default_rng(0).normal(size=(30, 3))
    ours, theirs = (
        KNNRegressor(scaling="none").fit(X, X[:, 0]),
        KNeighborsRegressor().fit(X, X[:, 0]),
    )
    for arguments in [(), (None, 2), (None, 29, False), (X[:4] + 0.1, 3, False)]:
        assert_allclose(ours.kneighbors(*arguments), theirs.kneighbors(*arguments))


def test_a_training_row_has_its_twins_for_neighbours_and_never_itself():
    model = KNNRegressor(1).fit([[0], [0], [0], [5]], [1, 2, 3, 4])
    assert model.kneighbors(return_distance=False).tolist() == [[1], [0], [0], [0]]


@pytest.mark.parametrize(("fitted", "asked"), [([0, 1, 2], [2, 1, 0]), ([2, 1, 0], [0, 1, 2])])
def test_numbered_columns_are_matched_by_their_labels(fitted, asked):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    model = KNNRegressor(1).fit(X[fitted], X[0])
    assert_allclose(model.predict(X[asked]), X[0])
    assert_allclose(model.predict(X[fitted].to_numpy()), X[0])


@pytest.mark.parametrize("tie_break", ["nearest", "prior", "first"])
def test_the_prediction_is_the_most_probable_class_even_in_a_tied_vote(tie_break):
    random = np.random.default_rng(0)
    rows, queries = random.normal(size=(2, 200, 2))
    model = KNNClassifier(4, tie_break=tie_break).fit(rows, random.integers(3, size=200))
    shares = model.predict_proba(queries)
    assert_array_equal(shares.argmax(axis=1), model.predict(queries))
    assert_allclose(shares, (4 * shares).round() / 4, rtol=0, atol=1e-15)
    assert (np.isclose(shares, 0.5).sum(axis=1) == 2).any()


def test_declared_classes_have_a_column_before_their_first_row():
    model = KNNClassifier(2, class_weight="balanced")
    model.partial_fit([[0], [1]], [1, 1], classes=np.array([0, 1, 2]))
    assert model.predict_proba([[0]]).tolist() == [[0, 1, 0]]
    model.partial_fit([[8], [9]], [5, 5])
    assert model.classes_.tolist() == [0, 1, 2, 5]
    assert model.predict([[0], [9]]).tolist() == [1, 5]
    with pytest.raises(KNNError, match="mix words and numbers"):
        model.partial_fit([[2]], [1], classes=["a"])
    assert model.fit([[0], [1]], [1, 2]).classes_.tolist() == [1, 2]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("radius", [0.0, 0.3, 2.0])
@pytest.mark.parametrize("is_own", [False, True])
def test_radius_neighbours_and_graphs_are_scikit_learn_s(metric, radius, is_own):
    points, queries = np.random.default_rng(0).normal(size=(2, 300, 3))
    points[:20] = points[20:40] if metric != "cosine" else points[:20]
    ours = NearestNeighbors(4, metric=metric, scaling="none").fit(points)
    theirs = neighbors.NearestNeighbors(n_neighbors=4, metric=metric).fit(points)
    asked = None if is_own else queries
    distances, rows = ours.radius_neighbors(asked, radius)
    expected = theirs.radius_neighbors(asked, radius, sort_results=True)
    for found, wanted in zip(
        np.column_stack([distances, rows]), np.column_stack(expected), strict=True
    ):
        np.testing.assert_allclose(found[0], wanted[0], atol=1e-7)
        assert sorted(found[1]) == sorted(wanted[1])
    graphs = (each.radius_neighbors_graph(asked, radius).toarray() for each in (ours, theirs))
    np.testing.assert_array_equal(*graphs)
    graphs = (each.kneighbors_graph(asked, mode="distance") for each in (ours, theirs))
    np.testing.assert_allclose(*(np.sort(each.toarray()) for each in graphs), atol=1e-7)


def test_transform_gives_the_points_that_the_model_measures():
    data = load_dataset("wine")
    model = KNNClassifier(metric="mahalanobis").fit(data.X, data.y)
    points = model.transform(data.X)
    expected = neighbors.NearestNeighbors().fit(points).kneighbors()[0]
    np.testing.assert_allclose(model.kneighbors()[0], expected, atol=1e-7)


def test_groups_are_routed_to_the_splitter_and_the_fit():
    data, groups = load_dataset("iris"), np.arange(150) % 10
    expected = cross_validate(KNNClassifier(), data.X, data.y, cv=GroupKFold(), groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": GroupKFold(), "params": {"groups": groups}}
        found = cross_validate(KNNClassifier(), data.X, data.y, **options)
    np.testing.assert_array_equal(found["test_score"], expected["test_score"])


def test_one_job_keeps_the_work_on_the_caller_s_thread(monkeypatch):
    data = load_dataset("california")
    expected = KNNRegressor().fit(data.X, data.y).predict(data.X)
    monkeypatch.setattr(threads, "_count", 4)
    monkeypatch.setattr(threads, "_pool", None)
    model = KNNRegressor(n_jobs=1).fit(data.X, data.y)
    np.testing.assert_array_equal(model.predict(data.X), expected)
    assert sweep_k(model, data.X, data.y, ks=[1, 5]).best_k == 5
    with pytest.raises(KNNError, match="n_jobs is 0"):
        model.set_params(n_jobs=0).predict(data.X)
