"""Learns a map: several descents side by side, each on its own split, and stopped together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints
from knncore.limits import MAX_CELLS
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.learned.forest import grow_forest
from knncore.space.learned.kernels import Singles, neighbour_loss, spread_gradient, sum_vectors
from knncore.space.learned.learned_map import Knots, LearnedMap, fit_knots, standard_scores
from knncore.space.learned.sample import (
    FOLDS,
    Sample,
    Supervision,
    draw_sample,
    early_stopping_splits,
)
from knncore.threads import ordered_map

# A descent.
_AXES = 16
_COEFFICIENT_RATE = 0.01
_GAIN_RATE = 0.08
_RAMP_DECAY = 1.0
# At the start, the squares of the features' gains add up to this, however many there are.
_INITIAL_VARIANCE = 8
# Levels start close together, so they stay alike unless the target separates them.
_INITIAL_LEVEL_LENGTH = 0.1

# Its batches.
_MOST_BATCH_ROWS = 1_024
_FEWEST_BATCH_ROWS = 256
_BATCH_CELLS = 2**17
_QUERIES = 128
# With smaller batches a step is mostly Python, and threads would only wait for each other.
_FEWEST_ROWS_FOR_THREADS = 512
# With weights further apart, the one or two heaviest rows of a batch would dominate each step.
_LEAST_RELATIVE_WEIGHT = 0.01

# Early stopping.
_MOST_HELD_OUT_ROWS = 400
_STEPS_A_ROUND = 10
_MOST_ROUNDS = 50
_PATIENCE = 10

# The descents are joined on their principal axes.
_MOST_AXES = 32
_MOST_ROWS_FOR_AXES = 5_000


def learn_map(
    training: Features, positions: Ints, supervision: Supervision, progress: Progress
) -> LearnedMap:
    """Learn from the features at `positions`, which are numbers and categories that vary."""
    if len(positions) == 0:
        return LearnedMap(fit_knots(training, positions), np.zeros((0, 1)), 0)
    rng = np.random.default_rng(0)
    sample = draw_sample(training, positions, supervision, rng)
    rows = training.take(sample.rows)
    knots = fit_knots(rows, sample.positions)
    problem = _problem(rows, knots, sample, supervision)
    times = None if supervision.times is None else supervision.times[sample.rows]
    vectors, rounds = _train(problem, times, progress)

    some = rng.permutation(len(rows))[:_MOST_ROWS_FOR_AXES]
    points = sum_vectors(vectors, problem.below[some], problem.fractions[some])
    axes = _principal_axes(points, min(_MOST_AXES, MAX_CELLS // len(training)))
    return LearnedMap(knots, np.einsum("ka,ab->kb", vectors, axes), rounds * _STEPS_A_ROUND)


def with_forest(
    learned: LearnedMap, training: Features, supervision: Supervision, progress: Progress
) -> LearnedMap:
    """The map, with a forest that is grown on the sample that it learned from."""
    knots = learned.knots
    rows: Ints = np.arange(len(training))
    if len(knots.positions):
        rng = np.random.default_rng(0)
        rows = draw_sample(training, np.sort(knots.positions), supervision, rng).rows
    # Class weights are left to the map and the vote: trees that took them predicted no better.
    places, targets = knots.places(training.take(rows)), _targets(supervision, rows)
    return replace(learned, forest=grow_forest(places, targets, supervision.classify, progress))


def _targets(supervision: Supervision, rows: Ints) -> Singles:
    """Some rows' classes, or the standard scores of their numbers."""
    targets = supervision.targets[rows]
    return (targets if supervision.classify else standard_scores(targets, targets)).astype(
        np.float32
    )


@dataclass(frozen=True, eq=False)
class _Basis:
    """The knots' vectors are `matrix` times the coefficients, of which there is one row a knot.

    A number has a coefficient for its standard score, one for a ramp from each knot to the next,
    and one for being missing. So what is learned of one value carries over to those around it.
    A category has a coefficient for each common level.
    """

    matrix: sparse.csr_array
    initial_lengths: Floats
    """Of each coefficient. Only standard scores and levels start above 0."""


