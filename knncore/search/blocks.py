"""How a search is cut into blocks that are bounded in memory and in time, and run on the pool."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np

from knncore.arrays import Ints, Points
from knncore.errors import KNNError
from knncore.progress import Progress
from knncore.search.index import Index, Neighbours, Result, RowGroups
from knncore.search.kernels.arrays import take_rows
from knncore.search.kernels.distance import Distance, can_square, distance_for
from knncore.search.kernels.top_k import Output, TopK, new_output, new_top_k
from knncore.space.geometry import Geometry
from knncore.threads import ordered_map, thread_count

BLOCK_ENTRIES = 1_000_000
# Rough nanoseconds, counted from the work and never timed, so that blocks are reproducible. The
# longest block soon hands its thread back, and the shortest is still worth handing over.
_LONGEST_BLOCK = 30e6
_SHORTEST_BLOCK = 0.7e6
_PER_NEIGHBOUR = 25
_BLOCKS_PER_THREAD = 4


class KernelIndex(Index):
    """An index whose kernel answers a run of queries."""

    _queries_at_once = 1

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        super().__init__(points, groups, geometry)
        self._squarable = can_square(points)
        self._values = max(1, points.size // points.shape[0])

    @abstractmethod
    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        """Answer queries in order until the block is full. Returns how many were answered."""

    @abstractmethod
    def _pace(self, distance: Distance) -> float:
        """Rough nanoseconds to look at one group, which has `_values` values on average."""

    def _groups_per_query(self, k: int) -> float:
        """A guess at the number of groups that one query looks at."""
        return len(self.groups.counts)

    def _order(self, queries: Points, k: int) -> Ints:
        """The order in which to answer the queries."""
        return np.arange(queries.shape[0])

    def _distance(self, queries: Points) -> Distance:
        return distance_for(self.geometry, can_square(queries) and self._squarable)

    def blocks(
        self,
        queries: Points,
        k: int,
        progress: Progress | None,
        finish: Callable[[Neighbours], Result],
    ) -> Iterator[Result]:
        distance = self._distance(queries)

        def answer(chunk: Ints) -> tuple[Result, Ints]:
            block = self._block(queries, chunk, distance, k)
            return finish(block), chunk[len(block.queries) :]

        waiting, answered = self._order(queries, k), 0
        step = self._step(len(waiting), distance, k)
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

    def _step(self, queries: int, distance: Distance, k: int) -> int:
        """The number of queries to a block."""
        entries = min(k, len(self.groups.counts))
        each = self._groups_per_query(k) * self._pace(distance) + _PER_NEIGHBOUR * entries
        shared = max(queries / (_BLOCKS_PER_THREAD * thread_count()), _SHORTEST_BLOCK / each)
        step = min(shared, _LONGEST_BLOCK / each, BLOCK_ENTRIES / 2 / entries)
        return int(-(-step // self._queries_at_once)) * self._queries_at_once

    def _block(self, queries: Points, chunk: Ints, distance: Distance, k: int) -> Neighbours:
        counts = self.groups.counts
        max_looked = int(
            2 * _LONGEST_BLOCK / self._pace(distance) + self._queries_at_once * len(counts)
        )
        output = new_output(len(chunk), len(counts), BLOCK_ENTRIES, max_looked)
        try:
            done = self._answer(take_rows(queries, chunk), distance, new_top_k(k, counts), output)
        except OverflowError:
            raise KNNError(
                f"With Minkowski's p at {distance.p:g}, these distances are too large for a float. "
                "Raise p, or scale the values down."
            ) from None
        starts = output.starts[: done + 1]
        groups, distances = output.groups[: starts[-1]], output.distances[: starts[-1]]
        return Neighbours(chunk[:done], starts, groups, distances, int(output.looked[done]))
