"""The estimator for rows with no target: similar rows, outliers and near-duplicates.

A row's K-distance reaches its K-th distinct neighbour, and its neighbourhood is every other row
within that, ties and copies included. So no density is infinite, and row order has no part.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils.validation import check_is_fitted

from knncore.arrays import Floats, Ints, Points
from knncore.data.schema import as_table
from knncore.errors import KNNError
from knncore.limits import MAX_K, check_k
from knncore.predict.estimators import NeighborsBase
from knncore.predict.fitted import FittedState, nearest_others
from knncore.predict.training import TrainingData, without_targets
from knncore.progress import Progress, part, silent
from knncore.search import Index, Neighbours, index_points
from knncore.space.geometry import TIE_TOLERANCE
from knncore.space.metrics import MetricLike, get_metric
from knncore.threads import within_n_jobs

# At 12 bytes each. Where ties make more, the search is repeated rather than kept.
_MOST_KEPT_NEIGHBOURS = 10_000_000

_FIRST_K = 16

DEFAULT_SHARE = 0.1
"""The default radius, as a share of the usual distance."""
# More than one, so that the usual distance holds where every row has a near-copy or two.
_NEIGHBOURS = 5


def _reach(radius: object) -> float:
    """A radius, checked, and widened to take in the rows that tie with it."""
    if (
        isinstance(radius, bool)
        or not isinstance(radius, Real)
        or not 0 <= float(radius) < math.inf
    ):
        raise KNNError(f"The radius is {radius!r}. Give a distance, 0 or more.")
    return float(radius) * (1 + TIE_TOLERANCE)


def rows_within(index: Index, queries: Points, reach: float) -> tuple[Floats, Ints, Ints]:
    """The distances and numbers of the rows within reach, and where each query's start.

    Every index finds K neighbours, so the queries whose K-th is still within reach ask for more.
    """
    groups, count = index.groups, queries.shape[0]
    asking, k, pieces = np.arange(count), min(_FIRST_K, index.size), []

    def finish(found: Neighbours) -> tuple[Ints, Ints, Ints, Floats]:
        """The queries that must ask again, and the others' entries: query, group and distance."""
        is_short = (found.distances[found.starts[1:] - 1] <= reach) & (k < index.size)
        owners = np.arange(len(found.queries)).repeat(np.diff(found.starts))
        distances = found.distances[: len(owners)]
        kept = np.flatnonzero((distances <= reach) & ~is_short[owners])
        numbers = asking[found.queries]
        return numbers[is_short], numbers[owners[kept]], found.groups[kept], distances[kept]

    while len(asking):
        blocks = list(index.blocks(queries[asking], k, None, finish))
        pieces += [block[1:] for block in blocks]
        asking, k = np.sort(np.concatenate([block[0] for block in blocks])), min(4 * k, index.size)
    owners, entries, distances = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(owners, kind="stable")
    owners, entries, distances = owners[order], entries[order], distances[order]
    sizes = groups.counts[entries]
    members = np.arange(sizes.sum()) + (groups.starts[entries] - sizes.cumsum() + sizes).repeat(
        sizes
    )
    starts = np.r_[0, np.bincount(owners, sizes, count).cumsum()].astype(np.int64)
    return distances.repeat(sizes), groups.rows[members].astype(np.int64), starts


class DistinctRows:
    """Copies stand as one row. They are numbered as the `groups` of the model's index."""

    def __init__(self, state: FittedState) -> None:
        self._trained = state
        self.groups = state.index.groups
        self._first_rows = self.groups.first_rows

    def __len__(self) -> int:
        return len(self._first_rows)

    @cached_property
    def queries(self) -> Points:
        state = self._trained
        return state.space.transform(state.training.features.take(self._first_rows))

    @cached_property
    def index(self) -> Index:
        has_copies = len(self) < self._trained.index.size
        return self.index_of(np.arange(len(self))) if has_copies else self._trained.index

    def index_of(self, some: Ints) -> Index:
        space = self._trained.space
        points = space.points[self._first_rows[some]]
        return index_points(points, space.geometry, self._trained.params.algorithm)


def local_outlier_factors(state: FittedState, k: int, progress: Progress | None = None) -> Floats:
    """For each training row, its neighbours' mean density over its own."""
    distinct = DistinctRows(state)
    graph = _Neighbourhoods(distinct, min(k, len(distinct) - 1), progress)
    reaches = graph.k_distances
    if len(distinct) == 1 or not reaches.any():
        return np.ones(state.index.size)
    # Distinct rows can be at distance 0, as multiples of one row are under cosine.
    reaches = np.maximum(reaches, reaches[reaches > 0].min())
    mean_reach = graph.means(lambda rows, distances: np.maximum(reaches[rows], distances), 1)
    factors = mean_reach * graph.means(lambda rows, _: 1 / mean_reach[rows], 2)
    (progress or silent)(1.0)
    return factors[distinct.groups.of_row]


