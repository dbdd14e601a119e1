"""What the search minimises: each held-out row's loss under some settings, at their best K."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.evaluation.baseline import constant_predictions
from knncore.evaluation.context import Context
from knncore.evaluation.folds import Fold
from knncore.evaluation.formulas import brier, row_losses
from knncore.evaluation.held_out import FoldModel, pooled, scored_rows
from knncore.evaluation.sampling import cells_per_row
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.progress import Progress, part
from knncore.space.encoders import Numbers
from knncore.space.metrics import get_metric
from knncore.studies.tuning.choice import Choice

_MOST_ROWS = 20_000
_MOST_SCORED = 6_000
_LEAST_SAMPLE = 1_000
# One evaluation compares at most about this many cells: scored rows × training rows × columns.
_MOST_WORK = 7e8
# Rows near in time err together, so a gain must also be clear between this many periods.
_PERIODS = 20
# A gain this small, relatively, is rounding.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Outcome:
    """Some settings at their best K."""

    choice: Choice
    score: float
    losses: Floats
    """Of each scored row: the squared or absolute error, or for classes the Brier score."""

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


@dataclass(frozen=True, eq=False)
class Objective:
    """What every evaluation shares, and all that an executor is sent."""

    context: Context
    params: Params
    _scaled: dict[str, list[Examples]] = field(default_factory=dict)

    @classmethod
    def of(cls, context: Context, params: Params) -> "Objective":
        """On a sample that bounds an evaluation's time, whatever the table's size."""
        affordable = _MOST_WORK / cells_per_row(context.examples.features)
        rows = int(np.clip(affordable / _LEAST_SAMPLE / 2, _LEAST_SAMPLE, _MOST_ROWS))
        scored = affordable / min(rows, len(context.examples))
        return cls(
            context.sampled(rows, int(np.clip(scored, _LEAST_SAMPLE / 2, _MOST_SCORED))), params
        )

    @property
    def clusters(self) -> Ints | None:
        """For each scored row, a number that it shares with those whose errors go with its own."""
        examples, rows = self.context.examples, scored_rows(self.context.folds)
        if examples.times is not None:
            periods = np.searchsorted(np.sort(examples.times), examples.times[rows])
            return np.unique(periods * _PERIODS // len(examples), return_inverse=True)[1]
        if examples.groups is not None:
            return np.unique(examples.groups[rows], return_inverse=True)[1]
        return None

    def evaluate(self, task: tuple[Choice, tuple[int, ...]], progress: Progress) -> Outcome:
        """The settings at the best of some Ks, in place of their own."""
        (choice, ks), score = task, self.context.score
        predictions = self._predictions(choice, ks, progress)
        losses, scores = self._losses(predictions), score.measure(self.context.truth, predictions)
        best = scores[score.best(scores)]
        is_behind = score.sign * (best - scores) > self._slack(
            best, predictions.values[:, score.best(scores)]
        )
        means = np.where(is_behind, np.inf, losses.mean(axis=0))
        at = int(np.flatnonzero(means <= means.min() * (1 + _NEGLIGIBLE))[-1])
        return Outcome(replace(choice, k=ks[at]), float(scores[at]), losses[:, at].copy())

    def baseline_losses(self) -> Floats:
        """Each scored row's loss under the best constant prediction."""
        scored = self.context.examples.take(scored_rows(self.context.folds))
        score, weights = self.context.score, self._row_weights()
        return self._losses(constant_predictions(scored, len(scored), score, weights))[:, 0]

    def _slack(self, best: float, predicted: np.ndarray) -> float:
        """Among the Ks within half a standard error of the best score, the loss decides.

        `predicted` earned that score. A score that is itself a mean loss needs no such limit.
        """
        score, truth = self.context.score, self.context.truth
        if not score.for_classification or score.formula is brier:
            return np.inf
        if score.costs is not None:
            return 0.5 * float(score.costs[truth, predicted].std() / np.sqrt(len(truth)))
        counts = np.unique(truth, return_counts=True)[1]
        if score.positive is not None:
            rows = max(1.0, float(np.count_nonzero(truth == score.positive)))
        else:
            rows = len(truth) if score.name == "accuracy" else len(counts) ** 2 / (1 / counts).sum()
        return 0.5 * float(np.sqrt(max(best * (1 - best), 1 / rows) / rows))

    def _predictions(self, choice: Choice, ks: tuple[int, ...], progress: Progress) -> Predictions:
        context = self.context
        params = choice.params(self.params, context.examples.features.schema.names)
        params = replace(params, scaling="none", algorithm="auto")
        tables = self._scaled_for(
            choice.scaling if get_metric(choice.metric).uses_scaling else "none"
        )
        pieces = []
        for at, (fold, examples) in enumerate(zip(context.folds, tables, strict=True)):
            report = part(progress, at, len(tables))
            model = FoldModel(examples, fold, params, part(report, 0, 2))
            pieces.append(model.predict(ks, True, part(report, 1, 2)))
        return pooled(pieces)

    def _scaled_for(self, scaling: str) -> list[Examples]:
        """The rows as each fold fills and scales them. Most evaluations reuse the last scaling."""
        tables = self._scaled.get(scaling)
        if tables is None:
            tables = [_scaled(self.context.examples, fold, scaling) for fold in self.context.folds]
            self._scaled.clear()
            self._scaled[scaling] = tables
        return tables

    def _losses(self, predictions: Predictions) -> Floats:
        """Rows by Ks. Right or wrong moves in jumps, so classes are judged by their vote shares."""
        score = self.context.score
        if score.judges_probabilities:
            predictions = Predictions(predictions.values, shares=predictions.probabilities)
        losses, weights = row_losses(self.context.truth, predictions), self._row_weights()
        losses = np.sqrt(losses) if score.is_absolute else losses
        return losses if weights is None else losses * weights[:, None]

    def _row_weights(self) -> Floats | None:
        """Rows count as in the score or the vote. Otherwise the best shares would not win."""
        given, classes = self.params.class_weight, self.context.examples.classes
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


def _scaled(examples: Examples, fold: Fold, scaling: str) -> Examples:
    if scaling == "none":
        # Missing values stay, since some metrics fill them in their own way.
        return examples
    features = examples.features
    positions = np.flatnonzero(np.array(features.schema.kinds) == "number")
    training = features if fold.train is None else features.take(fold.train)
    numbers = Numbers(training, positions, scaling)
    values: Floats = features.values.copy(order="F")
    values[:, numbers.sources] = numbers(features)
    return replace(examples, features=replace(features, values=values))
