"""What each rule for turning probabilities into a class costs, on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.estimates import Estimate, ScoreTable
from knncore.evaluation.held_out import pooled, scored_rows
from knncore.evaluation.scores import Scoring, choose_score
from knncore.predict.costs import class_position, decision_matrix, reaches
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.progress import Progress, part, silent

THRESHOLDS = np.append(np.arange(101) / 100, np.inf)
"""The first flags every row and the last none. A model can take those in between."""
_STEPS = np.arange(1, len(THRESHOLDS) - 1)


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
        """The best that a model can take."""
        return _middle_best(self.table.take(_STEPS)) + int(_STEPS[0])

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
    decided = [_decided(each.probabilities[:, 0], positive, THRESHOLDS) for each in by_fold]
    # A row that is held out several times is counted once.
    rows, firsts = np.unique(scored_rows(context.folds), return_index=True)
    is_flagged = reaches(pooled(by_fold).probabilities[firsts, 0, positive], THRESHOLDS)
    is_positive = context.training_data.targets[rows] == positive
    hits, false_alarms = is_flagged[is_positive].sum(axis=0), is_flagged[~is_positive].sum(axis=0)
    scores = None if context.score.needs_probabilities else ByThreshold(context.scored(decided))
    return Thresholds(hits, false_alarms, ByThreshold(priced.scored(decided)), scores)


@dataclass(frozen=True, eq=False)
class ThresholdSweep:
    """The held-out score of each threshold on one class, at one K."""

    k: int
    largest_possible_k: int
    flagged: Any
    thresholds: Floats
    by_threshold: ScoreTable
    constant: Estimate
    best_score: float
    """Of any K with any threshold."""
    expected: Estimate
    """What picking both scores on rows that had no part in the pick."""

    @property
    def best_threshold(self) -> float:
        return float(self.thresholds[_middle_best(self.by_threshold)])

    def at(self, threshold: float) -> Estimate:
        return self.by_threshold.at(self.thresholds.tolist().index(threshold))


def sweep_thresholds(
    context: Context, params: Params, k: int, ks: Sequence[int], progress: Progress | None = None
) -> ThresholdSweep:
    """Every whole percent, and the threshold of `params`. `ks` are those that could be picked."""
    classes, largest = context.training_data.classes, context.smallest_training(params)
    assert params.threshold is not None and classes is not None
    # It refuses a threshold that a model would.
    decision_matrix(None, params.threshold, classes, np.bincount(context.training_data.targets))
    flagged, own = params.threshold
    k, pickable = min(k, largest), [each for each in ks if each < largest] or [largest]
    tried, positive = sorted({k, *pickable}), class_position(flagged, classes, "threshold")
    by_fold = context.predict(params, tried, True, part(progress, 0, 2))

    def scored(k: int, thresholds: Floats, step: int) -> ScoreTable:
        (progress or silent)((1 + step / len(pickable)) / 2)
        shares = (each.probabilities[:, tried.index(k)] for each in by_fold)
        return context.scored(_decided(each, positive, thresholds) for each in shares)

    both = ScoreTable.joined(
        [scored(each, THRESHOLDS[_STEPS], step) for step, each in enumerate(pickable)]
    )
    thresholds = np.union1d(THRESHOLDS[_STEPS], [own])
    return ThresholdSweep(
        k=k,
        largest_possible_k=largest,
        flagged=flagged,
        thresholds=thresholds,
        by_threshold=scored(k, thresholds, len(pickable)),
        constant=context.baseline,
        best_score=both.best().value,
        expected=both.nested(),
    )


def _decided(probabilities: Floats, positive: int, thresholds: Floats) -> Predictions:
    """A column for each threshold, from rows by two classes."""
    is_flagged = reaches(probabilities[:, positive], thresholds)
    return Predictions((is_flagged if positive else ~is_flagged).astype(np.int16))


def _middle_best(table: ScoreTable) -> int:
    """The best column. Of equals, the middle one, which is furthest from a change."""
    gains = (table.score.sign * table.means).round(12)
    equals = np.flatnonzero(gains == gains.max())
    return int(equals[len(equals) // 2])
