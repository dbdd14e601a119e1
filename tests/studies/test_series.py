import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, zoom

from knncore import Dataset, KNNClassifier, KNNError, load_dataset
from knncore.data import BUILT_IN
from knncore.space.features import read_features
from knncore.space.metrics import why_unsuited
from knncore.studies.series import distinct_windows, find_series, warpings
from tests.search.reference import warped

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=(80, 60))
WALKS = NOISE.cumsum(axis=1)
TIME = np.linspace(0, 1, 60)
DIGITS = load_dataset("digits").table.frame.iloc[:80, :64].to_numpy().reshape(-1, 8, 8)


def table_of(values):
    return pd.DataFrame(values).add_prefix("c").assign(label=np.arange(len(values)) % 2)


def dataset_of(frame):
    return Dataset.from_table(frame, "label")


@pytest.mark.parametrize("name", BUILT_IN)
def test_only_one_built_in_set_is_of_series(name):
    data = load_dataset(name)
    suits = why_unsuited("dtw", read_features(data.X)) is None
    assert suits == (find_series(data) is not None) == (name == "cbf")


SERIES = {
    "walks": WALKS,
    "a year of months": gaussian_filter(NOISE, (0, 2))[:, :12],
    "a few rows": WALKS[:10],
    "noisy waves": np.sin(2 * np.pi * (2 * TIME + RANDOM.random((80, 1)))) + 0.3 * NOISE,
    "bumps": np.exp(-(((TIME - RANDOM.random((80, 1))) / 0.06) ** 2)) + 0.1 * NOISE,
    "growth on any scale": np.exp(3 * NOISE[:, :1] + 0.05 * WALKS + TIME),
    "vast": WALKS * 1e140,
    "gaps": np.where(RANDOM.random(WALKS.shape) < 0.2, np.nan, WALKS),
    "of many lengths": np.where(RANDOM.uniform(0.3, 1.1, (80, 1)) < TIME, np.nan, WALKS),
    "on and off": np.sign(gaussian_filter(NOISE, (0, 6))),
}
ORDINARY = {
    "noise": NOISE,
    "one trait": NOISE + 3 * NOISE[:, :1],
    "a survey in sections": (3 + NOISE[:, :6].repeat(10, 1) + 0.6 * NOISE[::-1]).round().clip(1, 5),
    "columns in order of size": NOISE + 3 * np.arange(60),
    "a few large columns": NOISE + 1e4 * NOISE[:, :1] * (abs(TIME - 0.5) < 0.1),
    "counts": RANDOM.poisson(0.3, NOISE.shape),
    "too short": WALKS[:, :6],
    "drawings": np.pad(zoom(DIGITS, (1, 2, 2), order=1), ((0, 0), (2, 2), (2, 2))).reshape(80, -1),
    "photographs": gaussian_filter(RANDOM.normal(size=(80, 16, 16)), (0, 2, 2)).reshape(80, -1),
}


@pytest.mark.parametrize("kind", [*SERIES, *ORDINARY])
def test_a_series_is_known_by_its_values(kind):
    data = dataset_of(table_of((SERIES | ORDINARY)[kind]))
    suits = why_unsuited("dtw", read_features(data.X)) is None
    assert suits == (find_series(data) is not None) == (kind in SERIES)


@pytest.mark.parametrize("names", ["numbered", "words"])
def test_the_steps_are_found_among_other_columns(names):
    frame = table_of(WALKS[:, :20])
    if names == "words":
        frame.columns = [*"abcdefghijklmnopqrst", "label"]
    steps = tuple(frame.columns[:20])
    frame.insert(0, "age", 20 + np.arange(80) % 50)
    data = dataset_of(frame.assign(site=list("xyzz") * 20, income=9e4 + 1e3 * NOISE[:, -1]))
    found = find_series(data)
    assert (found.names, found.others) == (steps, ("age", "site", "income"))
    assert "'age', 'income'" in why_unsuited("dtw", read_features(data.X))


def test_a_dataset_keeps_the_constant_and_empty_steps_of_a_series():
    values = WALKS - WALKS[:, :1]
    values[:, 20], values[:, 30], values[:, -2:] = 1, np.nan, np.nan
    data = dataset_of(table_of(values).assign(version=3))
    assert list(data.left_out) == ["c58", "c59", "version"]
    assert find_series(data).names == tuple(f"c{step}" for step in range(58))
    assert "c0" in dataset_of(table_of(NOISE - NOISE[:, :1])).left_out


def test_a_row_is_a_curve_with_its_gaps_filled_however_it_is_written():
    series = find_series(dataset_of(table_of(WALKS[:, :12])))
    cells = ["1", "", "3", *"4567", "8", "", "", "", ""]
    row = pd.DataFrame([cells], columns=series.names).iloc[:, ::-1].assign(note="any")
    assert_array_equal(series.of(row), [[*range(1, 9), *[np.nan] * 4]])
    assert np.nanstd(series.of(row, standardise=True)) == pytest.approx(1)


@pytest.fixture(scope="module")
def model():
    labels = np.where(np.arange(80) == 1, np.nan, np.arange(80) % 2)
    return KNNClassifier(metric="dtw", window=0.2).fit(SERIES["of many lengths"][:, :30], labels)


def test_a_warping_gives_the_distance_that_the_model_found(model):
    for query, found in (
        (7, model.explain(row=7)),
        (WALKS[:1, 30:], model.explain(WALKS[:1, 30:])),
    ):
        own = [each.distance for (each,) in warpings(model, query, found.rows)]
        assert_allclose(own, found.distances)


def test_each_windows_path_is_the_best_within_its_band(model):
    windows = [0.3, 0, 1, 0.05, 0.1, 0.3, 0.9]
    for of_neighbour in warpings(model, 0, range(2, 12), windows):
        assert [each.window for each in of_neighbour] == windows
        for each in of_neighbour:
            (i, j), (behind, ahead) = each.path.T, each.band
            assert each.path[[0, -1]].tolist() == [
                [0, 0],
                [len(each.query) - 1, len(each.neighbour) - 1],
            ]
            assert {*map(tuple, np.diff(each.path, axis=0))} <= {(0, 1), (1, 0), (1, 1)}
            assert -behind <= min(i - j) <= max(i - j) <= ahead
            along = np.linalg.norm(each.query[i] - each.neighbour[j])
            assert_allclose([along, each.distance], warped(each.query, each.neighbour, each.window))


def test_a_warping_needs_the_metric_and_a_training_row(model):
    with pytest.raises(KNNError, match="Row 1 is not"):
        warpings(model, 0, [1])
    with pytest.raises(KNNError, match="metric='dtw'"):
        warpings(KNNClassifier().fit(WALKS, np.arange(80) % 2), 0, [1])


def test_windows_that_give_one_band_are_tried_once():
    assert distinct_windows(24) == [0, 0.05, 0.1, 0.2, 0.5]
