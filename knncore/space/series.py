"""Rows as series, for dynamic time warping: the number columns, in order, are the steps of time."""

from functools import partial

import numpy as np

from knncore.arrays import Floats, Ints, Points
from knncore.compiling import kernels_of
from knncore.data.schema import Schema
from knncore.errors import KNNError
from knncore.space.embeddings import ColumnInfo, Embedding
from knncore.space.encoders import Encoder
from knncore.space.features import Features
from knncore.space.geometry import Geometry
from knncore.space.warping import checked_window, warping_path

_ROUNDING = 8 * np.finfo(float).eps


def step_positions(schema: Schema) -> Ints:
    """The features that can be steps. Categories, dates and texts are no part of a series."""
    return np.flatnonzero(np.array(schema.kinds) == "number")


def curves(values: Floats, standardise: bool = False) -> Floats:
    """Rows with their gaps interpolated. After a row's last value it stays NaN.

    Gaps before the first value take that value. A standardised row has mean 0 and deviation 1, or
    is all zeros if it is flat.
    """
    rows = np.array(values, np.float64, order="C")
    _prepare(rows, standardise)
    return rows


@kernels_of([__file__], nogil=True)
def _prepare(rows: Floats, standardise: bool) -> None:
    for row in rows:
        last = -1
        for step in range(len(row)):
            if not np.isnan(row[step]):
                before = row[last if last >= 0 else step]
                for gap in range(last + 1, step):
                    row[gap] = before + (row[step] - before) * ((gap - last) / (step - last))
                last = step
        if standardise and last >= 0:
            series = row[: last + 1]
            low, high = series.min(), series.max()
            if high - low <= _ROUNDING * max(abs(low), abs(high)):
                series[:] = 0
            else:
                # In units of the range, the squares neither vanish nor lose digits to the level.
                series -= low
                series /= high - low
                series -= series.mean()
                series /= np.sqrt(np.square(series).mean())


class _Steps:
    """The series of each row. A constant column stays, since it is still a step in time.

    A row with no value at all becomes the mean training series.
    """

    def __init__(self, training: Features, weights: Floats, scaling: str) -> None:
        positions = step_positions(training.schema)
        self.sources = positions[weights[positions] > 0]
        if not len(self.sources):
            raise KNNError(
                "The DTW metric reads a row's numbers as a series, and no feature that counts is "
                "a number. Choose another metric."
            )
        self.standardises = scaling != "none"
        # Sorted, so that the means are the same to the last bit in any row order.
        columns = np.sort(training.values.T[self.sources], axis=1)
        counts = np.count_nonzero(~np.isnan(columns), axis=1)
        self.means = np.nansum(columns, axis=1) / np.where(counts, counts, np.nan)
        if not counts.any():
            self.means[:] = 0

    def __call__(self, rows: Features) -> Floats:
        values = rows.values.T[self.sources].T
        values[np.isnan(values).all(axis=1)] = self.means
        return curves(values, self.standardises)


def encode(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    return [_Steps(training, weights, scaling)]


def dtw(points: Points, columns: ColumnInfo, window: float) -> Embedding:
    """√(the least Σ (a - b)² along a warping path). Steps move, so only a weight of 0 counts."""
    geometry = Geometry(pair="dtw", window=checked_window(window), steps=points.shape[1])
    return Embedding(geometry, _with_lengths, terms=partial(_terms, geometry))


def _with_lengths(series: Floats) -> Floats:
    """Finite points: a short series is padded with its last value, and each ends in its length."""
    is_past = np.isnan(series)
    lengths = series.shape[1] - np.count_nonzero(is_past, axis=1)
    lasts = series[np.arange(len(series)), lengths - 1]
    return np.column_stack([np.where(is_past, lasts[:, None], series), lengths])


def series_of(points: Floats, geometry: Geometry) -> list[Floats]:
    """Each point's series, without its padding."""
    lengths = geometry.lengths(points)
    return [np.array(point[:length]) for point, length in zip(points, lengths, strict=True)]


def _terms(geometry: Geometry, first: Floats, second: Floats) -> Floats:
    """Each squared difference along the path belongs to the step of the first series."""
    terms = np.zeros((len(first), geometry.steps))
    pairs = zip(series_of(first, geometry), series_of(second, geometry), strict=True)
    for own, (a, b) in zip(terms, pairs, strict=True):
        path, distance = warping_path(a, b, geometry.window)
        if distance:
            i, j = path.T
            own[: len(a)] = np.bincount(i, np.square((a[i] - b[j]) / distance))
    return terms
