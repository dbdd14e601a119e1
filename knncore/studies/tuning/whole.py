"""The whole search: the greedy one, and then the learned metric beside it."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace

from sklearn.base import clone

from knncore.errors import KNNError
from knncore.evaluation.context import Context
from knncore.evaluation.folds import sample
from knncore.predict.checking import check_params, unsupervised
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.space.metrics import get_metric
from knncore.studies.tuning.greedy import GreedySearch
from knncore.studies.tuning.learned import Contest, try_learned
from knncore.studies.tuning.result import Tuning

LEARNED_EVALUATIONS = 10
"""What trying the learned metric counts as."""
LEAST_BUDGET_FOR_LEARNED = 30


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
    few = context.examples.take(sample(len(context.examples), 50))
    try:
        check_params(replace(model.params(), metric="learned", costs=None, threshold=None), few)
    except KNNError:
        return False
    return True
