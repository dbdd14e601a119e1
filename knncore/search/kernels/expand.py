"""From the nearest groups to exactly K row numbers."""

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.kernels.backend.jit import inlined, kernel, unsigned
from knncore.space.geometry import TIE_TOLERANCE


@kernel
def expand_groups(
    queries: Ints,
    starts: Ints,
    groups: Ints,
    found: Floats,
    members: tuple[Ints, Ints],
    distances: Floats,
    rows: Ints,
) -> None:
    member_starts, member_rows = members
    k = rows.shape[1]
    for query in range(len(queries)):
        line, distance_line = rows[queries[query]], distances[queries[query]]
        own = slice(starts[query], starts[query + 1])
        near, near_groups = found[own], groups[own]
        filled, tied = 0, False
        for entry in range(len(near) - 1):
            tied |= near[unsigned(entry + 1)] <= near[entry] * (1 + TIE_TOLERANCE)
        if len(member_starts) > len(member_rows):
            # With no copies, each group is the row of its own number.
            for entry in range(k):
                line[entry], distance_line[entry] = near_groups[entry], near[entry]
            filled = k
        for entry in range(len(near) if filled < k else 0):
            group = unsigned(near_groups[entry])
            first, count = member_starts[group], member_starts[group + unsigned(1)]
            for member in range(first, min(count, first + k - filled)):
                line[unsigned(filled)] = member_rows[unsigned(member)]
                distance_line[unsigned(filled)] = near[entry]
                filled += 1
        if tied:
            _lowest_rows_first(near, near_groups, members, distance_line[k - 1], line)


@inlined
def _lowest_rows_first(
    near: Floats, groups: Ints, members: tuple[Ints, Ints], kth: float, line: Ints
) -> None:
    """Fill the line again, by insertion in row order within each run of tied distances."""
    member_starts, member_rows = members
    filled, run_start, run_end = 0, 0, -1.0
    for entry in range(len(near)):
        if run_end < np.inf and near[entry] >= kth * (1 - TIE_TOLERANCE):
            run_start, run_end = filled, np.inf
        elif near[entry] > run_end:
            run_start, run_end = filled, near[entry] * (1 + TIE_TOLERANCE)
        for member in range(member_starts[groups[entry]], member_starts[groups[entry] + 1]):
            row, slot = member_rows[member], filled
            if slot == len(line):
                if row > line[-1]:
                    break
                slot -= 1
            filled = slot + 1
            while slot > run_start and line[slot - 1] > row:
                line[slot] = line[slot - 1]
                slot -= 1
            line[slot] = row
