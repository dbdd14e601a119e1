"""The interface of every index: groups of identical rows, queries and their neighbours."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.errors import KNNError
from knncore.limits import MAX_MAGNITUDE, check_k
from knncore.progress import Progress
from knncore.search.kernels.arrays import kernel_rows, read_only
from knncore.search.kernels.expand import expand_groups
from knncore.search.kernels.hashing import label_dense, label_sparse, sort_by_label
from knncore.space.geometry import Geometry
from knncore.space.transforms import tidy

Result = TypeVar("Result")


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


class Index(ABC):
    """Training points, arranged for finding neighbours. It pickles, and threads may share it.

    Attributes
    ----------
    algorithm : str
        The search in use. Under "auto", dense points get theirs once queries come.
    groups : RowGroups
        Identical rows are searched once, as a group.
    geometry : Geometry
        The distance between embedded points.
    """

    algorithm: str

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        """`points` has one row for each group, and now belongs to the index."""
        self.groups = groups
        self.geometry = geometry
        self.validator = QueryValidator(points.shape[1], sparse.issparse(points))

    @property
    def size(self) -> int:
        """The number of training rows."""
        return len(self.groups.of_row)

    @property
    def nbytes(self) -> int:
        """The memory that the index holds, its copy of the points included."""
        return sum(_arrays_in(self).values())

    def search(
        self, queries: Any, k: int, progress: Progress | None = None
    ) -> Iterator[Neighbours]:
        """Each query's groups up to the K-th row and all that tie with it, a block at a time."""
        if not 1 <= k <= self.size:
            raise KNNError(f"K is {k}. It must be from 1 to the number of rows, {self.size}.")
        return self.blocks(self.validator.accept(queries), int(k), progress, lambda block: block)

    def query(self, queries: Any, k: int, progress: Progress | None = None) -> tuple[Floats, Ints]:
        """Each query's K nearest rows, the nearest first, and the lowest row first among ties.

        Parameters
        ----------
        queries : array-like or sparse matrix of shape (n_queries, n_columns)
        k : int
        progress : callable, optional
            Called with the fraction done. Raise from it to stop.

        Returns
        -------
        distances, rows : ndarray of shape (n_queries, k)
        """
        k = check_k(k, self.size)
        queries = self.validator.accept(queries)
        distances = np.empty((queries.shape[0], k))
        rows = np.empty((queries.shape[0], k), np.int64)
        write = partial(_write_rows, members=self.groups, distances=distances, rows=rows)
        for _ in self.blocks(queries, k, progress, write):
            pass
        return distances, rows

    def share_looked_at(self, queries: Any, k: int) -> float:
        """The mean fraction of the distinct points that a query had to look at."""
        blocks = [(block.looked_at, len(block.queries)) for block in self.search(queries, k)]
        looked, asked = np.sum(blocks, axis=0)
        return float(looked / asked / len(self.groups.counts))

    @abstractmethod
    def blocks(
        self,
        queries: Points,
        k: int,
        progress: Progress | None,
        finish: Callable[[Neighbours], Result],
    ) -> Iterator[Result]:
        """`finish` of each block, run on the thread that found it. The queries are embedded."""


def _write_rows(block: Neighbours, members: RowGroups, distances: Floats, rows: Ints) -> None:
    """Fill the block's lines of `distances` and `rows`, the lowest rows first among ties."""
    groups = (read_only(members.starts, np.int64), read_only(members.rows, np.int32))
    expand_groups(
        block.queries, block.starts, block.groups, block.distances, groups, distances, rows
    )


def _arrays_in(value: object) -> dict[int, int]:
    """The size of every array held, by address, since the parts of an index share some."""
    if isinstance(value, np.ndarray):
        return {value.ctypes.data: value.nbytes}
    if not isinstance(value, tuple):
        value = tuple(getattr(value, "__dict__", {}).values())
    return {array: size for part in value for array, size in _arrays_in(part).items()}


@dataclass(frozen=True, eq=False)
class QueryValidator:
    """Checks and embeds queries. Without `embed`, their values are taken as they come."""

    width: int
    is_sparse: bool
    embed: Callable[[Points], Points] | None = None

    def accept(self, queries: Any) -> Points:
        if self.embed or not (isinstance(queries, np.ndarray) or sparse.issparse(queries)):
            queries = checked_points(queries, "queries")
        if queries.shape[1:] != (self.width,):
            raise KNNError(
                f"The queries have {queries.shape[-1]} columns, but the index was built on "
                f"{self.width}. Give the same columns in the same order."
            )
        if sparse.issparse(queries) != self.is_sparse:
            queries = tidy(queries) if self.is_sparse else queries.toarray()
        return self.embed(queries) if self.embed and queries.shape[0] else queries


def checked_points(given: Any, name: str) -> Points:
    """Any array-like or scipy sparse matrix as `Points`, if it is a table of ordinary numbers."""
    try:
        points = given if sparse.issparse(given) else np.asarray(given)
        if points.dtype.kind in "cmM":
            raise TypeError(f"their type is {points.dtype}")
        points = (
            _as_csr(points) if sparse.issparse(points) else np.asarray(points, float, order="C")
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise KNNError(
            f"The {name} are not a table of real numbers: {error}. Give rows of equal length, or "
            "use KNNClassifier or KNNRegressor for text, categories and missing values."
        ) from error
    if points.ndim != 2 or points.shape[1] == 0:
        raise KNNError(
            f"The {name} have shape {points.shape}. Give a table with one row a point and at "
            "least one column, such as [[1.0, 2.0]]."
        )
    _check_values(points, name)
    return points


def _as_csr(given: Any) -> sparse.csr_array:
    """Tidy CSR, copied only if it needs tidying."""
    points = sparse.csr_array(given, dtype=np.float64)
    is_tidy = points.ndim == 2 and points.has_canonical_format and points.data.all()
    return points if is_tidy else tidy(points)


def _check_values(points: Points, name: str) -> None:
    values = points.ravel() if isinstance(points, np.ndarray) else points.data
    if values.min(initial=0) >= -MAX_MAGNITUDE and values.max(initial=0) <= MAX_MAGNITUDE:
        return
    position = int(np.argmin(np.abs(values) <= MAX_MAGNITUDE))
    if isinstance(points, np.ndarray):
        row, column = divmod(position, points.shape[1])
    else:
        row = int(np.searchsorted(points.indptr, position, side="right")) - 1
        column = points.indices[position]
    raise KNNError(
        f"The {name} hold {values[position]} in row {row}, column {column}. Every value must be "
        f"a finite number within ±{MAX_MAGNITUDE:g}. Fill it, rescale it or drop the row."
    )
