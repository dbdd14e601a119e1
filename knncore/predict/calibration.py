"""A regressor's errors on rows that it never saw, and how hard each row's surroundings are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints, Points
from knncore.predict.repeats import excess_repeats
from knncore.predict.row_order import content_order, renumbered
from knncore.predict.trained import Trained
from knncore.progress import Progress, part
from knncore.search import Neighbours, index_points
from knncore.space.geometry import Geometry
from knncore.space.metrics import get_metric

Splits = Sequence[tuple[Ints, Ints]]
"""Pairs of training rows and test rows, as positions in the model's training examples."""

FOLDS = 5
_NEIGHBOURS = 30
_MOST_ROWS, _FEWEST_ROWS = 25_000, 2_000
# Calibration rows times training cells: what the search costs where no tree helps.
_SEARCH_BUDGET = 1e10


@dataclass(frozen=True, eq=False)
class Calibration:
    """One entry of each array for every calibration row, in an order that its contents decide."""

    rows: Ints
    """Positions in the training examples."""
    errors: Floats
    """The absolute error of the row's held-out prediction."""
    difficulties: Floats
    """The mean error of its nearest rows on the training side of its fold. NaN if none has one."""


class Difficulty:
    """The mean error of a point's nearest calibration rows, with all that tie for last place."""

    def __init__(self, points: Points, geometry: Geometry, errors: Floats) -> None:
        self._index, self._errors = index_points(points, geometry), errors
        self._sums = np.bincount(self._index.groups.of_row, errors)

    def at(
        self, points: Points, own: Ints | None = None, progress: Progress | None = None
    ) -> Floats:
        """`own` has each point's place among the calibration rows, to leave out, or -1."""
        groups, means = self._index.groups, np.empty(points.shape[0])

        def finish(found: Neighbours) -> None:
            starts, entries = found.starts[:-1], found.groups[: found.starts[-1]]
            sums = np.add.reduceat(self._sums[entries], starts)
            counts = np.add.reduceat(groups.counts[entries], starts)
            if own is not None:
                places = own[found.queries]
                is_own = entries == np.repeat(groups.of_row[places], np.diff(found.starts))
                has_own = np.logical_or.reduceat(is_own, starts) & (places >= 0)
                sums, counts = sums - has_own * self._errors[places], counts - has_own
            means[found.queries] = np.maximum(sums, 0) / counts

        k = min(_NEIGHBOURS + (own is not None), len(self._errors))
        list(self._index.blocks(self._index.intake.accept(points), k, progress, finish))
        return means


def calibrate(
    trained: Trained, k: int, splits: Splits | None = None, progress: Progress | None = None
) -> Calibration:
    """On `splits` or, without any, by leave-one-out where that is honest and otherwise on folds."""
    training = trained.training
    order = content_order(training)
    splits = _own_splits(trained, order) if splits is None else splits
    if splits is not None:
        order = order[np.isin(order, np.concatenate([test for _, test in splits]))]
    rows = order[np.linspace(0, len(order) - 1, min(len(order), _most_rows(trained)), dtype=int)]
    if splits is not None:
        return _on_folds(trained, k, rows, splits, progress)
    ks = [min(k, len(training) - 1)]
    predicted = trained.predict_left_out(rows, ks, progress=part(progress, 0, 2)).values[:, 0]
    errors = np.abs(training.targets[rows] - predicted)
    points = trained.space.transform(training.features.take(rows))
    difficulty = Difficulty(trained.space.points[rows], trained.space.geometry, errors)
    own = np.arange(len(rows))
    return Calibration(rows, errors, difficulty.at(points, own, part(progress, 1, 2)))


def _own_splits(trained: Trained, order: Ints) -> Splits | None:
    """Folds, if a row must leave with its copies, or the metric has learned from its target."""
    repeats = excess_repeats(trained.training)
    if repeats is None and not get_metric(trained.params.metric).supervised:
        return None
    folds = renumbered(np.arange(len(order)) if repeats is None else repeats[0], order) % FOLDS
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]


def _on_folds(
    trained: Trained, k: int, rows: Ints, splits: Splits, progress: Progress | None
) -> Calibration:
    """A row that several folds test counts in the first."""
    training, features = trained.training, trained.training.features.take(rows)
    errors, difficulties = np.full((2, len(rows)), np.nan)
    spaces = []
    for step, (train, test) in enumerate(splits):
        tested = np.flatnonzero(np.isin(rows, test) & np.isnan(errors))
        if not len(tested):
            continue
        report = part(progress, step, len(splits))
        fit = Trained(trained.params, training.take(train), part(report, 0, 2))
        ks = [min(k, len(train))]
        predicted = fit.predict(features.take(tested), ks, progress=part(report, 1, 2))
        errors[tested] = np.abs(training.targets[rows[tested]] - predicted.values[:, 0])
        known = np.flatnonzero(np.isin(rows, train))
        spaces.append((fit.space.transform(features), fit.space.geometry, tested, known))
    # A row's copies and the rest of its group share its error, so they must not foretell it.
    for points, geometry, tested, known in spaces:
        if len(known):
            difficulty = Difficulty(points[known], geometry, errors[known])
            difficulties[tested] = difficulty.at(points[tested])
    return Calibration(rows, errors, difficulties)


def _most_rows(trained: Trained) -> int:
    return int(
        np.clip(_SEARCH_BUDGET / max(trained.space.points.size, 1), _FEWEST_ROWS, _MOST_ROWS)
    )
