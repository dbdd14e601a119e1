"""Each number's place among its column's quantiles, as scikit-learn's QuantileTransformer has it.

That one searches twice with a branch at each step, which took longer than finding the neighbours.
"""

import numpy as np

from knncore.arrays import Floats
from knncore.compiling import kernels_of

_kernel = kernels_of([__file__], nogil=True, error_model="numpy")


def shares_below(numbers: Floats, quantiles: Floats) -> Floats:
    """From 0 to 1. `quantiles` has an ascending row of evenly spaced ones for each column."""
    columns = np.array(numbers.T, np.float64, order="C")
    _to_shares(columns, quantiles)
    return columns.T


@_kernel
def _to_shares(columns: Floats, quantiles: Floats) -> None:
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
