"""Sparse rows turned on their side: for each column, the rows that have it and their values."""

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.arrays import SparseRows
from knncore.search.kernels.backend.jit import kernel, unsigned
from knncore.threads import ordered_map, thread_count

_PART_VALUES = 100_000


def column_lists(rows: SparseRows, width: int) -> SparseRows:
    """The transpose, with each thread placing its own run of rows."""
    size, stored = len(rows.starts) - 1, len(rows.values)
    parts = max(1, min(thread_count(), stored // max(_PART_VALUES, width)))
    cuts = np.linspace(0, size, parts + 1).astype(np.int64)
    counts = np.zeros((parts, width), np.int64)
    for part in range(parts):
        count_columns(
            rows.columns[rows.starts[cuts[part]] : rows.starts[cuts[part + 1]]], counts[part]
        )
    starts = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    cursors = starts[:-1] + counts.cumsum(axis=0) - counts
    members, values = np.empty(stored, np.int32), np.empty(stored)

    def place(part: int) -> None:
        _place(rows, cuts[part], cuts[part + 1], cursors[part], members, values)

    list(ordered_map(place, range(parts)))
    return SparseRows(starts, members, values)


def postings_per_row(lists: SparseRows, size: int) -> float:
    """The entries of the lists that a query like the stored rows reads, for each stored row."""
    return float(np.square(np.diff(lists.starts) / size).sum())


@kernel
def count_columns(columns: Ints, counts: Ints) -> None:
    for column in columns:
        counts[unsigned(column)] += 1


@kernel
def _place(
    rows: SparseRows, first: int, last: int, cursors: Ints, members: Ints, values: Floats
) -> None:
    for row in range(first, last):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column = unsigned(rows.columns[unsigned(entry)])
            slot = unsigned(cursors[column])
            members[slot], values[slot] = row, rows.values[unsigned(entry)]
            cursors[column] += 1
