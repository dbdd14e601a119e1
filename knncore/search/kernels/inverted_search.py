"""Cosine search along the inverted lists of a query's columns.

Rough sums, a tile of rows at a time, propose the rows that may be among the nearest. Only those are
then measured in float64.

The margin. The rough lists cut a stored value by at most ε = 2⁻⁸ of itself, and less in a small
tile. With q and x the rows' parts in those columns, 2 q·x moves by at most 2ε|q||x|. That is under
2ε|q|, and under ε(3|q|² + s), which serves where |q|² < ½. The float32 sums add (t + f +
16)·2⁻²¹·(3|q|² + s), for f full columns. Those are subtracted, so a query at d from their centres
adds 2⁻¹⁴s + 2⁻³⁰d².
"""

import math
from typing import Any, NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.arrays import SparseRows
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import (
    LANES,
    aligned,
    as_float64,
    at_most,
    broadcast,
    count_lanes,
    first_lane,
    larger,
    load,
    load_halves,
    prefetch,
    smaller,
    store,
    unequal,
)
from knncore.search.kernels.distance import Distance, Ties
from knncore.search.kernels.rerank import Margin, measured
from knncore.search.kernels.rough_lists import RARE, RUN, RoughLists, rough
from knncore.search.kernels.top_k import Output, TopK, append, finish_query, tighten

_UNRELATED = 2.0
"""The reduced distance between two unit rows that share no column."""
# The first bound comes from one row in this many.
_FIRST_PART = 10


class Query(NamedTuple):
    """Room for one query, sorted by how its columns are held."""

    values: Floats
    """In every column."""
    rare: Ints
    rare_weights: Floats
    common: Ints
    """Where each of its common columns starts."""
    common_weights: Floats
    full: Floats
    """In every full column, less its centre."""
    absent: Floats
    """What that is where a row lacks the column."""
    sums: Floats
    """For each row of a tile. They are zeros between tiles."""
    estimates: Floats
    """For one run of rows."""


def new_query(lists: RoughLists, longest: int) -> Query:
    columns, weights = np.empty((2, longest), np.int64), np.empty((2, longest), np.float32)
    sums = aligned((lists.tile,), np.float32)
    sums[:] = 0
    return Query(
        np.zeros(len(lists.places)),
        columns[0],
        weights[0],
        columns[1],
        weights[1],
        np.empty(len(lists.centres), np.float32),
        (-lists.centres).astype(np.float32),
        sums,
        aligned((RUN,), np.float32),
    )


class _Sizes(NamedTuple):
    """Of a query's parts: the counts of its rare and common columns, and three squared lengths."""

    rare: int
    common: int
    in_rare: float
    in_common: float
    from_centres: float


@kernel
def search_lists(
    lists: RoughLists,
    points: SparseRows,
    queries: SparseRows,
    terms: int,
    room: Query,
    distance: Distance,
    top_k: TopK,
    output: Output,
) -> int:
    """`terms` bounds the stored values of a query and a point together."""
    rounding = Margin(0.0, (terms + 16) * 2.0**-50, 1.0)
    for query in range(len(queries.starts) - 1):
        own = slice(queries.starts[query], queries.starts[query + 1])
        columns = queries.columns[own]
        sizes = _place_query(lists, columns, queries.values[own], room)
        size, looked = _propose(lists, room, sizes, terms, top_k)
        _prefetch_rows(points, top_k.groups[:size])
        if not size:
            size = _propose_all(lists, room, sizes.rare, len(columns) > sizes.rare, top_k)
        for slot in range(size):
            if top_k.rdists[slot] == np.inf:
                top_k.rdists[slot] = _UNRELATED
                continue
            row = top_k.groups[slot]
            score = _UNRELATED - 2 * _product(points, row, room.values)
            top_k.rdists[slot] = measured(score, rounding, points, row, queries, query, distance)
        for column in columns:
            room.values[column] = 0
        if finish_query(top_k, distance, size, output, query, looked):
            break
    return query + 1


