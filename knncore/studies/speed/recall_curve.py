"""LSH's recall curve: the recall, speed and changed predictions at each effort."""

import time
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.predict.estimators import KNNClassifier, KNNModel
from knncore.predict.fitted import FittedState
from knncore.progress import Progress, silent
from knncore.sampling import ROUGH_ESTIMATE_ROWS
from knncore.search import Index, index_points, recall_of
from knncore.space.features import Features
from knncore.space.geometry import TIE_TOLERANCE
from knncore.studies.speed.benchmark import (
    Clock,
    Stopwatch,
    Timing,
    engine_algorithm,
    measure,
    warmed,
)
from knncore.studies.speed.workloads import (
    KINDS,
    MOST_QUERIES,
    Workload,
    index_and_query_rows,
    repeated,
    sides,
)

EFFORTS = (1, 2, 3, 4, 6, 8, 10)
_INDEXED_ROWS = 30_000


@dataclass(frozen=True)
class RecallPoint:
    timing: Timing
    recall: float
    changed: int
    """How many queries get a prediction other than the exact search's."""
    shift: float | None
    """For a numeric target, how far the changed predictions moved on average."""


@dataclass(frozen=True, eq=False)
class RecallCurve:
    rows: int
    asked: int
    k: int
    exact: Mapping[str, Timing] = field(default_factory=dict)
    points: Mapping[int, RecallPoint] = field(default_factory=dict)
    left_out: tuple[int, ...] = ()

    @property
    def done(self) -> float:
        return (len(self.points) + len(self.left_out)) / len(EFFORTS)

    @property
    def fastest_exact(self) -> str:
        return min(self.exact, key=lambda name: self.exact[name].query.median)


def generated_table(kind: str, dimensions: int, k: int, seed: int) -> tuple[KNNModel, Any, Any]:
    """A model, X and y for `recall_curve`."""
    random = np.random.default_rng(seed)
    X = KINDS[kind](_INDEXED_ROWS + MOST_QUERIES, dimensions, random)
    metric = "cosine" if sparse.issparse(X) else "euclidean"
    return KNNClassifier(k, metric=metric, scaling="none"), X, sides(X, random)


def recall_curve(
    model: KNNModel,
    X: Any,
    y: Any,
    seed: int,
    budget: float,
    progress: Progress = silent,
    clock: Clock = time.perf_counter,
) -> Iterator[RecallCurve]:
    """Yields after each effort. The queries are held out of the index."""
    indexed, held = index_and_query_rows(model, X, y, _INDEXED_ROWS, seed)
    # The whole table may be large, and generated for this call alone.
    del X, y
    asked = held.features.take(np.arange(min(len(held), ROUGH_ESTIMATE_ROWS)))
    state = FittedState(replace(model.params(), algorithm="brute"), indexed)
    space, k = state.space, min(model.n_neighbors, len(indexed))
    queries = repeated(space.transform(asked))
    workload = Workload(space.points, queries, space.geometry, k, len(space.sources))
    algorithms = {name: engine_algorithm(name) for name in ("brute", "kd_tree", "inverted", "lsh")}
    algorithms = warmed(algorithms, workload, lambda: progress(0))
    if algorithms.pop("lsh", None) is None:
        has_categories = "category" in indexed.features.schema.kinds
        raise KNNError(
            "LSH only suits a table with category columns under cosine or Mahalanobis. Choose "
            "cosine, or time generated data."
            if has_categories
            else "LSH only suits cosine, Mahalanobis or Euclidean distance. Choose one of those "
            "metrics, or time generated data."
        )
    result = RecallCurve(workload.rows, len(asked), k)
    watch = Stopwatch(budget, lambda: progress(result.done), clock)
    truth, predicted = _distances_and_predictions(state, state.index, asked, k, watch)
    exact = {name: measure(algorithm, workload, watch)[0] for name, algorithm in algorithms.items()}
    result, last = replace(result, exact=exact), None
    for before, effort in zip((1, *EFFORTS), EFFORTS, strict=False):
        if result.left_out or not watch.affords(last, effort / before):
            result = replace(result, left_out=(*result.left_out, effort))
        else:
            last, _ = measure(engine_algorithm("lsh", effort=effort), workload, watch)
            index = index_points(space.points, space.geometry, "lsh", effort=effort)
            distances, approximate = _distances_and_predictions(state, index, asked, k, watch)
            del index
            changes = changed(approximate, predicted, indexed.classes is not None)
            point = RecallPoint(last, recall_of(distances, truth), *changes)
            result = replace(result, points={**result.points, effort: point})
        yield result


def changed(
    approximate: np.ndarray, exact: np.ndarray, is_classification: bool
) -> tuple[int, float | None]:
    """How many predictions differ beyond rounding, and for numbers by how much on average."""
    if is_classification:
        return int((approximate != exact).sum()), None
    differences = np.abs(approximate - exact)
    moved = differences[differences > TIE_TOLERANCE * np.abs(exact).max()]
    return len(moved), float(moved.mean()) if len(moved) else None


def _distances_and_predictions(
    state: FittedState, index: Index, asked: Features, k: int, watch: Stopwatch
) -> tuple[Floats, np.ndarray]:
    """The distances and the predictions of the same model with this index in place of its own."""

    def stoppable(done: float) -> None:
        watch.between()

    model = copy(state)
    model.index = index
    distances, _ = index.query(state.space.transform(asked), k, stoppable)
    return distances, model.predict(asked, [k], progress=stoppable).values[:, 0]
