"""What do wrong labels do to the best K? One search a fold serves every rate and every K."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.evaluation.context import make_context
from knncore.evaluation.held_out import FoldModel
from knncore.evaluation.scores import Score, Scoring
from knncore.evaluation.sweep import spread_ks
from knncore.predict.estimators import KNNModel
from knncore.predict.training import TrainingData
from knncore.progress import Progress, part
from knncore.sampling import FINE_ESTIMATE_ROWS

PERCENTS = (0, 5, 10, 15, 20, 25, 30, 35, 40)
_LARGEST_K = 150


@dataclass(frozen=True, eq=False)
class Mislabelling:
    ks: Ints
    score: Score
    scores: Floats
    """`PERCENTS` by Ks, on held-out rows with their true labels."""
    notes: tuple[str, ...]

    def curve(self, percent: int) -> Floats:
        return self.scores[PERCENTS.index(percent)]

    def best_k(self, percent: int) -> int:
        return int(self.ks[self.score.best(self.curve(percent))])

    def score_at(self, percent: int, k: int) -> float:
        return float(self.curve(percent)[self.ks.tolist().index(k)])


def mislabelling(
    model: KNNModel,
    X: Any,
    y: Any,
    cv: Any = 5,
    scoring: Scoring = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Mislabelling:
    """The score at each K, with each of `PERCENTS` of the training rows given wrong targets."""
    context = make_context(model, X, y, cv, scoring, seed=seed).with_training_rows()
    context = context.affordable(most_scored=FINE_ESTIMATE_ROWS)
    folds, score, params = context.folds, context.score, model.params()
    ks = spread_ks(min(_LARGEST_K, max(1, context.smallest_training(params) // 2)), 40)
    draws = int(np.clip(FINE_ESTIMATE_ROWS // (context.rows_scored * context.repeats), 1, 10))
    scores = np.zeros((len(PERCENTS), len(ks)))
    for step, fold in enumerate(folds):
        (state,) = FoldModel(context.training_data, fold, params).fits
        test, report = context.training_data.take(fold.test), part(progress, step, len(folds))
        cases = list(product(range(len(PERCENTS)), range(draws)))
        targets = (mislabelled(state.training, PERCENTS[at], [seed, step, d]) for at, d in cases)
        predicted = state.predict_for_targets(
            test.features, ks, targets, score.needs_probabilities, part(report, 0, 2)
        )
        for done, ((at, _), predictions) in enumerate(zip(cases, predicted, strict=True), 1):
            scores[at] += score.measure(test.targets, predictions) / (draws * len(folds))
            part(report, 1, 2)(done / len(cases))
    if np.isnan(scores).any():
        raise KNNError(
            f"A test fold has no {score.label}, since its targets are all alike. "
            "Use fewer folds, or another score."
        )
    return Mislabelling(np.array(ks), score, scores, context.notes)


def mislabelled(training: TrainingData, percent: int, seed: list[int]) -> np.ndarray:
    """The targets, some swapped for another class or for another row's number.

    Under one seed, the rows that are wrong at a low rate stay wrong at a larger one.
    """
    random, targets = np.random.default_rng(seed), training.targets.copy()
    wrong = random.permutation(len(targets))[: round(len(targets) * percent / 100)]
    values = len(targets if training.classes is None else training.classes)
    shifts = random.integers(1, max(2, values), size=len(targets))[wrong]
    if training.classes is None:
        targets[wrong] = training.targets[(wrong + shifts) % values]
    else:
        targets[wrong] = (targets[wrong] + shifts) % values
    return targets