@inlined
def _place_query(lists: RoughLists, columns: Ints, values: Floats, room: Query) -> _Sizes:
    rare = common = 0
    in_rare = in_common = from_centres = 0.0
    fulls = len(room.full)
    for place in range(fulls):
        room.full[place] = room.absent[place]
    for entry in range(len(columns)):
        column, value = columns[entry], values[entry]
        room.values[column], place = value, lists.places[column]
        prefetch(lists.starts, column)
        if place == RARE:
            room.rare[rare], room.rare_weights[rare] = column, rough(-2 * value)
            rare, in_rare = rare + 1, in_rare + value * value
        elif place >= fulls:
            room.common[common] = (place - fulls) * lists.common.shape[1]
            room.common_weights[common] = rough(-2 * value)
            common, in_common = common + 1, in_common + value * value
        else:
            room.full[place] = value - lists.centres[place]
    for value in room.full:
        from_centres += np.float64(value) ** 2
    return _Sizes(rare, common, in_rare, in_common, from_centres)


@inlined
def _margin(lists: RoughLists, sizes: _Sizes, terms: int) -> Margin:
    rounding = 2.0**-14 + (terms + len(lists.centres) + 16) * 2.0**-21
    length = sizes.in_rare + sizes.in_common
    floor = 2.0**-30 * sizes.from_centres + 2.0**-47
    if length < 0.5:
        return Margin(2.0**-8 + rounding, 3 * (2.0**-8 + rounding) * length + floor, 1.0)
    cut_off = math.sqrt(sizes.in_rare * (lists.tile * 2.0**-24) ** 2 + sizes.in_common * 2.0**-16)
    return Margin(rounding, 2 * cut_off + 3 * rounding + floor, 1.0)


@inlined
def _propose(
    lists: RoughLists, room: Query, sizes: _Sizes, terms: int, top_k: TopK
) -> tuple[int, int]:
    """Collect the rows that may be among the nearest. Returns their number and that of the rows
    that share a column. The first is 0 unless K rows are surely nearer than unrelated ones."""
    margin, rows = _margin(lists, sizes, terms), len(top_k.counts)
    if margin.relative > 0.02:
        return 0, rows
    # With this added to each estimate, the absolute error becomes a part of the relative one.
    offset, ties = margin.absolute / margin.relative, Ties(1 + 2.1 * margin.relative, 0.0)
    base = offset + sizes.in_rare + sizes.in_common + (not len(room.full))
    bound = unrelated = (_UNRELATED + offset) / ties.slack
    size, looked, limit = 0, 0, 2 * top_k.k + 4
    for tile in range(len(lists.starts)):
        first = tile * lists.tile
        _add_lists(lists, tile, room, sizes.rare)
        if tile == 0:
            bound = _first_bound(lists, room, sizes.common, base, ties, bound, top_k)
        reach = _rounded_up(bound - base)
        for run in range(0, min(lists.tile, rows - first), RUN):
            (a, b, c, d), shared = _estimate_run(lists, room, sizes.common, run, first + run)
            looked += count_lanes(shared)
            for part in range(run, run + RUN, LANES):
                store(room.sums, part, broadcast(np.float32(0)))
            if not at_most(smaller(smaller(a, b), smaller(c, d)), reach):
                continue
            for part, estimates in enumerate((a, b, c, d)):
                store(room.estimates, part * LANES, estimates)
            near = _joined(
                at_most(a, reach), at_most(b, reach), at_most(c, reach), at_most(d, reach)
            )
            while near:
                lane, near = first_lane(near), near & (near - 1)
                if first + run + lane < rows:
                    key = max(base + room.estimates[unsigned(lane)], 0.0)
                    size = append(top_k, size, key, first + run + lane)
            if size >= limit:
                size, bound, limit = tighten(top_k, ties, size, bound)
                reach = _rounded_up(bound - base)
    if size >= top_k.k:
        size, bound, limit = tighten(top_k, ties, size, bound)
    return size if bound < unrelated else 0, looked


@inlined
def _rounded_up(value: float) -> np.float32:
    return np.float32(value + 2.0**-22 * abs(value))


