"""The interface that every index offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.errors import KNNError
from knncore.limits import check_k
from knncore.progress import Progress
from knncore.search.groups import RowGroups
from knncore.search.inputs import Intake
from knncore.search.neighbours import Neighbours, write_rows
from knncore.space.geometry import Geometry

Result = TypeVar("Result")


class Index(ABC):
    """Training points, arranged for finding neighbours. Safe to share between threads."""

    algorithm: str

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        """`points` has one row for each group, and now belongs to the index."""
        self.groups = groups
        self.geometry = geometry
        self.intake = Intake(points.shape[1], sparse.issparse(points))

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
        return self.blocks(self.intake.accept(queries), int(k), progress, lambda block: block)

    def query(self, queries: Any, k: int, progress: Progress | None = None) -> tuple[Floats, Ints]:
        """The distances and numbers of each query's K nearest rows, the lowest first among ties."""
        k = check_k(k, self.size)
        queries = self.intake.accept(queries)
        distances = np.empty((queries.shape[0], k))
        rows = np.empty((queries.shape[0], k), np.int64)
        write = partial(write_rows, members=self.groups, distances=distances, rows=rows)
        for _ in self.blocks(queries, k, progress, write):
            pass
        return distances, rows

    def share_looked_at(self, queries: Any, k: int) -> float:
        """The mean share of the distinct points that a query had to look at."""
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


def _arrays_in(value: object) -> dict[int, int]:
    """The size of every array held, by address, since the parts of an index share some."""
    if isinstance(value, np.ndarray):
        return {value.ctypes.data: value.nbytes}
    if not isinstance(value, tuple):
        value = tuple(getattr(value, "__dict__", {}).values())
    return {array: size for part in value for array, size in _arrays_in(part).items()}
