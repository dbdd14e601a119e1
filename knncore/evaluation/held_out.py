"""Predictions for a fold's test rows, from a model that never saw them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from knncore.arrays import Ints
from knncore.evaluation.folds import Fold, Rows, Split, dealt_folds
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.row_order import renumbered
from knncore.predict.trained import Trained
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.learned.sample import content_keys
from knncore.space.metrics import get_metric

FOLDS_FOR_LEAVE_ONE_OUT = 5

Predictor = Callable[[Examples, Features], Predictions]
"""Any model: it learns from the examples, and predicts the rows."""


def can_leave_one_out(examples: Examples, params: Params) -> bool:
    """Not where a row must leave with its copies, or the metric has learned from its target."""
    return examples.groups is None and not get_metric(params.metric).supervised


def with_training_rows(examples: Examples, fold: Fold) -> list[Fold]:
    """The fold itself or, for leave-one-out, a few folds that together test the same rows."""
    if fold.train is not None:
        return [fold]
    return _testing(dealt_folds(Rows.of(examples), FOLDS_FOR_LEAVE_ONE_OUT), fold)


def folds_to_fit(examples: Examples, fold: Fold, params: Params) -> list[Fold]:
    if fold.train is not None or can_leave_one_out(examples, params):
        return [fold]
    if get_metric(params.metric).supervised:
        return _testing(_folds_by_content(examples), fold)
    return with_training_rows(examples, fold)


def notes_on_folds(examples: Examples, fold: Fold, params: Params) -> tuple[str, ...]:
    """Says so if folds take the place of leave-one-out."""
    if fold.train is not None or can_leave_one_out(examples, params):
        return ()
    return (
        "A row can't be left out alone when it has copies or the metric learns from its target, "
        f"so {FOLDS_FOR_LEAVE_ONE_OUT} folds replace leave-one-out.",
    )


def _folds_by_content(examples: Examples) -> list[Split]:
    """Like the leave-one-out that they replace, these ignore the order of rows and columns."""
    features = examples.features
    positions = np.setdiff1d(np.arange(len(features.schema.names)), list(features.blocks))
    order = np.argsort(content_keys(features, positions, examples.targets)[0], kind="stable")
    rows = Rows.of(examples)
    if rows.groups is not None:
        rows = replace(rows, groups=renumbered(rows.groups, order))
    splits = dealt_folds(rows.take(order), FOLDS_FOR_LEAVE_ONE_OUT)
    return [(np.sort(order[train]), np.sort(order[test])) for train, test in splits]


def _testing(splits: list[Split], fold: Fold) -> list[Fold]:
    folds = (Fold(train, np.intersect1d(test, fold.test)) for train, test in splits)
    return [each for each in folds if len(each.test)]


class FoldModel:
    """KNN fitted for one fold. That takes several fits only where they replace leave-one-out."""

    def __init__(
        self, examples: Examples, fold: Fold, params: Params, progress: Progress | None = None
    ) -> None:
        self._examples, self._folds = examples, folds_to_fit(examples, fold, params)
        self.fits = [
            Trained(
                params,
                examples if each.train is None else examples.take(each.train),
                part(progress, step, len(self._folds)),
            )
            for step, each in enumerate(self._folds)
        ]

    def predict(
        self, ks: Sequence[int], shares: bool = False, progress: Progress | None = None
    ) -> Predictions:
        """For the fold's test rows, in their order."""
        pieces = []
        for step, (fold, trained) in enumerate(zip(self._folds, self.fits, strict=True)):
            report = part(progress, step, len(self.fits))
            if fold.train is None:
                pieces.append(trained.predict_left_out(fold.test, ks, shares, report))
            else:
                rows = self._examples.features.take(fold.test)
                pieces.append(trained.predict(rows, ks, shares, report))
        return _in_row_order(pieces, self._folds)


def predict_fold(examples: Examples, fold: Fold, predictor: Predictor) -> Predictions:
    """Another kind of model's predictions for the fold's test rows, in their order."""
    folds = with_training_rows(examples, fold)
    pieces = [
        predictor(examples.take(np.asarray(each.train)), examples.features.take(each.test))
        for each in folds
    ]
    return _in_row_order(pieces, folds)


def pooled(pieces: Sequence[Predictions]) -> Predictions:
    """The rows of all the pieces, one after another."""
    if len(pieces) == 1:
        return pieces[0]
    arrays = zip(*((p.values, p.leads, p.shares, p.class_weights) for p in pieces), strict=True)
    values, *others = (None if a[0] is None else np.concatenate(a) for a in arrays)
    return Predictions(np.asarray(values), *others)


def scored_rows(folds: Sequence[Fold]) -> Ints:
    return np.concatenate([fold.test for fold in folds])


def _in_row_order(pieces: list[Predictions], folds: list[Fold]) -> Predictions:
    # Only leave-one-out comes in pieces, and its test rows ascend.
    return pieces[0] if len(pieces) == 1 else pooled(pieces).take(np.argsort(scored_rows(folds)))
