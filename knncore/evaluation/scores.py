"""The scores: each one's formula, how it is written, and the constant that does best."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata

from knncore.arrays import Floats, Ints
from knncore.data.wording import number
from knncore.errors import KNNError, require_choice
from knncore.predict.costs import Costs, cheapest_classes, class_position, cost_matrix
from knncore.predict.predictions import Predictions
from knncore.predict.training import TrainingData

Scoring = str | tuple[str, Any] | None
"""A score's name, or its name and the label of the class that it is of. None is the default."""

PROBABILITY_DECIMALS = 12
"""Probabilities are rounded, so that equal ones tie whatever order they were added in."""
# Mean scores this close, relatively, differ only by the order of addition.
_EQUAL = 1e-12

_SCIKIT_LEARN_NAMES = {
    "f1_micro": "accuracy",
    "precision_micro": "accuracy",
    "recall_micro": "accuracy",
    "recall_macro": "balanced_accuracy",
    "roc_auc_ovr": "roc_auc",
    "neg_brier_score": "brier",
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
    "neg_mean_absolute_percentage_error": "mape",
}


@dataclass(frozen=True)
class Score:
    """A score keeps its natural sign. `choose_score` fills in `positive` and `costs`."""

    name: str
    label: str
    formula: Callable[..., Floats]
    for_classification: bool
    higher_is_better: bool = True
    needs_probabilities: bool = False
    as_percent: bool = False
    is_of_one_class: bool = False
    uses_costs: bool = False
    counts_classes: bool = False
    """Its formula takes `class_counts`, which add up over any parts of the rows."""
    judges_probabilities: bool = False
    """It reads the probabilities without class weights, and ignores the class that is predicted."""
    is_absolute: bool = False
    """For regression: errors count by their size, not its square."""
    is_relative: bool = False
    """For regression: errors count as a fraction of their target."""
    is_over_variance: bool = False
    """For regression: squared errors count as a fraction of the targets' variance."""
    positive: int | None = None
    """The position of the class that it is of."""
    costs: Floats | None = field(default=None, compare=False)
    """Actual by predicted."""

    def measure(self, truth: np.ndarray, predictions: Predictions) -> Floats:
        """A number for each column of predictions, or NaN where the rows don't define it."""
        if self.counts_classes:
            classes = int(max(truth.max(), predictions.values.max(), self.positive or 0)) + 1
            return self.of_counts(class_counts(truth, predictions, classes))
        if self.is_of_one_class:
            return self.formula(truth, predictions, self.positive)
        if self.uses_costs:
            return self.formula(truth, predictions, self.costs)
        return self.formula(truth, predictions)

    def of_counts(self, counts: Ints) -> Floats:
        """The same, from the rows' `class_counts`."""
        return self.formula(*(counts[:, self.positive] if self.is_of_one_class else counts))

    def fold_weight(self, truth: np.ndarray) -> float:
        """What a fold's score weighs among folds of other sizes, so that each row counts once."""
        return len(truth) * (float(truth.var()) if self.is_over_variance else 1)

    def suits(self, targets: Any) -> bool:
        """Whether it is defined on these targets, which are of its task."""
        return not self.is_relative or bool(np.all(targets != 0))

    def target_weights(self, targets: Floats) -> Floats | None:
        """For regression, how much each row's error counts, unless all count alike."""
        return 1 / np.abs(targets) if self.is_relative else None

    def best_value(self, targets: Floats) -> float:
        """The one number that scores best on these targets."""
        if (weights := self.target_weights(targets)) is not None:
            return float(np.quantile(targets, 0.5, method="inverted_cdf", weights=weights))
        return float(np.median(targets) if self.is_absolute else np.mean(targets))

    def best_class(self, counts: Ints) -> int:
        """The one class that scores best on rows with these counts of each."""
        if self.costs is not None:
            return int(cheapest_classes(counts.astype(float), self.costs, counts))
        return int(counts.argmax()) if self.positive is None else self.positive

    @property
    def sign(self) -> int:
        """Times this, more is better."""
        return 1 if self.higher_is_better else -1

    def text(self, value: float, error: float | None = None) -> str:
        """Such as "88.2% ± 1.4%" or "0.635 ± 0.004"."""
        if np.isnan(value):
            return "undefined"
        # Where all rows score alike the error comes out as 0, which would claim too much.
        if error is not None and error <= _EQUAL * abs(value):
            error = None
        if self.as_percent:
            return f"{value:.1%}" + ("" if error is None else f" ± {max(error, 0.001):.1%}")
        text = f"{value:z.3f}" if self.higher_is_better else number(value)
        if error is None:
            return text
        decimals = len(text.partition(".")[2])
        return f"{text} ± {number(error, 2) if 'e' in text else f'{error:,.{decimals}f}'}"

    def errors(self, scores: Floats | float) -> Floats:
        """The same scores so that lower is better, and 0 is perfect."""
        return np.asarray(1 - scores if self.higher_is_better else scores)

    def best(self, scores: Floats) -> int:
        """The position of the best score; of equals, the last."""
        gains = self.sign * np.nan_to_num(scores, nan=-self.sign * np.inf)
        return int(np.flatnonzero(np.isclose(gains, gains.max(), rtol=_EQUAL, atol=0))[-1])


