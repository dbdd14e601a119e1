"""Prediction intervals: conformal, and wider where nearby rows were harder to predict.

    half-width = scale * the level's quantile of (held-out error / scale)
    scale = (difficulty / mean error + 0.02) ** power

A mean of 30 errors is noisy, and heavy tails outgrow it, so the power is fitted to the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from numbers import Real

import numpy as np

from knncore.arrays import Floats, Ints, Points
from knncore.errors import KNNError
from knncore.predict.fitted import FittedState
from knncore.predict.pools import distance_holding, make_pools, own_share, pooled_blocks
from knncore.predict.repeats import find_repeats
from knncore.predict.training import content_order, renumbered
from knncore.progress import Progress, part
from knncore.sampling import ESTIMATE_ROWS, MOST_SCORED_ROWS, affordable
from knncore.search import Neighbours, index_points
from knncore.space.features import Features
from knncore.space.geometry import TIE_TOLERANCE, Geometry
from knncore.space.metrics import get_metric

Splits = Sequence[tuple[Ints, Ints]]
"""Pairs of training rows and test rows, as positions in the model's training examples."""

FOLDS = 5
_NEIGHBOURS = 30
# Calibration rows times training cells: what the search costs where no tree helps.
_SEARCH_BUDGET = 1e10

LEVEL = 0.9
_POWERS = np.linspace(0.25, 1.5, 26)
# Where every neighbour was predicted exactly, a row can still be wrong.
_LEAST_DIFFICULTY = 0.02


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
        self._pools = make_pools(points, self._index.groups, geometry)
        self._groups = groups = (self._pools or self._index).groups
        self._sums = np.add.reduceat(errors[groups.rows], groups.starts[:-1])

    def at(
        self, points: Points, own: Ints | None = None, progress: Progress | None = None
    ) -> Floats:
        """`own` has each point's place among the calibration rows, to leave out, or -1."""
        groups, means = self._groups, np.empty(points.shape[0])
        k = min(_NEIGHBOURS + (own is not None), len(self._errors))

        def finish(found: Neighbours, pool_entries: Ints) -> None:
            starts, entries = found.starts[:-1], found.groups[: found.starts[-1]]
            sums, counts = self._sums[entries], groups.counts[entries]
            if len(pool_entries):
                sums, counts = (own_share(each, found, pool_entries) for each in (sums, counts))
                reach = distance_holding(found, counts, k) * (1 + TIE_TOLERANCE)
                is_within = found.distances <= reach.repeat(np.diff(found.starts))
                sums, counts = sums * is_within, counts * is_within
            sums, counts = np.add.reduceat(sums, starts), np.add.reduceat(counts, starts)
            if own is not None:
                places = own[found.queries]
                is_own = entries == np.repeat(groups.of_row[places], np.diff(found.starts))
                has_own = np.logical_or.reduceat(is_own, starts) & (places >= 0)
                sums, counts = sums - has_own * self._errors[places], counts - has_own
            means[found.queries] = np.maximum(sums, 0) / counts

        queries = self._index.validator.accept(points)
        list(pooled_blocks(self._index, self._pools, queries, k, progress, finish))
        return means


def calibrate(
    state: FittedState, k: int, splits: Splits | None = None, progress: Progress | None = None
) -> Calibration:
    """On `splits` or, without any, by leave-one-out where that is honest and otherwise on folds."""
    training = state.training
    order = content_order(training)
    splits = _own_splits(state, order) if splits is None else splits
    if splits is not None:
        order = order[np.isin(order, np.concatenate([test for _, test in splits]))]
    rows = order[np.linspace(0, len(order) - 1, min(len(order), _most_rows(state)), dtype=int)]
    if splits is not None:
        return _on_folds(state, k, rows, splits, progress)
    ks = [min(k, len(training) - 1)]
    predicted = state.predict_left_out(rows, ks, progress=part(progress, 0, 2)).values[:, 0]
    errors = np.abs(training.targets[rows] - predicted)
    points = state.space.transform(training.features.take(rows))
    difficulty = Difficulty(state.space.points[rows], state.space.geometry, errors)
    own = np.arange(len(rows))
    return Calibration(rows, errors, difficulty.at(points, own, part(progress, 1, 2)))


def _own_splits(state: FittedState, order: Ints) -> Splits | None:
    """Folds, if a row must leave with its copies, or the metric has learned from its target."""
    repeats = find_repeats(state.training)
    if repeats is None and not get_metric(state.params.metric).supervised:
        return None
    folds = renumbered(np.arange(len(order)) if repeats is None else repeats.groups, order) % FOLDS
    return [(np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)]


def _on_folds(
    state: FittedState, k: int, rows: Ints, splits: Splits, progress: Progress | None
) -> Calibration:
    """A row that several folds test counts in the first."""
    training, features = state.training, state.training.features.take(rows)
    errors, difficulties = np.full((2, len(rows)), np.nan)
    spaces = []
    for step, (train, test) in enumerate(splits):
        tested = np.flatnonzero(np.isin(rows, test) & np.isnan(errors))
        if not len(tested):
            continue
        report = part(progress, step, len(splits))
        fit = FittedState(state.params, training.take(train), part(report, 0, 2))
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


