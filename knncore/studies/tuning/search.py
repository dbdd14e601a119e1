"""`tune`, and the same search as a stream of ever better results."""

from collections.abc import Iterator
from concurrent.futures import Executor
from numbers import Integral
from typing import Any

import numpy as np

from knncore.errors import KNNError
from knncore.evaluation.folds import make_folds, require_whole_groups, sample
from knncore.evaluation.scores import choose_score
from knncore.limits import MAX_K, check_k
from knncore.predict.estimators import KNNModel
from knncore.predict.trained import Trained
from knncore.progress import Progress, silent
from knncore.studies.tuning.greedy import Climb
from knncore.studies.tuning.ground import prepare
from knncore.studies.tuning.result import Tuning

BUDGET = 150


class Stop(Exception):
    """Raise this from `progress` to end a search, which then gives its best settings so far."""


def tune(
    model: KNNModel,
    X: Any,
    y: Any,
    *,
    scoring: str | None = None,
    budget: int = BUDGET,
    cv: Any = "loo",
    groups: Any = None,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Search K, the metric, the scaling, the weighting and a weight for each feature.

    It starts from `model`, which is left untouched, and spends at most `budget` evaluations, each
    scored by `cv` as in `sweep_k`. With `groups`, gains must also be clear between the groups.
    If `progress` raises `Stop`, the best so far is returned. Any other exception passes through.
    """
    climb = _climb(model, X, y, scoring, budget, cv, groups, seed, executor)
    for _ in _until_stopped(climb, progress or silent):
        pass
    return climb.result()


def tune_live(
    model: KNNModel,
    X: Any,
    y: Any,
    *,
    scoring: str | None = None,
    budget: int = BUDGET,
    cv: Any = "loo",
    groups: Any = None,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Tuning]:
    """As `tune`, but yields the best so far after each batch. The last is what `tune` returns."""
    climb = _climb(model, X, y, scoring, budget, cv, groups, seed, executor)
    for _ in _until_stopped(climb, progress or silent):
        yield climb.result()
    yield climb.result()


def _until_stopped(climb: Climb, progress: Progress) -> Iterator[None]:
    try:
        yield from climb.batches(progress)
        progress(1.0)
    except Stop:
        climb.ended = climb.ended or "stopped"


def _climb(
    model: KNNModel,
    X: Any,
    y: Any,
    scoring: str | None,
    budget: int,
    cv: Any,
    groups: Any,
    seed: int,
    executor: Executor | None,
) -> Climb:
    if not isinstance(model, KNNModel):
        raise KNNError(f"The model is {model!r}. Give a KNNClassifier or a KNNRegressor.")
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise KNNError(f"The budget is {budget!r}. Give a whole number of evaluations, 1 or more.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise KNNError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
    check_k(model.n_neighbors, MAX_K)
    examples, params = model.examples(X, y), model.params()
    score = choose_score(scoring, examples.classes is not None)
    # A quick fit refuses bad parameters in the model's own words.
    Trained(params, examples.take(sample(len(examples), 200)))
    if groups is not None and np.shape(groups) != (examples.given_rows,):
        raise KNNError(
            f"X has {examples.given_rows} rows, but groups has shape {np.shape(groups)}. "
            "Give one group a row."
        )
    folds = make_folds(cv, examples, groups, seed).folds
    clusters = (
        None if groups is None else require_whole_groups(folds, np.asarray(groups)[examples.rows])
    )
    return Climb(model, prepare(examples, folds, params, score, clusters, seed), budget, executor)
