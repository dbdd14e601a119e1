"""`tune`, and the same search as a stream of ever better results."""

from collections.abc import Iterator
from concurrent.futures import Executor
from numbers import Integral
from typing import Any

from knncore.errors import KNNError
from knncore.evaluation.cv import make_context
from knncore.evaluation.folds import sample
from knncore.evaluation.scores import Scoring
from knncore.limits import MAX_K, check_k
from knncore.predict.checking import check_params
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, silent
from knncore.studies.tuning.result import Tuning
from knncore.studies.tuning.whole import WholeSearch

BUDGET = 150


class Stop(Exception):
    """Raise this from `progress` to end a search, which then gives its best settings so far."""


def tune(
    model: KNNModel,
    X: Any,
    y: Any,
    *,
    scoring: Scoring = None,
    budget: int = BUDGET,
    cv: Any = "loo",
    groups: Any = None,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Search K, the metric, the scaling, the weighting and a weight for each feature.

    The learned metric is tried last, and kept if it does better on rows that neither learned from.
    It starts from `model`, which is left untouched, and spends at most `budget` evaluations, each
    scored by `cv` as in `sweep_k`. With `groups`, gains must also be clear between the groups.
    If `progress` raises `Stop`, the best so far is returned. Any other exception passes through.
    """
    search = _search(model, X, y, scoring, budget, cv, groups, seed, executor)
    for _ in _until_stopped(search, budget, progress or silent):
        pass
    return search.result()


def tune_live(
    model: KNNModel,
    X: Any,
    y: Any,
    *,
    scoring: Scoring = None,
    budget: int = BUDGET,
    cv: Any = "loo",
    groups: Any = None,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Tuning]:
    """As `tune`, but yields the best so far after each batch. The last is what `tune` returns."""
    search = _search(model, X, y, scoring, budget, cv, groups, seed, executor)
    for _ in _until_stopped(search, budget, progress or silent):
        yield search.result()
    yield search.result()


def _until_stopped(search: WholeSearch, budget: int, progress: Progress) -> Iterator[None]:
    try:
        yield from search.batches(progress)
        spent = search.evaluations / budget
        search.finish(lambda done: progress(min(1.0, spent + (1 - spent) * done)))
        progress(1.0)
    except Stop:
        search.ended = search.ended or "stopped"


def _search(
    model: KNNModel,
    X: Any,
    y: Any,
    scoring: Scoring,
    budget: int,
    cv: Any,
    groups: Any,
    seed: int,
    executor: Executor | None,
) -> WholeSearch:
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise KNNError(f"The budget is {budget!r}. Give a whole number of evaluations, 1 or more.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise KNNError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
    context = make_context(model, X, y, cv, scoring, groups=groups, seed=seed)
    check_k(model.n_neighbors, MAX_K)
    # A quick fit refuses bad parameters in the model's own words.
    check_params(model.params(), context.examples.take(sample(len(context.examples), 200)))
    return WholeSearch(model, context, budget, executor)
