"""Sparse scores under any geometry, by the loop of a sparse matrix product.

Two rows that share no column are as far apart as their scores against zero add up to. Each shared
column then corrects that sum, so a query reads only the columns that it has.
"""

from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats
from knncore.search.kernels import SparseRows, inlined, kernel, kernel_rows, unsigned
from knncore.search.postings import column_lists, postings_per_row
from knncore.search.ruler import NO_BOUND, POWERS, SQUARES, Ruler
from knncore.search.scan import score_power, takes_largest


class SparseScorer:
    dtype: type = np.float64
    unit = 1.0
    rows_at_once = 1

    def __init__(self, points: sparse.csr_array, ruler: Ruler) -> None:
        rows = kernel_rows(points)
        self._lists = column_lists(rows, points.shape[1])
        self._longest = int(np.diff(points.indptr).max())
        self._wholes = np.empty(points.shape[0])
        _score_against_zero(rows, ruler, self._wholes)
        self.pace = 1 + 3 * postings_per_row(self._lists, points.shape[0])

    def estimate(self, queries: Any, first: int, ruler: Ruler, lines: Any, errors: Floats) -> float:
        panel = SparseRows(queries.starts[first : first + len(errors) + 1], *queries[1:])
        return _score(self._lists, self._wholes, self._longest, panel, ruler, lines, errors)


@inlined
def _term(ruler: Ruler, gap: float, column: int) -> float:
    gap = min(abs(gap), ruler.caps[column]) if len(ruler.caps) else abs(gap)
    if ruler.kind == SQUARES:
        return gap * gap
    return gap ** score_power(ruler) if ruler.kind == POWERS else gap


@kernel
def _score_against_zero(rows: SparseRows, ruler: Ruler, wholes: Floats) -> None:
    for row in range(len(wholes)):
        whole = 0.0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            term = _term(ruler, rows.values[entry], rows.columns[entry])
            whole = max(whole, term) if takes_largest(ruler) else whole + term
        wholes[row] = whole


@kernel
def _score(
    lists: SparseRows,
    wholes: Floats,
    longest: int,
    queries: SparseRows,
    ruler: Ruler,
    lines: Floats,
    errors: Floats,
) -> float:
    _score_against_zero(queries, ruler, errors)
    terms = longest
    for query in range(len(errors)):
        terms = max(terms, longest + queries.starts[query + 1] - queries.starts[query])
    rounding = (terms + 16) * 2.0**-52 * (2 + 2 ** score_power(ruler))
    for query in range(len(errors)):
        if takes_largest(ruler):
            _floor_largest(lists, wholes, queries, query, errors[query], ruler, lines[query])
        else:
            _sum_terms(lists, wholes, queries, query, errors[query], ruler, lines[query])
        errors[query] *= rounding
    # A floor is no measurement. A margin this wide makes `sift` take one.
    return 1e-9 if takes_largest(ruler) else rounding


@inlined
def _sum_terms(
    lists: SparseRows,
    wholes: Floats,
    queries: SparseRows,
    query: int,
    whole: float,
    ruler: Ruler,
    line: Floats,
) -> None:
    for row in range(len(wholes)):
        line[row] = wholes[row] + whole
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        column, asked = queries.columns[entry], queries.values[entry]
        alone = _term(ruler, asked, column)
        for posting in range(lists.starts[column], lists.starts[column + 1]):
            row, value = unsigned(lists.columns[unsigned(posting)]), lists.values[unsigned(posting)]
            line[row] += _term(ruler, asked - value, column) - _term(ruler, value, column) - alone
    if ruler.kind == POWERS:
        # Where a power overflowed, all that is known is that the score is not negative.
        for row in range(len(wholes)):
            line[row] = line[row] if abs(line[row]) < NO_BOUND else 0.0


@inlined
def _floor_largest(
    lists: SparseRows,
    wholes: Floats,
    queries: SparseRows,
    query: int,
    whole: float,
    ruler: Ruler,
    line: Floats,
) -> None:
    """The largest gap is at least either row's largest value, unless the other has that column."""
    for row in range(len(wholes)):
        line[row] = max(wholes[row], whole)
    for entry in range(queries.starts[query], queries.starts[query + 1]):
        column, asked = queries.columns[entry], queries.values[entry]
        for posting in range(lists.starts[column], lists.starts[column + 1]):
            row, value = lists.columns[posting], lists.values[posting]
            if _term(ruler, max(abs(asked), abs(value)), column) >= line[row]:
                line[row] = _term(ruler, asked - value, column)
