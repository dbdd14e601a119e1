"""A caller's own function of two rows, applied to each query and every point."""

import numpy as np
from numba import njit
from numba.extending import is_jitted

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.space.geometry import PairFunction

# A formula such as 1 - cos can come out this far below 0 by rounding.
_ROUNDING = 1e-12
_CACHED_VALUES = 2_048


def measure_with(function: PairFunction, points: Floats, queries: Floats, lines: Floats) -> None:
    """A function that numba compiled runs in a compiled loop, without the GIL."""
    (_compiled_loop if is_jitted(function) else _loop)(function, points, queries, lines)
    found = lines[: len(queries), : len(points)]
    if not -_ROUNDING <= found.min() <= found.max() < np.inf:
        wrong = found[~((found >= -_ROUNDING) & (found < np.inf))][0]
        raise KNNError(
            f"The metric function returned {wrong}. Make it return a finite number, 0 or more, "
            "for every pair of rows."
        )


def _loop(function: PairFunction, points: Floats, queries: Floats, lines: Floats) -> None:
    run = max(1, _CACHED_VALUES // points.shape[1])
    for start in range(0, len(points), run):
        # Copies, so that a function which writes to its arguments can't corrupt the index.
        rows, asked = points[start : start + run].copy(), queries.copy()
        for query in range(len(asked)):
            one, line = asked[query], lines[query, start:]
            for row in range(len(rows)):
                line[row] = function(one, rows[row])


# Compiled anew for each function, which no other process could name, so it is not cached.
_compiled_loop = njit(nogil=True)(_loop)
