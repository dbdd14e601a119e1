"""How the search kernels are compiled, and how arrays are handed to them."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from knncore.arrays import Floats, Ints, Points

# Kernels allocate nothing, so they can do without numba's reference counts (`_nrt`), which would
# cost an atomic operation each time an array is passed on.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "_nrt": False}
INLINED: Any = {**_OPTIONS, "forceinline": True}

kernel = njit(**_OPTIONS, cache=True)
inlined = njit(**INLINED, no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""A part of a kernel, compiled and cached within it. Python can't call one."""

unsigned: Any = np.uint64
"""Around an index in a hot loop, it spares the test for counting from the end."""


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


def kernel_rows(points: Points) -> Any:
    """Points as kernels take them: a read-only array, or `SparseRows`."""
    if isinstance(points, np.ndarray):
        return read_only(points, np.float64)
    return SparseRows(
        read_only(points.indptr, np.int64),
        read_only(points.indices, np.int32),
        read_only(points.data, np.float64),
    )


def take_rows(points: Points, rows: Ints) -> Points:
    """A copy of some rows. `take` is several times faster than indexing on narrow arrays."""
    return points.take(rows, axis=0) if isinstance(points, np.ndarray) else points[rows]