def accuracy(truth: Ints, predictions: Predictions) -> Floats:
    return (predictions.values == truth[:, None]).mean(axis=0)


def balanced_accuracy(hits: Ints, predicted: Ints, actual: Ints) -> Floats:
    """The mean recall of the classes that occur."""
    return (hits / np.maximum(actual, 1)).sum(axis=0) / (actual > 0).sum(axis=0)


def f1_macro(hits: Ints, predicted: Ints, actual: Ints) -> Floats:
    """The mean F1 of the classes that occur or are predicted."""
    either = predicted + actual
    return (2 * hits / np.maximum(either, 1)).sum(axis=0) / (either > 0).sum(axis=0)


def f1(hits: Ints, predicted: Ints, actual: Ints) -> Floats:
    """From the counts of its one class."""
    return 2 * hits / np.where(actual > 0, predicted + actual, np.nan)


def average_precision(truth: Ints, predictions: Predictions, positive: int) -> Floats:
    """The mean, over the class's rows, of the precision among rows at least as probable."""
    if not (is_actual := truth == positive).any():
        return np.full(predictions.values.shape[1], np.nan)
    order = -predictions.probabilities[:, :, positive].round(PROBABILITY_DECIMALS)
    found = rankdata(order[is_actual], "max", axis=0)
    return (found / rankdata(order, "max", axis=0)[is_actual]).mean(axis=0)


def brier(truth: Ints, predictions: Predictions) -> Floats:
    """The mean squared error of the probabilities, halved for two classes as in scikit-learn."""
    errors = _squared_errors(truth, predictions.probabilities).mean(axis=0)
    return errors / 2 if predictions.probabilities.shape[2] == 2 else errors


def cost(truth: Ints, predictions: Predictions, costs: Floats) -> Floats:
    """The mean cost of a row. `costs` is actual by predicted."""
    return costs[truth[:, None], predictions.values].mean(axis=0)


def roc_auc(truth: Ints, predictions: Predictions) -> Floats:
    """The mean, over the classes that occur, of the area for that class against the rest."""
    probabilities = predictions.weighted_probabilities
    assert probabilities is not None
    labels = np.unique(truth)
    if len(labels) < 2:
        return np.full(predictions.values.shape[1], np.nan)
    # Under leave-one-out, balanced weights depend on a row's own class, and would break ties
    # in its favour. Between two classes they change the order in no other way.
    if probabilities.shape[2] == 2:
        probabilities = predictions.probabilities
    areas = []
    for label in labels:
        ranks = rankdata(probabilities[:, :, label].round(PROBABILITY_DECIMALS), axis=0)[
            truth == label
        ]
        inside, outside = len(ranks), len(truth) - len(ranks)
        areas.append((ranks.mean(axis=0) - (inside + 1) / 2) / outside)
    return np.mean(areas, axis=0)


def mse(truth: Floats, predictions: Predictions) -> Floats:
    errors = predictions.values - truth[:, None]
    return np.einsum("rk,rk->k", errors, errors) / len(truth)


def rmse(truth: Floats, predictions: Predictions) -> Floats:
    return np.sqrt(mse(truth, predictions))


def mae(truth: Floats, predictions: Predictions) -> Floats:
    return np.abs(predictions.values - truth[:, None]).mean(axis=0)


def mape(truth: Floats, predictions: Predictions) -> Floats:
    """The mean of each error as a fraction of its target, of which none may be 0."""
    return np.abs(predictions.values / truth[:, None] - 1).mean(axis=0)


def r2(truth: Floats, predictions: Predictions) -> Floats:
    return 1 - rmse(truth, predictions) ** 2 / (truth.var() if np.ptp(truth) else np.nan)


def row_losses(truth: np.ndarray, predictions: Predictions) -> Floats:
    """Rows by Ks: the squared error, or for classes the Brier score of the weighted vote."""
    if predictions.weighted_probabilities is None:
        return np.square(predictions.values - truth[:, None])
    return _squared_errors(truth, predictions.weighted_probabilities)


