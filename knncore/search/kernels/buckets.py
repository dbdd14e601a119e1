"""LSH's search: pick candidates from a query's buckets, and measure them."""

from typing import Any

from numba import types
from numba.extending import overload

from knncore.arrays import Ints
from knncore.search.kernels.backend.jit import INLINED, inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import prefetch
from knncore.search.kernels.distance import NO_BOUND, Distance, rdist_between
from knncore.search.kernels.top_k import Output, TopK, append, finish_query

# Candidates lie all over memory, so each is fetched while those before it are measured.
_FETCH_AHEAD = 3


@kernel
def search_buckets(
    tables: tuple[Ints, Ints, Ints],
    scratch: tuple[Ints, Ints, Ints],
    wanted: int,
    points: Any,
    queries: Any,
    distance: Distance,
    top_k: TopK,
    output: Output,
) -> int:
    candidates = scratch[1]
    for query in range(len(output.starts) - 1):
        count = _pick_candidates(tables, query, scratch, top_k.k, wanted)
        if count < top_k.k:
            count = len(top_k.counts)
            for group in range(count):
                candidates[group] = group
        size = 0
        for slot in range(count):
            _fetch(points, candidates[min(slot + _FETCH_AHEAD, count - 1)])
            group = candidates[slot]
            rdist = rdist_between(distance, queries, query, points, group, True)
            if rdist <= NO_BOUND:
                size = append(top_k, size, rdist, group)
        if finish_query(top_k, distance, size, output, query, count):
            break
    return query + 1


def _fetch(points: Any, row: int) -> None:
    """In a kernel, start to bring a dense row into the cache."""


@overload(_fetch, strict=False, jit_options=INLINED)
def _compiled_fetch(points: Any, row: Any) -> Any:
    def every_cache_line(points: Any, row: Any) -> None:
        for column in range(0, points.shape[1], 8):
            prefetch(points[row], column)

    return every_cache_line if isinstance(points, types.Array) else lambda points, row: None


@inlined
def _pick_candidates(
    tables: tuple[Ints, Ints, Ints],
    query: int,
    scratch: tuple[Ints, Ints, Ints],
    k: int,
    wanted: int,
) -> int:
    """List about `wanted` groups, those that share the most buckets with the query.

    Groups with equal counts are taken all or none, so that row order can't matter. A very large
    set of them is chance, and is taken only when there are too few without it.
    """
    (codes, starts, members), (collisions, candidates, levels) = tables, scratch
    for table in range(len(codes)):
        prefetch(members[table], starts[table, codes[table, query]])
    touched = 0
    for table in range(len(codes)):
        code = codes[table, query]
        for group in members[table, starts[table, code] : starts[table, code + 1]]:
            candidates[unsigned(touched)] = group
            touched += collisions[unsigned(group)] == 0
            collisions[unsigned(group)] += 1
    for level in range(len(levels)):
        levels[level] = 0
    for group in candidates[:touched]:
        levels[collisions[unsigned(group)]] += 1
    needed, count = len(levels), 0
    while needed > 1 and count < wanted:
        if count >= max(k, wanted // 4) and count + levels[needed - 1] > 3 * wanted:
            break
        needed -= 1
        count += levels[needed]
    count = 0
    for slot in range(touched):
        group = unsigned(candidates[slot])
        candidates[unsigned(count)] = group
        count += collisions[group] >= needed
        collisions[group] = 0
    return count
