import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import haversine_distances

from knncore import KNNError, KNNRegressor, build_index, sweep_k, tune
from tests.space.test_space import distances

PLACES = np.random.default_rng(0).uniform([-90, -180], [90, 180], (300, 2))
KILOMETRES = 6371.0088 * haversine_distances(np.radians(PLACES[:20]), np.radians(PLACES))
TABLE = pd.DataFrame({"rooms": np.arange(300.0), "lon": PLACES[:, 1], "lat": PLACES[:, 0]})


@pytest.mark.parametrize("algorithm", ["auto", "naive", "brute", "kd_tree"])
def test_every_exact_index_gives_scikit_learns_kilometres(algorithm):
    found, rows = build_index(PLACES, "haversine", algorithm).query(PLACES[:20], 40)
    assert_array_equal(rows, KILOMETRES.argsort()[:, :40])
    assert_allclose(found, np.sort(KILOMETRES)[:, :40], rtol=1e-11)


def test_the_nearest_place_may_lie_across_the_date_line():
    model = KNNRegressor(1, metric="haversine").fit([[-17, -179.9], [-17, 170]], [0, 1])
    found, rows = model.kneighbors([[-17, 179.9]])
    assert (rows.item(), round(found.item())) == (0, 21)
    assert model.trained_.index.algorithm == "kd_tree"


def test_one_place_written_in_two_ways_is_at_distance_zero():
    index = build_index([[10, 180], [90, 5], [0, -0.5]], "haversine")
    assert not index.query([[10, -180], [90, -70], [0, 359.5]], 1)[0].any()


@pytest.mark.parametrize(
    "names",
    [
        ("Longitude", "Latitude"),
        ("pickup_lng", "pickup_lat"),
        ("decimalLongitude", "decimalLatitude"),
        ("X6 longitude", "X5 latitude"),
        ("LONG", "LAT"),
    ],
)
def test_the_coordinates_are_found_by_name_and_nothing_else_counts(names):
    table = TABLE.set_axis(["plateau", *names], axis="columns")
    assert_allclose(distances(table, table[:20], metric="haversine"), KILOMETRES, atol=1e-6)


def test_a_latitude_is_paired_with_its_own_longitude_in_any_column_order():
    table = TABLE.add_prefix("from_").assign(to_lat=1.0, to_lon=2.0)
    for columns in (table, table.iloc[:, ::-1]):
        assert_allclose(distances(columns, columns[:20], metric="haversine"), KILOMETRES, atol=1e-6)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.to_numpy(), "no two features are named"),
        (PLACES[:, ::-1], "latitude in degrees, within ±90"),
        (TABLE * [1, 1000, 1], "longitude in degrees"),
    ],
)
def test_what_cannot_be_coordinates_is_refused(table, cause):
    with pytest.raises(KNNError, match=cause):
        distances(table, table, metric="haversine")


def test_a_missing_longitude_is_the_mean_around_the_circle():
    found = distances([[0, 179], [0, -179], [0, np.nan]], [[0, 180]], metric="haversine")
    assert found[0, 2] == pytest.approx(0, abs=1e-6)


def test_a_weight_leaves_kilometres_alone_but_zero_drops_a_coordinate():
    def weighted(**weights):
        return distances(TABLE, TABLE[:20], metric="haversine", feature_weights=weights)

    assert_allclose(weighted(lat=3, rooms=2), KILOMETRES, atol=1e-6)
    north_to_south = 6371.0088 * np.radians(np.abs(PLACES[:20, :1] - PLACES[:, 0]))
    assert_allclose(weighted(lon=0), north_to_south, atol=1e-6)
    with pytest.raises(KNNError, match="both have weight 0"):
        weighted(lat=0, lon=0)


def test_the_shares_are_the_two_terms_of_the_formula():
    grounds = KNNRegressor(1, metric="haversine").fit(TABLE, TABLE.rooms).explain(row=0)
    (lat1, lon1), (lat2, lon2) = np.radians(PLACES[[0, grounds.rows[0]]])
    north = np.sin((lat1 - lat2) / 2) ** 2
    east = np.cos(lat1) * np.cos(lat2) * np.sin((lon1 - lon2) / 2) ** 2
    expected = {"lon": east / (north + east), "lat": north / (north + east)}
    assert grounds.feature_shares.to_dict() == pytest.approx(expected)


def test_a_sweep_equals_fits_on_rows_in_another_order():
    table, ks = TABLE.round(-1), [1, 2, 7]
    table.loc[::9, "lon"] = np.nan
    model, fold = KNNRegressor(metric="haversine"), (np.arange(250), np.arange(250, 300))
    sweep = sweep_k(model, table, TABLE.rooms, ks, cv=[fold], scoring="mae")
    for k, score in zip(ks, sweep.fold_scores[0], strict=True):
        model.set_params(n_neighbors=k).fit(table[249::-1], TABLE.rooms[249::-1])
        assert np.abs(model.predict(table[250:]) - TABLE.rooms[250:]).mean() == pytest.approx(score)


def test_tuning_may_start_from_haversine_where_the_place_says_nothing():
    tuned = tune(KNNRegressor(metric="haversine"), TABLE[:80], TABLE.rooms[:80])
    assert tuned.model.metric != "haversine"
