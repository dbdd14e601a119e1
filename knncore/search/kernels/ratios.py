"""Canberra, Bray-Curtis and Jaccard distances from each query to every point.

Each is made of two sums over the columns, `top` and `bottom`:

    Canberra     top                     with top = Σ w |a - b| / (|a| + |b|)
    Bray-Curtis  top / bottom            with top = Σ w |a - b| and bottom = Σ w |a + b|
    Jaccard      2 top / (top + bottom)  with the same sums, of values that are 0 or 1
"""

import sys

from knncore.arrays import Floats
from knncore.search.kernels.arrays import SparseRows
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.search.kernels.backend.simd import (
    LANES,
    broadcast,
    larger,
    load,
    magnitude,
    smaller,
    store,
)

CANBERRA, BRAY_CURTIS, JACCARD = range(3)
KINDS = {"canberra": CANBERRA, "braycurtis": BRAY_CURTIS, "jaccard": JACCARD}

# The least divisor, which makes 0 / 0 come to 0 without a branch.
_TINY = sys.float_info.min
# Bray-Curtis is infinite between opposite rows, and a vote needs a finite distance.
_FARTHEST = 1e100
# A sum that cancels to under this share of its parts has lost digits, and is taken again.
_CANCELLED = 1e-2


@kernel
def measure_blocks(
    kind: int, weights: Floats, blocks: Floats, queries: Floats, lines: Floats
) -> None:
    """Dense points, sixteen at a time."""
    width = len(weights)
    # A run of blocks stays in the cache while every query of the panel reads it.
    run = max(1, 128 // width)
    for start in range(0, len(blocks), run):
        for query in range(len(queries)):
            for block in range(start, min(start + run, len(blocks))):
                top = bottom = broadcast(0.0)
                for column in range(width):
                    a, b = load(blocks, (block * width + column) * LANES), queries[query, column]
                    if kind == CANBERRA:
                        size = magnitude(a) + max(abs(b), _TINY)
                        top = top + magnitude(a - b) / size * weights[column]
                    else:
                        top = top + magnitude(a - b) * weights[column]
                        bottom = bottom + magnitude(a + b) * weights[column]
                if kind == JACCARD:
                    top = (top + top) / larger(top + bottom, _TINY)
                elif kind == BRAY_CURTIS:
                    top = smaller(top / larger(bottom, _TINY), _FARTHEST)
                store(lines[query], block * LANES, top)


@kernel
def measure_pairs(
    kind: int, weights: Floats, points: SparseRows, queries: SparseRows, lines: Floats
) -> None:
    """The definition: one pair of rows at a time."""
    for query in range(len(queries.starts) - 1):
        for row in range(len(points.starts) - 1):
            lines[query, row] = _between(kind, weights, queries, query, points, row)


@kernel
def sums_against_zero(kind: int, weights: Floats, rows: SparseRows, sums: Floats) -> None:
    """Each row's `top` against a row of zeros. Where `bottom` counts, it is the same."""
    for row in range(len(sums)):
        total = 0.0
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            total += _terms(kind, weights[rows.columns[entry]], rows.values[entry], 0.0)[0]
        sums[row] = total


@kernel
def measure_lists(
    kind: int,
    weights: Floats,
    points: SparseRows,
    lists: SparseRows,
    point_sums: Floats,
    queries: SparseRows,
    query_sums: Floats,
    bottoms: Floats,
    lines: Floats,
) -> None:
    """Sparse points: both rows' sums against zero, corrected for each column that they share."""
    for query in range(len(query_sums)):
        tops = lines[query]
        for row in range(len(point_sums)):
            tops[row] = bottoms[row] = point_sums[row] + query_sums[query]
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            column, a = queries.columns[entry], queries.values[entry]
            weight = weights[column]
            alone = _terms(kind, weight, a, 0.0)[0]
            for posting in range(lists.starts[column], lists.starts[column + 1]):
                row, b = lists.columns[unsigned(posting)], lists.values[unsigned(posting)]
                top, bottom = _terms(kind, weight, a, b)
                counted = alone + _terms(kind, weight, 0.0, b)[0]
                tops[unsigned(row)] += top - counted
                bottoms[unsigned(row)] += bottom - counted
        for row in range(len(point_sums)):
            least = tops[row] if kind == CANBERRA else min(tops[row], bottoms[row])
            if least < _CANCELLED * (point_sums[row] + query_sums[query]):
                tops[row] = _between(kind, weights, queries, query, points, row)
            else:
                tops[row] = _ratio(kind, tops[row], bottoms[row])


@inlined
def _terms(kind: int, weight: float, a: float, b: float) -> tuple[float, float]:
    if kind == CANBERRA:
        return weight * (abs(a - b) / max(abs(a) + abs(b), _TINY)), 0.0
    return weight * abs(a - b), weight * abs(a + b)


@inlined
def _ratio(kind: int, top: float, bottom: float) -> float:
    if kind == JACCARD:
        return 2 * top / max(top + bottom, _TINY)
    return top if kind == CANBERRA else min(top / max(bottom, _TINY), _FARTHEST)


@inlined
def _between(
    kind: int, weights: Floats, left: SparseRows, i: int, right: SparseRows, j: int
) -> float:
    a, a_end, b, b_end = left.starts[i], left.starts[i + 1], right.starts[j], right.starts[j + 1]
    top = bottom = 0.0
    while a < a_end or b < b_end:
        in_left = b == b_end or (a < a_end and left.columns[a] <= right.columns[b])
        in_right = a == a_end or (b < b_end and right.columns[b] <= left.columns[a])
        weight = weights[left.columns[a] if in_left else right.columns[b]]
        x, y = left.values[a] if in_left else 0.0, right.values[b] if in_right else 0.0
        terms = _terms(kind, weight, x, y)
        top, bottom = top + terms[0], bottom + terms[1]
        a, b = a + in_left, b + in_right
    return _ratio(kind, top, bottom)
