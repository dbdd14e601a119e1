"""Tables of series: a row as a curve, and the warping between a query and its neighbours."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.data.schema import Schema, read_training_rows
from knncore.data.series import find_steps, sampled_rows
from knncore.errors import KNNError
from knncore.predict.estimators import NeighborsBase, check_is_current
from knncore.space.metrics import get_metric
from knncore.space.series import curves, series_of, step_positions
from knncore.space.warping import band, checked_window, warping_path
from knncore.studies.pictures import find_pictures

WINDOWS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.5)
"""Worth trying, from Euclidean to nearly free. The wider a window, the slower its search."""


@dataclass(frozen=True, eq=False)
class Series:
    names: tuple[str, ...]
    """The features that are its steps, in order."""
    others: tuple[str, ...]
    """The features that are not."""
    schema: Schema
    """Reads the steps of any rows."""

    def of(self, rows: Any, standardise: bool = False) -> Floats:
        """Rows as curves, of shape (n_rows, n_steps), with gaps interpolated and NaN past the end.

        Their cells are read as the table's were, and one that can't be is a gap. `standardise`
        gives what `dtw` compares under any scaling but none.
        """
        return curves(self.schema.read(rows, strict=False).values, standardise)


def find_series(data: Dataset) -> Series | None:
    """None for an ordinary table, and for one of pictures."""
    numbers = [data.schema.names[at] for at in step_positions(data.schema)]
    some = data.X.iloc[sampled_rows(len(data.X), len(numbers))][numbers]
    if not numbers or (steps := find_steps(read_training_rows(some).values, numbers)) is None:
        return None
    if find_pictures(data):
        return None
    names = tuple(map(str, numbers[steps]))
    others = tuple(data.X.columns.difference(names, sort=False))
    return Series(names, others, Schema.of(data.X[list(names)]))


def distinct_windows(steps: int, windows: Iterable[float] = WINDOWS) -> list[float]:
    """Ascending, and without those that give a series of this length the band of a smaller one."""
    by_band = {band(checked_window(w), steps, steps): w for w in sorted(windows, reverse=True)}
    return sorted(by_band.values())


@dataclass(frozen=True, eq=False)
class Warping:
    """How a query is matched to a training row under one window."""

    window: float
    query: Floats
    neighbour: Floats
    """The two series as the model compares them, each of its own length."""
    path: Ints
    """Of shape (n_matches, 2): a step of the query, and the neighbour's step that it meets."""
    distance: float
    """The root of the sum of the matches' squared differences."""
    band: tuple[int, int]
    """How many steps the query may be behind the neighbour, and how many ahead."""


def warpings(
    model: NeighborsBase,
    query: Any,
    neighbours: Iterable[int],
    windows: Iterable[float] | None = None,
) -> list[list[Warping]]:
    """The warping from one query to each of some training rows, under each of some windows.

    Parameters
    ----------
    model : an estimator that was fitted with `metric="dtw"`
    query : one new row, as a frame, a Series or a dict, or the position of a training row
    neighbours : iterable of int
        Positions in the training X, such as `Explanation.rows`.
    windows : iterable of float, optional
        By default, the model's own.

    Returns
    -------
    A list for each neighbour, of a Warping for each window, both in the order given
    """
    check_is_current(model)
    if not get_metric(model.metric).uses_window:
        raise KNNError("Only the DTW metric warps series. Fit the model with metric='dtw'.")
    space = model.trained_.space
    asked = [space.geometry.window] if windows is None else list(map(checked_window, windows))
    if isinstance(query, int | np.integer):
        points = _training_points(model, [int(query)])
    else:
        is_one_row = isinstance(query, dict | pd.Series)
        points = np.asarray(model.transform(pd.DataFrame([query]) if is_one_row else query))
        if len(points) != 1:
            raise KNNError(f"The query must be one row, and it has {len(points)}. Pass one.")
    (first,) = series_of(points, space.geometry)
    others = series_of(_training_points(model, list(neighbours)), space.geometry)
    return [_under_windows(first, second, asked) for second in others]


def _training_points(model: NeighborsBase, rows: list[int]) -> Floats:
    state = model.trained_
    if len(unknown := np.setdiff1d(rows, state.training.rows)):
        raise KNNError(f"Row {unknown[0]} is not among the training rows. Pick one that is.")
    return np.asarray(state.space.points)[np.searchsorted(state.training.rows, rows)]


def _under_windows(query: Floats, neighbour: Floats, windows: list[float]) -> list[Warping]:
    """From the widest down, since a path stays the best for as long as it fits the band."""
    found: dict[float, Warping] = {}
    last: Warping | None = None
    for window in sorted(set(windows), reverse=True):
        behind, ahead = band(window, len(query), len(neighbour))
        if last is not None and _fits(last.path, behind, ahead):
            last = replace(last, window=window, band=(behind, ahead))
        else:
            path, distance = warping_path(query, neighbour, window)
            last = Warping(window, query, neighbour, path, distance, (behind, ahead))
        found[window] = last
    return [found[window] for window in windows]


def _fits(path: Ints, behind: int, ahead: int) -> bool:
    leads = path[:, 0] - path[:, 1]
    return bool(-behind <= leads.min() and leads.max() <= ahead)
