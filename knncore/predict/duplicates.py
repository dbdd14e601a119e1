"""Near-duplicates: the groups that chains of rows within a radius of each other make."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.predict.distinct import DistinctRows, nearest_others
from knncore.predict.trained import Trained
from knncore.progress import Progress, silent
from knncore.space.geometry import TIE_TOLERANCE

DEFAULT_SHARE = 0.1
"""The default radius, as a share of the usual distance."""
# More than one, so that the usual distance holds where every row has a near-copy or two.
_NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class NearestRows:
    """Each distinct row's few nearest others. One search serves every radius."""

    distances: Floats
    rows: Ints

    @property
    def usual_distance(self) -> float:
        """The median distance from a distinct row to its fifth nearest."""
        return float(np.median(self.distances[:, -1])) if self.distances.size else 0.0


def nearest_rows(trained: Trained, progress: Progress | None = None) -> NearestRows:
    distinct = DistinctRows(trained)
    k = min(_NEIGHBOURS, len(distinct) - 1)
    return NearestRows(*nearest_others(distinct.index, distinct.queries, k, progress))


def duplicate_groups(
    trained: Trained,
    nearest: NearestRows,
    radius: float | None = None,
    progress: Progress | None = None,
) -> list[Ints]:
    """The training rows of each group of two or more, ascending, in order of their first rows."""
    if radius is None:
        radius = DEFAULT_SHARE * nearest.usual_distance
    if isinstance(radius, bool) or not isinstance(radius, Real) or not 0 <= radius < math.inf:
        raise KNNError(f"The radius is {radius!r}. Give a distance, 0 or more.")
    distinct, reach = DistinctRows(trained), float(radius) * (1 + TIE_TOLERANCE)
    is_near = nearest.distances <= reach
    labels = _joined(np.arange(len(distinct)), is_near.nonzero()[0], nearest.rows[is_near])
    crowded = np.flatnonzero(is_near.all(axis=1))
    labels = _join_crowded(distinct, labels, crowded, reach, progress or silent)

    of_row = labels[distinct.groups.of_row]
    rows = np.flatnonzero(np.bincount(of_row)[of_row] > 1)
    rows = rows[np.argsort(of_row[rows], kind="stable")]
    groups = np.split(rows, np.flatnonzero(np.diff(of_row[rows])) + 1) if len(rows) else []
    return sorted(groups, key=lambda group: group[0])


def _join_crowded(
    distinct: DistinctRows, labels: Ints, crowded: Ints, reach: float, progress: Progress
) -> Ints:
    """Add the links between rows that both have more near rows than were listed.

    Two groups differ in some bit of their numbers. So for each bit, the rows on one side look for
    their nearest on the other, until nothing joins. Listing every pair would be quadratic.
    """
    before, done = None, 0.0
    while True:
        groups, numbers = np.unique(labels[crowded], return_inverse=True)
        if len(groups) in (0, 1, before):
            return labels
        before = len(groups)
        for bit in range((before - 1).bit_length()):
            progress(done := done + (1 - done) / 20)
            is_set = (numbers >> bit) & 1 == 1
            asking, others = crowded[is_set], crowded[~is_set]
            distances, rows = distinct.index_of(others).query(distinct.queries[asking], 1)
            is_near = distances[:, 0] <= reach
            labels = _joined(labels, asking[is_near], others[rows[is_near, 0]])


def _joined(labels: Ints, first: Ints, second: Ints) -> Ints:
    """The labels, with the groups of each pair of rows made one."""
    links = (np.ones(len(first), bool), (labels[first], labels[second]))
    graph = sparse.coo_array(links, shape=(len(labels), len(labels)))
    return connected_components(graph, directed=False)[1][labels]
