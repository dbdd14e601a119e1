import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from knn_explorer.sharing.library_models import training_dataset
from knncore import Dataset, KNNRegressor, Validation, load_model, save_model, sweep_k
from knncore.data import conform
from knncore.space.encoders import CYCLE_NAMES, varying_cycles
from knncore.space.features import read_features
from knncore.space.metrics import METRICS
from knncore.space.space import Space

RANDOM = np.random.default_rng(0)
ROWS = 200
STEPS = ["low", "medium", "high"]
RANKS = RANDOM.integers(3, size=ROWS)
MOMENTS = pd.Timestamp("2021-01-01") + pd.to_timedelta(RANDOM.permutation(26_000)[:ROWS], "h")
NUMBERS = pd.DataFrame(RANDOM.random((ROWS, 2)), columns=["a", "b"])
Y = RANDOM.random(ROWS)
GENERAL = [name for name in METRICS if name not in ("haversine", "learned")]


def distances(X, rows=None, **params):
    """From each of `rows` to each training row, in the training rows' order."""
    model = KNNRegressor(len(X) - 1, **params).fit(X, Y[: len(X)])
    found, which = model.kneighbors(X if rows is None else rows, len(X))
    return np.take_along_axis(found, which.argsort(axis=1), axis=1)


def test_medium_lies_between_low_and_high():
    X = pd.DataFrame({"level": pd.Categorical(STEPS, STEPS, ordered=True)})
    assert distances(X, scaling="none")[0].tolist() == [0, 1, 2]
    assert distances(X.astype("str").astype("category"))[0].tolist() == [0, 1, 1]


@pytest.mark.parametrize("metric", GENERAL)
def test_an_ordered_category_measures_as_its_ranks(metric):
    labels = pd.Categorical.from_codes(np.append(RANKS[1:], -1), STEPS, ordered=True)
    ranks = NUMBERS.assign(level=np.append(RANKS[1:], np.nan))
    ordered = NUMBERS.assign(level=labels)
    # New rows need only spell the labels, and one with no place in the order is missing.
    written = ordered.assign(level=ordered.level.astype("str").fillna("extreme"))
    assert distances(ordered, written, metric=metric) == pytest.approx(
        distances(ranks, metric=metric)
    )


def test_added_rows_keep_the_order_and_the_dates():
    X = pd.DataFrame({"level": pd.Categorical.from_codes(RANKS, STEPS, True), "at": MOMENTS})
    model = KNNRegressor().fit(X[:150], Y[:150]).partial_fit(X[150:].astype("str"), Y[150:])
    assert model.predict(X) == pytest.approx(KNNRegressor().fit(X, Y).predict(X))


def test_a_date_measures_as_its_trend_and_cycles_with_one_features_say():
    days = ((MOMENTS - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)).to_numpy()
    turns = np.array([days / 365.2425, MOMENTS.day_of_week / 7, MOMENTS.hour / 24]).T
    chords = 2 * np.sin(np.pi * (turns[:, None] - turns))
    trend = (days[:, None] - days) / days.std()
    expected = np.sqrt((trend**2 + 2 * (chords**2).sum(axis=2)) / 7)
    assert distances(pd.DataFrame({"at": MOMENTS})) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "gower"])
def test_a_date_counts_about_as_much_as_a_number(metric):
    features = read_features(NUMBERS.assign(at=MOMENTS))
    space = Space(features, metric)
    shares = space.contributions(
        features.take(np.arange(1, ROWS)), features.take(np.arange(ROWS - 1))
    )
    assert shares.sum(axis=1) == pytest.approx(1)
    assert 0.25 < shares.mean(axis=0)[2] < 0.45


def test_under_cosine_a_dates_columns_are_as_long_as_one_number():
    X = NUMBERS.assign(at=MOMENTS)
    points = np.asarray(Space(read_features(X)).points)
    points = points - points.mean(axis=0)
    assert points[:, 2:].var(axis=0).sum() == pytest.approx(1, abs=0.02)
    assert distances(X, metric="cosine") == pytest.approx(cdist(points, points, "cosine"), abs=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "gower", "cosine"])
