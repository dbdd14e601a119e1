"""Why are small and large K both bad? Pictures of each, and the error split into its parts.

For classes the error is the Brier score: the squared difference between the probabilities and the
one-hot class, summed over the classes, and halved for two. It splits as a squared error does.

With f a model's answer, f̄ its mean over training sets, and μ the true mean:

    E (f − y)²  =  (f̄ − μ)²  +  E (f − f̄)²  +  E (y − μ)²
       error      squared bias    variance        noise

On generated data, fresh training sets answer fresh rows. The squared bias is that of their mean
answer, less the variance over their number, and the error is measured apart, on new targets.

On real data a fold's training rows are cut into disjoint halves A and B, many times. The variance
is the mean of (f_A − f_B)² / 2, which is unbiased for a training set of half the size. At a large K
the answers move together, so there it is the least precise part. Folds replace leave-one-out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.data.generated import Truth
from knncore.errors import KNNError
from knncore.evaluation.context import make_context
from knncore.evaluation.estimates import Difference, Estimate, compare
from knncore.evaluation.other_models import OtherModel
from knncore.evaluation.scores import Scoring
from knncore.evaluation.sweep import Sweep, spread_ks, sweep
from knncore.limits import MAX_K
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import FittedState
from knncore.predict.params import Params
from knncore.predict.training import TrainingData
from knncore.progress import Progress, part
from knncore.sampling import FINE_ESTIMATE_ROWS, MOST_REFITTED_ROWS, affordable, cells_per_row
from knncore.space.features import Features
from knncore.studies.boundary import (
    Backdrop,
    affordable_cells,
    backdrop,
    boundary_frames,
    edges,
    k_steps,
    sketch_of_all_rows,
)
from knncore.studies.plane import Plane, make_plane

_MODELS = 20
# The truth is smooth and slow to compute, so it is taken at the centre of each 3 by 3 cells.
_BLOCK = 3
_LARGEST_K = 200
_TESTED_PER_PAIR = 400


@dataclass(frozen=True, eq=False)
class Panels:
    """KNN at three Ks beside a linear model. All four, and their scores, use the axes alone."""

    backdrop: Backdrop
    sweep: Sweep
    pictures: dict[int, np.ndarray]
    """By K: the sweep's smallest, best and largest, of which two may be the same."""
    linear_picture: np.ndarray
    linear: Estimate

    def is_clearly_worse(self, k: int) -> bool:
        """Than the best K, as scored on rows that had no part in picking it."""
        return k != self.sweep.best_k and compare(self.sweep.expected, self.sweep.at(k)).is_better

    @property
    def lead_over_linear(self) -> Difference:
        return compare(self.sweep.expected, self.linear)


