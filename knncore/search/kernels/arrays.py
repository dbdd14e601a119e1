"""How arrays are handed to the kernels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knncore.arrays import Floats, Ints, Points


class SparseRows(NamedTuple):
    """A CSR matrix as kernels take it, with the same index types whatever scipy chose."""

    starts: Ints
    columns: Ints
    values: Floats


def read_only(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """A C-ordered view that can't be written, so that all inputs share one compiled kernel."""
    view: NDArray[Any] = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def kernel_rows(points: Points | SparseRows) -> Any:
    """Points as kernels take them: a read-only array, or `SparseRows` of such arrays.

    Nothing is copied a second time. Call it at each use, since pickling makes arrays writable.
    """
    if isinstance(points, np.ndarray):
        return read_only(points, np.float64)
    parts = points if isinstance(points, tuple) else (points.indptr, points.indices, points.data)
    return SparseRows(*map(read_only, parts, (np.int64, np.int32, np.float64)))


def take_rows(points: Points, rows: Ints) -> Points:
    """A copy of some rows. `take` is several times faster than indexing on narrow arrays."""
    return points.take(rows, axis=0) if isinstance(points, np.ndarray) else points[rows]
