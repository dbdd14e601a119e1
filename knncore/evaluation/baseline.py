"""The baseline: one prediction for every row, made without the features."""

import numpy as np

from knncore.arrays import Floats
from knncore.evaluation.folds import Fold
from knncore.evaluation.scores import Score
from knncore.predict.examples import Examples
from knncore.predict.predictions import Predictions


def constant_predictions(
    training: Examples, rows: int, score: Score, weights: Floats | None = None
) -> Predictions:
    """The number or the class that scores best on the training rows, with each class's share."""
    return _constants([training.targets], training.classes, rows, score, weights)


def baseline_predictions(examples: Examples, fold: Fold, score: Score) -> Predictions:
    """A column for each constant that a model should beat on this fold."""
    train = np.arange(len(examples)) if fold.train is None else fold.train
    subsets = [train]
    if examples.times is not None:
        # Where the target drifts, the latest rows alone forecast it better than all do.
        latest = train[np.argsort(-examples.times[train], kind="stable")]
        subsets += [latest[: 1 + len(train) // 10], latest[:1]]
    elif examples.groups is not None or (examples.classes is not None and not score.needs_shares):
        # Holding out a large group, or a row of one of several equal classes, tips the training
        # rows away from it, which is too easy to beat.
        subsets.append(np.arange(len(examples)))
    targets = [examples.targets[rows] for rows in subsets]
    return _constants(targets, examples.classes, len(fold.test), score, None)


def _constants(
    targets: list[np.ndarray],
    classes: np.ndarray | None,
    rows: int,
    score: Score,
    weights: Floats | None,
) -> Predictions:
    if classes is None:
        return Predictions(np.tile([score.best_value(each) for each in targets], (rows, 1)))
    counts = np.array([np.bincount(each, weights, len(classes)) for each in targets])
    shares = np.broadcast_to(counts / counts.sum(axis=1, keepdims=True), (rows, *counts.shape))
    return Predictions(
        np.tile([score.best_class(each) for each in counts], (rows, 1)), None, shares
    )
