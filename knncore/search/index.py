"""What every index shares: groups, blocks, threads and the two ways to ask."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing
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
from knncore.search.kernels import take_rows
from knncore.search.neighbours import Neighbours, write_rows
from knncore.search.ruler import Ruler, can_square, ruler_for
from knncore.search.shortlist import Answers, Shortlist, new_answers, new_shortlist
from knncore.space.geometry import Geometry
from knncore.threads import ordered_map, thread_count

BLOCK_ENTRIES = 1_000_000
# Work is counted in values compared. A block takes some tens of milliseconds at most, and a
# search is not split into blocks that take less than handing them to a thread does.
BLOCK_WORK = 100_000_000
_LEAST_WORK = 1_000_000

Result = TypeVar("Result")


class Index(ABC):
    """Training points, arranged for finding neighbours. Safe to share between threads."""

    algorithm: str

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        """`points` has one row for each group, and now belongs to the index."""
        self.groups = groups
        self.geometry = geometry
        self.intake = Intake(points.shape[1], sparse.issparse(points))
        self._squarable = can_square(points)
        self._width = max(1, points.size // points.shape[0])

    @property
    def size(self) -> int:
        """The number of training rows."""
        return len(self.groups.of_row)

    @property
    def nbytes(self) -> int:
        """The memory that the index holds, its copy of the points included."""
        return _bytes_in(self)

    def search(
        self, queries: Any, k: int, progress: Progress | None = None
    ) -> Iterator[Neighbours]:
        """Each query's groups up to the K-th row and all that tie with it, a block at a time."""
        if not 1 <= k <= self.size:
            raise KNNError(f"K is {k}. It must be from 1 to the number of rows, {self.size}.")
        return self._blocks(self.intake.accept(queries), int(k), progress, lambda block: block)

    def query(self, queries: Any, k: int, progress: Progress | None = None) -> tuple[Floats, Ints]:
        """The distances and numbers of each query's K nearest rows, the lowest first among ties."""
        k = check_k(k, self.size)
        queries = self.intake.accept(queries)
        distances = np.empty((queries.shape[0], k))
        rows = np.empty((queries.shape[0], k), np.int64)
        write = partial(write_rows, members=self.groups, distances=distances, rows=rows)
        for _ in self._blocks(queries, k, progress, write):
            pass
        return distances, rows

    def share_looked_at(self, queries: Any, k: int) -> float:
        """The mean share of the distinct points that a query had to look at."""
        blocks = [(block.looked_at, len(block.queries)) for block in self.search(queries, k)]
        looked, asked = np.sum(blocks, axis=0)
        return float(looked / asked / len(self.groups.counts))

    @abstractmethod
    def _answer(self, queries: Points, ruler: Ruler, best: Shortlist, answers: Answers) -> int:
        """Answer queries in order until the block is full. Returns how many were answered."""

    def _work(self, k: int) -> int:
        """A rough count of the values that one query is compared with."""
        return len(self.groups.counts) * self._width

    def _order(self, queries: Points) -> Ints:
        """The order in which to answer the queries."""
        return np.arange(queries.shape[0])

    def _ruler(self, queries: Points) -> Ruler:
        return ruler_for(self.geometry, self._squarable and can_square(queries))

    def _blocks(
        self,
        queries: Points,
        k: int,
        progress: Progress | None,
        finish: Callable[[Neighbours], Result],
    ) -> Iterator[Result]:
        """`finish` applied to each block, on the thread that found it."""
        ruler = self._ruler(queries)

        def answer(chunk: Ints) -> tuple[Result, Ints]:
            block = self._block(queries, chunk, ruler, k)
            return finish(block), chunk[len(block.queries) :]

        waiting, answered = self._order(queries), 0
        step = self._step(len(waiting), k)
        while len(waiting):
            chunks = [waiting[start : start + step] for start in range(0, len(waiting), step)]
            left_over = []
            with closing(ordered_map(answer, chunks)) as results:
                for chunk, (result, rest) in zip(chunks, results, strict=True):
                    yield result
                    left_over.append(rest)
                    answered += len(chunk) - len(rest)
                    if progress:
                        progress(answered / queries.shape[0])
            # Ties or hard queries filled some blocks early. The rest go in steps that did fit.
            before, waiting = len(waiting), np.concatenate(left_over)
            step = max(1, (before - len(waiting)) // len(chunks))

    def _step(self, queries: int, k: int) -> int:
        """The number of queries to a block."""
        work = self._work(k) + 100 * k
        shared = max(-(-queries // (4 * thread_count())), _LEAST_WORK // work)
        entries = min(k, len(self.groups.counts))
        return max(1, min(shared, BLOCK_WORK // work, BLOCK_ENTRIES // 2 // entries))

    def _block(self, queries: Points, chunk: Ints, ruler: Ruler, k: int) -> Neighbours:
        counts = self.groups.counts
        answers = new_answers(len(chunk), len(counts), BLOCK_ENTRIES, 2 * BLOCK_WORK // self._width)
        done = self._answer(take_rows(queries, chunk), ruler, new_shortlist(k, counts), answers)
        starts = answers.starts[: done + 1]
        groups, distances = answers.groups[: starts[-1]], answers.distances[: starts[-1]]
        return Neighbours(chunk[:done], starts, groups, distances, int(answers.looked[done]))


def _bytes_in(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, Index | RowGroups | sparse.csr_array):
        value = vars(value)
    if isinstance(value, dict):
        value = tuple(value.values())
    return sum(map(_bytes_in, value)) if isinstance(value, tuple) else 0
