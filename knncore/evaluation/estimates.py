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
# Held-out scores miss how a model varies with its training rows, and the more so the fewer there
# are. With these, two errors hold the true score as often as benchmarks/error_bars.py shows.
_ERROR_WIDENING, _FEW_ROWS = 1.1, 10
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
    fold_weights: Floats | None = None
    """What each fold's score weighs, unless all weigh alike."""
    rows: float = np.inf
    """How many are tested in each repeat."""
    units: float = np.inf
    """The same, with each group as one."""

    @property
    def folds(self) -> int:
        return int(self.fold[-1]) + 1

    @property
    def is_single_fold(self) -> bool:
        return self.folds == self.repeats

    @property
    def run(self) -> Ints:
        """The repeat that each block belongs to."""
        return self.fold // (self.folds // self.repeats)

    @property
    def weights(self) -> Floats:
        """What each block's part is multiplied by in the whole score."""
        of_folds = np.ones(self.folds) if self.fold_weights is None else self.fold_weights
        return (of_folds / of_folds.sum())[self.fold]

    def mean(self, fold_scores: Floats) -> Floats:
        return np.average(fold_scores, axis=0, weights=self.fold_weights)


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
        return float(self.blocks.mean(self.fold_scores))

    @property
    def spread(self) -> float:
        """The larger of the standard error between blocks, which is steady, and that between
        folds, which also shows how groups, periods and training sets differ.
        """
        return max(self._error_between(None), self._error_between(self.blocks.fold))

    @property
    def standard_error(self) -> float:
        return self.spread * (_ERROR_WIDENING + _FEW_ROWS / max(self.blocks.units, _FEW_ROWS))

    @property
    def error(self) -> float:
        """The ± to quote: the true score lies within two of these about 19 times in 20.

        Rows that are all right, or nearly, show no spread, so it is at least one row's worth.
        """
        is_share = self.score.for_classification and self.score.higher_is_better
        return max(self.standard_error, 1 / self.blocks.rows if is_share else 0)

    def moved_to(self, value: float, least_error: float = 0) -> "Estimate":
        """This estimate shifted to `value`, and widened to at least `least_error`.

        It stands in for a score of which only the value and the error are known.
        """
        fraction, factor = self.blocks.fraction, 1.0
        if least_error > self.error and self.standard_error:
            factor = least_error / self.standard_error
        fold_scores = value + factor * (self.fold_scores - self.value)
        parts = fraction * value + factor * (self.parts - fraction * self.value)
        return replace(self, fold_scores=fold_scores, parts=parts)

    def _error_between(self, clusters: Ints | None) -> float:
        deviations = (self.parts - self.blocks.fraction * self.value) * self.blocks.weights
        # Repeats test the same rows again, so they don't narrow the error.
        return error_of_sum(deviations, clusters) * self.blocks.repeats**0.5


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The held-out scores of several models, such as one for each K, in columns."""

    score: Score
    blocks: Blocks
    fold_scores: Floats
    parts: Floats
    scored_alone: Floats | None = None
    """Where folds are scored together, `fold_scores` has their shares, and this their own."""
    barred: Bools | None = None
    """The columns that are never picked, if any."""

    @classmethod
    def pooled(cls, score: Score, blocks: Blocks, counts: Ints) -> "ScoreTable":
        """Scores the folds of each repeat together, from each block's `class_counts`."""
        weights = blocks.weights[:, None] * blocks.repeats
        sizes, wholes, moves = weights * blocks.fraction[:, None], [], []
        for run in range(blocks.repeats):
            own, size = counts[blocks.run == run], sizes[blocks.run == run]
            wholes.append(score.of_counts(total := own.sum(axis=0)))
            changes = np.array([score.of_counts(total - each) for each in own]) - wholes[-1]
            move = np.nan_to_num(changes * (size - 1))
            moves.append(move - size * move.sum(axis=0))
        whole, move = np.array(wholes)[blocks.run], np.vstack(moves) / weights
        firsts = np.searchsorted(blocks.fold, np.arange(blocks.folds))
        alone = np.array([score.of_counts(each) for each in np.add.reduceat(counts, firsts)])
        shares = whole[firsts] + np.add.reduceat(move, firsts)
        return cls(score, blocks, shares, blocks.fraction[:, None] * whole + move, alone)

    @classmethod
    def joined(cls, several: Sequence["ScoreTable"]) -> "ScoreTable":
        fold_scores = np.hstack([each.fold_scores for each in several])
        parts = np.hstack([each.parts for each in several])
        barred = np.hstack([~each.can_be_picked for each in several])
        return cls(several[0].score, several[0].blocks, fold_scores, parts, barred=barred)

    @property
    def means(self) -> Floats:
        return self.blocks.mean(self.fold_scores)

    @property
    def can_be_picked(self) -> Bools:
        return np.ones(self.parts.shape[1], bool) if self.barred is None else ~self.barred

    @property
    def best_column(self) -> int:
        return self._picked(self.means)

    def at(self, column: int) -> Estimate:
        fold_scores, parts = self.fold_scores[:, column].copy(), self.parts[:, column].copy()
        return Estimate(self.score, self.blocks, fold_scores, parts)

    def take(self, columns: Ints) -> "ScoreTable":
        scores, parts = self.fold_scores[:, columns], self.parts[:, columns]
        return ScoreTable(
            self.score, self.blocks, scores, parts, None, ~self.can_be_picked[columns]
        )

    def best(self) -> Estimate:
        """The winner's own score, which is optimistic, since it is also the luckiest."""
        return self.at(self.best_column)

    def nested(self) -> Estimate:
        """Each fold at the candidate that the other folds of its repeat would pick.

        With one fold, five parts of its rows stand in for folds.
        """
        blocks, places = self.blocks, np.arange(len(self.parts))
        runs, weighted = blocks.run, self.parts * blocks.weights[:, None]
        units = places % _PARTS_OF_A_SINGLE_FOLD if blocks.is_single_fold else blocks.fold
        picks = np.empty(len(places), dtype=np.intp)
        for run, unit in set(zip(runs, units, strict=True)):
            own, others = (runs == run) & (units == unit), (runs == run) & (units != unit)
            picks[own] = self._picked(weighted[others if others.any() else own].sum(axis=0))
        best, parts = self.best(), self.parts[places, picks]
        losses = np.bincount(blocks.fold, best.parts - parts)
        return Estimate(self.score, blocks, best.fold_scores - losses, parts)

    def _picked(self, scores: Floats) -> int:
        return self.score.best(np.where(self.can_be_picked, scores, np.nan))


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
    margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * _WIDENING * gain.spread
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