def panels(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    cv: Any = 5,
    scoring: Scoring = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Panels:
    plane = make_plane(model, data, axes)
    sketched = sketch_of_all_rows(model, plane, data)
    training_data, params = sketched.training_data, sketched.state.params
    context = make_context(model, plane.X, data.y, cv, scoring, seed=seed).with_training_rows()
    context = context.affordable(most_scored=FINE_ESTIMATE_ROWS)
    largest = min(MAX_K, max(1, 2 * context.smallest_training(params) // 3))
    found = sweep(context, params, k_steps(largest), part(progress, 0, 3))

    ks, cells = sorted({1, found.best_k, largest}), affordable_cells(largest, 120)
    frames = boundary_frames(sketched, ks, cells, part(progress, 1, 3)).values
    # Two axes need no penalty, so this is plain least squares.
    linear = OtherModel("linear", context, params, ridge=1e-6)
    grid = sketched.rows_at(plane.grid(cells))
    return Panels(
        backdrop=backdrop(plane, data, training_data, cells),
        sweep=found,
        pictures=dict(zip(ks, frames.T, strict=True)),
        linear_picture=linear.predict(context.training_data, grid).values[:, 0],
        linear=linear.evaluate(part(progress, 2, 3)),
    )


@dataclass(frozen=True, eq=False)
class Redraws:
    """Many models at one K, each trained on other rows."""

    backdrop: Backdrop
    k: int
    training_rows: int
    pictures: np.ndarray
    """Models by rows of cells by cells. Models 0 and 1 share no training row, nor do 2 and 3."""
    scatter: float
    """How far two such models differ: the fraction of differing classes, or in target units."""
    scatter_at_one: float
    """The same at K=1."""
    truth: Floats | None
    """On a coarser grid, rows by columns by classes: the true probabilities, or the one mean."""

    @property
    def disagreement(self) -> Floats:
        """At each cell, the fraction of models outvoted, or their standard deviation."""
        if self.backdrop.classes is None:
            return self.pictures.std(axis=0, ddof=1)
        return 1 - _votes(self.pictures).max(axis=0) / len(self.pictures)

    @property
    def borders(self) -> Floats:
        """At each cell, how many models change class there."""
        return edges(self.pictures).sum(axis=0)

    @property
    def true_margins(self) -> Floats:
        """Each class's margin: its true probability less its best rival's, so 0 on its border."""
        assert self.truth is not None
        second, first = np.moveaxis(np.sort(self.truth, axis=2)[:, :, -2:, None], 2, 0)
        return self.truth - np.where(self.truth == first, second, first)

    @property
    def cut(self) -> int:
        """The row of cells that passes closest to the middle of the rows."""
        back = self.backdrop
        nearest = np.abs(back.y.steps(back.cells) - np.median(back.coordinates[:, 1])).argmin()
        return int(nearest - nearest % _BLOCK + _BLOCK // 2)

    @property
    def true_cut(self) -> Floats | None:
        return None if self.truth is None else self.truth[self.cut // _BLOCK, :, 0]

    @property
    def consensus_error(self) -> float | None:
        """The mean difference between the truth and the models' majority, or their mean."""
        if self.truth is None:
            return None
        coarse = self.pictures[:, _BLOCK // 2 :: _BLOCK, _BLOCK // 2 :: _BLOCK]
        if self.backdrop.classes is None:
            return float(np.abs(coarse.mean(axis=0) - self.truth[:, :, 0]).mean())
        return float((_votes(coarse).argmax(axis=0) != self.truth.argmax(axis=2)).mean())


def redraws(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    seed: int = 0,
    progress: Progress | None = None,
) -> Redraws:
    """Generated data is drawn afresh for each model. Real data is cut into random halves."""
    plane = make_plane(model, data, axes)
    training_data, params = model.training_data(plane.X, data.y), plane.adapted(model).params()
    truth = data.truth if plane.is_whole else None
    rows = min(len(training_data) // (1 if truth else 2), MOST_REFITTED_ROWS)
    k = min(model.n_neighbors, rows)
    ks = sorted({1, k})
    blocks = affordable_cells(_MODELS * k // 4, 150) // _BLOCK
    cells = blocks * _BLOCK
    grid = training_data.features.read(plane.rows_at(plane.grid(cells)))
    sets = _fresh(model, plane, truth, rows, seed) if truth else _halves(training_data, rows, seed)
    frames = np.array(
        [
            FittedState(params, training)
            .predict(grid, ks, False, part(progress, at, _MODELS))
            .values
            for at, training in enumerate(sets)
        ]
    )
    differences = np.abs(frames[::2] - frames[1::2])
    scatter = (differences if training_data.classes is None else differences > 0).mean(axis=(0, 1))
    true = truth.expected(plane.rows_at(plane.grid(blocks))) if truth else None
    return Redraws(
        backdrop=backdrop(plane, data, training_data, cells),
        k=k,
        training_rows=rows,
        pictures=frames[:, :, -1].reshape(_MODELS, cells, cells).copy(),
        scatter=float(scatter[-1]),
        scatter_at_one=float(scatter[0]),
        truth=None if true is None else true.reshape(blocks, blocks, -1),
    )


def _fresh(
    model: KNNModel, plane: Plane, truth: Truth, rows: int, seed: int
) -> Iterator[TrainingData]:
    for draw in np.random.default_rng(seed).integers(2**62, size=_MODELS):
        X, y = truth.draw(rows, int(draw))
        yield model.training_data(X[plane.X.columns], y)


def _halves(training_data: TrainingData, rows: int, seed: int) -> Iterator[TrainingData]:
    random = np.random.default_rng(seed)
    for _ in range(_MODELS // 2):
        for half in random.choice(len(training_data), (2, rows), replace=False):
            yield training_data.take(half)


def _votes(pictures: np.ndarray) -> np.ndarray:
    return np.array([(pictures == label).sum(axis=0) for label in range(pictures.max() + 1)])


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
    """From fresh training sets of a generated table's size. Yields after every ten of them.

    With `fixed_inputs` they all have the same features, and only the targets are drawn again.
    """
    truth, rows = data.truth, len(data.y)
    if truth is None:
        raise KNNError("The truth behind this table is unknown. Use estimated_decomposition.")
    random, params = np.random.default_rng(seed), model.params()
    ks = spread_ks(min(_LARGEST_K, rows // 2))

    def draw(count: int) -> TrainingData:
        return model.training_data(*truth.draw(count, int(random.integers(2**62))))

    def expected(training_data: TrainingData) -> Floats:
        return truth.expected(training_data.features.values).reshape(len(training_data), -1)

    def redrawn(drawn: TrainingData, means: Floats) -> TrainingData:
        if truth.noise_variance is None:
            return replace(drawn, targets=random.multinomial(1, means).argmax(axis=1))
        return replace(drawn, targets=random.normal(means[:, 0], np.sqrt(truth.noise_variance)))

    def training_sets() -> Iterator[TrainingData]:
        if not fixed_inputs:
            return (draw(rows) for _ in range(models))
        fixed = draw(rows)
        means = expected(fixed)
        return (redrawn(fixed, means) for _ in range(models))

    test = draw(test_rows)
    true = expected(test)
    is_brier = test.classes is not None
    noise = _over_outputs(true * (1 - true)).mean() if is_brier else truth.noise_variance
    sums = np.zeros((test_rows, len(ks), true.shape[1]))
    squares, measured = np.zeros((2, len(ks)))
    for done, training in enumerate(training_sets(), 1):
        report = part(progress, done - 1, models)
        predictions = _outputs(params, training, test.features, ks, report)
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
    width = cells_per_row(context.training_data.features)
    context = context.sampled(affordable(MOST_REFITTED_ROWS, width))
    training_data, folds, params = context.training_data, context.folds, model.params()
    smallest = context.smallest_training(params)
    half = smallest // 2
    if half < 2:
        raise KNNError(
            f"The smallest training fold has {smallest} rows, too few to cut into "
            "two halves. Use more folds, or add rows."
        )
    ks, random = spread_ks(min(_LARGEST_K, max(2, half // 2))), np.random.default_rng(seed)
    rounds = -(-partitions // len(folds))
    variance, measured = np.zeros((2, len(ks)))
    most_tested = min(_TESTED_PER_PAIR, max(len(fold.test) for fold in folds))
    for done, fold in enumerate(folds * rounds, 1):
        assert fold.train is not None
        test = training_data.take(random.permutation(fold.test)[:most_tested])
        report = part(progress, done - 1, rounds * len(folds))
        first, second = (
            _outputs(params, training_data.take(rows), test.features, ks, part(report, at, 2))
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
                is_brier=training_data.classes is not None,
                training_rows=half,
                models=2 * done,
                notes=(
                    f"Each pair predicts up to {most_tested} held-out rows.",
                    *context.notes,
                ),
            )


def _outputs(
    params: Params, training: TrainingData, rows: Features, ks: list[int], progress: Progress
) -> Floats:
    """Rows by Ks by outputs: one number, or each class's probability."""
    state = FittedState(params, training)
    predictions = state.predict(rows, ks, training.classes is not None, progress)
    if predictions.weighted_probabilities is None:
        return predictions.values[:, :, None]
    return predictions.weighted_probabilities


def _observed(training_data: TrainingData) -> Floats:
    if training_data.classes is None:
        return training_data.targets[:, None, None]
    return np.eye(len(training_data.classes))[training_data.targets][:, None]


def _mean_square(differences: Floats) -> Floats:
    return _over_outputs(np.einsum("rko,rko->ko", differences, differences)) / len(differences)


def _over_outputs(terms: Floats) -> Floats:
    return terms.sum(axis=-1) / (2 if terms.shape[-1] == 2 else 1)
