"""`tune`: the greedy search, then the metrics that learn beside it, as a stream of results."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from numbers import Integral
from typing import Any

from sklearn.base import clone

from knncore.errors import KNNError
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.scores import Scoring
from knncore.limits import MAX_K, check_k
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import check_params, unsupervised
from knncore.progress import Progress, silent
from knncore.space.metrics import get_metric
from knncore.studies.tuning.greedy import GreedySearch, Tuning
from knncore.studies.tuning.learned import try_learned
from knncore.threads import within_n_jobs

BUDGET = 150
# Trying the metrics that learn counts as this many evaluations, and needs three times that budget.
_LEARNED_EVALUATIONS = 10
_LEAST_BUDGET_FOR_LEARNED = 30


class Stop(Exception):
    """Raise this from `progress` to end a search, which then gives its best settings so far."""


class WholeSearch(GreedySearch):
    """The greedy search, with some budget kept for the learned metric: `batches`, then `finish`."""

    def __init__(
        self, model: KNNModel, context: Context, budget: int, executor: Executor | None = None
    ) -> None:
        params, self._whole_budget = model.params(), budget
        is_learned = get_metric(params.metric).supervised
        self._reserved = 0
        if (is_learned or budget >= _LEAST_BUDGET_FOR_LEARNED) and _can_learn(model, context):
            self._reserved = min(_LEARNED_EVALUATIONS, budget - 1)
        if is_learned:
            # Under it, each of the greedy search's evaluations would learn anew.
            model = clone(model).set_params(metric=unsupervised(params).metric)
        super().__init__(model, context, budget - self._reserved, executor)
        self._start = self.choice
        self._learned_won: bool | None = None
        if is_learned:
            self._notes += ("The greedy search starts from Euclidean, and not a learned metric.",)

    @property
    def tries_learned(self) -> bool:
        return self._reserved > 0

    def result(self) -> Tuning:
        return replace(super().result(), learned_won=self._learned_won)

    def batches(self, progress: Progress) -> Iterator[None]:
        return super().batches(lambda done: progress(done * self._budget / self._whole_budget))

    def finish(self, progress: Progress) -> None:
        """Try the metrics that learn. `progress` gets the fraction done of that alone."""
        if not self.tries_learned:
            return
        ended, self.ended = self.ended, None
        path = ((self._start, self._start_score), *((s.choice, s.score) for s in self._steps))
        (won,) = self._parallel.map(try_learned, [path], progress)
        self.evaluations, self.ended = self.evaluations + self._reserved, ended
        self._learned_won = won is not None
        if won is None:
            return
        # The later steps led nowhere, and would make this one look like a loss.
        del self._steps[won.steps :]
        choice, score = path[won.steps]
        self._best = replace(self._best, choice=choice, score=score)
        self._keep("metric", won.outcome, won.t)


def _can_learn(model: KNNModel, context: Context) -> bool:
    params = replace(model.params(), metric="learned", costs=None, threshold=None)
    try:
        check_params(params, context.trial_rows)
    except KNNError:
        return False
    return True


@within_n_jobs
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
    """Search K, the metric, the scaling, the weighting, each feature's weight and the aggregate.

    It also picks the window of `dtw` for series, and how to compare texts. `learned` and `forest`
    are tried last, on held-out folds, and the better is kept unless it is clearly behind.

    Parameters
    ----------
    model : KNNClassifier or KNNRegressor
        The search starts from its settings, and leaves it untouched.
    X, y, scoring, cv, seed
        As in `sweep_k`. The rows of all the folds are scored together.
    budget : int
        The most evaluations. One scores one set of settings at many Ks.
    groups : array-like of shape (n_rows,), optional
        `cv` must keep them whole, and a gain must also be clear between them.
    executor : concurrent.futures.Executor, optional
        Runs each batch of evaluations. The result is the same without it.
    progress : callable, optional
        Called with the fraction of the budget spent. If it raises `Stop`, the best settings so far
        are returned. Any other exception passes through.

    Returns
    -------
    Tuning, whose `model` is ready to fit
    """
    results = tune_live(
        model,
        X,
        y,
        scoring=scoring,
        budget=budget,
        cv=cv,
        groups=groups,
        seed=seed,
        executor=executor,
        progress=progress,
    )
    return deque(results, maxlen=1).pop()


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
    """Search as `tune` does, with the same parameters, and give each result as it comes.

    Yields
    ------
    Tuning, the best so far, after each batch of evaluations. The last is what `tune` returns.
    """
    if isinstance(budget, bool) or not isinstance(budget, Integral) or budget < 1:
        raise KNNError(f"The budget is {budget!r}. Give a whole number of evaluations, 1 or more.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise KNNError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
    context = make_context(model, X, y, cv, scoring, groups=groups, seed=seed)
    check_k(model.n_neighbors, MAX_K)
    # A quick fit refuses bad parameters in the model's own words.
    check_params(model.params(), context.trial_rows)
    search, report = WholeSearch(model, context, budget, executor), progress or silent
    try:
        for _ in search.batches(report):
            yield search.result()
        spent = search.evaluations / budget
        search.finish(lambda done: report(min(1.0, spent + (1 - spent) * done)))
        report(1.0)
    except Stop:
        search.ended = search.ended or "stopped"
    yield search.result()
