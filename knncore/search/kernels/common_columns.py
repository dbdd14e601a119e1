"""The commonest columns of sparse rows, held dense so that SIMD can multiply them.

A list costs the square of its column's share of the rows, so a few words such as "the" would take
nearly all of a search's time.
"""

from typing import NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.arrays import SparseRows
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import LANES, aligned, broadcast, load, store

UNRELATED = 2.0
"""The reduced distance between two unit rows that share no column."""
RUN = 4 * LANES
"""The rows that are multiplied at once, which keeps several sums under way."""
# For a rarer column, reading the zeros from memory takes as long as following its list.
_LEAST_SHARE = 0.2


class CommonColumns(NamedTuple):
    fewest_rows: int
    """A column is common if this many rows have it."""
    columns: Ints
    values: Floats
    """[run, place in `columns`, row in the run], padded with zeros."""


def common_columns(lists: SparseRows, size: int) -> CommonColumns:
    fewest = max(RUN, int(_LEAST_SHARE * size))
    columns = np.flatnonzero(np.diff(lists.starts) >= fewest)
    common = CommonColumns(fewest, columns, aligned((-(-size // RUN), len(columns), RUN)))
    common.values[:] = 0
    _fill(lists, common)
    return common


def common_part(common: CommonColumns, rows: SparseRows) -> SparseRows:
    """The rows' values in the common columns, numbered by place."""
    kept = np.flatnonzero(np.isin(rows.columns, common.columns))
    places = np.searchsorted(common.columns, rows.columns[kept])
    return SparseRows(np.searchsorted(kept, rows.starts), places, rows.values[kept])


@kernel
def _fill(lists: SparseRows, common: CommonColumns) -> None:
    for place, column in enumerate(common.columns):
        for posting in range(lists.starts[column], lists.starts[column + 1]):
            row = lists.columns[posting]
            common.values[row // RUN, place, row % RUN] = lists.values[posting]


@inlined
def score_common(values: Floats, queries: SparseRows, first: int, lines: Floats) -> None:
    """Fill a line for each query from `first` with 2 - 2 q·x, over the common columns."""
    for run in range(len(values)):
        for line in range(len(lines)):
            a = b = c = d = broadcast(UNRELATED)
            for entry in range(queries.starts[first + line], queries.starts[first + line + 1]):
                at = (run * values.shape[1] + queries.columns[unsigned(entry)]) * RUN
                weight = -2 * queries.values[unsigned(entry)]
                a, b = a + load(values, at) * weight, b + load(values, at + LANES) * weight
                c = c + load(values, at + 2 * LANES) * weight
                d = d + load(values, at + 3 * LANES) * weight
            for offset, scores in enumerate((a, b, c, d)):
                store(lines[line], run * RUN + offset * LANES, scores)
