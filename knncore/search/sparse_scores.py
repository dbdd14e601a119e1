"""Scores of sixteen sparse queries against every stored row, reading each stored value once.

A row's score is the sum over its own columns, plus what the query holds outside them. The latter
is the query's whole score against zero, less the part of it inside those columns.
"""

from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints
from knncore.search.kernels import SparseRows, inlined, kernel, kernel_rows, unsigned
from knncore.search.lanes import LANES, aligned, load, spread, store
from knncore.search.ruler import NO_BOUND, Ruler
from knncore.search.scan import LARGEST_SUMMED_P, add_gaps


class SparseScorer:
    dtype: type = np.float64
    unit = 1.0
    pace = 0.3

    def __init__(self, points: sparse.csr_array) -> None:
        self._points = points
        self._longest = int(np.diff(points.indptr).max())

    def estimate(self, queries: Any, first: int, ruler: Ruler, lines: Any, errors: Floats) -> float:
        starts = queries.starts[first : first + len(errors) + 1]
        table = aligned((3 + int(np.diff(starts[::LANES], append=starts[-1]).max()), LANES))
        places = np.zeros(self._points.shape[1], np.int32)
        panel = SparseRows(starts, queries.columns, queries.values)
        _score(kernel_rows(self._points), panel, ruler, places, table, lines, errors)
        rounding = (self._longest + int(np.diff(starts).max()) + 32) * 2.0**-52
        errors *= 2 * rounding
        # Where the largest gap is the score, the estimate is only a floor under it.
        if ruler.p > LARGEST_SUMMED_P:
            errors[:] = rounding = 1e-9
        return rounding


# The first lines of the table: zeros for a column that no query has, and room for two results.
_INSIDE, _COVERED, _FIRST_COLUMN = 1, 2, 3


@kernel
def _score(
    points: SparseRows,
    queries: SparseRows,
    ruler: Ruler,
    places: Ints,
    table: Floats,
    lines: Floats,
    wholes: Floats,
) -> None:
    for first in range(0, len(wholes), LANES):
        last = min(first + LANES, len(wholes))
        _tabulate(queries, first, last, ruler, places, table, wholes)
        for row in range(len(points.starts) - 1):
            inside = covered = spread(0.0)
            for entry in range(points.starts[row], points.starts[row + 1]):
                column = unsigned(points.columns[unsigned(entry)])
                asked = load(table, places[column] * LANES)
                inside = add_gaps(ruler, inside, asked - points.values[unsigned(entry)], column)
                covered = add_gaps(ruler, covered, asked, column)
            store(table, _INSIDE * LANES, inside)
            store(table, _COVERED * LANES, covered)
            for lane in range(last - first):
                own, whole = table[_INSIDE, lane], wholes[first + lane]
                outside = whole - table[_COVERED, lane]
                if ruler.p > LARGEST_SUMMED_P:
                    lines[first + lane, row] = max(own, whole) if outside > 0 else own
                else:
                    lines[first + lane, row] = min(own + outside, NO_BOUND)
        for entry in range(queries.starts[first], queries.starts[last]):
            places[queries.columns[entry]] = 0


@inlined
def _tabulate(
    queries: SparseRows,
    first: int,
    last: int,
    ruler: Ruler,
    places: Ints,
    table: Floats,
    wholes: Floats,
) -> None:
    """Give each column that these queries use a line of the table, and score them against zero."""
    used, whole = _FIRST_COLUMN, spread(0.0)
    store(table, 0, whole)
    for query in range(first, last):
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            column = queries.columns[entry]
            if not places[column]:
                store(table, used * LANES, spread(0.0))
                places[column], used = used, used + 1
            table[places[column], query - first] = queries.values[entry]
    for query in range(first, last):
        whole = spread(0.0)
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            whole = add_gaps(ruler, whole, spread(queries.values[entry]), queries.columns[entry])
        store(table, _INSIDE * LANES, whole)
        wholes[query] = table[_INSIDE, 0]
