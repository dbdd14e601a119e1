"""The naive search: one distance at a time."""

from typing import Any

from knncore.search.kernels.backend.jit import kernel
from knncore.search.kernels.distance import NO_BOUND, Distance, rdist_between
from knncore.search.kernels.top_k import Output, TopK, append, finish_query, tighten


@kernel
def search_all(points: Any, queries: Any, distance: Distance, top_k: TopK, output: Output) -> int:
    for query in range(len(output.starts) - 1):
        size, bound, limit = 0, NO_BOUND, top_k.k
        for group in range(len(top_k.counts)):
            rdist = rdist_between(distance, queries, query, points, group, False)
            if rdist <= bound:
                size = append(top_k, size, rdist, group)
            if size >= limit:
                size, bound, limit = tighten(top_k, distance.ties, size, bound)
        if finish_query(top_k, distance, size, output, query, len(top_k.counts)):
            break
    return query + 1
