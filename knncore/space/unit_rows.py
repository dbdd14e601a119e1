"""Weighted rows at unit length, on which cosine distance is half the squared Euclidean one.

An all-zero row has no direction, and is at distance 1 from everything. So two columns are added:
an all-zero training row points along the first, and an all-zero query along the second.
"""

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.compiling import kernels_of


def unit_rows(points: Points, weights: Floats, are_queries: bool = False) -> Points:
    rows, width = points.shape
    spare = width + are_queries
    if isinstance(points, np.ndarray):
        units = np.zeros((rows, width + 2))
        np.multiply(points, weights, out=units[:, :width])
        # Dividing by the peak first keeps the squares from underflowing.
        peaks = np.abs(units).max(axis=1)
        units /= np.where(peaks == 0, 1.0, peaks)[:, None]
        units[:, spare] = peaks == 0
        return units / np.sqrt(np.square(units).sum(axis=1, keepdims=True))
    given = points.indptr.astype(np.int64), points.indices.astype(np.int32), points.data.copy()
    return sparse.csr_array(_sparse_unit_rows(*given, weights.copy(), spare), (rows, width + 2))


@kernels_of([__file__], nogil=True)
def _sparse_unit_rows(
    old_starts: Ints, old_columns: Ints, old_values: Floats, weights: Floats, spare: int
) -> tuple[Floats, Ints, Ints]:
    room = len(old_values) + len(old_starts)
    values, columns = np.empty(room), np.empty(room, np.int32)
    starts, end = np.zeros(len(old_starts), np.int32), 0
    for row in range(len(starts) - 1):
        peak = total = 0.0
        for entry in range(old_starts[row], old_starts[row + 1]):
            columns[end] = old_columns[entry]
            values[end] = old_values[entry] * weights[old_columns[entry]]
            peak = max(peak, abs(values[end]))
            end += values[end] != 0
        if peak == 0:
            columns[end], values[end], peak, end = spare, 1.0, 1.0, end + 1
        for entry in range(starts[row], end):
            values[entry] /= peak
            total += values[entry] ** 2
        for entry in range(starts[row], end):
            values[entry] /= np.sqrt(total)
        starts[row + 1] = end
    return values[:end], columns[:end], starts
