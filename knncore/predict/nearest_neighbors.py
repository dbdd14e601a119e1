"""The estimator for rows with no target: neighbours, outliers, matches and near-duplicates."""

import math
from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from knncore.arrays import Floats, Ints, Points
from knncore.data.schema import as_table
from knncore.errors import KNNError
from knncore.limits import MAX_K, check_k
from knncore.predict.estimators import NeighborsBase
from knncore.predict.fitted import DistinctRows, FittedState, nearest_others
from knncore.predict.matching import NEIGHBOURS, Matches, propose_cut
from knncore.predict.outliers import local_outlier_factors
from knncore.predict.training import TrainingData, without_targets
from knncore.progress import Progress, part
from knncore.sampling import ESTIMATE_ROWS, FINE_ESTIMATE_ROWS, sample
from knncore.search import Index, Neighbours, index_points
from knncore.space.features import Features
from knncore.space.geometry import TIE_TOLERANCE
from knncore.space.metrics import MetricLike, get_metric
from knncore.space.space import Space
from knncore.space.warping import DEFAULT_WINDOW
from knncore.threads import within_n_jobs

_FIRST_K = 16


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
        window: float = DEFAULT_WINDOW,
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
        algorithm: str = "auto",
        text: str = "words",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.window = window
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
        return without_targets(self._declared(X))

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
    def match(self, X: Any, progress: Progress | None = None) -> Matches:
        """The best training row for each row of X, and a cut between match and no match.

        Parameters
        ----------
        X : DataFrame or array of shape (n_queries, n_features)

        Returns
        -------
        Matches, with `rows`, `distances`, `runner_up_distances`, `cut` and `is_match(cut=None)`
        """
        queries = self.features(X)
        return best_matches(self.trained_, queries, progress)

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
        """Groups of training rows that seem to be one thing entered more than once.

        Parameters
        ----------
        radius : float, optional
            A group lies within this distance of one of its rows. By default it is the distance up
            to which near rows stand out from chance neighbours, or 0, for copies, if none do.

        Returns
        -------
        list of arrays of positions in the training X
        """
        check_is_fitted(self)
        nearest = nearest_rows(self.trained_, part(progress, 0, 2))
        return duplicate_groups(self.trained_, nearest, radius, part(progress, 1, 2))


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


@dataclass(frozen=True, eq=False)
class NearestRows:
    """Each distinct row's nearest others. One search serves every radius."""

    distances: Floats
    rows: Ints
    cut: float
    """The default radius."""

    @property
    def usual_distance(self) -> float:
        """The median distance from a distinct row to its fifth nearest."""
        return float(np.median(self.distances[:, :5][:, -1])) if self.distances.size else 0.0


def nearest_rows(state: FittedState, progress: Progress | None = None) -> NearestRows:
    distinct = DistinctRows(state)
    k = min(NEIGHBOURS, len(distinct) - 1)
    distances, rows = nearest_others(distinct.index, distinct.queries, k, progress)
    strangers = _nearest_by_chance(state, distinct, rows[np.argsort(distances.sum(axis=1))])
    return NearestRows(distances, rows, propose_cut(distances, strangers, is_one_table=True))


def _nearest_by_chance(state: FittedState, distinct: DistinctRows, neighbours: Ints) -> Floats:
    """The distances to the table from made-up rows, whose cells come from one row's neighbours.

    Rows that merely share their categories form clumps, as near-duplicates do. A made-up row falls
    into such a clump as readily as a real one, and seldom beside a duplicate. A text tells its row
    from all others by itself, so a table that has one gives no distances.
    """
    features = state.training.features
    if features.blocks or not neighbours.size:
        return np.empty(0)
    random, count = np.random.default_rng(0), min(ESTIMATE_ROWS, 4 * len(neighbours))
    around = neighbours[random.integers(len(neighbours), size=count)]
    picks = random.integers(around.shape[1], size=(count, features.values.shape[1]))
    donors = distinct.groups.first_rows[np.take_along_axis(around, picks, axis=1)]
    made_up = replace(features, values=np.take_along_axis(features.values, donors, axis=0))
    first, second = distinct.index.query(state.space.transform(made_up), 2)[0].T
    # A real row is not its own neighbour either.
    return np.where(first > 0, first, second)


def duplicate_groups(
    state: FittedState,
    nearest: NearestRows,
    radius: float | None = None,
    progress: Progress | None = None,
) -> list[Ints]:
    """The training rows of each group of two or more, ascending, in order of their first rows.

    The row with the most others in reach takes those that are free, then the next such row does.
    So a group lies within the radius of one of its rows, and groups can't chain into one.
    """
    distinct, reach = DistinctRows(state), _reach(nearest.cut if radius is None else radius)
    is_near, labels = nearest.distances <= reach, np.arange(len(distinct))
    counts, is_taken = is_near.sum(axis=1), np.zeros(len(distinct), bool)
    order = np.lexsort((nearest.distances.sum(axis=1), -counts))[: np.count_nonzero(counts)]
    for done, centre in enumerate(order.tolist()):
        if progress is not None and not done % 1_000:
            progress(done / len(order))
        members = nearest.rows[centre, : counts[centre]]
        if is_taken[centre] or is_taken[members].all():
            continue
        if counts[centre] == NEIGHBOURS:
            members = rows_within(distinct.index, distinct.queries[[centre]], reach)[1]
        members = members[~is_taken[members]]
        labels[members], is_taken[members], is_taken[centre] = centre, True, True

    of_row = labels[distinct.groups.of_row]
    rows = np.flatnonzero(np.bincount(of_row)[of_row] > 1)
    rows = rows[np.argsort(of_row[rows], kind="stable")]
    groups = np.split(rows, np.flatnonzero(np.diff(of_row[rows])) + 1) if len(rows) else []
    return sorted(groups, key=lambda group: group[0])


def _with_spelling_of(state: FittedState, queries: Features) -> FittedState:
    """The same fit, in which the queries' unseen n-grams count.

    Without them a stranger is only its familiar part, such as "Foods Ltd", and seems near.
    """
    params, wider = state.params, copy(state)
    terms = params.metric, params.p, params.scaling, params.feature_weights, params.text
    wider.space = Space(state.training.features, *terms, params.window, queries)
    wider.index = index_points(wider.space.points, wider.space.geometry, params.algorithm)
    return wider


def best_matches(
    state: FittedState, queries: Features, progress: Progress | None = None
) -> Matches:
    if queries.texts:
        state = _with_spelling_of(state, queries)
    distinct, points = DistinctRows(state), state.space.transform(queries)
    distances, rows = distinct.index.query(points, min(NEIGHBOURS, len(distinct)), progress)
    runners_up = distances[:, 1] if len(distinct) > 1 else np.full(len(rows), np.inf)
    best = distinct.groups.first_rows[rows[:, 0]]
    some = distinct.queries[sample(len(distinct), FINE_ESTIMATE_ROWS)]
    own_nearest = distinct.index.query(some, min(2, len(distinct)))[0][:, -1]
    cut = propose_cut(distances, own_nearest, is_one_table=False)
    return Matches(best, distances[:, 0].copy(), runners_up.copy(), cut)