def test_december_is_nearer_to_any_january_than_july_is(metric):
    months = pd.date_range("2020-01-01", periods=48, freq="MS")
    found = pd.Series(distances(pd.DataFrame({"month": months}), metric=metric)[0], months)
    assert found["2020-12-01"] < found["2020-07-01"]


@pytest.mark.parametrize(
    ("frequency", "cycles"),
    [
        ("YS", []),
        ("MS", ["month"]),
        ("W", ["month"]),
        ("D", ["month", "weekday"]),
        ("h", ["weekday", "hour"]),
        ("37h", ["month", "weekday", "hour"]),
    ],
)
def test_only_the_cycles_that_vary_count(frequency, cycles):
    X = pd.DataFrame({"at": pd.date_range("2020-01-01", periods=60, freq=frequency)})
    assert [CYCLE_NAMES[each] for each in varying_cycles(read_features(X).values[:, 0])] == cycles


@pytest.mark.parametrize("metric", GENERAL)
def test_a_date_obeys_the_rules_under_every_metric(metric):
    X = NUMBERS.assign(at=MOMENTS.where(RANKS + (np.arange(ROWS) % 9) > 0))
    model = KNNRegressor(metric=metric)
    expected, order = model.fit(X, Y).predict(X), RANDOM.permutation(ROWS)
    assert model.fit(X.iloc[order], Y[order]).predict(X) == pytest.approx(expected)
    without = model.fit(NUMBERS, Y).predict(NUMBERS)
    assert model.set_params(feature_weights={"at": 0}).fit(X, Y).predict(X) == pytest.approx(
        without
    )


def test_dates_of_any_type_agree_and_an_ambiguous_one_is_warned_of():
    days = pd.DataFrame({"day": MOMENTS.normalize()})
    model = KNNRegressor().fit(days, Y)
    for same in (days.day.dt.date, days.day.astype("str"), days.day.dt.tz_localize("UTC")):
        assert (model.predict(same.to_frame()) == model.predict(days)).all()
    with pytest.warns(UserWarning, match=r"'01/02/2024'.*year-month-day"):
        model.predict(pd.DataFrame({"day": ["01/02/2024"]}))


def test_a_date_and_a_value_are_learned_from_and_validated_in_time_order():
    days = pd.date_range("2020-01-01", periods=700)
    table = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "sold": 5.5 * (days.day_of_week > 4)})
    table = table.assign(sold=table.sold + RANDOM.random(700)).sample(frac=1, random_state=0)
    data = Dataset.from_table(table)
    assert data.kinds == {"day": "date"}
    cv = Validation().cv(data)
    assert all(data.X.day.iloc[a].max() < data.X.day.iloc[b].min() for a, b in cv)
    assert sweep_k(KNNRegressor(), data.X, data.y, [3], cv, "r2").best_score > 0.8
    saturday_and_monday = conform(pd.DataFrame({"day": ["04/12/2021", "06/12/2021"]}), data.X)
    busy, quiet = KNNRegressor(3).fit(data.X, data.y).predict(saturday_and_monday)
    assert busy > 5 > 1 > quiet


def test_the_learned_metric_finds_a_weekday_and_a_saved_model_keeps_both_kinds(tmp_path):
    X = NUMBERS.assign(at=MOMENTS, level=pd.Categorical.from_codes(RANKS, STEPS, True))
    y = 4.0 * (MOMENTS.day_of_week > 4) + RANKS
    model = KNNRegressor(metric="learned").fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.8
    importances = model.trained_.space.summary().importances
    assert (len(importances), importances.index[0]) == (4, "at")
    save_model(model, tmp_path / "model.knn")
    loaded = load_model(tmp_path / "model.knn")
    data = training_dataset(loaded)
    assert (data.kinds["at"], data.orders) == ("date", {"level": STEPS})
    assert loaded.predict(conform(X.astype("str"), data.X)) == pytest.approx(model.predict(X))
