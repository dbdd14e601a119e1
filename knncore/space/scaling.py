"""The scalings. Each is fitted to training columns that are sorted, one column a row.

Sorting makes every statistic the same to the last bit in any row order, so that a filled value
matches the same rows exactly. The formulas are scikit-learn's, but the centre is subtracted
first: its MinMaxScaler multiplies first, which loses digits far from the origin.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from knncore.arrays import Floats
from knncore.space.quantiles import shares_below
from knncore.space.transforms import unchanged

Scaler = Callable[[Floats], Floats]


def standard(columns: Floats) -> Scaler:
    """(x - mean) / standard deviation"""
    return _linear(columns.mean(axis=1), columns.std(axis=1))


def minmax(columns: Floats) -> Scaler:
    """(x - least) / range"""
    return _linear(columns[:, 0], columns[:, -1] - columns[:, 0])


def robust(columns: Floats) -> Scaler:
    """(x - median) / interquartile range"""
    lower, median, upper = np.percentile(columns, [25, 50, 75], axis=1)
    return _linear(median, upper - lower)


def quantile(columns: Floats) -> Scaler:
    """The share of training rows below x."""
    shares = np.linspace(0, 1, min(1000, columns.shape[1]))
    return partial(shares_below, quantiles=np.percentile(columns, 100 * shares, axis=1).T.copy())


def none(columns: Floats) -> Scaler:
    """x"""
    return unchanged


@dataclass(frozen=True)
class Scaling:
    label: str
    fit: Callable[[Floats], Scaler]
    is_linear: bool = True


SCALINGS: dict[str, Scaling] = {
    "standard": Scaling("Standard", standard),
    "minmax": Scaling("Min-max", minmax),
    "robust": Scaling("Robust", robust),
    "quantile": Scaling("Quantile", quantile, is_linear=False),
    "none": Scaling("None", none),
}


def _linear(centre: Floats, spread: Floats) -> Scaler:
    # A spread of mere rounding, as between a filled mean and its equal, is no spread.
    is_flat = spread <= np.finfo(float).eps * np.abs(centre)
    return partial(_rescaled, centre=centre.copy(), spread=np.where(is_flat, 1.0, spread))


def _rescaled(numbers: Floats, centre: Floats, spread: Floats) -> Floats:
    centred = numbers - centre
    centred /= spread
    return centred
