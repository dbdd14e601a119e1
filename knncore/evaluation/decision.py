"""What each rule for turning probabilities into a class costs, on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.evaluation.context import Context, make_context
from knncore.evaluation.estimates import Estimate, ScoreTable
from knncore.evaluation.held_out import scored_rows
from knncore.predict.costs import class_position, decision_matrix, reaches
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.progress import Progress, part, silent

THRESHOLDS = np.arange(1, 101) / 100
"""Those that can be picked: every whole percent."""


@dataclass(frozen=True, eq=False)
class Decision:
    """Costs per row. Where the model has no costs, each mistake costs 1."""

    in_use: Estimate
    plain_vote: Estimate
    """The plain vote, without costs, a threshold or class weights."""
    baseline: Estimate
    cheapest_class: Any
    """The label that the baseline predicts."""


def decision(
    model: KNNModel,
    X: Any,
    y: Any,
    cv: Any,
    seed: int = 0,
    max_scored_rows: int | None = None,
    progress: Progress | None = None,
) -> Decision:
    """Compare the model's decision rule with the plain vote and with the cheapest class."""
    context = make_context(model, X, y, cv, "cost", seed=seed).sampled(most_scored=max_scored_rows)
    params, training_data, k = model.params(), context.training_data, model.n_neighbors
    classes = training_data.classes
    assert classes is not None
    plain = replace(params, costs=None, threshold=None, class_weight=None)
    plain_vote = context.evaluate(plain, k, part(progress, 0, 2))
    counts = np.bincount(training_data.targets, minlength=len(classes))
    return Decision(
        in_use=context.evaluate(params, k, part(progress, 1, 2)) if params.rule else plain_vote,
        plain_vote=plain_vote,
        baseline=context.baseline,
        cheapest_class=classes.tolist()[context.score.best_class(counts)],
    )


@dataclass(frozen=True, eq=False)
class ThresholdSweep:
    """The held-out score of each threshold on one class, at one K."""

    k: int
    largest_possible_k: int
    flagged: Any
    thresholds: Floats
    by_threshold: ScoreTable
    hits: Ints
    false_alarms: Ints
    """At each threshold, how many rows of the class are flagged, and how many others."""
    positives: int
    negatives: int
    """How many held-out rows are of the class, and how many are not."""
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

    both = ScoreTable.joined([scored(each, THRESHOLDS, step) for step, each in enumerate(pickable)])
    thresholds = np.union1d(THRESHOLDS, [own])
    # A row that is held out several times is counted once.
    rows, firsts = np.unique(scored_rows(context.folds), return_index=True)
    at_k = np.concatenate([each.probabilities[:, tried.index(k), positive] for each in by_fold])
    is_flagged = reaches(at_k[firsts], thresholds)
    is_positive = context.training_data.targets[rows] == positive
    return ThresholdSweep(
        k=k,
        largest_possible_k=largest,
        flagged=flagged,
        thresholds=thresholds,
        by_threshold=scored(k, thresholds, len(pickable)),
        hits=is_flagged[is_positive].sum(axis=0),
        false_alarms=is_flagged[~is_positive].sum(axis=0),
        positives=int(is_positive.sum()),
        negatives=int((~is_positive).sum()),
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
