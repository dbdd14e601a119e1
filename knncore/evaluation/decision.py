"""What each rule for turning probabilities into a class costs, on held-out rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from knncore.arrays import Ints
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.estimates import Estimate, ScoreTable
from knncore.evaluation.held_out import pooled, scored_rows
from knncore.evaluation.scores import Scoring, choose_score
from knncore.predict.costs import class_position, reaches
from knncore.predict.estimators import KNNModel
from knncore.predict.predictions import Predictions
from knncore.progress import Progress, part

THRESHOLDS = np.append(np.arange(101) / 100, np.inf)
"""The first flags every row and the last none. A model can take those in between."""
_FLAG_ALL, _FLAG_NONE = 0, len(THRESHOLDS) - 1


@dataclass(frozen=True, eq=False)
class ByThreshold:
    """One score, with a column for each of `THRESHOLDS`."""

    table: ScoreTable

    @cached_property
    def nested(self) -> Estimate:
        """Each fold at the threshold that the other folds would pick."""
        return self.table.nested()

    @property
    def best(self) -> int:
        """The best that a model can take. Of equals, the middle one, furthest from a change."""
        gains = (self.table.score.sign * self.table.means[_FLAG_ALL + 1 : _FLAG_NONE]).round(12)
        equals = np.flatnonzero(gains == gains.max())
        return int(equals[len(equals) // 2]) + 1

    def expected(self, at: int) -> Estimate:
        """For a threshold picked by these scores: the worse of its own and the nested one."""
        own = self.table.at(at)
        return min(own, self.nested, key=lambda each: each.score.sign * each.value)


@dataclass(frozen=True, eq=False)
class Thresholds:
    """For two classes. The counts have an entry for each of `THRESHOLDS`."""

    hits: Ints
    false_alarms: Ints
    costs: ByThreshold
    scores: ByThreshold | None
    """In the score that was asked for, unless no threshold can move that."""


@dataclass(frozen=True, eq=False)
class Decision:
    """Costs per row. Where the model has no costs, each mistake costs 1."""

    in_use: Estimate
    plain_vote: Estimate
    """The plain vote, without costs, a threshold or class weights."""
    baseline: Estimate
    cheapest_class: Any
    """The label that the baseline predicts."""
    thresholds: Thresholds | None


def decision(
    model: KNNModel,
    X: Any,
    y: Any,
    cv: Any,
    scoring: Scoring,
    flagged: Any,
    seed: int = 0,
    max_scored_rows: int | None = None,
    progress: Progress | None = None,
) -> Decision:
    """Compare the decision rules. For two classes, thresholds are on the label `flagged`."""
    context = make_context(model, X, y, cv, scoring, seed=seed).sampled(most_scored=max_scored_rows)
    params, training_data = model.params(), context.training_data
    priced = replace(context, score=choose_score("cost", training_data, params.costs))
    classes = training_data.classes
    assert classes is not None
    k, is_binary = min(model.n_neighbors, context.smallest_training(params)), len(classes) == 2
    plain = replace(params, costs=None, threshold=None, class_weight=None)
    by_fold = priced.predict(plain, [k], is_binary, part(progress, 0, 2))
    plain_vote, thresholds = priced.scored(by_fold).at(0), None
    if is_binary:
        positive = class_position(flagged, classes, "flagged")
        thresholds = _thresholds(context, priced, by_fold, positive)
    counts = np.bincount(training_data.targets, minlength=len(classes))
    return Decision(
        in_use=priced.evaluate(params, k, part(progress, 1, 2)) if params.rule else plain_vote,
        plain_vote=plain_vote,
        baseline=priced.baseline,
        cheapest_class=classes.tolist()[priced.score.best_class(counts)],
        thresholds=thresholds,
    )


def _thresholds(
    context: Context, priced: Context, by_fold: list[Predictions], positive: int
) -> Thresholds:
    flags = (reaches(each.probabilities[:, 0, positive], THRESHOLDS) for each in by_fold)
    decided = [
        Predictions(np.where(each, positive, 1 - positive).astype(np.int16)) for each in flags
    ]
    # A row that is held out several times is counted once.
    rows, firsts = np.unique(scored_rows(context.folds), return_index=True)
    is_flagged = reaches(pooled(by_fold).probabilities[firsts, 0, positive], THRESHOLDS)
    is_positive = context.training_data.targets[rows] == positive
    hits, false_alarms = is_flagged[is_positive].sum(axis=0), is_flagged[~is_positive].sum(axis=0)
    scores = None if context.score.needs_probabilities else ByThreshold(context.scored(decided))
    return Thresholds(hits, false_alarms, ByThreshold(priced.scored(decided)), scores)
