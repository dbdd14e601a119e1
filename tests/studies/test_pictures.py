import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

from knncore import Dataset, KNNClassifier, load_dataset
from knncore.studies.pictures import drawn_picture, find_pictures
from tests.handwriting import DIGITS, scrawled

BUILT_IN = load_dataset("digits")
IMAGES = BUILT_IN.table.frame.drop(columns="digit").to_numpy().reshape(-1, 8, 8)
LABELS = BUILT_IN.y.to_numpy()


def table_of(values, name="c{}"):
    frame = pd.DataFrame(values.reshape(len(values), -1)).rename(columns=name.format)
    return frame.assign(label=LABELS[: len(frame)])


def pictures_of(frame):
    return find_pictures(Dataset.from_table(frame, "label"))


def test_pixels_that_were_left_out_as_constant_keep_their_place():
    assert BUILT_IN.X.shape[1] < 64
    np.testing.assert_allclose(find_pictures(BUILT_IN).of(BUILT_IN.X), IMAGES / 16)


def test_a_pixel_that_the_model_does_not_get_is_shown_as_missing():
    data = Dataset.from_table(table_of(IMAGES), "label", kinds={"c11": "left_out"})
    assert np.argwhere(np.isnan(find_pictures(data).of(data.X[:1])[0])).tolist() == [[1, 3]]


@pytest.mark.parametrize("rows", [12, 200])
def test_the_square_is_found_among_other_columns_whatever_they_are_called(rows):
    frame = table_of(IMAGES[:rows])
    frame.insert(0, "age", np.arange(rows) % 13)
    frame.insert(65, "writer", np.arange(rows) % 7)
    frame.columns = [*(f"column {at}" for at in range(66)), "label"]
    assert pictures_of(frame).names == tuple(frame.columns[1:65])


def test_pixels_in_alphabetical_order_are_put_back():
    frame = table_of(IMAGES[:200])
    assert pictures_of(frame.sort_index(axis=1)).names == tuple(frame.columns[:64])


def test_photographs_are_pictures_with_no_paper_to_draw_on():
    noise = np.random.default_rng(0).normal(size=(100, 12, 12))
    found = pictures_of(table_of(gaussian_filter(noise, (0, 1, 1))))
    assert (found.side, found.has_background, found.ink < found.paper) == (12, False, True)


@pytest.mark.parametrize("side", [4, 5, 8, 12])
@pytest.mark.parametrize("rows", [15, 300])
def test_ordinary_tables_of_a_square_number_of_columns_are_no_pictures(side, rows):
    random = np.random.default_rng(side)
    noise, trait = random.normal(size=(rows, side**2)), random.normal(size=(rows, 1))
    blocks = noise.reshape(rows, side, side)
    tables = {
        "noise": noise,
        "survey": (3 + trait + noise).round().clip(1, 5),
        "survey in sections": blocks + random.normal(size=(rows, side, 1)),
        "measures by month": blocks.cumsum(axis=1) + 2 * random.normal(size=(rows, side, 1)),
        "spectra": gaussian_filter(noise, (0, 2)),
        "prices": noise.cumsum(axis=1),
        "seasons": gaussian_filter(noise + np.tile(noise[:, :side], side), (0, 1)),
        "loosely related": blocks + 3 * gaussian_filter(blocks[::-1], (0, 0.8, 0.8)),
        "counts": random.poisson(0.2, noise.shape),
        "units": (noise + trait) * 10 ** random.uniform(0, 4, side**2),
    }
    assert [name for name, values in tables.items() if pictures_of(table_of(values))] == []


@pytest.mark.parametrize(
    "images",
    [
        IMAGES,
        1 - IMAGES / 8,
        np.pad(np.kron(IMAGES[:600], np.full((3, 3), 15)), ((0, 0), (4, 0), (0, 4))),
    ],
    ids=["as they come", "dark ink from 1 to -1", "28 by 28 and off centre"],
)
def test_handwriting_of_any_size_and_place_is_read_rightly(images):
    data, random = Dataset.from_table(table_of(images), "label"), np.random.default_rng(1)
    pictures, digits = find_pictures(data), [*DIGITS] * 3
    drawn = [drawn_picture(scrawled(digit, random), pictures.examples) for digit in digits]
    rows = pd.DataFrame(map(pictures.values, drawn))[data.X.columns]
    assert images.min() <= rows.min(axis=None) < rows.max(axis=None) <= images.max()
    assert np.mean(KNNClassifier().fit(data.X, data.y).predict(rows) == digits) >= 0.85


@pytest.mark.parametrize("stroke", [[(0.5, 0.5)], [(0, 1), (1, 1)], [(1, 0), (1, 1)]])
def test_a_dot_or_a_straight_line_leaves_ink(stroke):
    picture = drawn_picture([np.array(stroke, float)], IMAGES / 16)
    assert 0 == picture.min() < picture.max() <= 1
