"""A model's distinct training rows, and each one's nearest others."""

from functools import cached_property

import numpy as np

from knncore.arrays import Floats, Ints, Points
from knncore.predict.fitted import FittedState
from knncore.progress import Progress
from knncore.search import Index, index_points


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


def nearest_others(
    index: Index, queries: Points, k: int, progress: Progress | None = None
) -> tuple[Floats, Ints]:
    """The distances and numbers of K neighbours, where query i is the index's own row i."""
    distances, rows = index.query(queries, k + 1, progress)
    is_own = rows == np.arange(len(rows))[:, None]
    # Copies with lower numbers can crowd a row out of its own list.
    is_own[:, -1] |= ~is_own.any(axis=1)
    return distances[~is_own].reshape(len(rows), k), rows[~is_own].reshape(len(rows), k)
