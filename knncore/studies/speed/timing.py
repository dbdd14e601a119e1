"""Timing one search on one workload, within a budget."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.search import warm_up
from knncore.studies.speed.algorithms import Algorithm, threads_used
from knncore.studies.speed.workloads import FEWEST_QUERIES, Workload

Result = TypeVar("Result")
Clock = Callable[[], float]

REPEATS = 5
LONGEST_CALL = 0.5
"""Seconds. Nothing can stop a call, so one that is likely to take longer is not made."""
_BATCH_SECONDS = 0.01
# Repeats follow each other, so they agree far better than two measurements a second apart do.
_CLEAR_RATIO = 1.2


@dataclass(frozen=True)
class Spread:
    """The seconds that each repeat took."""

    repeats: tuple[float, ...]

    @property
    def median(self) -> float:
        return statistics.median(self.repeats)

    def is_clearly_below(self, other: "Spread") -> bool:
        """Well below it in the median, and below in all but each side's one worst repeat."""
        is_apart = sorted(self.repeats)[-2] < sorted(other.repeats)[1]
        return is_apart and _CLEAR_RATIO * self.median <= other.median


@dataclass(frozen=True)
class Timing:
    build: Spread
    query: Spread
    """For one query of a batch."""
    batch: int
    threads: int
    nbytes: int
    share_looked_at: float

    @property
    def longest_call(self) -> float:
        return max(self.build.median, self.query.median * self.batch)

    @property
    def cost(self) -> float:
        """About the seconds that measuring took, with the rounds that are not repeats."""
        return (REPEATS + 1) * self.build.median + (REPEATS + 3) * self.query.median * self.batch


class Stopwatch:
    """Only its calls spend the budget, so drawing and waiting for a turn cost nothing.

    `between` runs before each call, off the clock. It is where the work can be stopped.
    """

    def __init__(
        self, budget: float, between: Callable[[], object], clock: Clock = time.perf_counter
    ) -> None:
        self.left, self.between, self._clock = budget, between, clock

    def timed(self, call: Callable[[], Result]) -> tuple[float, Result]:
        self.between()
        start = self._clock()
        result = call()
        seconds = self._clock() - start
        self.left -= seconds
        return seconds, result

    def affords(self, last: Timing | None, growth: float, sharers: int = 1) -> bool:
        """Whether to try a step `growth` times the last one. The guess is never a result."""
        if last is None:
            return self.left > 0
        is_brief = last.longest_call * growth <= LONGEST_CALL
        return is_brief and last.cost * growth <= self.left / sharers


def warmed(
    algorithms: Mapping[str, Algorithm], workload: Workload, between: Callable[[], object]
) -> dict[str, Algorithm]:
    """Those that suit the workload, each run once so that its kernels are compiled."""
    between()
    warm_up()
    small, suited = workload.first_rows(100), {}
    for name, algorithm in algorithms.items():
        between()
        try:
            searcher = algorithm.build(small.points, small.geometry)
        except KNNError:
            continue
        searcher.query(small.queries[:2], small.k)
        suited[name] = algorithm
    return suited


def measure(algorithm: Algorithm, workload: Workload, watch: Stopwatch) -> tuple[Timing, Floats]:
    """Its timing, and its distances for the first queries, which are the same for everyone.

    The first build and the first queries are no repeats, in case this size needs another kernel.
    """
    build, k = partial(algorithm.build, workload.points, workload.geometry), workload.k
    builds = tuple(watch.timed(build)[0] for _ in range(REPEATS))
    last_build, searcher = watch.timed(build)

    first = workload.queries[:FEWEST_QUERIES]
    _, share = watch.timed(lambda: searcher.share_looked_at(first, k))
    seconds, (distances, _) = watch.timed(lambda: searcher.query(first, k))
    batch = workload.queries[: int(FEWEST_QUERIES * max(1, _BATCH_SECONDS / max(seconds, 1e-9)))]
    _, threads = watch.timed(lambda: threads_used(searcher, batch, k))
    size = batch.shape[0]
    queries = tuple(watch.timed(lambda: searcher.query(batch, k))[0] / size for _ in range(REPEATS))
    spreads = Spread((*builds[1:], last_build)), Spread(queries)
    return Timing(*spreads, size, threads, searcher.nbytes, share), distances
