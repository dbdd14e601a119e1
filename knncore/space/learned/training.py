"""Learns a map: several descents side by side, each on its own split, and stopped together."""

from collections.abc import Iterator

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.limits import MAX_CELLS
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.learned.basis import fit_basis
from knncore.space.learned.descent import Descent, Problem
from knncore.space.learned.kernels import Singles, sum_vectors
from knncore.space.learned.knots import Knots, fit_knots, standard_scores
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.learned.sample import Sample, draw_sample
from knncore.space.learned.splits import FOLDS, early_stopping_splits
from knncore.space.learned.supervision import Supervision
from knncore.threads import ordered_map

_STEPS_A_ROUND = 10
_MOST_ROUNDS = 50
_PATIENCE = 10
_MOST_AXES = 32
_MOST_ROWS_FOR_AXES = 5_000
# With smaller batches a step is mostly Python, and threads would only wait for each other.
_FEWEST_ROWS_FOR_THREADS = 512
# With weights further apart, the one or two heaviest rows of a batch would rule each step.
_LEAST_RELATIVE_WEIGHT = 0.01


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


def _problem(rows: Features, knots: Knots, sample: Sample, supervision: Supervision) -> Problem:
    targets = supervision.targets[sample.rows]
    weights = (
        np.ones(len(rows)) if supervision.weights is None else supervision.weights[sample.rows]
    )
    weights = np.maximum(weights / weights.max(), _LEAST_RELATIVE_WEIGHT)
    below, fractions = knots.locate(rows)
    return Problem(
        below,
        fractions.astype(np.float32),
        knots.starts,
        fit_basis(knots, rows),
        (targets if supervision.classify else standard_scores(targets, targets)).astype(np.float32),
        (weights / weights.mean()).astype(np.float32),
        sample.groups.astype(np.int32),
        supervision.classify,
    )


def _train(problem: Problem, times: Ints | None, progress: Progress) -> tuple[Singles, int]:
    """The vectors of the round with the least held-out loss, and that round's number."""
    splits = early_stopping_splits(problem.groups, times)
    # Where some rows are in no split's training, as the latest are, all are trained on again.
    trained_on = np.concatenate([training for training, _ in splits] or [np.empty(0, int)])
    again = len(np.unique(trained_on)) < len(problem.groups)
    best_round = 0
    if splits:
        descents = [Descent(problem, *split, seed) for seed, split in enumerate(splits)]
        least = np.inf
        for number in _rounds(problem, descents, _MOST_ROUNDS, part(progress, 0, 1 + again)):
            loss = sum(descent.held_out_loss() for descent in descents)
            if loss < least:
                least, best_round, vectors = loss, number, _side_by_side(descents)
            if number - best_round >= _PATIENCE:
                break
    if again:
        every = np.arange(len(problem.groups))
        descents = [Descent(problem, every, every[:0], seed) for seed in range(FOLDS)]
        for _ in _rounds(problem, descents, best_round, part(progress, 1, 2)):
            vectors = _side_by_side(descents)
    return vectors, best_round


def _rounds(
    problem: Problem, descents: list[Descent], count: int, progress: Progress
) -> Iterator[int]:
    """Yields 0, and then each round's number once every descent has taken its steps."""

    def advance(descent: Descent) -> None:
        for _ in range(_STEPS_A_ROUND):
            descent.step()

    each = ordered_map if problem.batch_rows >= _FEWEST_ROWS_FOR_THREADS else map
    yield 0
    for number in range(count):
        progress(number / count)
        list(each(advance, descents))
        yield number + 1


def _side_by_side(descents: list[Descent]) -> Singles:
    """Vectors whose squared distance is the mean of the descents'."""
    return np.hstack([descent.vectors() for descent in descents]) / len(descents) ** 0.5


def _principal_axes(points: Singles, most: int) -> Floats:
    """As columns, the widest first."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    _, axes = np.linalg.eigh(np.einsum("ra,rb->ab", centred, centred))
    axes = axes[:, ::-1][:, :most]
    return axes * np.where(axes.sum(axis=0) < 0, -1, 1)
