"""One block of a search's answers, and the K rows that it names for each query."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.groups import RowGroups
from knncore.search.kernels import inlined, kernel, read_only
from knncore.space.geometry import TIE_TOLERANCE


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The nearest groups of the queries at positions `queries`.

    The i-th has entries `starts[i]:starts[i + 1]` of `groups` and `distances`, in ascending
    distance: every group up to the K-th row, and every group that ties with that row.
    """

    queries: Ints
    starts: Ints
    groups: Ints
    distances: Floats
    looked_at: int = 0
    """How many groups the index looked at, summed over these queries."""


def write_rows(found: Neighbours, members: RowGroups, distances: Floats, rows: Ints) -> None:
    """Fill the block's lines of `distances` and `rows`, the lowest rows first among ties."""
    groups = (read_only(members.starts, np.int64), read_only(members.rows, np.int32))
    _write_rows(found.queries, found.starts, found.groups, found.distances, groups, distances, rows)


@kernel
def _write_rows(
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
        end = starts[query + 1]
        # What ties with the K-th row is one run, wherever the runs before it would have ended.
        last_run = found[end - 1] * (1 - 3 * TIE_TOLERANCE)
        filled = run_start = 0
        run_end = -1.0
        kth = np.inf
        for entry in range(starts[query], end):
            distance, group = found[entry], groups[entry]
            if distance >= last_run and kth == np.inf:
                kth = _kth_distance(found, groups, member_starts, entry, end, k - filled)
            if distance > run_end or (run_end < np.inf and distance >= kth * (1 - TIE_TOLERANCE)):
                tied = distance >= kth * (1 - TIE_TOLERANCE)
                run_start, run_end = filled, np.inf if tied else distance * (1 + TIE_TOLERANCE)
            for member in range(member_starts[group], member_starts[group + 1]):
                row, slot = member_rows[member], filled
                while slot > run_start and line[slot - 1] > row:
                    if slot < k:
                        line[slot], distance_line[slot] = line[slot - 1], distance_line[slot - 1]
                    slot -= 1
                if slot == k:
                    break
                line[slot], distance_line[slot] = row, distance
                filled = min(filled + 1, k)


@inlined
def _kth_distance(
    found: Floats, groups: Ints, member_starts: Ints, entry: int, end: int, seats: int
) -> float:
    while entry < end - 1:
        seats -= member_starts[groups[entry] + 1] - member_starts[groups[entry]]
        if seats <= 0:
            break
        entry += 1
    return found[entry]
