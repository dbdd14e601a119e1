import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from knncore import KNNError, build_index
from knncore.search import index_points
from knncore.space.geometry import TIE_TOLERANCE, Geometry
from knncore.space.metrics import fit_metric
from tests.search.reference import answers, warped


@st.composite
def series_searches(draw, sizes, widths):
    """Series, queries, a window and K: with ties, twins, outliers, and NaN past an early end."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, width = random.choice(sizes), random.choice(widths)
    shape = (size + 5, width)
    rows = (
        random.integers(-1, 2, shape) / 10 if random.random() < 0.4 else random.normal(size=shape)
    )
    if random.random() < 0.6:
        rows = rows.cumsum(axis=1)
    if random.random() < 0.2:
        rows = rows[random.integers(3, size=len(rows))] + rows * random.choice([1e-4, 1e-8])
    if random.random() < 0.3:
        rows[random.integers(len(rows), size=2)] *= random.choice([1e6, 1e12, 1e19])
    rows = (rows + random.choice([0, 0, 1e9])) * random.choice([1, 1, 1, 1e-200, 1e-30, 1e120])
    if random.random() < 0.5:
        shortest = random.choice([1, max(1, width - 3)])
        rows[np.arange(width) >= random.integers(shortest, width + 1, (len(rows), 1))] = np.nan
    rows[-1] = rows[random.integers(size)]
    window = float(random.choice([0, 0.03, 0.1, 0.29, 0.6, 1]))
    return rows[:size], rows[size:], window, int(min(size, random.choice([1, 2, 5, 20, 600])))


def indexed(series, queries, window, algorithm):
    embedding = fit_metric("dtw", 2, series, window=window)
    index = index_points(embedding.embed(series), embedding.geometry, algorithm)
    return index, embedding.embed(queries)


@pytest.mark.parametrize("algorithm", ["naive", "auto"])
@given(series_searches([1, 2, 17, 35], [1, 2, 5, 12, 17]))
def test_the_search_equals_the_recurrence_with_all_its_ties(algorithm, search):
    series, queries, window, k = search
    index, asked = indexed(series, queries, window, algorithm)
    for query, (groups, distances) in zip(queries, answers(index, asked, k), strict=True):
        line = np.array([warped(query[query == query], x[x == x], window) for x in series])
        within = line <= np.sort(line)[k - 1] * (1 + TIE_TOLERANCE)
        assert sorted(groups) == sorted(set(index.groups.of_row[within]))
        assert_allclose(distances, line[index.groups.first_rows[groups]], rtol=1e-11)


@settings(max_examples=150)
@given(series_searches([15, 130, 700], [3, 16, 31, 48, 70]))
def test_bounds_and_abandoning_never_change_an_answer(search):
    series, queries, window, k = search
    quick, slow = (answers(*indexed(series, queries, window, a), k) for a in ("auto", "naive"))
    for (groups, distances), (expected_groups, expected) in zip(quick, slow, strict=True):
        assert sorted(groups) == sorted(expected_groups)
        assert_allclose(distances, expected, rtol=1e-12)


@pytest.mark.parametrize("query_scale", [1e-200, 1e8, 1e40, 1e149])
def test_queries_on_another_scale_than_the_series_are_exact(query_scale):
    random = np.random.default_rng(1)
    series = np.vstack([random.normal(size=(40, 10)), np.zeros(10)])
    queries = random.normal(size=(3, 10)) * query_scale
    truth = np.sort([[warped(query, x, 0.2) for x in series] for query in queries])
    distances, _ = build_index(series, "dtw", window=0.2).query(queries, 3)
    assert_allclose(distances, truth[:, :3], rtol=1e-12)


def test_a_window_of_nothing_is_euclidean():
    rows = np.random.default_rng(0).normal(size=(220, 30))
    found = build_index(rows[20:], "dtw", window=0).query(rows[:20], 5)
    assert_allclose(found, build_index(rows[20:]).query(rows[:20], 5), rtol=1e-12)


@pytest.mark.parametrize(("window", "reach"), [(0.29, 29), (0.299, 29), (0.07, 7), (0.009, 0)])
def test_the_band_is_the_floor_of_the_window_times_the_length(window, reach):
    spikes = np.eye(100)
    distances, rows = build_index(spikes[1:-1], "dtw", window=window).query(spikes[[50]], 98)
    assert sorted(rows[distances == 0] + 1) == list(range(50 - reach, 51 + reach))


def test_most_smooth_series_are_never_warped():
    rows = np.random.default_rng(0).normal(size=(2_010, 60)).cumsum(axis=1)
    assert build_index(rows[10:], "dtw").share_looked_at(rows[:10], 5) < 0.1


def test_an_index_of_series_pickles():
    rows = np.random.default_rng(0).normal(size=(50, 20))
    index = build_index(rows, "dtw")
    assert_array_equal(pickle.loads(pickle.dumps(index)).query(rows, 3), index.query(rows, 3))


def test_the_first_steps_alone_are_series_too():
    rows = np.random.default_rng(0).normal(size=(30, 20))
    geometry = Geometry(pair="dtw", window=0.25, steps=20).on_columns(np.arange(8))
    found = index_points(rows[:, :8], geometry).query(rows[:3, :8], 4)
    assert_array_equal(found, build_index(rows[:, :8], "dtw", window=0.25).query(rows[:3, :8], 4))


@pytest.mark.parametrize("window", [-0.1, 5, np.nan, True, "wide", None])
def test_a_window_that_is_no_share_is_refused(window):
    with pytest.raises(KNNError, match="from 0 to 1"):
        build_index(np.eye(3), "dtw", window=window)


@pytest.mark.parametrize("algorithm", ["kd_tree", "inverted", "lsh"])
def test_an_index_that_cannot_warp_is_refused(algorithm):
    with pytest.raises(KNNError, match="DTW"):
        build_index(np.eye(3), "dtw", algorithm)
