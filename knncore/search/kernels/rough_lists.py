"""Sparse unit rows by column, in few bytes, for estimating cosines. How a column is held depends on
the share of the rows that have it, since following its list costs the square of that share.

- A rare column is a list for each tile of rows. An entry is a float32 whose low bits give way
  to the row's place in the tile.
- A common column is dense, so that SIMD can multiply it. It keeps a float32's high sixteen bits.
- A full column, such as a number beside a text, can bring all rows so close that only differences
  tell them apart. It is dense in float32, less its centre.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints
from knncore.search.kernels.arrays import SparseRows, kernel_rows
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import LANES, aligned
from knncore.search.kernels.postings import count_columns
from knncore.threads import ordered_map

RUN = 4 * LANES
"""The rows that are read at once, which keeps several sums under way."""
RARE = -1

_COMMON_SHARE = 0.1
# A common column is full if nearly every row has it, or if its mean square is this large.
_FULL_SHARE = 0.95
_FULL_WEIGHT = 0.03
# A small tile's sums stay in the fastest cache, but each tile needs a start for every column.
_TILES = (2**14, 2**15, 2**16)
_SAMPLE = 128
# No value is stored smaller, so that none vanishes, and no product of two.
_TINY = 2.0**-60


class RoughLists(NamedTuple):
    tile: int
    starts: Ints
    """[tile, column]: where a list starts, after the tile's `offsets`. The next one ends it."""
    offsets: Ints
    entries: Ints
    places: Ints
    """Of each column: RARE, or its place among the full columns and then the common ones."""
    common: Ints
    """[place, row]"""
    full: Floats
    """[place, row], and then, if there are any, each row's squared length in the other columns."""
    centres: Floats
    """Of each full column."""


def rough_lists(points: sparse.csr_array) -> RoughLists:
    rows, (size, width), stored = kernel_rows(points), points.shape, points.nnz
    tile = next((each for each in _TILES if size // each * width <= stored // 2), _TILES[-1])
    firsts = range(0, size, tile)
    counts = np.zeros((len(firsts), width + 1), np.int32)

    def count(at: int) -> None:
        own = slice(rows.starts[firsts[at]], rows.starts[min(firsts[at] + tile, size)])
        count_columns(rows.columns[own], counts[at, 1:])

    list(ordered_map(count, range(len(firsts))))
    totals = counts.sum(axis=0, dtype=np.int32)[1:]
    dense = np.flatnonzero(totals >= max(RUN, _COMMON_SHARE * size))
    sample = points[:: -(-size // _SAMPLE)][:, dense].toarray() if len(dense) else np.empty((1, 0))
    is_full = (totals[dense] >= _FULL_SHARE * size) | (np.mean(sample**2, axis=0) >= _FULL_WEIGHT)
    fulls, places = int(is_full.sum()), np.full(width, RARE, np.int32)
    places[dense[np.argsort(~is_full, kind="stable")]] = np.arange(len(dense))
    counts[:, 1 + dense] = 0

    length = -(-size // RUN) * RUN
    offsets = np.r_[0, counts.sum(axis=1).cumsum()]
    lists = RoughLists(
        tile,
        counts,
        offsets,
        np.empty(offsets[-1], np.uint32),
        places,
        aligned((len(dense) - fulls, length), np.uint16),
        aligned((fulls + (fulls > 0), length), np.float32),
        # Any centre is right. One amid the values keeps the margin small.
        np.sort(sample[:, is_full], axis=0)[len(sample) // 2].copy(),
    )
    list(ordered_map(lambda at: _fill_tile(rows, lists, at), range(len(firsts))))
    return lists


@inlined
def rough(value: float) -> np.float32:
    return np.float32(value if abs(value) >= _TINY else _TINY)


@inlined
def _ending_in(value: float, low: int, unit: int) -> int:
    """The bits of the float32 nearest the value that leave `low` when divided by `unit`."""
    bits = int(np.int64(np.float32(rough(value)).view(np.uint32)))
    return (bits - low + (unit >> 1)) & -unit | low


@kernel
def _fill_tile(rows: SparseRows, lists: RoughLists, tile: int) -> None:
    """`starts` comes as the lengths of the lists, one place on, and serves as their cursors."""
    starts, entries = lists.starts[tile, 1:], lists.entries[lists.offsets[tile] :]
    first, fulls, total = tile * lists.tile, len(lists.centres), 0
    for column in range(len(starts)):
        starts[column], total = total, total + starts[column]
    lists.common[:, first : first + lists.tile] = 0
    for place in range(len(lists.full)):
        blank = -lists.centres[place] if place < fulls else 0.0
        lists.full[place, first : first + lists.tile] = blank
    for row in range(first, min(first + lists.tile, len(rows.starts) - 1)):
        rest = 0.0
        for entry in range(unsigned(rows.starts[row]), unsigned(rows.starts[row + 1])):
            column, value = unsigned(rows.columns[entry]), rows.values[entry]
            place = lists.places[column]
            if place == RARE:
                slot = unsigned(starts[column])
                entries[slot] = _ending_in(value, row - first, lists.tile)
                starts[column] += 1
            elif place >= fulls:
                half = _ending_in(value, 0, 2**16) >> 16
                lists.common[unsigned(place - fulls), unsigned(row)] = half
            else:
                lists.full[unsigned(place), unsigned(row)] = value - lists.centres[place]
                continue
            rest += value * value
        if fulls:
            lists.full[fulls, row] = rest
