import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from knncore import KNNClassifier, KNNError, KNNRegressor, load_dataset, sweep_k
from knncore.space.features import read_features
from knncore.space.geometry import Geometry
from knncore.space.space import Space
from knncore.studies.dimensions import (
    BINS,
    COUNTS,
    concentration,
    digits_dimension,
    hubs,
    intrinsic_dimension,
    locality,
    noise_columns,
    noise_weight,
    rows_needed,
    skew,
    strangers,
    summarised,
    table_dimensions,
    times_chosen,
)


def uniform(*shape):
    return np.random.default_rng(7).random(shape)


def test_random_distances_narrow_as_theory_says_and_data_is_placed_among_them():
    study = concentration(KNNRegressor(), uniform(500, 20))
    assert all((np.diff(study.contrasts(metric)[1:]) > 0).all() for metric in study.random)
    shares, centres = study.random_at(50).histogram, (BINS[1:] + BINS[:-1]) / 2
    # In a cube of d dimensions the distance has mean sqrt(d / 6) and variance 7 / 120.
    assert np.sqrt(shares @ (centres - 1) ** 2) == pytest.approx(np.sqrt(0.35 / 50), rel=0.1)
    assert study.own_dimensions == 20
    assert 16 < study.like_dimensions < 25


def test_the_contrast_leaves_twins_aside():
    assert summarised(np.array([[0, 0, 1, 4.0]])).contrast == 0.25


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_the_counted_edge_of_the_cube_follows_its_formula(share):
    study = locality(share, 8, 1_000)
    for dimensions, edge in study.measured.items():
        # Three standard errors of a quantile of 20,000 rows.
        error = 3 * np.sqrt((1 - share) / share / 20_000) / dimensions
        assert edge == pytest.approx(share ** (1 / dimensions), rel=error)
        assert study.edge(dimensions) ** dimensions == pytest.approx(share)
    assert (rows_needed(8), study.query_cost(8)) == (1e8, 8_000)


@pytest.mark.parametrize("scaling", ["standard", "none"])
def test_noise_columns_drown_the_score_and_dropping_them_restores_it(scaling):
    data, model = load_dataset("toy"), KNNClassifier(scaling=scaling)
    *_, study = noise_columns(model, data.X, data.y)
    clean, noisy = study.sweeps[0], study.sweeps[COUNTS[-1]]
    np.testing.assert_array_equal(clean.fold_scores, sweep_k(model, data.X, data.y).fold_scores)
    assert noisy.expected_score - clean.baseline < (clean.expected_score - clean.baseline) / 3
    np.testing.assert_array_equal(study.dropped.fold_scores, clean.fold_scores)


def test_strangers_are_the_rows_outside_the_nearest_tenth_and_end_up_as_common_as_by_chance():
    X = uniform(300, 2)
    study = strangers(KNNRegressor(n_neighbors=7, scaling="none"), X, X[:, 0])
    order = np.argsort(cdist(X, X))[:, 1:]
    np.testing.assert_array_equal(study.nearest[0], order[:, :7])
    for nearest, flags in zip(study.nearest, study.is_stranger, strict=True):
        expected = [~np.isin(rows, near) for rows, near in zip(nearest, order[:, :30], strict=True)]
        np.testing.assert_array_equal(flags, expected)
    assert study.shares[0] == 0 and (np.diff(study.shares) > 0).all()
    assert 0.8 < study.shares[-1] < 0.9
    apart = cdist(study.plane, study.plane) * cdist(X, X).max()
    np.testing.assert_allclose(apart, cdist(X, X), atol=1e-9)


@pytest.mark.parametrize("rows", [4, 120])
def test_among_copies_no_row_is_its_own_neighbour_or_a_stranger_before_any_noise(rows):
    X = np.arange(rows)[:, None] % 2
    study = strangers(KNNClassifier(), X, X[:, 0])
    assert not (study.nearest == np.arange(rows)[:, None]).any()
    assert study.shares[0] == 0


@pytest.mark.parametrize("k", [1, 4, 30])
@pytest.mark.parametrize("levels", [2, 5, 10_000])
def test_times_chosen_shares_tied_seats_as_a_plain_count_does(k, levels):
    points = (uniform(150, 3) * levels).round()
    distances = cdist(points, points) + np.diag(np.full(150, np.inf))
    kth = np.sort(distances)[:, k - 1 : k]
    inside, tied = distances < kth, distances == kth
    seats = inside + tied * ((k - inside.sum(axis=1)) / tied.sum(axis=1))[:, None]
    np.testing.assert_allclose(times_chosen(points, Geometry(), k), seats.sum(axis=0), atol=1e-9)


def test_hubs_come_with_dimensions_and_not_with_twins():
    study = hubs(KNNRegressor(), np.arange(600)[:, None] % 3)
    assert skew(study.own) == 0 and not study.has_hubs
    assert skew(study.random[2]) < 0.5 < 3 < skew(study.random[100])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis", "hamming"])
@pytest.mark.parametrize("filled", [1, 2, 4])
def test_a_flat_shape_in_50_dimensions_has_its_own_dimension(filled, metric):
    X = uniform(1_000, filled) @ np.random.default_rng(1).normal(size=(filled, 50))
    study = intrinsic_dimension(KNNRegressor(metric=metric), np.vstack([X, X[:100]]))
    assert study.own.quoted == pytest.approx(filled, rel=0.12)
    assert study.dimensions == 50
    assert study.shuffled.quoted > 15 and study.verdict == "fewer"


@pytest.mark.parametrize("columns", [3, 40, 100])
def test_independent_columns_are_not_said_to_fill_fewer_dimensions(columns):
    X = np.random.default_rng(0).normal(size=(500, columns))
    assert intrinsic_dimension(KNNRegressor(), X).verdict == "as many"


def test_cosine_sees_a_sphere_as_a_surface():
    X = np.random.default_rng(0).normal(size=(1_500, 3))
    assert intrinsic_dimension(KNNRegressor(metric="cosine"), X).own.quoted == pytest.approx(
        2, rel=0.05
    )


def test_the_digits_fill_a_fraction_of_their_pixels():
    study = digits_dimension()
    assert study.own.quoted < study.shuffled.quoted / 2 < study.dimensions / 2


def test_categories_alone_have_no_intrinsic_dimension():
    X = pd.DataFrame((uniform(80, 6) > 0.5).astype(str)).astype("category")
    with pytest.raises(KNNError, match="doesn't apply to categories"):
        intrinsic_dimension(KNNRegressor(), X)


def texts(rows):
    words = np.random.default_rng(0).integers(4_000, size=(rows, 12))
    return pd.DataFrame({"review": [" ".join(f"w{word}" for word in row) for row in words]})


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
def test_noise_beside_text_is_as_wide_as_a_word(scaling):
    features = read_features(texts(300).assign(noise=np.random.default_rng(0).normal(size=300)))
    params = KNNClassifier(scaling=scaling).params()
    weights = {"noise": noise_weight(features, params)}
    space = Space(features, "euclidean", 2, scaling, weights)
    variances = space.points.toarray().var(axis=0)
    assert variances[space.sources == 1] == pytest.approx(variances[space.sources == 0].mean())


def test_every_study_counts_the_same_dimensions_in_text():
    model, X = KNNClassifier(metric="cosine"), texts(700)
    assert concentration(model, X).own_dimensions == table_dimensions(model, X)
    assert intrinsic_dimension(model, X).dimensions == table_dimensions(model, X)


def test_a_small_table_quotes_the_k_that_it_had_rows_for():
    assert intrinsic_dimension(KNNRegressor(), uniform(12, 2)).own.quoted_k == 6
