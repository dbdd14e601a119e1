"""Transforms of points that the metrics share. Equal rows always become equal points."""

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.compiling import kernels_of
from knncore.errors import KNNError
from knncore.threads import ordered_map, thread_count

_MAX_WHITENED_COLUMNS = 1_000
# A direction with less than this fraction of the largest variance is rounding, not data.
_FLAT = 1e-12
_PART_VALUES = 100_000


def unchanged(points: Points) -> Points:
    return points


def middle(points: Floats) -> Floats:
    """Each column's middle value: a centre that neither row order nor an outlier moves."""
    half = len(points) // 2
    return np.array([np.partition(column, half)[half] for column in points.T])


def tidy(points: sparse.sparray) -> sparse.csr_array:
    """A float64 CSR copy with sorted indices and no stored zeros."""
    points = sparse.csr_array(points, dtype=np.float64, copy=True)
    points.sum_duplicates()
    points.eliminate_zeros()
    return points


def stretched(points: Points, centre: Floats | None, factors: Floats) -> Points:
    """Each column times its factor, about a centre if there is one."""
    if isinstance(points, np.ndarray):
        return (points if centre is None else points - centre) * factors
    points = points.copy()
    points.data *= factors[points.indices]
    points.eliminate_zeros()
    return points


def coded(points: Floats, values: list[Floats], factors: Floats) -> Floats:
    """Each value as its rank among the column's training values, or -1 if it isn't one."""
    codes = np.empty_like(points)
    for column, known in enumerate(values):
        ranks = np.searchsorted(known, points[:, column]).clip(max=len(known) - 1)
        codes[:, column] = np.where(known[ranks] == points[:, column], ranks, -1)
    return codes * factors


def centred_rows(points: Floats, weights: Floats) -> Floats:
    """Each row less its own weighted mean. A row that varies only by rounding becomes zeros."""
    shifted = points - points.min(axis=1, keepdims=True)
    is_flat = shifted.max(axis=1) <= 8 * np.finfo(float).eps * np.abs(points).max(axis=1)
    shifted[is_flat] = 0
    return shifted - (shifted * weights).sum(axis=1, keepdims=True) / weights.sum()


def presence(points: Points) -> Points:
    """1 for each value that is not zero."""
    return (points != 0).astype(np.float64)


def unit_rows(points: Points, weights: Floats, are_queries: bool = False) -> Points:
    """Weighted rows of length 1, with two columns added.

    An all-zero row has no direction, and is at distance 1 from everything. So an all-zero training
    row points along the first added column, and an all-zero query along the second.
    """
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
    return _sparse_unit_rows(points, weights, spare)


def _sparse_unit_rows(points: sparse.csr_array, weights: Floats, spare: int) -> sparse.csr_array:
    rows, width = points.shape
    starts, columns = points.indptr.astype(np.int64), points.indices.astype(np.int32)
    given = np.require(points.data, np.float64, ["C", "W"]), np.array(weights, np.float64)
    values, parts = np.empty(len(columns)), min(thread_count(), 1 + len(columns) // _PART_VALUES)
    cuts = np.linspace(0, rows, parts + 1).astype(np.int64)

    def scale(part: int) -> bool:
        return _to_unit_length(starts[cuts[part] : cuts[part + 1] + 1], columns, *given, values)

    has_zeros = any(list(ordered_map(scale, range(parts))))
    # scipy would widen the columns to match wide starts.
    narrow = starts.astype(np.int32) if len(values) < 2**31 else starts
    units = sparse.csr_array((values, columns, narrow), (rows, width + 2))
    if has_zeros:
        units.eliminate_zeros()
    if not len(empty := np.flatnonzero(np.diff(units.indptr) == 0)):
        return units
    added = np.ones(len(empty)), (empty, np.full(len(empty), spare))
    return units + sparse.csr_array(added, units.shape)


@kernels_of([__file__], nogil=True, error_model="numpy")
def _to_unit_length(
    starts: Ints, columns: Ints, given: Floats, weights: Floats, values: Floats
) -> bool:
    """Fill `values` for the rows that `starts` bounds. Returns whether any of them is 0."""
    zeros = 0
    for row in range(len(starts) - 1):
        entries, total = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), 0.0
        for entry in entries:
            values[entry] = given[entry] * weights[np.uint64(columns[entry])]
            total += values[entry] ** 2
        if not 1e-200 < total < 1e200:
            # Dividing by the peak first keeps the squares in range.
            peak = total = 0.0
            for entry in entries:
                peak = max(peak, abs(values[entry]))
            for entry in entries:
                values[entry] /= peak or 1.0
                total += values[entry] ** 2
        factor = 1 / np.sqrt(total or 1.0)
        for entry in entries:
            values[entry] *= factor
            zeros += values[entry] == 0
    return zeros > 0


def whitening_matrix(points: Floats) -> Floats:
    """W such that W Wᵀ is the pseudo-inverse of the sample covariance.

    Of all such W this is the symmetric one, whose columns still stand for the features, so that
    each feature has a contribution to the distance.
    """
    rows, width = points.shape
    if width > _MAX_WHITENED_COLUMNS:
        raise KNNError(
            f"The mahalanobis metric doesn't suit {width:,} columns, counting one for each "
            f"category value: its limit is {_MAX_WHITENED_COLUMNS:,}. Choose another metric, or "
            "leave columns out."
        )
    covariance = np.atleast_2d(np.cov(points - points[0], rowvar=False, ddof=min(1, rows - 1)))
    # The rank is judged on correlations, or a column in small units would pass for flat.
    spread = np.sqrt(np.diag(covariance))
    spread[spread == 0] = 1.0
    variances, directions = np.linalg.eigh(covariance / np.outer(spread, spread))
    kept = variances > _FLAT * variances[-1]
    matrix = (directions[:, kept] / np.sqrt(variances[kept])) @ directions[:, kept].T
    matrix /= spread[:, None]
    flat, _ = np.linalg.qr(directions[:, ~kept] / spread[:, None])
    return matrix - flat @ (flat.T @ matrix)


def whiten(points: Floats, centre: Floats, matrix: Floats) -> Floats:
    return _product(np.ascontiguousarray(points - centre), np.ascontiguousarray(matrix))


@kernels_of([__file__], nogil=True)
def _product(points: Floats, matrix: Floats) -> Floats:
    # BLAS rounds a row differently by its place in the batch, which would part identical rows.
    result = np.zeros((points.shape[0], matrix.shape[1]))
    for row in range(points.shape[0]):
        for inner in range(matrix.shape[0]):
            value = points[row, inner]
            for column in range(matrix.shape[1]):
                result[row, column] += value * matrix[inner, column]
    return result
