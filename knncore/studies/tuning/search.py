"""`tune`: the greedy search, then the learned metric beside it, as a stream of results."""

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
from knncore.studies.tuning.learned import Contest, try_learned

LEARNED_EVALUATIONS = 10
"""What trying the learned metric counts as."""
LEAST_BUDGET_FOR_LEARNED = 30

BUDGET = 150


class WholeSearch(GreedySearch):
    """Run `batches` to its end, and then `finish`."""

    def __init__(
        self, model: KNNModel, context: Context, budget: int, executor: Executor | None = None
    ) -> None:
        params, self._whole_budget = model.params(), budget
        is_learned = get_metric(params.metric).supervised
        self._reserved = 0
        if (is_learned or budget >= LEAST_BUDGET_FOR_LEARNED) and _can_learn(model, context):
            self._reserved = min(LEARNED_EVALUATIONS, budget - 1)
        if is_learned:
            # Under it, each of the greedy search's evaluations would learn anew.
            model = clone(model).set_params(metric=unsupervised(params).metric)
        super().__init__(model, context, budget - self._reserved, executor)
        self._start = self.choice
        self._learned_won: bool | None = None
        if is_learned:
            self._notes += ("The greedy search starts from Euclidean, and not the learned metric.",)

    @property
    def tries_learned(self) -> bool:
        return self._reserved > 0

    def result(self) -> Tuning:
        return replace(super().result(), learned_won=self._learned_won)

    def batches(self, progress: Progress) -> Iterator[None]:
        return super().batches(lambda done: progress(done * self._budget / self._whole_budget))

    def finish(self, progress: Progress) -> None:
        """Try the learned metric. `progress` gets the share of that alone."""
        if not self.tries_learned:
            return
        ended, self.ended = self.ended, None
        scores = (self._start_score, self._best.score)
        contest = Contest(self._model, self.evaluations, self.choice, *scores)
        (won,) = self._fanout.map(try_learned, [contest], progress)
        self.evaluations, self.ended = self.evaluations + self._reserved, ended
        self._learned_won = won is not None
        if won is None:
            return
        outcome, lead = won
        # Steps that claim a better score led nowhere, and would make this one look like a loss.
        sign = self._score.sign
        self._steps = [step for step in self._steps if sign * (outcome.score - step.score) >= 0]
        choice = self._steps[-1].choice if self._steps else self._start
        self._best = replace(self._best, choice=choice, score=self.result().search_score)
        self._keep("metric", outcome, lead)


def _can_learn(model: KNNModel, context: Context) -> bool:
    params = replace(model.params(), metric="learned", costs=None, threshold=None)
    try:
        check_params(params, context.trial_rows)
    except KNNError:
        return False
    return True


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
    check_params(model.params(), context.trial_rows)
    return WholeSearch(model, context, budget, executor)
