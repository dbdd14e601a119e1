"""Held-out scores with their uncertainty, and the one test of "clearly better".

Each fold's test rows are divided into blocks, and its score into a part for each block. Two models
that were scored on the same folds have the same blocks, so their parts can be paired.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from knncore.arrays import Bools, Floats, Ints
from knncore.evaluation.scores import Score
from knncore.predict.predictions import Predictions

CONFIDENCE = 0.95
# Rows are each other's neighbours and folds share training rows, so blocks are not quite
# independent. Without this factor, equally good models came out apart up to one time in seven.
_WIDENING = 1.3
_PARTS_OF_A_SINGLE_FOLD = 5
# A block with this many rows of every class, or ten times as many values, has a score of its own.
_ENOUGH_OF_A_CLASS = 30


@dataclass(frozen=True, eq=False)
class Blocks:
    """An entry for each block, fold after fold."""

    fold: Ints
    fraction: Floats
    """Of its fold's test rows."""
    repeats: int

    @property
    def folds(self) -> int:
        return int(self.fold[-1]) + 1

    @property
    def is_single_fold(self) -> bool:
        return self.folds == self.repeats


@dataclass(frozen=True, eq=False)
class Estimate:
    """One model's held-out score."""

    score: Score
    blocks: Blocks
    fold_scores: Floats
    parts: Floats
    """Those of a fold add up to its score."""

    @property
    def value(self) -> float:
        return float(self.fold_scores.mean())

    @property
    def error(self) -> float:
        """The standard error: the larger of that between blocks, which is steady, and that between
        folds, which also shows how groups, periods and training sets differ.
        """
        return max(self._error_between(None), self._error_between(self.blocks.fold))

    @property
    def fold_error(self) -> float:
        """The standard error between folds alone or, with only one, between its blocks."""
        return self._error_between(None if self.blocks.is_single_fold else self.blocks.fold)

    def moved_to(self, value: float, least_error: float) -> "Estimate":
        """This estimate shifted to `value`, and widened to at least `least_error`.

        It stands in for a score of which only the value and the error are known.
        """
        fraction, factor = self.blocks.fraction, max(1, least_error / (self.error or np.inf))
        fold_scores = value + factor * (self.fold_scores - self.value)
        parts = fraction * value + factor * (self.parts - fraction * self.value)
        return replace(self, fold_scores=fold_scores, parts=parts)

    def _error_between(self, clusters: Ints | None) -> float:
        deviations = (self.parts - self.blocks.fraction * self.value) / self.blocks.folds
        # Repeats test the same rows again, so they don't narrow the error.
        return error_of_sum(deviations, clusters) * self.blocks.repeats**0.5


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The held-out scores of several models, such as one for each K, in columns."""

    score: Score
    blocks: Blocks
    fold_scores: Floats
    parts: Floats

    @classmethod
    def joined(cls, several: Sequence["ScoreTable"]) -> "ScoreTable":
        fold_scores = np.hstack([each.fold_scores for each in several])
        parts = np.hstack([each.parts for each in several])
        return replace(several[0], fold_scores=fold_scores, parts=parts)

    @property
    def means(self) -> Floats:
        return self.fold_scores.mean(axis=0)

    def at(self, column: int) -> Estimate:
        fold_scores, parts = self.fold_scores[:, column].copy(), self.parts[:, column].copy()
        return Estimate(self.score, self.blocks, fold_scores, parts)

    def best(self) -> Estimate:
        """The winner's own score, which is optimistic, since it is also the luckiest."""
        return self.at(self.score.best(self.means))

    def nested(self) -> Estimate:
        """Each fold at the candidate that the other folds of its repeat would pick.

        With one fold, five parts of its rows stand in for folds.
        """
        blocks, places = self.blocks, np.arange(len(self.parts))
        runs = blocks.fold // (blocks.folds // blocks.repeats)
        units = places % _PARTS_OF_A_SINGLE_FOLD if blocks.is_single_fold else blocks.fold
        picks = np.empty(len(places), dtype=np.intp)
        for run, unit in set(zip(runs, units, strict=True)):
            own, others = (runs == run) & (units == unit), (runs == run) & (units != unit)
            picks[own] = self.score.best(self.parts[others if others.any() else own].sum(axis=0))
        best, parts = self.best(), self.parts[places, picks]
        losses = np.bincount(blocks.fold, best.parts - parts)
        return Estimate(self.score, blocks, best.fold_scores - losses, parts)