def _fit_basis(knots: Knots, rows: Features) -> _Basis:
    blocks, lengths = [], np.zeros(len(knots.values))
    for feature, span in enumerate(knots.spans()):
        known = knots.values[span][:-1]
        if knots.is_category[feature]:
            blocks.append(sparse.diags_array(np.append(np.ones(len(known)), 0.0)))
            lengths[span] = _INITIAL_LEVEL_LENGTH
        else:
            column = rows.values[:, knots.positions[feature]]
            blocks.append(sparse.coo_array(_number_block(known, column[~np.isnan(column)])))
            lengths[span.start] = 1
    return _Basis(sparse.csr_array(sparse.block_diag(blocks), dtype=np.float32), lengths)


def _number_block(known: Floats, numbers: Floats) -> Floats:
    """Every column is centred, so that a missing number starts out as an average one."""
    ramps = np.tri(len(known), len(known) - 1, -1)
    block = np.zeros((len(known) + 1, len(known) + 1))
    block[:-1, 0] = standard_scores(known, numbers.clip(known[0], known[-1]))
    block[:-1, 1:-1] = ramps - ramps.mean(axis=0)
    block[-1, -1] = 1
    return block


@dataclass(frozen=True, eq=False)
class _Problem:
    """The sampled rows, located among the knots. `starts` are those of `Knots`."""

    below: Ints
    fractions: Singles
    starts: Ints
    basis: _Basis
    targets: Singles
    weights: Singles
    groups: Ints
    classify: bool

    @property
    def batch_rows(self) -> int:
        rows, features = self.below.shape
        return min(rows, _MOST_BATCH_ROWS, max(_FEWEST_BATCH_ROWS, _BATCH_CELLS // features))


def _problem(rows: Features, knots: Knots, sample: Sample, supervision: Supervision) -> _Problem:
    weights = (
        np.ones(len(rows)) if supervision.weights is None else supervision.weights[sample.rows]
    )
    weights = np.maximum(weights / weights.max(), _LEAST_RELATIVE_WEIGHT)
    below, fractions = knots.locate(rows)
    return _Problem(
        below,
        fractions.astype(np.float32),
        knots.starts,
        _fit_basis(knots, rows),
        _targets(supervision, sample.rows),
        (weights / weights.mean()).astype(np.float32),
        sample.groups.astype(np.int32),
        supervision.classify,
    )


class _Descent:
    """Adam on the coefficients, and on the logarithm of a gain for each feature.

    It starts as a random projection of scaled Euclidean distance. The gains move much faster than
    the coefficients, so which features matter is settled before their shapes are.
    """

    def __init__(self, problem: _Problem, training: Ints, held_out: Ints, seed: int) -> None:
        self._problem, self._training = problem, training
        self._rng = rng = np.random.default_rng(seed)
        self._transposed = problem.basis.matrix.T.tocsr()
        self._independent_rows = len(np.unique(problem.groups[training]))
        self._sizes = np.diff(problem.starts)
        held_out = rng.permutation(held_out)[:_MOST_HELD_OUT_ROWS]
        self._scored, self._held = np.append(held_out, self._batch()), len(held_out)

        lengths, features = problem.basis.initial_lengths[:, None], len(self._sizes)
        directions = rng.standard_normal((len(lengths), _AXES))
        directions *= lengths / np.linalg.norm(directions, axis=1, keepdims=True)
        self._coefficients = _Adam(directions, _COEFFICIENT_RATE)
        self._log_gains = _Adam(
            np.full(features, np.log(_INITIAL_VARIANCE / features) / 2), _GAIN_RATE
        )
        self._kept = (1 - _COEFFICIENT_RATE * _RAMP_DECAY * (lengths == 0)).astype(np.float32)

    def vectors(self) -> Singles:
        """The knots' vectors as they stand."""
        return self._problem.basis.matrix @ (self._coefficients.values * self._gains())

    def held_out_loss(self) -> float:
        return self._loss(self.vectors(), self._scored, self._held, False)[0]

    def step(self) -> None:
        problem, gains, rows = self._problem, self._gains(), self._batch()
        scaled = self._coefficients.values * gains
        _, by_axes = self._loss(problem.basis.matrix @ scaled, rows, min(_QUERIES, len(rows)), True)
        by_scaled = self._transposed @ spread_gradient(
            by_axes.T.copy(), problem.below[rows], problem.fractions[rows], len(scaled)
        )
        # A group lasso on the gains fades idle features. More evidence outweighs it.
        penalty = np.sqrt(self._dots(scaled, scaled)) / self._independent_rows
        self._log_gains.step(self._dots(by_scaled, scaled) + penalty)
        self._coefficients.values *= self._kept
        self._coefficients.step(by_scaled * gains)

    def _batch(self) -> Ints:
        size = min(self._problem.batch_rows, len(self._training))
        return self._rng.choice(self._training, size, replace=False)

    def _gains(self) -> Singles:
        return np.repeat(np.exp(self._log_gains.values), self._sizes)[:, None]

    def _dots(self, first: Singles, second: Singles) -> Singles:
        """For each feature, the dot product of its coefficients in the two."""
        return np.add.reduceat((first * second).ravel(), self._problem.starts[:-1] * _AXES)

    def _loss(
        self, vectors: Singles, rows: Ints, queries: int, training: bool
    ) -> tuple[float, Singles]:
        problem = self._problem
        axes = sum_vectors(vectors, problem.below[rows], problem.fractions[rows]).T.copy()
        about = (problem.targets[rows], problem.weights[rows], problem.groups[rows])
        return neighbour_loss(axes, *about, queries, problem.classify, training)


class _Adam:
    """Kingma and Ba (2015), with moments that decay by 0.9 and 0.99."""

    def __init__(self, values: np.ndarray, rate: float) -> None:
        self.values: Singles = values.astype(np.float32)
        self._mean, self._square = np.zeros_like(self.values), np.zeros_like(self.values)
        self._rate, self._steps = rate, 0

    def step(self, gradient: np.ndarray) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        rate = self._rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        self.values -= rate * self._mean / (np.sqrt(self._square) + 1e-8)


def _train(problem: _Problem, times: Ints | None, progress: Progress) -> tuple[Singles, int]:
    """The vectors of the round with the least held-out loss, and that round's number."""
    splits = early_stopping_splits(problem.groups, times)
    # Where some rows are in no split's training, as the latest are, all are trained on again.
    trained_on = np.concatenate([training for training, _ in splits] or [np.empty(0, int)])
    again = len(np.unique(trained_on)) < len(problem.groups)
    best_round = 0
    if splits:
        descents = [_Descent(problem, *split, seed) for seed, split in enumerate(splits)]
        least = np.inf
        for number in _rounds(problem, descents, _MOST_ROUNDS, part(progress, 0, 1 + again)):
            loss = sum(descent.held_out_loss() for descent in descents)
            if loss < least:
                least, best_round, vectors = loss, number, _side_by_side(descents)
            if number - best_round >= _PATIENCE:
                break
    if again:
        every = np.arange(len(problem.groups))
        descents = [_Descent(problem, every, every[:0], seed) for seed in range(FOLDS)]
        for _ in _rounds(problem, descents, best_round, part(progress, 1, 2)):
            vectors = _side_by_side(descents)
    return vectors, best_round


def _rounds(
    problem: _Problem, descents: list[_Descent], count: int, progress: Progress
) -> Iterator[int]:
    """Yields 0, and then each round's number once every descent has taken its steps."""

    def advance(descent: _Descent) -> None:
        for _ in range(_STEPS_A_ROUND):
            descent.step()

    each = ordered_map if problem.batch_rows >= _FEWEST_ROWS_FOR_THREADS else map
    yield 0
    for number in range(count):
        progress(number / count)
        list(each(advance, descents))
        yield number + 1


def _side_by_side(descents: list[_Descent]) -> Singles:
    """Vectors whose squared distance is the mean of the descents'."""
    return np.hstack([descent.vectors() for descent in descents]) / len(descents) ** 0.5


def _principal_axes(points: Singles, most: int) -> Floats:
    """As columns, the widest first."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    _, axes = np.linalg.eigh(np.einsum("ra,rb->ab", centred, centred))
    axes = axes[:, ::-1][:, :most]
    return axes * np.where(axes.sum(axis=0) < 0, -1, 1)
