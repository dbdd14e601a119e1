"""Prediction intervals: conformal, and wider where nearby rows were harder to predict.

    half-width = scale * the level's quantile of (held-out error / scale)
    scale = (difficulty / mean error + 0.02) ** power

A mean of 30 errors is noisy, and heavy tails outgrow it, so the power is fitted to the data.
"""

from math import ceil
from numbers import Real

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.predict.calibration import Calibration, Difficulty, Splits, calibrate
from knncore.predict.trained import Trained
from knncore.progress import Progress, part
from knncore.space.features import Features

LEVEL = 0.9
_POWERS = np.linspace(0.25, 1.5, 26)
# Where every neighbour was predicted exactly, a row can still be wrong.
_LEAST_DIFFICULTY = 0.02


class TooFewRowsError(KNNError):
    """There are too few held-out errors to promise this level."""


class Intervals:
    """A fitted regressor's intervals. It calibrates when first asked, and again when K changes."""

    def __init__(
        self,
        trained: Trained,
        splits: Splits | None = None,
        calibrated: tuple[int, Calibration] | None = None,
    ) -> None:
        """`calibrated` is a K with its calibration, from a saved model."""
        if splits is not None:
            splits = [(train, test) for train, test in splits if len(train) and len(test)]
        self._trained, self.splits, self._calibrated = trained, splits, calibrated
        self._latest: tuple[int, _Widths] | None = None

    def is_calibrated(self, k: int) -> bool:
        return self._latest is not None and self._latest[0] == k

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
        trained, latest = self._trained, self._latest
        if latest is None or latest[0] != k:
            if (calibration := self.calibration(k, part(progress, 0, 2))) is None:
                raise _too_few_rows(0, level)
            latest = self._latest = k, _Widths(trained, calibration, level)
            progress = part(progress, 1, 2)
        half = latest[1].half_widths(rows, level, progress)
        # A target that is never negative, such as a price, has no negative bound.
        floor = 0 if trained.training.targets.min() >= 0 else -np.inf
        return np.column_stack([np.maximum(predictions - half, floor), predictions + half])


class _Widths:
    def __init__(self, trained: Trained, calibration: Calibration, level: float) -> None:
        self._trained, self._calibration = trained, calibration
        is_known = ~np.isnan(calibration.difficulties)
        self._errors = calibration.errors[is_known]
        self._difficulties = calibration.difficulties[is_known]
        _require_rows(len(self._errors), level)
        self._mean_error = calibration.errors.mean() or 1.0
        self._power = min(_POWERS, key=self._interval_score)
        space = trained.space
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
