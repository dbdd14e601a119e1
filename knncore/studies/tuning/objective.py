"""The settings that the search may change, and the held-out loss that it minimises."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from knncore.arrays import Floats, Ints
from knncore.evaluation.context import Context
from knncore.evaluation.folds import Fold
from knncore.evaluation.held_out import FoldModel, constant_predictions, pooled, scored_rows
from knncore.evaluation.parallel import ParallelMap
from knncore.evaluation.scores import brier, row_losses
from knncore.predict.adjusting import why_not_adjusted
from knncore.predict.estimators import KNNModel
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.training import TrainingData
from knncore.progress import Progress, part
from knncore.sampling import ESTIMATE_ROWS, affordable, cells_per_row
from knncore.space.encoders import Numbers
from knncore.space.metrics import get_metric
from knncore.space.warping import DEFAULT_WINDOW

# A search makes many evaluations, so its sample is smaller than a study's. One evaluation compares
# at most about `_MOST_WORK` cells: scored rows × training rows × columns.
_MOST_WORK = 7e8
_FEWEST_ROWS, _MOST_ROWS = 1_000, 20_000
_FEWEST_SCORED, _MOST_SCORED = 500, 6_000
# Rows near in time err together, so a gain must also be clear between this many periods.
_PERIODS = 20
# A gain this small, relatively, is rounding.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Choice:
    """`factors` has the weight of each feature, in the order of the columns."""

    k: int
    metric: str
    scaling: str
    weights: str
    factors: tuple[float, ...]
    text: str = "words"
    aggregate: str | None = None
    """None for a classifier."""
    window: float = DEFAULT_WINDOW

    @classmethod
    def of(cls, model: KNNModel, names: Sequence[Hashable]) -> "Choice":
        params = model.params()
        given = params.feature_weights or {}
        factors = tuple(float(given.get(name, 1)) for name in names)
        chosen = params.metric, params.scaling, params.weights, factors, params.text
        aggregate = None if is_classifier(model) else params.aggregate
        return cls(model.n_neighbors, *chosen, aggregate, params.window)

    def with_factors(self, factors: Iterable[float]) -> "Choice":
        """New weights are rounded before they are scored, so a short link holds them exactly."""
        pairs = zip(self.factors, factors, strict=True)
        rounded = (old if new == old else float(f"{new:.3g}") for old, new in pairs)
        return replace(self, factors=tuple(rounded))

    def feature_weights(self, names: Sequence[Hashable]) -> dict[Hashable, float] | None:
        pairs = zip(names, self.factors, strict=True)
        return {name: factor for name, factor in pairs if factor != 1} or None

    def params(self, others: Params, names: Sequence[Hashable]) -> Params:
        """`others`, with these settings."""
        return replace(others, **self._parameters(names))

    def applied_to(self, model: KNNModel, names: Sequence[Hashable]) -> KNNModel:
        """An unfitted copy of the model, with these settings."""
        return clone(model).set_params(n_neighbors=self.k, **self._parameters(names))

    def _parameters(self, names: Sequence[Hashable]) -> dict[str, Any]:
        chosen = {
            n: v for n, v in vars(self).items() if n not in ("k", "factors") and v is not None
        }
        return {**chosen, "feature_weights": self.feature_weights(names)}


@dataclass(frozen=True, eq=False)
class Outcome:
    """Some settings at their best K."""

    choice: Choice
    score: float
    losses: Floats
    """Of each scored row: the squared or absolute error, or for classes the Brier score."""
    error: float = np.inf
    """The score's standard error. Infinite where it is a mean loss, which `losses` judge better."""

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


