"""Which search is fastest, and from what size? Each is timed within a budget."""

import math
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy import sparse
from sklearn.neighbors import KDTree

from knncore.arrays import Floats, Ints, Points
from knncore.errors import KNNError
from knncore.progress import Progress, silent
from knncore.search import Index, index_points, recall_of, warm_up
from knncore.space.geometry import COSINE_ZERO, TIE_TOLERANCE, Geometry
from knncore.studies.speed.workloads import FEWEST_QUERIES, Workload, WorkloadSeries

Result = TypeVar("Result")
Clock = Callable[[], float]
Entry = tuple[str, int]
"""An algorithm's name and a step."""

REPEATS = 5
LONGEST_CALL = 0.5
"""Seconds. Nothing can stop a call, so one that is likely to take longer is not made."""
_BATCH_SECONDS = 0.01
# Consecutive repeats understate the noise, so a clear win also needs this ratio of the medians.
_CLEAR_RATIO = 1.2


class Searcher(Protocol):
    @property
    def nbytes(self) -> int: ...

    def query(self, queries: Any, k: int) -> tuple[Floats, Ints]: ...

    def share_looked_at(self, queries: Any, k: int) -> float: ...


class _ScikitTree:
    def __init__(self, points: Points, geometry: Geometry) -> None:
        is_norm = geometry.pair is None and geometry.caps is None and geometry.p >= 1
        if not isinstance(points, np.ndarray) or not is_norm:
            raise KNNError(
                "Scikit-learn's tree needs dense numbers, and a Minkowski p of 1 or more."
            )
        self._tree = KDTree(points, metric="minkowski", p=geometry.p)
        self._rows, self._geometry = len(points), geometry

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._tree.get_arrays())

    def query(self, queries: Any, k: int) -> tuple[Floats, Ints]:
        distances, rows = self._tree.query(queries, k)
        return self._geometry.from_norm(distances), rows

    def share_looked_at(self, queries: Any, k: int) -> float:
        self._tree.reset_n_calls()
        self._tree.query(queries, k)
        return self._tree.get_n_calls() / len(queries) / self._rows


@dataclass(frozen=True)
class Algorithm:
    """`build` refuses points that don't suit it with a `KNNError`."""

    build: Callable[[Points, Geometry], Searcher]
    is_exact: bool = True


def engine_algorithm(algorithm: str, **options: Any) -> Algorithm:
    return Algorithm(partial(index_points, algorithm=algorithm, **options), algorithm != "lsh")


