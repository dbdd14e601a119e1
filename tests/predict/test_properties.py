import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone

from knncore import KNNClassifier, KNNRegressor
from knncore.predict.weighting import KERNELS
from knncore.space.metrics import METRICS
from knncore.space.scaling import SCALINGS
from tests.predict import reference
from tests.predict.reference import tables_with_ties

ks = st.integers(1, 10)
weightings = st.sampled_from(list(KERNELS))
votes = st.fixed_dictionaries(
    {
        "weights": weightings,
        "tie_break": st.sampled_from(["nearest", "prior", "first"]),
        "class_weight": st.sampled_from([None, "balanced"]),
    }
)
averages = st.fixed_dictionaries(
    {"weights": weightings, "aggregate": st.sampled_from(["mean", "median"])}
)
spaces = st.fixed_dictionaries(
    {
        "metric": st.sampled_from([name for name in METRICS if name != "haversine"]),
        "scaling": st.sampled_from(list(SCALINGS)),
        "p": st.sampled_from([0.5, 3]),
        "window": st.sampled_from([0.1, 0.5]),
    }
)
adjusting_spaces = spaces.filter(lambda space: METRICS[space["metric"]].can_adjust)


@given(tables_with_ties(), ks, votes)
def test_votes_follow_the_plain_rules(table, k, rules):
    rows, labels, _, queries = table
    model = KNNClassifier(k, scaling="none", **rules).fit(rows, labels)
    answers = zip(model.predict(queries), model.predict_proba(queries), strict=True)
    for distances, (label, shares) in zip(cdist(queries, rows), answers, strict=True):
        winner, expected = reference.vote(list(distances), list(labels), k, **rules)
        assert label == winner
        assert_allclose(shares, [expected[c] for c in model.classes_], atol=1e-12)


@given(tables_with_ties(), ks, averages)
def test_averages_follow_the_plain_rules(table, k, rules):
    rows, _, values, queries = table
    expected = [reference.average(list(d), values, k, **rules) for d in cdist(queries, rows)]
    model = KNNRegressor(k, scaling="none", **rules).fit(rows, values)
    assert_allclose(model.predict(queries), expected, atol=1e-12)


@given(tables_with_ties(), votes, averages)
def test_a_left_out_row_is_answered_as_if_it_were_not_there(table, vote_rules, average_rules):
    rows, labels, values, _ = table
    some, every_k = np.arange(6), range(1, 9)
    classifier = KNNClassifier(scaling="none", **vote_rules).fit(rows, labels)
    regressor = KNNRegressor(scaling="none", **average_rules).fit(rows, values)
    winners = classifier.classes_[classifier.trained_.predict_left_out(some, every_k).values]
    numbers = regressor.trained_.predict_left_out(some, every_k).values
    for row in some:
        distances = list(np.delete(cdist(rows, rows)[row], row))
        other_labels, other_values = list(np.delete(labels, row)), np.delete(values, row)
        for k in every_k:
            assert (
                winners[row, k - 1] == reference.vote(distances, other_labels, k, **vote_rules)[0]
            )
            expected = reference.average(distances, other_values, k, **average_rules)
            assert numbers[row, k - 1] == pytest.approx(expected, abs=1e-12)


@given(
    tables_with_ties(mixed=True), ks, spaces, votes, st.sampled_from(["naive", "brute", "kd_tree"])
)
def test_row_order_column_order_and_index_never_change_a_vote(table, k, space, rules, algorithm):
    rows, labels, _, queries = table
    order = np.random.default_rng(k).permutation(len(rows))
    plain = KNNClassifier(k, **space, **rules).fit(rows, labels)
    if algorithm == "kd_tree" and plain.trained_.space.geometry.pair:
        algorithm = "brute"
    other = KNNClassifier(k, **space, **rules, algorithm=algorithm)
    # The order of a series' columns is its time axis.
    columns = slice(None, None, 1 if METRICS[space["metric"]].uses_window else -1)
    other.fit(rows.iloc[order, columns], labels[order])
    assert_array_equal(other.predict(queries), plain.predict(queries))
    assert_allclose(other.predict_proba(queries), plain.predict_proba(queries), atol=1e-9)


@given(tables_with_ties(mixed=True), ks, adjusting_spaces, weightings)
def test_row_order_column_order_and_index_never_change_an_adjusted_mean(table, k, space, weights):
    rows, _, values, queries = table
    order = np.random.default_rng(k).permutation(len(rows))
    plain = KNNRegressor(k, **space, weights=weights, aggregate="adjusted").fit(rows, values)
    other = clone(plain).set_params(algorithm="naive").fit(rows.iloc[order, ::-1], values[order])
    assert_allclose(other.predict(queries), plain.predict(queries), atol=1e-9)
    ours, theirs = (m.explain(queries[:1]).corrections for m in (plain, other))
    assert_allclose(theirs.set_axis(order[theirs.index]).reindex_like(ours), ours, atol=1e-9)


@given(tables_with_ties(mixed=True), ks, adjusting_spaces, weightings)
def test_adjusted_means_from_one_search_are_those_of_separate_fits(table, k, space, weights):
    rows, _, values, queries = table
    model = KNNRegressor(k, **space, weights=weights, aggregate="adjusted").fit(rows, values)
    swept = model.trained_.predict(model.features(queries), range(1, 11)).values
    assert_allclose(swept[:, k - 1], model.predict(queries), atol=1e-9)


@given(tables_with_ties(mixed=True), ks, spaces, averages)
def test_partial_fit_equals_a_fit_on_all_rows(table, k, space, rules):
    rows, _, values, queries = table
    model = KNNRegressor(k, **space, **rules)
    for batch in (slice(5, None), slice(1, 5), slice(1)):
        model.partial_fit(rows[batch], values[batch])
    whole = KNNRegressor(k, **space, **rules).fit(rows, values)
    assert_allclose(model.predict(queries), whole.predict(queries), atol=1e-9)


@given(tables_with_ties(mixed=True), ks, spaces, votes, st.booleans())
def test_an_explanation_adds_up_to_its_answer(table, k, space, rules, left_out):
    rows, labels, _, queries = table
    model = KNNClassifier(k, **space, **rules).fit(rows, labels)
    grounds = model.explain(row=3) if left_out else model.explain(queries[:1])
    assert grounds.seats.sum() == pytest.approx(k)
    assert not left_out or 3 not in grounds.rows
    assert grounds.neighbours.equals(rows.iloc[grounds.rows])
    for label, share in grounds.class_shares.items():
        assert grounds.weights[grounds.targets == label].sum() == pytest.approx(share)
