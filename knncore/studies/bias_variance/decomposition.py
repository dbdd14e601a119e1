"""The squared error against K, split into squared bias, variance and noise.

For classes the error is the Brier score: the squared difference between the shares of the vote and
the one-hot class, summed over the classes, and halved for two. It splits as a squared error does.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.errors import KNNError
from knncore.evaluation.cv import make_context
from knncore.evaluation.sampling import affordable_rows, spread_ks
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples
from knncore.predict.trained import Trained
from knncore.progress import Progress, part
from knncore.space.features import Features

LARGEST_K = 200
_MOST_ROWS = 25_000
_MOST_TESTED = 400


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Each array has one value a K. Where `noise` is None, `bias` holds it too."""

    ks: Ints
    bias: Floats
    """Squared."""
    variance: Floats
    noise: float | None
    measured: Floats
    """The error on noisy targets. With a known truth it is measured apart from the three parts."""
    is_brier: bool
    training_rows: int
    models: int
    notes: tuple[str, ...] = ()

    @property
    def total(self) -> Floats:
        return self.bias + self.variance + (self.noise or 0)

    @property
    def best(self) -> int:
        """The position of the K with the least total."""
        return int(self.total.argmin())


def exact_decomposition(
    model: KNNModel,
    data: Dataset,
    seed: int = 0,
    fixed_inputs: bool = False,
    models: int = 40,
    test_rows: int = 600,
    progress: Progress | None = None,
) -> Iterator[Decomposition]:
    """From fresh training sets of a generated table's size, ever more exactly.

    With `fixed_inputs` they all have the same features, and only the targets are drawn again.
    """
    truth, rows = data.truth, len(data.y)
    if truth is None:
        raise KNNError("The truth behind this table is unknown. Use estimated_decomposition.")
    random, params = np.random.default_rng(seed), model.params()
    ks = spread_ks(min(LARGEST_K, rows // 2))

    def draw(count: int) -> Examples:
        return model.examples(*truth.draw(count, int(random.integers(2**62))))

    def expected(examples: Examples) -> Floats:
        return truth.expected(examples.features.values).reshape(len(examples), -1)

    def redrawn(examples: Examples, means: Floats) -> Examples:
        if truth.noise_variance is None:
            return replace(examples, targets=random.multinomial(1, means).argmax(axis=1))
        return replace(examples, targets=random.normal(means[:, 0], np.sqrt(truth.noise_variance)))

    test, fixed = draw(test_rows), draw(rows) if fixed_inputs else None
    true, fixed_means = expected(test), None if fixed is None else expected(fixed)
    is_brier = test.classes is not None
    noise = _over_outputs(true * (1 - true)).mean() if is_brier else truth.noise_variance
    sums = np.zeros((test_rows, len(ks), true.shape[1]))
    squares, measured = np.zeros((2, len(ks)))
    for done in range(1, models + 1):
        training = (
            draw(rows) if fixed is None or fixed_means is None else redrawn(fixed, fixed_means)
        )
        predictions = _outputs(
            Trained(params, training), test.features, ks, part(progress, done - 1, models)
        )
        errors = predictions - true[:, None]
        sums += errors
        squares += _mean_square(errors)
        measured += _mean_square(predictions - _observed(redrawn(test, true)))
        if done == models or done % 10 == 0:
            of_mean = _mean_square(sums / done)
            variance = np.maximum(squares / done - of_mean, 0) * done / (done - 1)
            # The mean of a few models still varies, which would pass for bias.
            bias = np.maximum(of_mean - variance / done, 0)
            yield Decomposition(
                np.array(ks), bias, variance, noise, measured / done, is_brier, rows, done
            )


def estimated_decomposition(
    model: KNNModel,
    X: Any,
    y: Any,
    cv: Any = 5,
    seed: int = 0,
    partitions: int = 30,
    progress: Progress | None = None,
) -> Iterator[Decomposition]:
    """From the table alone: two models on disjoint halves of a fold's training rows, many times.

    Half their squared difference is the variance. Overlapping subsamples would understate it.
    """
    context = make_context(model, X, y, cv, seed=seed).with_training_rows()
    context = context.sampled(affordable_rows(context.examples.features, _MOST_ROWS))
    examples, folds, params = context.examples, context.folds, model.params()
    smallest = context.smallest_training(params)
    half = smallest // 2
    if half < 2:
        raise KNNError(
            f"The smallest training fold has {smallest} rows, too few to cut into "
            "two halves. Use more folds, or add rows."
        )
    ks, random = spread_ks(min(LARGEST_K, max(2, half // 2))), np.random.default_rng(seed)
    rounds = -(-partitions // len(folds))
    variance, measured = np.zeros((2, len(ks)))
    for done, fold in enumerate(folds * rounds, 1):
        assert fold.train is not None
        test = examples.take(random.permutation(fold.test)[:_MOST_TESTED])
        report = part(progress, done - 1, rounds * len(folds))
        first, second = (
            _outputs(Trained(params, examples.take(rows)), test.features, ks, part(report, at, 2))
            for at, rows in enumerate(random.choice(fold.train, (2, half), replace=False))
        )
        variance += _mean_square(first - second) / 2
        measured += sum(_mean_square(each - _observed(test)) for each in (first, second)) / 2
        if done % len(folds) == 0:
            yield Decomposition(
                ks=np.array(ks),
                bias=(measured - variance) / done,
                variance=variance / done,
                noise=None,
                measured=measured / done,
                is_brier=examples.classes is not None,
                training_rows=half,
                models=2 * done,
                notes=(f"Each pair predicts up to {_MOST_TESTED} held-out rows.", *context.notes),
            )


def _outputs(trained: Trained, rows: Features, ks: list[int], progress: Progress) -> Floats:
    """Rows by Ks by outputs: one number, or each class's share."""
    predictions = trained.predict(rows, ks, trained.training.classes is not None, progress)
    return predictions.values[:, :, None] if predictions.shares is None else predictions.shares


def _observed(examples: Examples) -> Floats:
    if examples.classes is None:
        return examples.targets[:, None, None]
    return np.eye(len(examples.classes))[examples.targets][:, None]


def _mean_square(differences: Floats) -> Floats:
    return _over_outputs(np.einsum("rko,rko->ko", differences, differences)) / len(differences)


def _over_outputs(terms: Floats) -> Floats:
    return terms.sum(axis=-1) / (2 if terms.shape[-1] == 2 else 1)