def _most_rows(state: FittedState) -> int:
    return affordable(
        MOST_SCORED_ROWS, max(state.space.points.size, 1), _SEARCH_BUDGET, ESTIMATE_ROWS
    )


class TooFewRowsError(KNNError):
    """There are too few held-out errors to promise this level."""


class Intervals:
    """A fitted regressor's intervals. It calibrates when first asked, and again when K changes."""

    def __init__(
        self,
        state: FittedState,
        splits: Splits | None = None,
        calibrated: tuple[int, Calibration] | None = None,
    ) -> None:
        """`calibrated` is a K with its calibration, from a saved model."""
        if splits is not None:
            splits = [(train, test) for train, test in splits if len(train) and len(test)]
        self._trained, self.splits, self._calibrated = state, splits, calibrated
        self._latest: tuple[int, _Widths] | None = None

    def calibration(self, k: int, progress: Progress | None = None) -> Calibration | None:
        """The held-out errors at this K, if there are any rows to hold out."""
        if len(self._trained.training) < 2 or self.splits == []:
            return None
        if (known := self._calibrated) is None or known[0] != k:
            known = self._calibrated = k, calibrate(self._trained, k, self.splits, progress)
        return known[1]

    def around(
        self,
        predictions: Floats,
        rows: Features | Ints,
        k: int,
        level: float = LEVEL,
        progress: Progress | None = None,
    ) -> Floats:
        """Rows by (low, high). `rows` are new, or positions of training rows that were left out."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise KNNError(f"level is {level!r}. Give a share between 0 and 1, such as 0.9.")
        state, latest = self._trained, self._latest
        if latest is None or latest[0] != k:
            if (calibration := self.calibration(k, part(progress, 0, 2))) is None:
                raise _too_few_rows(0, level)
            latest = self._latest = k, _Widths(state, calibration, level)
            progress = part(progress, 1, 2)
        half = latest[1].half_widths(rows, level, progress)
        # A target that is never negative, such as a price, has no negative bound.
        floor = 0 if state.training.targets.min() >= 0 else -np.inf
        return np.column_stack([np.maximum(predictions - half, floor), predictions + half])


class CorrectedIntervals(Intervals):
    """Of a model whose rows were corrected. New rows won't be, so the errors are those from before.

    `places` has, for each training row of `original`, the row of `state` that stands for it.
    """

    def __init__(self, state: FittedState, original: Intervals, places: Ints) -> None:
        super().__init__(state)
        self._original, self._places = original, places

    def calibration(self, k: int, progress: Progress | None = None) -> Calibration | None:
        found = self._original.calibration(k, progress)
        return None if found is None else replace(found, rows=self._places[found.rows])


class _Widths:
    def __init__(self, state: FittedState, calibration: Calibration, level: float) -> None:
        self._trained, self._calibration = state, calibration
        is_known = ~np.isnan(calibration.difficulties)
        self._errors = calibration.errors[is_known]
        self._difficulties = calibration.difficulties[is_known]
        _require_rows(len(self._errors), level)
        self._mean_error = calibration.errors.mean() or 1.0
        self._power = min(_POWERS, key=self._interval_score)
        space = state.space
        self._nearby = Difficulty(
            space.points[calibration.rows], space.geometry, calibration.errors
        )

    def half_widths(self, rows: Features | Ints, level: float, progress: Progress | None) -> Floats:
        _require_rows(len(self._errors), level)
        own = None
        if not isinstance(rows, Features):
            own = np.full(len(self._trained.training), -1)
            own[self._calibration.rows] = np.arange(len(self._calibration.rows))
            own, rows = own[rows], self._trained.training.features.take(rows)
        difficulties = self._nearby.at(self._trained.space.transform(rows), own, progress)
        return self._at(difficulties, self._power, level)

    def _at(self, difficulties: Floats, power: float, level: float) -> Floats:
        def scale(values: Floats) -> Floats:
            return (values / self._mean_error + _LEAST_DIFFICULTY) ** power

        ratios = self._errors / scale(self._difficulties)
        rank = min(_rank(len(ratios), level), len(ratios))
        return np.partition(ratios, rank - 1)[rank - 1] * scale(difficulties)

    def _interval_score(self, power: float) -> float:
        """Width plus a penalty for misses. Always at one level, so that intervals nest."""
        half = self._at(self._difficulties, power, LEVEL)
        return float(np.mean(half + np.maximum(self._errors - half, 0) / (1 - LEVEL)))


def _rank(rows: int, level: float) -> int:
    """A new error is at most this one of the sorted errors, with a chance of at least `level`."""
    return max(1, ceil(round((rows + 1) * level, 9)))


def _require_rows(rows: int, level: float) -> None:
    if _rank(rows, level) > rows:
        raise _too_few_rows(rows, level)


def _too_few_rows(rows: int, level: float) -> TooFewRowsError:
    needed = max(1, ceil(round(level / (1 - level), 6)))
    return TooFewRowsError(
        f"An interval at {100 * level:g}% needs the errors of {needed:,} held-out rows, and "
        f"this data gives {rows:,}. Add rows or folds, or ask for a lower level."
    )