@dataclass(frozen=True, eq=False)
class Objective:
    """What every evaluation shares, and all that an executor is sent."""

    context: Context
    params: Params
    _scaled: dict[str, list[TrainingData]] = field(default_factory=dict)

    @classmethod
    def of(cls, context: Context, params: Params) -> "Objective":
        """On a sample that bounds an evaluation's time, whatever the table's size."""
        width = cells_per_row(context.training_data.features)
        # As many training rows as leave enough work to score `ESTIMATE_ROWS` against them.
        rows = affordable(_MOST_ROWS, ESTIMATE_ROWS * width, _MOST_WORK, _FEWEST_ROWS)
        cells = min(rows, len(context.training_data)) * width
        scored = affordable(_MOST_SCORED, cells, _MOST_WORK, _FEWEST_SCORED)
        sampled, notes = context.sampled(rows, scored), context.notes
        # These stand beside a held-out score of other rows, so they say whose sample they are.
        if (taken := len(sampled.training_data)) < len(context.training_data):
            notes += (
                f"The search uses a sample of {taken:,} of {len(context.training_data):,} rows.",
            )
        if sampled.rows_scored < context.sampled(rows).rows_scored:
            notes += (f"The search chooses its steps on a sample of {scored:,} of its own rows.",)
        return cls(replace(sampled, notes=notes), params)

    def on(self, executor: Executor | None) -> ParallelMap["Objective"]:
        sent = self if executor is None else Objective(self.context.without_texts(), self.params)
        return ParallelMap(sent, executor)

    def where_defined(self, choice: Choice) -> Choice:
        """The same settings, with the plain mean if they have an adjusted one that is undefined."""
        if choice.aggregate != "adjusted":
            return choice
        features = self.context.training_data.features
        params = choice.params(self.params, features.schema.names)
        return replace(choice, aggregate="mean") if why_not_adjusted(params, features) else choice

    @property
    def clusters(self) -> Ints | None:
        """For each scored row, a number that it shares with those whose errors go with its own."""
        training_data, rows = self.context.training_data, scored_rows(self.context.folds)
        if training_data.times is not None:
            periods = np.searchsorted(np.sort(training_data.times), training_data.times[rows])
            return np.unique(periods * _PERIODS // len(training_data), return_inverse=True)[1]
        if training_data.groups is not None:
            return np.unique(training_data.groups[rows], return_inverse=True)[1]
        return None

    def evaluate(self, task: tuple[Choice, tuple[int, ...]], progress: Progress) -> Outcome:
        """The settings at the best of some Ks, in place of their own."""
        (choice, ks), score = task, self.context.score
        predictions = self._predictions(choice, ks, progress)
        losses, scores = self._losses(predictions), score.measure(self.context.truth, predictions)
        at = score.best(scores)
        error = self._error(scores[at], predictions.values[:, at])
        # Among the Ks within half an error of the best score, the loss decides.
        is_behind = score.sign * (scores[at] - scores) > error / 2
        means = np.where(is_behind, np.inf, losses.mean(axis=0))
        at = int(np.flatnonzero(means <= means.min() * (1 + _NEGLIGIBLE))[-1])
        return Outcome(replace(choice, k=ks[at]), float(scores[at]), losses[:, at].copy(), error)

    def baseline_losses(self) -> Floats:
        """Each scored row's loss under the best constant prediction."""
        scored = self.context.training_data.take(scored_rows(self.context.folds))
        score, weights = self.context.score, self._row_weights()
        return self._losses(constant_predictions(scored, len(scored), score, weights))[:, 0]

    def _error(self, best: float, predicted: np.ndarray) -> float:
        """`Outcome.error` of the score `best`, which `predicted` earned."""
        score, truth = self.context.score, self.context.truth
        if not score.for_classification or score.formula is brier:
            return np.inf
        if score.costs is not None:
            return float(score.costs[truth, predicted].std() / np.sqrt(len(truth)))
        counts = np.unique(truth, return_counts=True)[1]
        if score.positive is not None:
            rows = max(1.0, float(np.count_nonzero(truth == score.positive)))
        else:
            rows = len(truth) if score.name == "accuracy" else len(counts) ** 2 / (1 / counts).sum()
        return float(np.sqrt(max(best * (1 - best), 1 / rows) / rows))

    def _predictions(self, choice: Choice, ks: tuple[int, ...], progress: Progress) -> Predictions:
        context = self.context
        params = choice.params(self.params, context.training_data.features.schema.names)
        # Columns are scaled once for many evaluations. A series is scaled by its own metric.
        metric = get_metric(choice.metric)
        by_column = metric.uses_scaling and not metric.uses_window
        params = replace(params, scaling="none" if by_column else choice.scaling, algorithm="auto")
        tables = self._scaled_for(choice.scaling if by_column else "none")
        pieces = []
        for at, (fold, training_data) in enumerate(zip(context.folds, tables, strict=True)):
            report = part(progress, at, len(tables))
            model = FoldModel(training_data, fold, params, part(report, 0, 2))
            pieces.append(model.predict(ks, True, part(report, 1, 2)))
        return pooled(pieces)

    def _scaled_for(self, scaling: str) -> list[TrainingData]:
        """The rows as each fold fills and scales them. Most evaluations reuse the last scaling."""
        tables = self._scaled.get(scaling)
        if tables is None:
            context = self.context
            tables = [_scaled(context.training_data, fold, scaling) for fold in context.folds]
            self._scaled.clear()
            self._scaled[scaling] = tables
        return tables

    def _losses(self, predictions: Predictions) -> Floats:
        """Rows by Ks. Right or wrong moves in jumps, so classes are judged by probabilities."""
        score = self.context.score
        if score.judges_probabilities:
            predictions = Predictions(
                predictions.values, weighted_probabilities=predictions.probabilities
            )
        losses, weights = row_losses(self.context.truth, predictions), self._row_weights()
        losses = np.sqrt(losses) if score.is_absolute else losses
        return losses if weights is None else losses * weights[:, None]

    def _row_weights(self) -> Floats | None:
        """Rows count as in the score or the vote, so that the loss favours what they do."""
        given, classes = self.params.class_weight, self.context.training_data.classes
        score, truth = self.context.score, self.context.truth
        if classes is None:
            return score.target_weights(truth)
        if given is None or score.judges_probabilities:
            return None
        if isinstance(given, Mapping):
            weights = np.array([given.get(label, 1.0) for label in classes.tolist()])[truth]
        else:
            weights = 1 / np.bincount(truth)[truth]
        return weights / weights.mean()


def _scaled(training_data: TrainingData, fold: Fold, scaling: str) -> TrainingData:
    if scaling == "none":
        # Missing values stay, since some metrics fill them in their own way.
        return training_data
    features = training_data.features
    positions = np.flatnonzero(np.array(features.schema.kinds) == "number")
    training = features if fold.train is None else features.take(fold.train)
    numbers = Numbers(training, positions, scaling)
    values: Floats = features.values.copy(order="F")
    values[:, numbers.sources] = numbers(features)
    return replace(training_data, features=replace(features, values=values))
