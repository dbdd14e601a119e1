import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knncore import KNNClassifier, KNNRegressor
from knncore.predict.weighting import KERNELS

KS = [1, 2, 5, 30, 300]


def many_levels(rows, levels, with_common, seed=0):
    """Two categories of many levels, some copies, and perhaps a common level and a flag."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(levels, size=(rows, 2)), columns=["user", "item"])
    if with_common:
        table["item"] *= random.random(rows) > 0.2
    table = table.astype("category")
    if with_common:
        table["flag"] = random.integers(2, size=rows)
    table.iloc[:5] = table.iloc[5:10].to_numpy()
    return table, random.integers(3, size=rows), random.integers(200, size=rows) / 4


@pytest.mark.parametrize("with_common", [False, True])
def test_the_entries_of_a_query_do_not_grow_with_the_rows_that_tie(with_common):
    table, _, values = many_levels(10_000, 2_500, with_common)
    state = KNNRegressor().fit(table, values).trained_
    rows = np.flatnonzero(table["item"] != 0)[:200]
    blocks = list(state.find(state.space.points[rows], rows, [50]))
    assert sum(len(block.queries) for block in blocks) == 200
    assert max(np.diff(block.starts).max() for block in blocks) < 50


@pytest.mark.parametrize("weights", KERNELS)
@pytest.mark.parametrize(
    ("metric", "with_common"),
    [("euclidean", False), ("gower", True), ("chebyshev", True), ("hamming", True)],
)
def test_pools_change_no_prediction_or_explanation(metric, with_common, weights):
    table, labels, values = many_levels(640, 400, with_common)
    rows, queries = table[:600], table[600:]
    for model, y in (
        (KNNClassifier(class_weight="balanced"), labels),
        (KNNRegressor(), values),
        (KNNRegressor(aggregate="median"), values),
    ):
        results = []
        for algorithm in ("auto", "brute"):
            model.set_params(metric=metric, weights=weights, algorithm=algorithm)
            state = model.fit(rows, y[:600]).trained_
            has_pools = len(state.groups.counts) > len(state.index.groups.counts)
            assert has_pools == (algorithm == "auto")
            explanation = model.explain(row=0)
            results.append(
                (
                    state.predict(model.features(queries), KS, probabilities=True),
                    state.predict_left_out(np.arange(40), KS, probabilities=True),
                    pd.Series(explanation.weights, explanation.rows).sort_index(),
                )
            )
        (*pooled, pooled_weights), (*plain, plain_weights) = results
        pd.testing.assert_series_equal(pooled_weights, plain_weights)
        for found, expected in zip(pooled, plain, strict=True):
            assert_allclose(found.values, expected.values, atol=1e-9)
            if expected.weighted_probabilities is not None:
                assert_allclose(
                    found.weighted_probabilities, expected.weighted_probabilities, atol=1e-12
                )
                assert_array_equal(
                    found.weighted_probabilities == 0, expected.weighted_probabilities == 0
                )


def test_a_row_with_no_rare_level_is_left_out_of_its_own_neighbours():
    random = np.random.default_rng(0)
    X = pd.DataFrame({n: pd.Categorical(random.integers(-60, 300, 900).clip(0)) for n in "ab"})
    y, rows = random.normal(size=900), np.arange(900)
    pooled, plain = (KNNRegressor(algorithm=a).fit(X, y).trained_ for a in ("auto", "brute"))
    assert pooled.groups is not pooled.index.groups
    assert_allclose(*(each.predict_left_out(rows, [1, 3]).values for each in (pooled, plain)))