class _Neighbourhoods:
    """Every distinct row's neighbourhood, for three passes."""

    def __init__(self, distinct: DistinctRows, k: int, progress: Progress | None) -> None:
        self._distinct, self._k, self._progress = distinct, k, progress
        self._kept: list[Neighbours] | None = []
        self.k_distances = np.empty(len(distinct))
        size = 0
        for block in self._search(0):
            self.k_distances[block.queries] = block.distances[block.starts[1:] - 1]
            size += len(block.groups)
            if self._kept is not None and size <= _MOST_KEPT_NEIGHBOURS:
                # A block's arrays are views of far larger buffers.
                groups, distances = block.groups.copy(), block.distances.copy()
                self._kept.append(replace(block, groups=groups, distances=distances))
            else:
                self._kept = None

    def means(self, value: Callable[[Ints, Floats], Floats], step: int) -> Floats:
        """The mean of `value(neighbours, distances)` over each row's neighbourhood."""
        counts, means = self._distinct.groups.counts, np.empty(len(self._distinct))
        for block in self._kept or self._search(step):
            is_own = block.groups == block.queries.repeat(np.diff(block.starts))
            rows, starts = counts[block.groups] - is_own, block.starts[:-1]
            values = value(block.groups, np.where(is_own, 0, block.distances))
            totals = np.add.reduceat(rows * values, starts)
            means[block.queries] = totals / np.add.reduceat(rows, starts)
        return means

    def _search(self, step: int) -> Iterator[Neighbours]:
        progress = part(self._progress, step, 3)
        return self._distinct.index.search(self._distinct.queries, self._k + 1, progress)


@dataclass(frozen=True, eq=False)
class NearestRows:
    """Each distinct row's few nearest others. One search serves every radius."""

    distances: Floats
    rows: Ints

    @property
    def usual_distance(self) -> float:
        """The median distance from a distinct row to its fifth nearest."""
        return float(np.median(self.distances[:, -1])) if self.distances.size else 0.0


def nearest_rows(state: FittedState, progress: Progress | None = None) -> NearestRows:
    distinct = DistinctRows(state)
    k = min(_NEIGHBOURS, len(distinct) - 1)
    return NearestRows(*nearest_others(distinct.index, distinct.queries, k, progress))


def duplicate_groups(
    state: FittedState,
    nearest: NearestRows,
    radius: float | None = None,
    progress: Progress | None = None,
) -> list[Ints]:
    """The training rows of each group of two or more, ascending, in order of their first rows."""
    if radius is None:
        radius = DEFAULT_SHARE * nearest.usual_distance
    distinct, reach = DistinctRows(state), _reach(radius)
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


class NearestNeighbors(NeighborsBase):
    """Finds similar rows, odd rows and near-duplicates, by the distance of the other estimators.

    Parameters
    ----------
    radius : float
        The default of `radius_neighbors`.

    The others are as for `KNNClassifier`. A metric that learns from a target is refused.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        radius: float = 1.0,
        metric: MetricLike = "euclidean",
        p: float = 2,
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
        algorithm: str = "auto",
        text: str = "words",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.scaling = scaling
        self.feature_weights = feature_weights
        self.algorithm = algorithm
        self.text = text
        self.radius = radius
        self.n_jobs = n_jobs

    def training_data(self, X: Any, y: Any = None) -> TrainingData:
        """X, checked and coded. y is ignored."""
        if (metric := get_metric(self.metric)).supervised:
            raise KNNError(
                f"The {metric.label} metric learns from a target, and there is none. "
                "Choose another metric, or a target."
            )
        return without_targets(X)

    @within_n_jobs
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the schema, the filling and the scaling, and index the rows.

        Parameters
        ----------
        X : pandas, polars or Arrow frame, array or sparse matrix of shape (n_rows, n_features)
        y : ignored
        """
        check_k(self.n_neighbors, MAX_K)
        table = as_table(X)
        return self._fit(table, self.training_data(table))

    @within_n_jobs
    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Every training row within a distance of each query, the boundary included.

        Parameters
        ----------
        X : DataFrame or array of shape (n_queries, n_features), optional
            Without it, the training rows are the queries, and none is its own neighbour.
        radius : float, optional
            By default, the model's own. It is a distance between scaled rows.
        return_distance : bool
        sort_results : bool
            Taken for scikit-learn's sake: the nearest rows always come first.

        Returns
        -------
        distances : ndarray of n_queries arrays, if `return_distance`
        rows : ndarray of n_queries arrays of positions in the training X
        """
        *found, starts = self._within(X, radius)
        bounds = list(pairwise(starts.tolist()))
        distances, rows = (
            np.fromiter((each[a:b] for a, b in bounds), object, len(bounds)) for each in found
        )
        return (distances, rows) if return_distance else rows

    @within_n_jobs
    def radius_neighbors_graph(
        self, X: Any = None, radius: float | None = None, mode: str = "connectivity"
    ) -> sparse.csr_array:
        """`radius_neighbors` as a graph, in the form of `kneighbors_graph`."""
        return self._graph(*self._within(X, radius), mode)

    def _within(self, X: Any, radius: float | None) -> tuple[Floats, Ints, Ints]:
        check_is_fitted(self)
        state, reach = self.trained_, _reach(self.radius if radius is None else radius)
        queries = state.space.transform(state.training.features if X is None else self.features(X))
        distances, rows, starts = rows_within(state.index, queries, reach)
        if X is not None:
            return distances, rows, starts
        is_own = rows == np.arange(len(starts) - 1).repeat(np.diff(starts))
        return distances[~is_own], rows[~is_own], starts - np.r_[0, is_own.cumsum()][starts]

    @within_n_jobs
    def outlier_scores(self, progress: Progress | None = None) -> Floats:
        """Each training row's local outlier factor: about 1 if it is ordinary, and more if odd.

        Copies of a row take one of the K places together, and rows tied at the K-th all count.
        """
        check_is_fitted(self)
        return local_outlier_factors(self.trained_, check_k(self.n_neighbors, MAX_K), progress)

    @within_n_jobs
    def near_duplicates(
        self, radius: float | None = None, progress: Progress | None = None
    ) -> list[Ints]:
        """Groups of row positions, in which each row is within `radius` of another.

        The default is a tenth of the median distance from a row to its fifth distinct neighbour.
        """
        check_is_fitted(self)
        nearest = nearest_rows(self.trained_, part(progress, 0, 2))
        return duplicate_groups(self.trained_, nearest, radius, part(progress, 1, 2))
