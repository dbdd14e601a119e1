"""Sparse scores under any geometry, by the loop of a sparse matrix product.

Two rows that share no column are as far apart as their scores against zero add up to. Each shared
column then corrects that sum, so a query reads only the columns that it has.

The margin. The sums are in float64, with u = 2⁻⁵³. Let t bound the stored values of both rows
together, h be the score's power, and Q and X the rows' scores against zero. The errors come to at
most 2(t + 16)·u·(Q + X + s), and X ≤ max(1, 2ʰ⁻¹)·(Q + s). So r = 2(t + 16)·u·(2 + 2ʰ) and a = r·Q.
In `inverted`'s measurement, Q = X = 1 and s ≤ 4, so r = 0 and a = 8(t + 16)·u. Where the score is
the largest difference, the estimate is a floor under it, and every candidate is measured.
"""

from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats
from knncore.search.kernels.arrays import SparseRows, kernel_rows
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.block_scores import score_power, takes_largest
from knncore.search.kernels.distance import NO_BOUND, POWERS, SQUARES, Distance
from knncore.search.kernels.postings import column_lists, postings_per_row


class SparseScorer:
    dtype: type = np.float64
    unit = 1.0
    rows_at_once = 1

    def __init__(self, points: sparse.csr_array, distance: Distance) -> None:
        rows = kernel_rows(points)
        self._lists = column_lists(rows, points.shape[1])
        self._longest = int(np.diff(points.indptr).max())
        self._norms = np.empty(points.shape[0])
        _score_against_zero(rows, distance, self._norms)
        self.pace = 1 + 3 * postings_per_row(self._lists, points.shape[0])

    def estimate(
        self, queries: Any, first: int, distance: Distance, lines: Any, errors: Floats
    ) -> float:
        panel = SparseRows(queries.starts[first : first + len(errors) + 1], *queries[1:])
        return _score(self._lists, self._norms, self._longest, panel, distance, lines, errors)


@inlined
def _term(distance: Distance, diff: float, column: int) -> float:
    diff = min(abs(diff), distance.caps[column]) if len(distance.caps) else abs(diff)
    if distance.kind == SQUARES:
        return diff * diff
    return diff ** score_power(distance) if distance.kind == POWERS else diff


@kernel
def _score_against_zero(rows: SparseRows, distance: Distance, norms: Floats) -> None:
    for row in range(len(norms)):
        norm = 0.0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            term = _term(distance, rows.values[entry], rows.columns[entry])
            norm = max(norm, term) if takes_largest(distance) else norm + term
        norms[row] = norm


@kernel
def _score(
    lists: SparseRows,
    norms: Floats,
    longest: int,
    queries: SparseRows,
    distance: Distance,
    lines: Floats,
    errors: Floats,
) -> float:
    _score_against_zero(queries, distance, errors)
    terms = longest
    for query in range(len(errors)):
        terms = max(terms, longest + queries.starts[query + 1] - queries.starts[query])
    rounding = (terms + 16) * 2.0**-52 * (2 + 2 ** score_power(distance))
    for query in range(len(errors)):
        if takes_largest(distance):
            _floor_largest(lists, norms, queries, query, errors[query], distance, lines[query])
        else:
            _sum_terms(lists, norms, queries, query, errors[query], distance, lines[query])
        errors[query] *= rounding
    # A floor is no measurement. A margin this wide makes `rerank` take one.
    return 1e-9 if takes_largest(distance) else rounding


@inlined
def _sum_terms(
    lists: SparseRows,
    norms: Floats,
    queries: SparseRows,
    query: int,
    norm: float,
    distance: Distance,
    line: Floats,
) -> None:
    for row in range(len(norms)):
        line[row] = norms[row] + norm
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        column, asked = queries.columns[entry], queries.values[entry]
        alone = _term(distance, asked, column)
        for posting in range(lists.starts[column], lists.starts[column + 1]):
            row, value = unsigned(lists.columns[unsigned(posting)]), lists.values[unsigned(posting)]
            line[row] += (
                _term(distance, asked - value, column) - _term(distance, value, column) - alone
            )
    if distance.kind == POWERS:
        # Where a power overflowed, all that is known is that the score is not negative.
        for row in range(len(norms)):
            line[row] = line[row] if abs(line[row]) < NO_BOUND else 0.0


@inlined
def _floor_largest(
    lists: SparseRows,
    norms: Floats,
    queries: SparseRows,
    query: int,
    norm: float,
    distance: Distance,
    line: Floats,
) -> None:
    """The largest difference is at least either row's peak, unless the other has that column."""
    for row in range(len(norms)):
        line[row] = max(norms[row], norm)
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        column, asked = queries.columns[entry], queries.values[entry]
        for posting in range(lists.starts[column], lists.starts[column + 1]):
            row, value = lists.columns[posting], lists.values[posting]
            if _term(distance, max(abs(asked), abs(value)), column) >= line[row]:
                line[row] = _term(distance, asked - value, column)
