"""The linear map under which Mahalanobis distance is Euclidean."""

import numpy as np

from knncore.arrays import Floats
from knncore.compiling import kernels_of
from knncore.errors import KNNError

MAX_WHITENED_COLUMNS = 1_000
# A direction with less than this share of the largest variance is rounding, not data.
_FLAT = 1e-12


def whitening_matrix(points: Floats) -> Floats:
    """W such that W Wᵀ is the pseudo-inverse of the sample covariance.

    Of all such W this is the symmetric one, whose columns still stand for the features, so that
    each feature has a share of the distance.
    """
    rows, width = points.shape
    check_whitened_width(width)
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


def check_whitened_width(width: int) -> None:
    if width > MAX_WHITENED_COLUMNS:
        raise KNNError(
            f"The mahalanobis metric doesn't suit {width:,} columns, counting one for each "
            f"category value: its limit is {MAX_WHITENED_COLUMNS:,}. Choose another metric, or "
            "leave columns out."
        )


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
