"""Labelling identical rows with a hash table, and sorting rows by their labels."""

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.arrays import SparseRows
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def sort_by_label(labels: Ints, starts: Ints, order: Ints) -> None:
    """A stable counting sort: fill `order`, and `starts` (zeros) with where each label begins."""
    for label in labels:
        starts[label] += 1
    for label in range(1, len(starts)):
        starts[label] += starts[label - 1]
    for position in range(len(labels) - 1, -1, -1):
        starts[labels[position]] -= 1
        order[starts[labels[position]]] = position


@inlined
def _hash(column: int, value: float) -> np.uint64:
    """A row's hash is the sum of these, which the CPU can work on side by side."""
    # Adding zero turns -0.0 into 0.0. The shifts bring a round number's few high bits down.
    bits = np.float64(value + 0.0).view(np.uint64) + unsigned(column)
    bits = (bits ^ (bits >> unsigned(32))) * _GOLDEN
    return (bits ^ (bits >> unsigned(29))) * _GOLDEN


@inlined
def _slot(state: np.uint64, table: Ints) -> int:
    return int(np.int64(state >> unsigned(32))) & (len(table) - 1)


@inlined
def _equal(left: Floats | Ints, right: Floats | Ints) -> bool:
    same = len(left) == len(right)
    for position in range(len(left) if same else 0):
        same &= left[position] == right[position]
    return same


@kernel
def label_dense(points: Floats, hashes: Ints, table: Ints, of_row: Ints) -> int:
    for row in range(len(points)):
        state = np.uint64(0)
        for column in range(points.shape[1]):
            state += _hash(column, points[row, column])
        hashes[row] = state
    count = 0
    for row in range(len(points)):
        slot = _slot(hashes[row], table)
        while table[slot] >= 0:
            twin = table[slot]
            if hashes[twin] == hashes[row] and _equal(points[twin], points[row]):
                break
            slot = (slot + 1) & (len(table) - 1)
        count = _join(row, slot, count, table, of_row)
    return count


@kernel
def label_sparse(points: SparseRows, hashes: Ints, table: Ints, of_row: Ints) -> int:
    starts, columns, values = points
    count = 0
    for row in range(len(of_row)):
        own = slice(starts[row], starts[row + 1])
        state = np.uint64(0)
        for entry in range(starts[row], starts[row + 1]):
            state += _hash(columns[unsigned(entry)], values[unsigned(entry)])
        hashes[row] = state
        slot = _slot(state, table)
        while table[slot] >= 0:
            twin = table[slot]
            if hashes[twin] == state:
                other = slice(starts[twin], starts[twin + 1])
                if _equal(columns[own], columns[other]) and _equal(values[own], values[other]):
                    break
            slot = (slot + 1) & (len(table) - 1)
        count = _join(row, slot, count, table, of_row)
    return count


@inlined
def _join(row: int, slot: int, count: int, table: Ints, of_row: Ints) -> int:
    """Put a row in its slot's group, or open a new one. Returns the number of groups."""
    if table[slot] >= 0:
        of_row[row] = of_row[table[slot]]
        return count
    table[slot], of_row[row] = row, count
    return count + 1
