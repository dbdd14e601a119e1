"""Predictions for a fold's test rows, from a model that never saw them or the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.evaluation.folds import Fold, Rows, Split, assigned_folds
from knncore.evaluation.scores import Score
from knncore.predict.fitted import FittedState
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.training import TrainingData, renumbered
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.learned.sample import content_keys
from knncore.space.metrics import get_metric

FOLDS_FOR_LEAVE_ONE_OUT = 5

Predictor = Callable[[TrainingData, Features], Predictions]
"""Any model: it learns from the training data, and predicts the rows."""


class FoldModel:
    """KNN fitted for one fold. That takes several fits only where they replace leave-one-out."""

    def __init__(
        self,
        training_data: TrainingData,
        fold: Fold,
        params: Params,
        progress: Progress | None = None,
    ) -> None:
        self._training_data, self._folds = training_data, folds_to_fit(training_data, fold, params)
        self.fits = [
            FittedState(
                params,
                training_data if each.train is None else training_data.take(each.train),
                part(progress, step, len(self._folds)),
            )
            for step, each in enumerate(self._folds)
        ]

    def predict(
        self, ks: Sequence[int], probabilities: bool = False, progress: Progress | None = None
    ) -> Predictions:
        """For the fold's test rows, in their order."""
        pieces = []
        for step, (fold, state) in enumerate(zip(self._folds, self.fits, strict=True)):
            report = part(progress, step, len(self.fits))
            if fold.train is None:
                pieces.append(state.predict_left_out(fold.test, ks, probabilities, report))
            else:
                rows = self._training_data.features.take(fold.test)
                pieces.append(state.predict(rows, ks, probabilities, report))
        return _in_row_order(pieces, self._folds)


def predict_fold(training_data: TrainingData, fold: Fold, predictor: Predictor) -> Predictions:
    """Another kind of model's predictions for the fold's test rows, in their order."""
    folds = with_training_rows(training_data, fold)
    rows = training_data.features
    pieces = [predictor(training_data.take(np.asarray(f.train)), rows.take(f.test)) for f in folds]
    return _in_row_order(pieces, folds)


def pooled(pieces: Sequence[Predictions]) -> Predictions:
    """The rows of all the pieces, one after another."""
    if len(pieces) == 1:
        return pieces[0]
    arrays = zip(
        *((p.values, p.margins, p.weighted_probabilities, p.class_weights) for p in pieces),
        strict=True,
    )
    values, *others = (None if a[0] is None else np.concatenate(a) for a in arrays)
    return Predictions(np.asarray(values), *others)


def scored_rows(folds: Sequence[Fold]) -> Ints:
    """The test rows, fold after fold."""
    return np.concatenate([fold.test for fold in folds])


def _in_row_order(pieces: list[Predictions], folds: list[Fold]) -> Predictions:
    # Only leave-one-out comes in pieces, and its test rows ascend.
    return pieces[0] if len(pieces) == 1 else pooled(pieces).take(np.argsort(scored_rows(folds)))


def with_training_rows(training_data: TrainingData, fold: Fold) -> list[Fold]:
    """The fold itself or, for leave-one-out, a few folds that together test the same rows."""
    if fold.train is not None:
        return [fold]
    return _testing(assigned_folds(Rows.of(training_data), FOLDS_FOR_LEAVE_ONE_OUT), fold)


def folds_to_fit(training_data: TrainingData, fold: Fold, params: Params) -> list[Fold]:
    """The fold itself or, where these parameters can't leave one out, the folds that replace it."""
    if fold.train is not None or _can_leave_one_out(training_data, params):
        return [fold]
    if get_metric(params.metric).supervised:
        return _testing(_folds_by_content(training_data), fold)
    return with_training_rows(training_data, fold)


def notes_on_folds(training_data: TrainingData, fold: Fold, params: Params) -> tuple[str, ...]:
    """A note, if folds take the place of leave-one-out."""
    if fold.train is not None or _can_leave_one_out(training_data, params):
        return ()
    return (
        "A row can't be left out alone when it has copies or the metric learns from its target, "
        f"so {FOLDS_FOR_LEAVE_ONE_OUT} folds replace leave-one-out.",
    )


def _can_leave_one_out(training_data: TrainingData, params: Params) -> bool:
    """Not where a row must leave with its copies, or the metric has learned from its target."""
    return training_data.groups is None and not get_metric(params.metric).supervised


def _folds_by_content(training_data: TrainingData) -> list[Split]:
    """Like the leave-one-out that they replace, these ignore the order of rows and columns."""
    features = training_data.features
    positions = np.setdiff1d(np.arange(len(features.schema.names)), list(features.blocks))
    order = np.argsort(content_keys(features, positions, training_data.targets)[0], kind="stable")
    rows = Rows.of(training_data)
    if rows.groups is not None:
        rows = replace(rows, groups=renumbered(rows.groups, order))
    splits = assigned_folds(rows.take(order), FOLDS_FOR_LEAVE_ONE_OUT)
    return [(np.sort(order[train]), np.sort(order[test])) for train, test in splits]


def _testing(splits: list[Split], fold: Fold) -> list[Fold]:
    folds = (Fold(train, np.intersect1d(test, fold.test)) for train, test in splits)
    return [each for each in folds if len(each.test)]


def constant_predictions(
    training: TrainingData, rows: int, score: Score, weights: Floats | None = None
) -> Predictions:
    """The number or the class that scores best on the training rows, with the class priors."""
    return _constants([training.targets], training.classes, rows, score, weights)


def baseline_predictions(
    training_data: TrainingData, fold: Fold, score: Score, along: Floats | None = None
) -> Predictions:
    """A column for each constant that a model should beat on this fold. `along` is as in `Rows`."""
    train = np.arange(len(training_data)) if fold.train is None else fold.train
    subsets = [train]
    if training_data.times is not None:
        # Where the target drifts, the latest rows alone forecast it better than all do.
        latest = train[np.argsort(-training_data.times[train], kind="stable")]
        subsets += [latest[: 1 + len(train) // 10], latest[:1]]
    elif training_data.groups is not None or (
        training_data.classes is not None and not score.needs_probabilities
    ):
        # Holding out a large group, or a row of one of several equal classes, tips the training
        # rows away from it, which is too easy to beat.
        subsets.append(np.arange(len(training_data)))
    if along is not None:
        # As under time order, the blocks on either side foretell this one's level.
        gaps = np.maximum(
            along[fold.test].min() - along[train], along[train] - along[fold.test].max()
        )
        subsets.append(train[gaps <= np.quantile(gaps, 0.1, method="higher")])
    targets = [training_data.targets[rows] for rows in subsets]
    return _constants(targets, training_data.classes, len(fold.test), score, None)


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
    priors = counts / counts.sum(axis=1, keepdims=True)
    values = np.tile([score.best_class(each) for each in counts], (rows, 1))
    return Predictions(values, None, np.broadcast_to(priors, (rows, *priors.shape)))
