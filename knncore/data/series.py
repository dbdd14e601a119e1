"""Recognises columns that are the steps of a series.

Names prove nothing, so the signs are in the values: along a row, each value follows the one before
it far more closely than the row's others, and it does so because of more than the columns' levels.
"""

import re
from collections.abc import Hashable, Sequence
from itertools import groupby
from math import isqrt

import numpy as np

from knncore.arrays import Floats
from knncore.sampling import affordable

FEWEST_STEPS = 12
_FEWEST_ROWS = 8
_MOST_ROWS = 300
_MOST_CELLS = 100_000

# Roughness is 1 for unrelated values in any order, and near 0 for a smooth curve.
_ROUGHEST = 0.5
# Standardising each column makes more of the noise.
_ALLOWANCE = 0.15
# So many columns seldom follow each other by accident, and a noisy recording may be this rough.
_LONG = 100
_ROUGHEST_LONG = 0.7
# Answers to a survey follow each other within its sections, so ratings must be smoother.
_MOST_RATINGS = 11
_ROUGHEST_RATINGS = 0.25

_MOST_OTHER_COLUMNS = 12
# A column at an end is no step if the jump to it is this many times each of the next few.
_JUMP = 5
_NEXT_FEW = 6

_LEAST_SIDE = 7
_LEAST_PAPER = 0.2
_LINE_DIP = 0.6


def sampled_rows(rows: int, columns: int) -> slice:
    """Evenly spaced rows, enough to judge by."""
    most = affordable(_MOST_ROWS, max(columns, 1), _MOST_CELLS, 4 * _FEWEST_ROWS)
    return slice(None, None, max(1, rows // most))


def find_steps(values: Floats, names: Sequence[Hashable]) -> slice | None:
    """The run of these number columns that is a series, or None for an ordinary table.

    NaN is a gap. Numbers at either end that are unlike the series, such as an age, are not in it.
    """
    if len(names) < FEWEST_STEPS:
        return None
    values = values[sampled_rows(*values.shape)]
    values = np.where(np.isfinite(values), values, np.nan)
    values /= np.fmax.reduce(np.abs(values), axis=None, initial=0) or 1
    steps = _named_alike(names) or _between_jumps(values)
    return steps if _are_series(values[:, steps]) else None


def _named_alike(names: Sequence[Hashable]) -> slice | None:
    """A run of most of the columns, whose names differ only in their numbers."""
    start = 0
    for _, run in groupby(re.sub(r"-?\d+(\.\d+)?", "0", str(name)) for name in names):
        length = len(list(run))
        if length >= FEWEST_STEPS and 2 * length > len(names):
            return slice(start, start + length)
        start += length
    return None


def _between_jumps(values: Floats) -> slice:
    jumps = _mean(np.abs(np.diff(values, axis=1)), axis=0)

    def others(jumps: Floats) -> int:
        counts = range(1, 1 + min(_MOST_OTHER_COLUMNS, len(jumps) + 1 - FEWEST_STEPS))
        cuts = (n for n in counts if jumps[n - 1] > _JUMP * jumps[n : n + _NEXT_FEW].max() > 0)
        return max(cuts, default=0)

    return slice(others(jumps), values.shape[1] - others(jumps[::-1]))


def _are_series(values: Floats) -> bool:
    if values.shape[1] < FEWEST_STEPS:
        return False
    roughest = _ROUGHEST_LONG if values.shape[1] >= _LONG else _ROUGHEST
    if len(np.unique(values[~np.isnan(values)])) <= _MOST_RATINGS:
        roughest = _ROUGHEST_RATINGS
    if _roughness(values) > roughest:
        return False
    # A few large columns side by side, or columns in order of size, would pass the first test.
    centred = values - _mean(values, axis=0)
    spreads = np.sqrt(_mean(centred**2, axis=0))
    varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    if _roughness(centred[:, varies] / spreads[varies]) > roughest + _ALLOWANCE:
        return False
    return not _are_lines_of_pixels(values, centred)


def _roughness(values: Floats) -> float:
    """Of the median row: its mean squared step over twice its variance (von Neumann's ratio)."""
    steps = np.diff(values, axis=1)
    variances = _mean((values - _mean(values, axis=1)[:, None]) ** 2, axis=1)
    varies = np.fmax.reduce(np.abs(steps), axis=1, initial=0) > 0
    if (counted := varies & (variances > 0)).sum() < _FEWEST_ROWS:
        return np.inf
    return float(np.median(_mean(steps**2, axis=1)[counted] / (2 * variances[counted])))


def _are_lines_of_pixels(values: Floats, centred: Floats) -> bool:
    """In a square picture, or one on plain paper, the values come round again a line later."""
    width, side = values.shape[1], isqrt(values.shape[1])
    shades = (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values))
    has_paper = max(np.mean(shades < 0.02), np.mean(shades > 0.98)) > _LEAST_PAPER
    if side < _LEAST_SIDE or not (has_paper or side**2 == width):
        return False
    lags = range(1, side * 4 // 3 + 1)
    gaps = np.array([_mean((centred[:, n:] - centred[:, :-n]) ** 2, None) for n in lags])
    return bool(gaps[side - 1 :].min() < _LINE_DIP * gaps[:side].max())


def _mean(values: Floats, axis: int | None) -> Floats:
    """Of the values that are there. It is 0 where none is."""
    return np.nansum(values, axis) / np.maximum(np.count_nonzero(~np.isnan(values), axis), 1)
