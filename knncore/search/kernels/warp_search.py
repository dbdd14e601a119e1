"""The nearest series under dynamic time warping.

LB_Keogh puts a floor under every series' sum. Series are warped in float32 from the lowest floor
up, until a floor passes the K-th best, and those that may be among the nearest again in float64.

The margin bounds the distance, not its square. Let u = 2⁻²⁴, w be the length, and m the query's
largest centred value. Rounding moves a difference δ by at most u(2m + |δ|). A path has under 2w of
them, so r = (2w + 16)·u and a = √(2w)·(3um + 2⁻⁶⁰) hold for every path, hence for the best, and for
its floors.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.backend.jit import inlined, kernel
from knncore.search.kernels.backend.simd import (
    LANES,
    aligned,
    broadcast,
    in_blocks,
    larger,
    load,
    smaller,
    store,
)
from knncore.search.kernels.distance import NO_BOUND, Distance, Ties
from knncore.search.kernels.rerank import Margin, collect_nearest, padded
from knncore.search.kernels.sorting import sort_into
from knncore.search.kernels.top_k import Output, TopK, append, finish_query, new_top_k, tighten
from knncore.search.kernels.warp_batch import Batch, fill_batch, new_batch, warp_batch
from knncore.space.warping import band, power_of_two

# Stored values are scaled to under 2³⁰. A query far past them could overflow float32.
_STORED_EXPONENT = 30
_FAR = 2.0**50
_EXACT_EXPONENT = 490
_CENTRE_SAMPLE = 128
_FIRST_ROUND = 8 * LANES


class StoredSeries(NamedTuple):
    """The series from the shortest to the longest, each padded with NaN."""

    groups: Ints
    lengths: Ints
    exact: Floats
    peak: float
    centre: float
    scale: float
    rough: Floats
    """Less the centre and times the scale, in float32."""
    blocks: Floats
    """The same, as [block, step, lane]."""


def store_series(values: Floats, lengths: Ints) -> StoredSeries:
    groups, steps = np.argsort(lengths, kind="stable"), values.shape[1]
    exact = aligned((len(values), padded(steps)))
    exact[:, :steps], lengths = values[groups], lengths[groups]
    # Any centre is right. One amid the values keeps the margin small.
    centre = float(np.median(values[:: -(-len(values) // _CENTRE_SAMPLE)]))
    low, high = float(values.min()), float(values.max())
    scale = power_of_two(max(high - centre, centre - low), _STORED_EXPONENT)
    exact[np.arange(exact.shape[1]) >= lengths[:, None]] = np.nan
    rough = aligned(exact.shape, np.float32)
    np.multiply(exact - centre, scale, out=rough, casting="same_kind")
    peak = max(high, -low)
    return StoredSeries(groups, lengths, exact, peak, centre, scale, rough, in_blocks(rough))


class Envelope(NamedTuple):
    """The least and the greatest of the query's values that each step of a series may meet."""

    query: Floats
    """With its first and last values repeated, from a whole width before it."""
    low: Floats
    high: Floats
    band: Ints
    """The one that `low` and `high` are for."""


class Scratch(NamedTuple):
    rough: Batch
    exact: Batch
    envelope: Envelope
    floors: Floats
    """One for each stored series, and infinity once that has been taken."""
    taken: TopK
    sorted_floors: Floats
    sorted_rows: Ints


def new_scratch(stored: StoredSeries, counts: Ints) -> Scratch:
    size, width = stored.exact.shape
    query, low, high = np.zeros((3, 5 * width), np.float32)
    return Scratch(
        new_batch(width, np.float32),
        new_batch(width, np.float64),
        Envelope(query, low, high, np.empty(2, np.int64)),
        aligned((padded(size),), np.float32),
        new_top_k(1, counts),
        np.empty(size),
        np.empty(size, np.int32),
    )


@kernel
def search_series(
    stored: StoredSeries,
    queries: Floats,
    lengths: Ints,
    window: float,
    scratch: Scratch,
    distance: Distance,
    top_k: TopK,
    output: Output,
) -> int:
    for query in range(len(queries)):
        series = queries[query, : lengths[query]]
        relative, absolute = _place_query(stored, series, scratch)
        _find_floors(stored, len(series), window, scratch)
        size, looked = _propose(stored, len(series), window, relative, absolute, scratch, top_k)
        _measure(stored, series, window, scratch.exact, top_k, size)
        if finish_query(top_k, distance, size, output, query, looked):
            break
    return query + 1


@inlined
def _place_query(stored: StoredSeries, series: Floats, scratch: Scratch) -> tuple[float, float]:
    """Round the query to float32. Returns the relative and absolute error of a rough distance."""
    rough, envelope, width = scratch.rough.query, scratch.envelope, stored.exact.shape[1]
    peak = 0.0
    for step in range(len(series)):
        value = (series[step] - stored.centre) * stored.scale
        peak = max(peak, abs(value))
        rough[step] = min(max(value, -_FAR), _FAR)
    for step in range(3 * width):
        envelope.query[step] = rough[min(max(step - width, 0), len(series) - 1)]
    envelope.band[0] = -1
    relative = (2 * width + 16) * 2.0**-24
    if peak > _FAR or relative > 0.1:
        # So wide a margin rules nothing out.
        return 0.1, _FAR**2
    return relative, math.sqrt(2 * width) * (3 * 2.0**-24 * peak + 2.0**-60)


