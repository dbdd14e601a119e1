"""One block of a search's results, and the K rows that it names for each query."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.search.groups import RowGroups
from knncore.search.kernels.arrays import read_only
from knncore.search.kernels.expand import expand_groups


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
    expand_groups(
        found.queries, found.starts, found.groups, found.distances, groups, distances, rows
    )