@inlined
def _first_bound(
    lists: RoughLists, room: Query, common: int, base: float, ties: Ties, bound: float, top_k: TopK
) -> float:
    """From the minima of disjoint sets of the first rows, which takes no branch to find."""
    sets = (top_k.k + LANES - 1) // LANES
    each = min(lists.tile, len(top_k.counts) // _FIRST_PART) // RUN // sets
    if each < 2:
        return bound
    for first in range(0, sets * RUN, RUN):
        a = b = c = d = broadcast(np.float32(np.inf))
        for run in range(first * each, (first + RUN) * each, RUN):
            (w, x, y, z), _ = _estimate_run(lists, room, common, run, run)
            a, b, c, d = smaller(a, w), smaller(b, x), smaller(c, y), smaller(d, z)
        for part, minima in enumerate((a, b, c, d)):
            store(top_k.rdists, first + part * LANES, larger(as_float64(minima) + base, 0.0))
    return tighten(top_k, ties, sets * RUN, bound)[1]


@inlined
def _add_lists(lists: RoughLists, tile: int, room: Query, rare: int) -> None:
    starts, entries = lists.starts[tile], lists.entries[lists.offsets[tile] :]
    next_starts, mask = min(tile + 1, len(lists.starts) - 1) * len(starts), lists.tile - 1
    for term in range(rare):
        prefetch(entries, starts[unsigned(room.rare[term])])
        prefetch(lists.starts, next_starts + room.rare[term])
    for term in range(rare):
        column, weight = unsigned(room.rare[term]), room.rare_weights[term]
        for at in range(unsigned(starts[column]), unsigned(starts[column + unsigned(1)])):
            entry = entries[at]
            room.sums[unsigned(entry & mask)] += weight * np.uint32(entry).view(np.float32)


@inlined
def _estimate_run(
    lists: RoughLists, room: Query, common: int, run: int, first: int
) -> tuple[tuple[Any, Any, Any, Any], int]:
    """The estimates of a run of rows from `first`, less what is the same for all, and a mask of
    the rows that share a column with the query. The run is at `run` in its tile."""
    a, b, c, d = _four(room.sums, run)
    for term in range(common):
        values, at, weight = lists.common, room.common[term] + first, room.common_weights[term]
        a, b = a + load_halves(values, at) * weight, b + load_halves(values, at + LANES) * weight
        c = c + load_halves(values, at + 2 * LANES) * weight
        d = d + load_halves(values, at + 3 * LANES) * weight
    shared = _unequal_in((a, b, c, d), np.float32(0))
    if len(room.full):
        w, x, y, z = _four(lists.full, len(room.full) * lists.full.shape[1] + first)
        a, b, c, d = a + w, b + x, c + y, d + z
    for place in range(len(room.full)):
        w, x, y, z = _four(lists.full, place * lists.full.shape[1] + first)
        value = room.full[place]
        if shared != -1 and value != room.absent[place]:
            shared |= _unequal_in((w, x, y, z), room.absent[place])
        w, x, y, z = w - value, x - value, y - value, z - value
        a, b, c, d = a + w * w, b + x * x, c + y * y, d + z * z
    return (a, b, c, d), shared


@inlined
def _four(values: Floats, at: int) -> tuple[Any, Any, Any, Any]:
    a, b = load(values, at), load(values, at + LANES)
    return a, b, load(values, at + 2 * LANES), load(values, at + 3 * LANES)


@inlined
def _unequal_in(run: tuple[Any, Any, Any, Any], value: np.float32) -> int:
    a, b, c, d = run
    return _joined(unequal(a, value), unequal(b, value), unequal(c, value), unequal(d, value))


@inlined
def _joined(a: int, b: int, c: int, d: int) -> int:
    return a | b << LANES | c << 2 * LANES | d << 3 * LANES


@inlined
def _prefetch_rows(points: SparseRows, rows: Ints) -> None:
    for row in rows:
        prefetch(points.starts, row)
    for row in rows:
        for ahead in range(0, 2 * LANES, LANES // 2):
            prefetch(points.columns, points.starts[row] + ahead)
            prefetch(points.values, points.starts[row] + ahead)


@inlined
def _propose_all(lists: RoughLists, room: Query, rare: int, has_dense: bool, top_k: TopK) -> int:
    """Collect every row, with infinity for those that surely share no column with the query."""
    for row in range(len(top_k.counts)):
        append(top_k, row, 0.0 if has_dense else np.inf, row)
    for tile in range(len(lists.starts)):
        starts, entries = lists.starts[tile], lists.entries[lists.offsets[tile] :]
        for column in room.rare[:rare]:
            for entry in entries[starts[column] : starts[column + 1]]:
                top_k.rdists[tile * lists.tile + (entry & lists.tile - 1)] = 0.0
    return len(top_k.counts)


@inlined
def _product(points: SparseRows, row: int, values: Floats) -> float:
    total = 0.0
    for entry in range(unsigned(points.starts[row]), unsigned(points.starts[row + 1])):
        total += points.values[entry] * values[unsigned(points.columns[entry])]
    return total