@inlined
def _widen(envelope: Envelope, width: int, behind: int, ahead: int) -> None:
    """Make the envelope that of this band, by doubling the span that each entry covers."""
    if envelope.band[0] == behind and envelope.band[1] == ahead:
        return
    envelope.band[0], envelope.band[1] = behind, ahead
    low, high, span, wanted = envelope.low, envelope.high, 1, behind + ahead + 1
    for step in range(0, width + wanted, LANES):
        store(low, step, load(envelope.query, width - behind + step))
        store(high, step, load(low, step))
    while span < wanted:
        shift = min(span, wanted - span)
        span += shift
        for step in range(0, width + wanted - span, LANES):
            store(low, step, smaller(load(low, step), load(low, step + shift)))
            store(high, step, larger(load(high, step), load(high, step + shift)))


@inlined
def _outside(envelope: Envelope, step: int, values: Any) -> Any:
    """How far each value lies outside the envelope. It is 0 for NaN."""
    at = np.uint64(step)
    return larger(larger(values - envelope.high[at], broadcast(envelope.low[at]) - values), 0.0)


@inlined
def _find_floors(stored: StoredSeries, steps: int, window: float, scratch: Scratch) -> None:
    """LB_Keogh: a path meets each step of a series at least once, and within the envelope."""
    envelope, (size, width) = scratch.envelope, stored.exact.shape
    for first in range(0, size, LANES):
        shortest, longest = stored.lengths[first], stored.lengths[min(first + LANES, size) - 1]
        # The query leads the shortest series most, unless the window grows more with the longest.
        behind, ahead = band(window, steps, longest)
        _widen(envelope, width, behind, max(ahead, band(window, steps, shortest)[1]))
        even = odd = broadcast(np.float32(0))
        for step in range(0, longest, 2):
            at = first * width + step * LANES
            gaps = _outside(envelope, step, load(stored.blocks, at))
            even = even + gaps * gaps
            gaps = _outside(envelope, step + 1, load(stored.blocks, at + LANES))
            odd = odd + gaps * gaps
        store(scratch.floors, first, even + odd)


@inlined
def _propose(
    stored: StoredSeries,
    steps: int,
    window: float,
    relative: float,
    absolute: float,
    scratch: Scratch,
    top_k: TopK,
) -> tuple[int, int]:
    """Collect the rows that may be among the nearest. Returns their number, and the rows warped."""
    # With this added to each distance, the absolute error becomes a part of the relative one.
    offset, ties = absolute / relative, Ties(1 + 3 * relative, 0.0)
    size, bound, reach, looked = 0, NO_BOUND, np.inf, 0
    batch, rows, wanted = scratch.rough, scratch.sorted_rows, max(_FIRST_ROUND, 4 * top_k.k)
    while looked < len(rows):
        taken = _take_lowest(scratch, wanted)
        for first in range(0, taken, LANES):
            if scratch.sorted_floors[first] > reach:
                return size, looked
            members = rows[first : min(first + LANES, taken)]
            longest, behind, ahead = fill_batch(
                batch, stored.rough, stored.lengths, members, 1.0, steps, window
            )
            _floor_each_row(batch, scratch.envelope, longest, behind, ahead)
            warp_batch(batch, steps, longest, behind, ahead, reach)
            looked, before = looked + len(members), size
            for lane, row in enumerate(members):
                total = batch.ends[stored.lengths[row] - 1, lane]
                if total <= reach:
                    size = append(top_k, size, math.sqrt(np.float64(total)) + offset, row)
            if size > before and size >= top_k.k:
                size, bound, _ = tighten(top_k, ties, size, bound)
                reach = (bound - offset) ** 2
        wanted *= 4
    return size, looked


@inlined
def _take_lowest(scratch: Scratch, wanted: int) -> int:
    """Sort the lowest floors that are left, with their rows. Returns how many there are."""
    room = scratch.taken
    lowest = TopK(wanted, room.counts, room.rdists, room.groups, room.sort_scratch)
    taken, _ = collect_nearest(scratch.floors, Margin(0.0, 0.0, 1.0), lowest)
    floors, rows = scratch.sorted_floors[:taken], scratch.sorted_rows[:taken]
    sort_into(room.rdists, room.groups, room.sort_scratch, floors, rows)
    for row in rows:
        scratch.floors[row] = np.inf
    return taken


@inlined
def _floor_each_row(
    batch: Batch, envelope: Envelope, longest: int, behind: int, ahead: int
) -> None:
    width, rest = len(batch.series), broadcast(np.float32(0))
    _widen(envelope, width, behind, ahead)
    for step in range(longest, width + 1):
        store(batch.floors, step * LANES, rest)
    for step in range(longest - 1, -1, -1):
        gaps = _outside(envelope, step, load(batch.series, step * LANES))
        rest = rest + gaps * gaps
        store(batch.floors, step * LANES, rest)


@inlined
def _measure(
    stored: StoredSeries,
    series: Floats,
    window: float,
    batch: Batch,
    top_k: TopK,
    size: int,
) -> None:
    """Turn the rows that were proposed into groups, at their exact distances."""
    peak = stored.peak
    for value in series:
        peak = max(peak, abs(value))
    scale = power_of_two(peak, _EXACT_EXPONENT)
    for step in range(len(series)):
        batch.query[step] = series[step] * scale
    for first in range(0, size, LANES):
        members = top_k.groups[first : min(first + LANES, size)]
        longest, behind, ahead = fill_batch(
            batch, stored.exact, stored.lengths, members, scale, len(series), window
        )
        warp_batch(batch, len(series), longest, behind, ahead, np.inf)
        for lane, row in enumerate(members):
            total = batch.ends[stored.lengths[row] - 1, lane]
            append(top_k, first + lane, math.sqrt(total) / scale, stored.groups[row])
