"""Cosine search along the inverted lists of a query's columns."""

from knncore.arrays import Floats
from knncore.search.kernels.arrays import SparseRows
from knncore.search.kernels.backend.jit import kernel, unsigned
from knncore.search.kernels.common_columns import UNRELATED, CommonColumns, score_common
from knncore.search.kernels.distance import Distance
from knncore.search.kernels.rerank import Margin, rerank
from knncore.search.kernels.top_k import Output, TopK, finish_query


@kernel
def search_lists(
    lists: SparseRows,
    common: CommonColumns,
    points: SparseRows,
    queries: SparseRows,
    in_common: SparseRows,
    margin: Margin,
    lines: Floats,
    distance: Distance,
    top_k: TopK,
    output: Output,
) -> int:
    """`in_common` is the queries' `common_part`, which is scored for a panel of them at once."""
    count = len(queries.starts) - 1
    for query in range(count):
        if query % len(lines) == 0:
            score_common(common.values, in_common, query, lines[: count - query])
        line = lines[query % len(lines)]
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            column, weight = queries.columns[entry], 2 * queries.values[entry]
            start, end = lists.starts[column], lists.starts[column + 1]
            if end - start < common.fewest_rows:
                for posting in range(start, end):
                    group = unsigned(lists.columns[unsigned(posting)])
                    line[group] -= weight * lists.values[unsigned(posting)]
        touched = 0
        for group in range(len(line)):
            touched += line[group] != UNRELATED
        size = rerank(line, margin, points, queries, query, distance, top_k)
        if finish_query(top_k, distance, size, output, query, touched):
            break
    return query + 1