ALGORITHMS = {
    "naive": engine_algorithm("naive"),
    "brute": engine_algorithm("brute"),
    "kd_tree": engine_algorithm("kd_tree"),
    "scikit_tree": Algorithm(_ScikitTree),
    "inverted": engine_algorithm("inverted"),
    "lsh": engine_algorithm("lsh"),
}
"""The first exact one measured at a step is the one that the others are checked against."""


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
    """Only its calls spend the budget, so drawing and waiting for a worker cost nothing.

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
    """Its timing, and its distances for the first queries, which every search is given.

    The first build and the first queries are not counted, in case this size needs another kernel.
    """
    build, k = partial(algorithm.build, workload.points, workload.geometry), workload.k
    builds = tuple(watch.timed(build)[0] for _ in range(REPEATS))
    last_build, searcher = watch.timed(build)

    first = workload.queries[:FEWEST_QUERIES]
    _, looked_at = watch.timed(lambda: searcher.share_looked_at(first, k))
    seconds, (distances, _) = watch.timed(lambda: searcher.query(first, k))
    batch = workload.queries[: int(FEWEST_QUERIES * max(1, _BATCH_SECONDS / max(seconds, 1e-9)))]
    _, threads = watch.timed(lambda: _threads_used(searcher, batch, k))
    size = batch.shape[0]
    queries = tuple(watch.timed(lambda: searcher.query(batch, k))[0] / size for _ in range(REPEATS))
    spreads = Spread((*builds[1:], last_build)), Spread(queries)
    return Timing(*spreads, size, threads, searcher.nbytes, looked_at), distances


def _threads_used(searcher: Searcher, queries: Points, k: int) -> int:
    """How many threads search this batch. The engine keeps a small one off its pool."""
    if not isinstance(searcher, Index):
        return 1
    return len(set(searcher.blocks(queries, k, None, lambda block: threading.get_ident())))


@dataclass(frozen=True, eq=False)
class Benchmark:
    """What has been measured so far. An entry in neither `timings` nor `left_out` is to come."""

    axis: str
    steps: tuple[int, ...]
    other_size: int
    """The dimensions where the steps are rows, and the other way round."""
    k: int
    is_sparse: bool
    names: tuple[str, ...]
    unsuited: tuple[str, ...]
    timings: Mapping[Entry, Timing] = field(default_factory=dict)
    left_out: tuple[Entry, ...] = ()
    agreed: Mapping[Entry, bool] = field(default_factory=dict)
    """Whether an exact search found the same distances as the first at that step."""
    recalls: Mapping[Entry, float] = field(default_factory=dict)
    """For the approximate ones, where an exact one was measured."""

    @property
    def done(self) -> float:
        return (len(self.timings) + len(self.left_out)) / (len(self.names) * len(self.steps))

    @property
    def disagreements(self) -> list[Entry]:
        return [entry for entry, agrees in self.agreed.items() if not agrees]

    def of(self, name: str) -> dict[int, Timing]:
        return {step: timing for (who, step), timing in self.timings.items() if who == name}


def benchmark(
    series: WorkloadSeries,
    budget: float,
    progress: Progress = silent,
    algorithms: Mapping[str, Algorithm] = ALGORITHMS,
    clock: Clock = time.perf_counter,
) -> Iterator[Benchmark]:
    """Yields after each entry, the small steps first. `budget` is in seconds."""
    workload = series.at(series.steps[0])
    # A table's first columns may suit a search that all of them don't.
    widest = series.at(series.steps[-1]) if series.axis == "dimensions" else workload
    suited = warmed(algorithms, widest, lambda: progress(0))
    del widest
    suited = warmed(suited, workload, lambda: progress(0))
    result = Benchmark(
        series.axis,
        series.steps,
        workload.dimensions if series.axis == "rows" else workload.rows,
        workload.k,
        sparse.issparse(workload.points),
        tuple(suited),
        tuple(name for name in algorithms if name not in suited),
    )
    watch = Stopwatch(budget, lambda: progress(result.done), clock)
    for step in series.steps:
        workload, truth = series.at(step), None
        for place, (name, algorithm) in enumerate(suited.items()):
            entry = name, step
            if not _is_affordable(result, entry, watch, len(suited) - place):
                result = replace(result, left_out=(*result.left_out, entry))
                yield result
                continue
            timing, distances = measure(algorithm, workload, watch)
            result = replace(result, timings={**result.timings, entry: timing})
            if truth is None:
                truth = distances if algorithm.is_exact else None
            elif algorithm.is_exact:
                result = replace(result, agreed={**result.agreed, entry: _agree(distances, truth)})
            else:
                recall = recall_of(distances, truth)
                result = replace(result, recalls={**result.recalls, entry: recall})
            yield result


def _agree(distances: Floats, truth: Floats) -> bool:
    """By distances and not by rows, since tied rows may come in any order."""
    return bool(np.allclose(distances, truth, rtol=TIE_TOLERANCE, atol=COSINE_ZERO))


def _is_affordable(result: Benchmark, entry: Entry, watch: Stopwatch, sharers: int) -> bool:
    """Those still to run at this step share what is left. Once left out, a search stays out."""
    name, step = entry
    if any(who == name for who, _ in result.left_out):
        return False
    before, last = max(result.of(name).items(), default=(step, None))
    # More words make a sparse row no longer.
    growth = 1 if result.is_sparse and result.axis == "dimensions" else step / before
    return watch.affords(last, growth, sharers)


@dataclass(frozen=True)
class TimingPair:
    """The timings of an index and of brute force at one step."""

    step: int
    index: Timing
    brute: Timing

    @property
    def wins(self) -> bool:
        return self.index.query.is_clearly_below(self.brute.query)

    @property
    def loses(self) -> bool:
        return self.brute.query.is_clearly_below(self.index.query)

    @property
    def queries_to_pay(self) -> int | None:
        """The fewest queries whose savings cover the longer build. None without a clear saving."""
        if not self.wins:
            return None
        extra_build = self.index.build.median - self.brute.build.median
        return max(1, math.ceil(extra_build / (self.brute.query.median - self.index.query.median)))


def exact_index(result: Benchmark) -> str | None:
    """The engine's exact index for this data, if it has one besides brute force."""
    return next((name for name in ("kd_tree", "inverted") if name in result.names), None)


def timing_pairs(result: Benchmark) -> list[TimingPair]:
    """At each step where both were measured, in order."""
    index, brute = result.of(exact_index(result) or ""), result.of("brute")
    return [TimingPair(step, index[step], brute[step]) for step in index if step in brute]


def wins_from(pairs: list[TimingPair]) -> TimingPair | None:
    """The first of the unbroken run of wins that reaches the last step."""
    first = None
    for pair in reversed(pairs):
        if not pair.wins:
            break
        first = pair
    return first


def last_win(pairs: list[TimingPair]) -> tuple[TimingPair | None, TimingPair | None]:
    """The last step that the index wins, and the first after it that it loses, if any."""
    after = None
    for pair in reversed(pairs):
        if pair.wins:
            return pair, after
        after = pair if pair.loses else after
    return None, after