def score_by_block(
    score: Score, truth: np.ndarray, predictions: Predictions, block_of_row: Ints
) -> Floats:
    """One fold's score for each column of predictions, and under it each block's part of that.

    A part is the block's fraction of the score, plus how far its rows move it. That comes from the
    block's own score where it is large enough to have one, and otherwise from the jackknife.
    """
    whole, sizes = score.measure(truth, predictions), np.bincount(block_of_row)
    if len(sizes) == 1:
        return np.array([whole, whole])
    fractions = sizes[:, None] / len(truth)
    if score.for_classification:
        counts = np.bincount(truth)
        are_large = counts[counts > 0].min() * fractions.min() >= _ENOUGH_OF_A_CLASS
    else:
        are_large = sizes.min() >= 10 * _ENOUGH_OF_A_CLASS
    subsets = (np.flatnonzero((block_of_row == at) == are_large) for at in range(len(sizes)))
    changes = np.array([score.measure(truth[r], predictions.take(r)) for r in subsets]) - whole
    moves = np.nan_to_num(changes * (fractions if are_large else fractions - 1))
    return np.vstack([whole, fractions * (whole - moves.sum(axis=0)) + moves])


@dataclass(frozen=True)
class Difference:
    """By how much one model is better than another, and how much chance alone could give."""

    size: float
    margin: float

    @property
    def is_clear(self) -> bool:
        return abs(self.size) > self.margin

    @property
    def is_better(self) -> bool:
        """Better by more than the margin."""
        return self.size > self.margin

    @property
    def is_worse(self) -> bool:
        """Worse by more than the margin."""
        return -self.size > self.margin


def compare(first: Estimate, second: Estimate) -> Difference:
    """How much better `first` is, by a paired t-test over the blocks of the same folds."""
    sign, blocks = first.score.sign, first.blocks
    by_fold, by_block = first.fold_scores - second.fold_scores, first.parts - second.parts
    gain = Estimate(first.score, blocks, sign * by_fold, sign * by_block)
    if (freedom := len(by_block) // blocks.repeats - 1) < 1:
        return Difference(gain.value, np.inf)
    margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * _WIDENING * gain.error
    # The last term covers scores that differ only in their order of addition.
    return Difference(gain.value, float(margin + 1e-12 * abs(first.value)))


def compare_rows(
    losses: Floats, is_inside: Bools, clusters: Ints | None = None, comparisons: int = 1
) -> Difference:
    """How much lower the mean loss of some rows is than that of the rest.

    The margin allows for this being one of several `comparisons`, by Bonferroni's rule.
    """
    inside, outside = losses[is_inside], losses[~is_inside]
    deviations = np.empty(len(losses))
    deviations[is_inside] = (inside.mean() - inside) / len(inside)
    deviations[~is_inside] = (outside - outside.mean()) / len(outside)
    # A few rows can agree by chance, so they are taken to vary at least as all rows do.
    of_all = error_of_sum(losses - losses.mean()) / np.sqrt(len(inside) * len(outside))
    error = max(of_all, error_of_sum(deviations), error_of_sum(deviations, clusters))
    sides = (is_inside, ~is_inside)
    units = min(s.sum() if clusters is None else len(np.unique(clusters[s])) for s in sides)
    size = float(outside.mean() - inside.mean())
    if units < 2:
        return Difference(size, np.inf)
    margin = stdtrit(units - 1, 1 - (1 - CONFIDENCE) / 2 / comparisons) * error
    return Difference(size, float(margin + 1e-12 * abs(losses.mean())))


def t_statistic(before: Floats, after: Floats, clusters: Ints | None = None) -> float:
    """The paired t statistic of the fall in each row's loss, or 0 if the mean doesn't fall."""
    gains = before - after
    if gains.mean() <= 1e-9 * before.mean():
        return 0.0
    deviations = gains - gains.mean()
    error = max(error_of_sum(deviations), error_of_sum(deviations, clusters))
    return float(gains.sum() / error) if error else np.inf


def error_of_sum(deviations: Floats, clusters: Ints | None = None) -> float:
    """The standard error of a sum, from its terms' deviations. Those of a cluster move together."""
    terms = deviations if clusters is None else np.bincount(clusters, deviations)
    if len(terms) < 2 or not (largest := np.abs(terms).max()):
        return 0.0
    # In units of the largest, since squared errors of vast targets would overflow.
    return float(largest * np.sqrt(np.square(terms / largest).sum() / (1 - 1 / len(terms))))
