"""Identical rows collapse into one group, so that thousands of ties cost one distance."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Ints, Points
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.hashing import label_dense, label_sparse, sort_by_label


@dataclass(frozen=True, eq=False)
class RowGroups:
    """Groups of identical rows, numbered by first appearance.

    Row r is in group `of_row[r]`. Group i has `counts[i]` members, which are
    `rows[starts[i]:starts[i + 1]]`, ascending.
    """

    of_row: Ints
    starts: Ints
    rows: Ints
    counts: Ints

    @property
    def first_rows(self) -> Ints:
        """One row to stand for each group."""
        return self.rows[self.starts[:-1]]


def group_rows(points: Points) -> RowGroups:
    """Find the identical rows, by hashing."""
    size = points.shape[0]
    hashes = np.empty(size, np.uint64)
    table = np.full(2 << size.bit_length(), -1, np.int32)
    of_row = np.empty(size, np.int32)
    label = label_dense if isinstance(points, np.ndarray) else label_sparse
    count = label(kernel_rows(points), hashes, table, of_row)
    starts, rows = np.zeros(count + 1, np.int64), np.empty(size, np.int32)
    sort_by_label(of_row, starts, rows)
    return RowGroups(of_row, starts, rows, np.diff(starts).astype(np.int32))
