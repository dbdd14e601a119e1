"""Cosine search along the inverted lists of a query's columns."""

from knncore.arrays import Floats
from knncore.search.kernels.arrays import SparseRows
from knncore.search.kernels.backend.jit import kernel, unsigned
from knncore.search.kernels.distance import Distance
from knncore.search.kernels.rerank import Margin, rerank
from knncore.search.kernels.top_k import Output, TopK, finish_query

# The reduced distance between two unit rows that share no column.
_UNRELATED = 2.0


@kernel
def search_lists(
    lists: SparseRows,
    points: SparseRows,
    queries: SparseRows,
    margin: Margin,
    line: Floats,
    distance: Distance,
    top_k: TopK,
    output: Output,
) -> int:
    for query in range(len(queries.starts) - 1):
        for group in range(len(line)):
            line[group] = _UNRELATED
        touched = 0
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            column, weight = queries.columns[entry], 2 * queries.values[entry]
            for posting in range(lists.starts[column], lists.starts[column + 1]):
                group = unsigned(lists.columns[unsigned(posting)])
                touched += line[group] == _UNRELATED
                line[group] -= weight * lists.values[unsigned(posting)]
        size = rerank(line, margin, points, queries, query, distance, top_k)
        if finish_query(top_k, distance, size, output, query, touched):
            break
    return query + 1