def _squared_errors(truth: Ints, probabilities: Floats) -> Floats:
    own = probabilities[np.arange(len(truth)), :, truth]
    return np.maximum(np.einsum("rkc,rkc->rk", probabilities, probabilities) - 2 * own + 1, 0)


def class_counts(truth: Ints, predictions: Predictions, classes: int) -> Ints:
    """The right predictions, all predictions and the true rows, each as classes by Ks."""
    ks = predictions.values.shape[1]
    cells = predictions.values + np.arange(ks) * classes
    hits = np.bincount(cells[predictions.values == truth[:, None]], minlength=ks * classes)
    predicted = np.bincount(cells.ravel(), minlength=ks * classes)
    actual = np.tile(np.bincount(truth, minlength=classes), ks)
    return np.reshape([hits, predicted, actual], (3, ks, classes)).swapaxes(1, 2)


_OF_CLASSES = partial(Score, for_classification=True)
_OF_COUNTS = partial(_OF_CLASSES, counts_classes=True)
_OF_NUMBERS = partial(Score, for_classification=False, higher_is_better=False)
_OF_PROBABILITIES = partial(_OF_CLASSES, needs_probabilities=True, judges_probabilities=True)

SCORES = {
    score.name: score
    for score in (
        _OF_CLASSES("accuracy", "accuracy", accuracy, as_percent=True),
        _OF_COUNTS("balanced_accuracy", "balanced accuracy", balanced_accuracy, as_percent=True),
        _OF_COUNTS("f1_macro", "macro F1", f1_macro),
        _OF_COUNTS("f1", "F1", f1, is_of_one_class=True),
        _OF_CLASSES("roc_auc", "ROC AUC", roc_auc, needs_probabilities=True),
        _OF_PROBABILITIES(
            "average_precision",
            "average precision",
            average_precision,
            is_of_one_class=True,
        ),
        _OF_PROBABILITIES("brier", "Brier score", brier, higher_is_better=False),
        _OF_CLASSES("cost", "cost per row", cost, higher_is_better=False, uses_costs=True),
        _OF_NUMBERS("rmse", "RMSE", rmse),
        _OF_NUMBERS("mae", "MAE", mae, is_absolute=True),
        _OF_NUMBERS("r2", "R²", r2, higher_is_better=True, is_over_variance=True),
        _OF_NUMBERS(
            "mape",
            "percentage error",
            mape,
            as_percent=True,
            is_absolute=True,
            is_relative=True,
        ),
    )
}
# RMSE says the same in the target's units, so MSE is given only to a caller who names it.
_ALL_SCORES = {**SCORES, "mse": _OF_NUMBERS("mse", "MSE", mse)}


def scores_for(classify: bool, targets: Any) -> list[str]:
    """The names of the scores that suit a task and its targets, the default first."""
    of_task = (score for score in SCORES.values() if score.for_classification == classify)
    return [score.name for score in of_task if score.suits(targets)]


def rarest_class(training_data: TrainingData) -> int:
    """The position of the rarest class that has rows; of equals, the last in label order."""
    counts = np.bincount(training_data.targets)
    return int(np.flatnonzero(counts == counts[counts > 0].min())[-1])


def choose_score(
    scoring: Scoring, training_data: TrainingData, costs: Costs | None = None
) -> Score:
    """The score that `scoring` names, in our words or scikit-learn's, for this training data.

    The default is cost if there are `costs`. A score of one class is of the rarest, unless
    `scoring` names another.
    """
    classes, targets = training_data.classes, training_data.targets
    suited = scores_for(classes is not None, targets)
    name, *label = scoring if isinstance(scoring, tuple) and len(scoring) == 2 else [scoring]
    if name is None:
        name = "cost" if costs else suited[0]
    require_choice("scoring", name, [*_ALL_SCORES, *_SCIKIT_LEARN_NAMES])
    score = _ALL_SCORES[_SCIKIT_LEARN_NAMES.get(name, name)]
    is_of_task = score.for_classification == (classes is not None)
    if not is_of_task or not score.suits(targets):
        task = "regression" if classes is None else "classification"
        raise KNNError(
            f"The score {name!r} doesn't suit {'a target that can be 0' if is_of_task else task}. "
            f"Choose one of: {', '.join(suited)}."
        )
    if label and not score.is_of_one_class:
        raise KNNError(f"The score {name!r} is not of one class. Give its name alone.")
    if classes is not None and label:
        return replace(score, positive=class_position(label[0], classes, "scoring"))
    if score.is_of_one_class:
        return replace(score, positive=rarest_class(training_data))
    if classes is not None and score.uses_costs:
        return replace(score, costs=cost_matrix(costs, classes))
    return score
