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
from knncore.compiling import kernels_of
from knncore.space.transforms import unchanged

Scaler = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Scaling:
    label: str
    fit: Callable[[Floats], Scaler]
    is_linear: bool = True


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
    """The fraction of training rows below x."""
    levels = np.linspace(0, 1, min(1000, columns.shape[1]))
    quantiles = np.percentile(columns, 100 * levels, axis=1).T.copy()
    return partial(_quantile_transform, quantiles=quantiles)


def none(columns: Floats) -> Scaler:
    """x"""
    return unchanged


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


def _quantile_transform(numbers: Floats, quantiles: Floats) -> Floats:
    """As scikit-learn's QuantileTransformer, which takes longer than finding the neighbours.

    `quantiles` has an ascending row of evenly spaced ones for each column.
    """
    columns = np.array(numbers.T, np.float64, order="C")
    _to_fractions(columns, quantiles)
    return columns.T


@kernels_of([__file__], nogil=True, error_model="numpy")
def _to_fractions(columns: Floats, quantiles: Floats) -> None:
    steps = quantiles.shape[1] - 1
    for column in range(len(columns)):
        values, own = columns[column], quantiles[column]
        # A number that equals several quantiles takes the middle of them.
        middles = (np.searchsorted(own, own) + np.arange(steps + 1)) / 2
        # Bisecting for all rows at once leaves no branch to mispredict.
        places, size = np.zeros(len(values), np.uint32), steps
        while size > 1:
            half = np.uint32(size // 2)
            for row in range(len(values)):
                places[row] += half * (own[places[row] + half] <= values[row])
            size -= half
        for row, value in enumerate(values):
            at = places[row]
            if value <= own[0] or value >= own[-1]:
                values[row] = value > own[0]
            elif value == own[at]:
                values[row] = middles[at] / steps
            else:
                values[row] = (at + (value - own[at]) / (own[at + 1] - own[at])) / steps
