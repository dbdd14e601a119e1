"""The points and queries that are timed, at each step of rows or of dimensions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.errors import KNNError
from knncore.predict.estimators import NeighborsBase
from knncore.predict.training import TrainingData
from knncore.sampling import MOST_CELLS, affordable, cells_per_row
from knncore.space.geometry import Geometry
from knncore.space.metrics import fit_metric
from knncore.space.transforms import tidy
from knncore.studies.dimensions import space_of

FEWEST_QUERIES, MOST_QUERIES = 64, 2_000

# The steps of a series.
_ROWS = (10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
_DIMENSIONS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512, 1_024, 2_048)
_VOCABULARIES = (10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
_ROWS_AGAINST_DIMENSIONS = 20_000

# Generated points.
WORDS_A_ROW = 20
VOCABULARY = 30_000
_STOP_WORDS = 30
_CLUSTERS = 200
_CLUSTER_SPREAD = 0.5


def _even(rows: int, dimensions: int, random: np.random.Generator) -> Floats:
    """Uniform in a cube: no structure for an index to use."""
    return random.random((rows, dimensions))


def _clusters(rows: int, dimensions: int, random: np.random.Generator) -> Floats:
    centres = random.standard_normal((_CLUSTERS, dimensions))
    points = random.normal(scale=_CLUSTER_SPREAD, size=(rows, dimensions))
    points += centres[random.integers(_CLUSTERS, size=rows)]
    return points


def _words(rows: int, dimensions: int, random: np.random.Generator) -> sparse.csr_array:
    """Word counts by Zipf's law, without the stop words. Half of a row's words follow its topic."""
    reach = (dimensions + _STOP_WORDS) / _STOP_WORDS
    ranks = (_STOP_WORDS * (reach ** random.random((rows, WORDS_A_ROW)) - 1)).astype(np.int32)
    topics = random.integers(dimensions, size=_CLUSTERS)
    ranks[:, ::2] += topics[random.integers(_CLUSTERS, size=(rows, 1))]
    entries = np.ones(ranks.size), ranks.ravel() % dimensions, WORDS_A_ROW * np.arange(rows + 1)
    return tidy(sparse.csr_array(entries, shape=(rows, dimensions)))


KINDS: dict[str, Callable[[int, int, np.random.Generator], Points]] = {
    "even": _even,
    "clusters": _clusters,
    "words": _words,
}


def sides(points: Points, random: np.random.Generator) -> Ints:
    """Two even classes, on either side of a random plane."""
    heights = points @ random.standard_normal(points.shape[1])
    return (heights > np.median(heights)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Workload:
    points: Points
    queries: Points
    geometry: Geometry
    k: int
    dimensions: int
    """Without the columns that cosine adds."""

    @property
    def rows(self) -> int:
        return self.points.shape[0]

    def first_rows(self, rows: int) -> "Workload":
        return replace(self, points=self.points[:rows], k=min(self.k, rows))

    def narrowed(self, dimensions: int) -> "Workload":
        """On the first columns, or of sparse points the most used."""
        if dimensions == self.dimensions:
            return self
        columns = np.arange(dimensions)
        if isinstance(self.points, sparse.csr_array):
            uses = np.bincount(self.points.indices, minlength=self.dimensions)[: self.dimensions]
            columns = np.sort(np.argsort(-uses, kind="stable")[:dimensions])

        points, queries = (
            tidy(rows[:, columns]) if sparse.issparse(rows) else rows.take(columns, axis=1)
            for rows in (self.points, self.queries)
        )
        if self.geometry.cosine:
            return _under_cosine(points, queries, self.k)
        return Workload(points, queries, self.geometry.on_columns(columns), self.k, dimensions)


@dataclass(frozen=True, eq=False)
class WorkloadSeries:
    """A workload for each step. Each is made on demand, so only one takes memory."""

    axis: str
    """What the steps count: "rows" or "dimensions"."""
    steps: tuple[int, ...]
    at: Callable[[int], Workload]


def generated_by_rows(kind: str, dimensions: int, k: int, seed: int) -> WorkloadSeries:
    most = MOST_CELLS / (2 * WORDS_A_ROW if kind == "words" else dimensions)
    steps = tuple(rows for rows in _ROWS if max(100, k) <= rows <= most)
    return WorkloadSeries("rows", steps, lambda rows: _generated(kind, rows, dimensions, k, seed))


def generated_by_dimensions(kind: str, k: int, seed: int) -> WorkloadSeries:
    rows = _ROWS_AGAINST_DIMENSIONS
    steps = _VOCABULARIES[2:] if kind == "words" else tuple(d for d in _DIMENSIONS if 2 <= d <= 64)
    return WorkloadSeries("dimensions", steps, lambda width: _generated(kind, rows, width, k, seed))


def table_by_rows(model: NeighborsBase, X: Any, y: Any, seed: int) -> WorkloadSeries:
    whole = _table_workload(model, X, y, _ROWS[-1], seed)
    fewest = max(whole.k, whole.rows / 1_000)
    return WorkloadSeries("rows", _up_to(whole.rows, _ROWS, fewest), whole.first_rows)


def table_by_dimensions(model: NeighborsBase, X: Any, y: Any, seed: int) -> WorkloadSeries:
    whole = _table_workload(model, X, y, _ROWS_AGAINST_DIMENSIONS, seed)
    if whole.dimensions == 1:
        raise KNNError(
            "This table has 1 dimension, so there are none to take away. Time generated data "
            "instead, or time this table against rows."
        )
    ladder = _VOCABULARIES if sparse.issparse(whole.points) else _DIMENSIONS
    return WorkloadSeries("dimensions", _up_to(whole.dimensions, ladder, 1), whole.narrowed)


def index_and_query_rows(
    model: NeighborsBase, X: Any, y: Any, most: int, seed: int
) -> tuple[TrainingData, TrainingData]:
    """Shuffled rows to index, and others to query: a fifth of a small table."""
    training_data = model.training_data(X, y)
    rows = affordable(most, cells_per_row(training_data.features))
    asked = max(1, min(MOST_QUERIES, len(training_data) // 5, rows // 4))
    order = np.random.default_rng(seed).permutation(len(training_data))
    queries, indexed = order[:asked], order[asked:][:rows]
    return training_data.take(indexed), training_data.take(queries)


def repeated(queries: Points) -> Points:
    """A few queries again and again, or the cost of a call would be most of their time."""
    count = queries.shape[0]
    wanted = min(MOST_QUERIES, MOST_CELLS * count // (4 * max(1, queries.size)))
    return queries[np.arange(max(count, wanted, FEWEST_QUERIES)) % count]


def _table_workload(model: NeighborsBase, X: Any, y: Any, most: int, seed: int) -> Workload:
    indexed, asked = index_and_query_rows(model, X, y, most, seed)
    space = space_of(model.params(), indexed.features)
    queries, k = repeated(space.transform(asked.features)), min(model.n_neighbors, len(indexed))
    return Workload(space.points, queries, space.geometry, k, len(space.sources))


def _generated(kind: str, rows: int, dimensions: int, k: int, seed: int) -> Workload:
    points = KINDS[kind](rows + MOST_QUERIES, dimensions, np.random.default_rng(seed))
    if sparse.issparse(points):
        return _under_cosine(points[:rows], points[rows:], k)
    return Workload(points[:rows], points[rows:], Geometry(), k, dimensions)


def _under_cosine(points: Points, queries: Points, k: int) -> Workload:
    cosine = fit_metric("cosine", 2, points)
    embedded = cosine.embed_training(points), cosine.embed(queries)
    return Workload(*embedded, cosine.geometry, k, points.shape[1])


def _up_to(last: int, ladder: tuple[int, ...], fewest: float) -> tuple[int, ...]:
    return (*(step for step in ladder if fewest <= step <= 0.8 * last), last)
