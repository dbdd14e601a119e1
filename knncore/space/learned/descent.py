"""One run of stochastic gradient descent on the knots' vectors."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Ints
from knncore.space.learned.basis import Basis
from knncore.space.learned.kernels import Singles, neighbour_loss, spread_gradient, sum_vectors

AXES = 16
_MOST_BATCH_ROWS = 1_024
_FEWEST_BATCH_ROWS = 256
_BATCH_CELLS = 2**17
_QUERIES = 128
_MOST_HELD_OUT_ROWS = 400
_COEFFICIENT_RATE = 0.01
_GAIN_RATE = 0.08
_RAMP_DECAY = 1.0
# At the start, the squares of the features' gains add up to this, however many there are.
_INITIAL_VARIANCE = 8


@dataclass(frozen=True, eq=False)
class Problem:
    """The sampled rows, located among the knots. `starts` are those of `Knots`."""

    below: Ints
    fractions: Singles
    starts: Ints
    basis: Basis
    targets: Singles
    weights: Singles
    groups: Ints
    classify: bool

    @property
    def batch_rows(self) -> int:
        rows, features = self.below.shape
        return min(rows, _MOST_BATCH_ROWS, max(_FEWEST_BATCH_ROWS, _BATCH_CELLS // features))


class Descent:
    """Adam on the coefficients, and on the logarithm of a gain for each feature.

    It starts as a random projection of scaled Euclidean distance. The gains move much faster than
    the coefficients, so which features matter is settled before their shapes are.
    """

    def __init__(self, problem: Problem, training: Ints, held_out: Ints, seed: int) -> None:
        self._problem, self._training = problem, training
        self._rng = rng = np.random.default_rng(seed)
        self._transposed = problem.basis.matrix.T.tocsr()
        self._independent_rows = len(np.unique(problem.groups[training]))
        self._sizes = np.diff(problem.starts)
        held_out = rng.permutation(held_out)[:_MOST_HELD_OUT_ROWS]
        self._scored, self._held = np.append(held_out, self._batch()), len(held_out)

        lengths, features = problem.basis.initial_lengths[:, None], len(self._sizes)
        directions = rng.standard_normal((len(lengths), AXES))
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
        return np.add.reduceat((first * second).ravel(), self._problem.starts[:-1] * AXES)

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
