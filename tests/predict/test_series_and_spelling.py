"""The rules of the answer, on tables of series and of names."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

from knncore import KNNClassifier, KNNRegressor, NearestNeighbors, load_model, save_model, sweep_k
from tests.evaluation.test_sweep import separate_fits
from tests.predict.test_properties import averages, ks, votes

ROWS = 45


@st.composite
def tables(draw):
    """Rows, labels, values, queries and parameters, with copies, gaps and many ties."""
    random = np.random.default_rng(draw(st.integers(0, 2**31)))
    if draw(st.booleans()):
        steps = random.integers(-1, 2, (ROWS + 8, random.choice([4, 20]))).cumsum(axis=1) / 10
        steps[random.random(steps.shape) < random.choice([0, 0.3])] = np.nan
        table = pd.DataFrame(steps).add_prefix("t")
        params = {"metric": "dtw", "window": draw(st.sampled_from([0, 0.1, 0.3, 1]))}
        params["scaling"] = draw(st.sampled_from(["none", "standard"]))
    else:
        syllables = random.choice(["ka", "Lo", "mí", "mi", "ta ", ""], (ROWS + 8, 4))
        table = pd.DataFrame({"name": ["".join(row) or None for row in syllables]})
        if draw(st.booleans()):
            table["size"] = random.integers(3, size=len(table))
        metric = draw(st.sampled_from(["cosine", "euclidean", "manhattan", "jaccard"]))
        params = {"text": "characters", "metric": metric}
    table = table.iloc[random.integers(len(table), size=len(table))].reset_index(drop=True)
    labels = np.array(list("ABC"))[np.arange(ROWS) % 3]
    return table[:ROWS], labels, random.normal(size=ROWS), table[ROWS:], params


@given(tables(), ks, votes, st.sampled_from(["naive", "brute", "auto"]))
def test_row_order_and_index_never_change_a_vote(table, k, rules, algorithm):
    rows, labels, _, queries, params = table
    order = np.random.default_rng(k).permutation(len(rows))
    plain = KNNClassifier(k, **params, **rules).fit(rows, labels)
    other = KNNClassifier(k, **params, **rules, algorithm=algorithm)
    other.fit(rows.iloc[order], labels[order])
    assert_array_equal(other.predict(queries), plain.predict(queries))
    assert_allclose(other.predict_proba(queries), plain.predict_proba(queries), atol=1e-9)


@settings(max_examples=20)
@given(tables(), averages)
def test_a_sweep_equals_separate_fits(table, rules):
    rows, _, values, _, params = table
    model, some, cv = KNNRegressor(**params, **rules), [1, 4, 5], KFold(3)
    expected = separate_fits(model, rows, values, some, cv, "rmse")
    assert_allclose(sweep_k(model, rows, values, some, cv).fold_scores, expected, atol=1e-9)


@settings(max_examples=20)
@given(tables(), averages)
def test_partial_fit_equals_a_fit_on_all_rows(table, rules):
    rows, _, values, queries, params = table
    model = KNNRegressor(**params, **rules)
    for batch in (slice(9), slice(9, 10), slice(10, None)):
        model.partial_fit(rows[batch], values[batch])
    whole = KNNRegressor(**params, **rules).fit(rows, values)
    assert_allclose(model.predict(queries), whole.predict(queries), atol=1e-9)


@settings(max_examples=20)
@given(table=tables(), estimator=st.sampled_from([KNNClassifier, KNNRegressor, NearestNeighbors]))
def test_a_loaded_model_is_the_one_that_was_saved(table, estimator, tmp_path_factory):
    rows, labels, values, queries, params = table
    model = estimator(**params).fit(rows, values if estimator is KNNRegressor else labels)
    save_model(model, path := tmp_path_factory.mktemp("saved") / "model.knn")
    loaded = load_model(path)
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.kneighbors(queries), model.kneighbors(queries))
