"""Dynamic time warping between two series: its band, its definition and its path."""

import math
from numbers import Real

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.compiling import kernels_of
from knncore.errors import KNNError

DEFAULT_WINDOW = 0.1

_BOTH, _FIRST, _SECOND = range(3)

_kernel = kernels_of([__file__], nogil=True)


def checked_window(window: object) -> float:
    if isinstance(window, bool) or not isinstance(window, Real) or not 0 <= float(window) <= 1:
        raise KNNError(
            f"window is {window!r}. Give a share of the series' length, from 0 to 1, such as 0.1."
        )
    return float(window)


@_kernel
def band(window: float, first: int, second: int) -> tuple[int, int]:
    """How many steps a series of length `first` may be behind one of length `second`, and ahead.

    Each is floor(window × the longer length). The longer series may also lead by its extra steps,
    so that the two ends can always meet.
    """
    # In floats, 0.29 × 100 falls just short of 29.
    radius = int(window * max(first, second) + 1e-9)
    behind, ahead = radius + max(0, second - first), radius + max(0, first - second)
    return min(behind, second - 1), min(ahead, first - 1)


@_kernel
def power_of_two(peak: float, exponent: int) -> float:
    """A factor that changes no digit, and brings `peak` just under 2 to the power `exponent`."""
    return math.ldexp(1.0, min(exponent - math.frexp(peak)[1], 1000))


@_kernel
def _warp(first: Floats, second: Floats, window: float, moves: Ints) -> float:
    """The distance. `moves`, unless empty, gets each cell's last move, by place in the band."""
    behind, ahead = band(window, len(first), len(second))
    scale = power_of_two(max(np.abs(first).max(), np.abs(second).max()), 490)
    sums = np.full(len(second) + 1, np.inf)
    sums[0] = 0.0
    for i in range(len(first)):
        start = max(0, i - ahead)
        diagonal, sums[start] = sums[start], np.inf
        for j in range(start, min(len(second), i + behind + 1)):
            least, move = diagonal, _BOTH
            if sums[j + 1] < least:
                least, move = sums[j + 1], _FIRST
            if sums[j] < least:
                least, move = sums[j], _SECOND
            diagonal = sums[j + 1]
            sums[j + 1] = least + ((first[i] - second[j]) * scale) ** 2
            if len(moves):
                moves[i, j - start] = move
    return math.sqrt(sums[-1]) / scale


@_kernel
def warping_distances(
    query: Floats, series: Floats, lengths: Ints, window: float, distances: Floats
) -> None:
    """From one series to each row of `series`, of which the first `lengths` values count."""
    no_moves = np.empty((0, 0), np.int8)
    for row in range(len(series)):
        distances[row] = _warp(query, series[row, : lengths[row]], window, no_moves)


@_kernel
def warping_path(first: Floats, second: Floats, window: float) -> tuple[Ints, float]:
    """The pairs of steps that are matched, in order, and the distance along them.

    Of equally good paths it takes the one that, traced from the end, moves both series soonest.
    """
    behind, ahead = band(window, len(first), len(second))
    moves = np.zeros((len(first), min(len(second), behind + ahead + 1)), np.int8)
    distance = _warp(first, second, window, moves)
    path = np.zeros((len(first) + len(second), 2), np.int64)
    i, j, at = len(first) - 1, len(second) - 1, len(path) - 1
    while i > 0 or j > 0:
        path[at, 0], path[at, 1] = i, j
        move = moves[i, j - max(0, i - ahead)]
        i, j, at = i - (move != _SECOND), j - (move != _FIRST), at - 1
    return path[at:], distance
