"""Points and queries as callers give them, checked and brought to the index's form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Points
from knncore.errors import KNNError
from knncore.limits import MAX_MAGNITUDE
from knncore.space.transforms import tidy


@dataclass(frozen=True, eq=False)
class Intake:
    """How an index takes queries. Without `embed`, they come already checked and embedded."""

    width: int
    is_sparse: bool
    embed: Callable[[Points], Points] | None = None

    def accept(self, queries: Any) -> Points:
        if self.embed or not (isinstance(queries, np.ndarray) or sparse.issparse(queries)):
            queries = checked_points(queries, "queries")
        if queries.shape[1:] != (self.width,):
            raise KNNError(
                f"The queries have {queries.shape[-1]} columns, but the index was built on "
                f"{self.width}. Give the same columns in the same order."
            )
        if sparse.issparse(queries) != self.is_sparse:
            queries = tidy(queries) if self.is_sparse else queries.toarray()
        return self.embed(queries) if self.embed and queries.shape[0] else queries


def checked_points(given: Any, name: str) -> Points:
    """Any array-like or scipy sparse matrix as `Points`, if it is a table of ordinary numbers."""
    try:
        points = given if sparse.issparse(given) else np.asarray(given)
        if points.dtype.kind in "cmM":
            raise TypeError(f"their type is {points.dtype}")
        points = (
            _as_csr(points) if sparse.issparse(points) else np.asarray(points, float, order="C")
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise KNNError(
            f"The {name} are not a table of real numbers: {error}. Give rows of equal length, or "
            "use KNNClassifier or KNNRegressor for text, categories and missing values."
        ) from error
    if points.ndim != 2 or points.shape[1] == 0:
        raise KNNError(
            f"The {name} have shape {points.shape}. Give a table with one row a point and at "
            "least one column, such as [[1.0, 2.0]]."
        )
    _check_values(points, name)
    return points


def _as_csr(given: Any) -> sparse.csr_array:
    """Tidy CSR, copied only if it needs tidying."""
    points = sparse.csr_array(given, dtype=np.float64)
    return (
        points
        if points.ndim == 2 and points.has_canonical_format and points.data.all()
        else tidy(points)
    )


def _check_values(points: Points, name: str) -> None:
    values = points.ravel() if isinstance(points, np.ndarray) else points.data
    if values.min(initial=0) >= -MAX_MAGNITUDE and values.max(initial=0) <= MAX_MAGNITUDE:
        return
    position = int(np.argmin(np.abs(values) <= MAX_MAGNITUDE))
    if isinstance(points, np.ndarray):
        row, column = divmod(position, points.shape[1])
    else:
        row = int(np.searchsorted(points.indptr, position, side="right")) - 1
        column = points.indices[position]
    raise KNNError(
        f"The {name} hold {values[position]} in row {row}, column {column}. Every value must be "
        f"a finite number within ±{MAX_MAGNITUDE:g}. Fill it, rescale it or drop the row."
    )
