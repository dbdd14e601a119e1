"""Dynamic time warping from one query to a batch of sixteen series, one in each lane.

A row of the table of sums is a step of the series, and a column is a step of the query. Past its
end a series is NaN, which is never within a bound and which `larger` and `smaller` pass over.
"""

from typing import Any, NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.backend.jit import inlined
from knncore.search.kernels.backend.simd import (
    LANES,
    aligned,
    at_most,
    broadcast,
    larger,
    load,
    smaller,
    store,
    transpose,
)
from knncore.space.warping import band

# Each sum waits for the one before it, so this many rows are filled together.
_STRIP = 4


class Batch(NamedTuple):
    """Room to warp in one precision. Each array from `series` on has a vector for each entry."""

    query: Floats
    lengths: Ints
    series: Floats
    bands: Floats
    """How far the query may be behind each series, and then how far ahead."""
    barriers: Floats
    """For each lead of the query, from the lowest: 0 inside the band, and infinity outside."""
    floors: Floats
    """For each row, a floor under what it and the later rows add to the sum."""
    sums: Floats
    """The last row that was filled, from the column before the first."""
    ends: Floats
    """The last column."""


def new_batch(width: int, dtype: type) -> Batch:
    """For series of up to `width` steps, a multiple of the lanes."""
    sizes = (width, 2, 2 * (width + _STRIP), width + 1, width + 1, width)
    vectors = (aligned((size, LANES), dtype) for size in sizes)
    batch = Batch(np.empty(width, dtype), np.empty(LANES, np.int64), *vectors)
    batch.floors[:] = 0
    return batch


@inlined
def fill_batch(
    batch: Batch,
    rows: Floats,
    lengths: Ints,
    members: Ints,
    scale: float,
    steps: int,
    window: float,
) -> tuple[int, int, int]:
    """Put some rows in the lanes, for a query of `steps`. Spare lanes repeat the last row.

    Returns the longest length, and the widest of the bands each way.
    """
    longest = most_behind = most_ahead = 0
    for lane in range(LANES):
        row = members[min(lane, len(members) - 1)]
        behind, ahead = band(window, steps, lengths[row])
        batch.lengths[lane] = lengths[row]
        batch.bands[0, lane], batch.bands[1, lane] = behind, ahead
        longest = max(longest, lengths[row])
        most_behind, most_ahead = max(most_behind, behind), max(most_ahead, ahead)
        for step in range(0, rows.shape[1], LANES):
            store(batch.series, (step + lane) * LANES, load(rows[row], step) * scale)
    for step in range(0, longest, LANES):
        transpose(batch.series, step * LANES)
    behinds, aheads = load(batch.bands, 0), load(batch.bands, LANES)
    for place in range(most_behind + most_ahead + 2 * _STRIP):
        lead = place - most_behind - _STRIP
        room = smaller(behinds + lead, aheads - lead)
        store(batch.barriers, place * LANES, larger(room * -np.inf, 0.0))
    return longest, most_behind, most_ahead


@inlined
def warp_batch(
    batch: Batch, steps: int, longest: int, behind: int, ahead: int, reach: float
) -> None:
    """Leave each lane's sum in `ends`, at its last step. One beyond `reach` may come out too high.

    A cell is dead once its sum, with the floor under the later rows, passes `reach` in every lane.
    Only the columns that live cells lead to are filled, and with none left the batch is abandoned.
    """
    sums, series, barriers = batch.sums, batch.series, batch.barriers
    endless = broadcast(batch.query.dtype.type(np.inf))
    store(sums, 0, broadcast(batch.query.dtype.type(0)))
    # Columns `first` to `last` of the previous row are live, and those before `filled` are written.
    first, last, filled = -1, -1, 0
    for row in range(0, longest, _STRIP):
        start, stop = max(max(first, 0), row - behind), min(steps, row + _STRIP + ahead)
        for column in range(filled, stop):
            store(sums, (column + 1) * LANES, endless)
        limit = load(batch.floors, (row + _STRIP) * LANES) * -1.0 + reach
        w, x = load(series, row * LANES), load(series, (row + 1) * LANES)
        y, z = load(series, (row + 2) * LANES), load(series, (row + 3) * LANES)
        a = b = c = d = endless
        diagonal = load(sums, start * LANES)
        store(sums, start * LANES, endless)
        filled = start
        while filled < stop:
            value, lead = batch.query[np.uint64(filled)], (filled - row + behind + _STRIP) * LANES
            filled += 1
            above = load(sums, filled * LANES)
            a, left = _cell(w - value, load(barriers, lead), a, diagonal, above), a
            b, left = _cell(x - value, load(barriers, lead - LANES), a, left, b), b
            c, left = _cell(y - value, load(barriers, lead - 2 * LANES), b, left, c), c
            d = _cell(z - value, load(barriers, lead - 3 * LANES), c, left, d)
            store(sums, filled * LANES, d)
            diagonal = above
            if filled > last + 1 and not at_most(smaller(d, smaller(c, smaller(b, a))), limit):
                break
        for offset, end in enumerate((a, b, c, d)):
            store(batch.ends, (row + offset) * LANES, end if filled == steps else endless)
        first, last = _live_columns(sums, start, filled, limit)
        if first > last:
            for lane in range(LANES):
                if batch.lengths[lane] > row + _STRIP:
                    batch.ends[batch.lengths[lane] - 1, lane] = np.inf
            return


@inlined
def _live_columns(sums: Floats, start: int, stop: int, limit: Any) -> tuple[int, int]:
    """The first and the last. With none, the first comes after the last."""
    while start < stop and not at_most(load(sums, (start + 1) * LANES), limit):
        start += 1
    while start < stop and not at_most(load(sums, stop * LANES), limit):
        stop -= 1
    return start, stop - 1


@inlined
def _cell(difference: Any, barrier: Any, latest: Any, diagonal: Any, other: Any) -> Any:
    """Of the three cells that lead here, `latest` is the last to be ready."""
    return (difference * difference + barrier) + smaller(smaller(other, diagonal), latest)
