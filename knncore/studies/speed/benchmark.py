"""Times every algorithm that suits the data, at each step of rows or of dimensions."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from knncore.arrays import Floats
from knncore.progress import Progress, silent
from knncore.space.geometry import COSINE_ZERO, TIE_TOLERANCE
from knncore.studies.speed.algorithms import ALGORITHMS, Algorithm
from knncore.studies.speed.timing import Clock, Stopwatch, Timing, measure, warmed
from knncore.studies.speed.workloads import WorkloadSeries

Entry = tuple[str, int]
"""An algorithm's name and a step."""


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
                result = replace(result, agreed={**result.agreed, entry: agree(distances, truth)})
            else:
                result = replace(
                    result, recalls={**result.recalls, entry: recall_of(distances, truth)}
                )
            yield result


def agree(distances: Floats, truth: Floats) -> bool:
    """By distances and not by rows, since tied rows may come in any order."""
    return bool(np.allclose(distances, truth, rtol=TIE_TOLERANCE, atol=COSINE_ZERO))


def recall_of(distances: Floats, truth: Floats) -> float:
    """The recall: the share of neighbours given that lie within the true K-th distance."""
    return float(np.mean(distances <= truth[:, -1:] * (1 + TIE_TOLERANCE)))


def _is_affordable(result: Benchmark, entry: Entry, watch: Stopwatch, sharers: int) -> bool:
    """Those still to run at this step share what is left. Once left out, a search stays out."""
    name, step = entry
    if any(who == name for who, _ in result.left_out):
        return False
    before, last = max(result.of(name).items(), default=(step, None))
    # More words make a sparse row no longer.
    growth = 1 if result.is_sparse and result.axis == "dimensions" else step / before
    return watch.affords(last, growth, sharers)
