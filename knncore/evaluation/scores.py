"""The registry of scores: how each is measured and written, and the constant that is best at it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.data.wording import number
from knncore.errors import KNNError, require_choice
from knncore.evaluation import formulas
from knncore.predict.costs import Costs, cheapest_classes, class_position, cost_matrix
from knncore.predict.examples import Examples
from knncore.predict.predictions import Predictions

Scoring = str | tuple[str, Any] | None
"""A score's name, or its name and the label of the class that it is of. None is the default."""

# Mean scores this close, relatively, are equal: the rest is the order of addition.
_EQUAL = 1e-12


@dataclass(frozen=True)
class Score:
    """A score keeps its natural sign. `choose_score` fills in `positive` and `costs`."""

    name: str
    label: str
    formula: Callable[..., Floats]
    for_classification: bool
    higher_is_better: bool = True
    needs_shares: bool = False
    as_percent: bool = False
    is_of_one_class: bool = False
    uses_costs: bool = False
    judges_probabilities: bool = False
    """It reads the shares without class weights, and ignores the class that is predicted."""
    is_absolute: bool = False
    """For regression: errors count by their size, not its square."""
    is_relative: bool = False
    """For regression: errors count as a share of their target."""
    positive: int | None = None
    """The position of the class that it is of."""
    costs: Floats | None = field(default=None, compare=False)
    """Actual by predicted."""

    def measure(self, truth: np.ndarray, predictions: Predictions) -> Floats:
        """A number for each column of predictions, or NaN where the rows don't define it."""
        terms = [self.positive] * self.is_of_one_class + [self.costs] * self.uses_costs
        return self.formula(truth, predictions, *terms)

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
        # Rows that all score alike show no scatter, which is no proof that there is none.
        if error is not None and error <= _EQUAL * abs(value):
            error = None
        if self.as_percent:
            return f"{value:.1%}" + ("" if error is None else f" ± {error:.1%}")
        text = f"{value:.3f}" if self.higher_is_better else number(value)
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


_OF_CLASSES = partial(Score, for_classification=True)
_OF_NUMBERS = partial(Score, for_classification=False, higher_is_better=False)
_OF_SHARES = partial(_OF_CLASSES, needs_shares=True, judges_probabilities=True)

SCORES = {
    score.name: score
    for score in (
        _OF_CLASSES("accuracy", "accuracy", formulas.accuracy, as_percent=True),
        _OF_CLASSES(
            "balanced_accuracy", "balanced accuracy", formulas.balanced_accuracy, as_percent=True
        ),
        _OF_CLASSES("f1_macro", "macro F1", formulas.f1_macro),
        _OF_CLASSES("f1", "F1", formulas.f1, is_of_one_class=True),
        _OF_CLASSES("roc_auc", "ROC AUC", formulas.roc_auc, needs_shares=True),
        _OF_SHARES(
            "average_precision",
            "average precision",
            formulas.average_precision,
            is_of_one_class=True,
        ),
        _OF_SHARES("brier", "Brier score", formulas.brier, higher_is_better=False),
        _OF_CLASSES("cost", "cost per row", formulas.cost, higher_is_better=False, uses_costs=True),
        _OF_NUMBERS("rmse", "RMSE", formulas.rmse),
        _OF_NUMBERS("mae", "MAE", formulas.mae, is_absolute=True),
        _OF_NUMBERS("r2", "R²", formulas.r2, higher_is_better=True),
        _OF_NUMBERS(
            "mape",
            "percentage error",
            formulas.mape,
            as_percent=True,
            is_absolute=True,
            is_relative=True,
        ),
    )
}


def scores_for(classify: bool, targets: Any) -> list[str]:
    """The names of the scores that suit a task and its targets, the default first."""
    of_task = (score for score in SCORES.values() if score.for_classification == classify)
    return [score.name for score in of_task if score.suits(targets)]


def rarest_class(examples: Examples) -> int:
    """Of those that have rows; of equals, the last in label order."""
    counts = np.bincount(examples.targets)
    return int(np.flatnonzero(counts == counts[counts > 0].min())[-1])


def choose_score(scoring: Scoring, examples: Examples, costs: Costs | None = None) -> Score:
    """The score for these examples. The default is cost if there are `costs`, and a score of one
    class is of the rarest unless `scoring` names another."""
    classes = examples.classes
    suited = scores_for(classes is not None, examples.targets)
    name, *chosen = scoring if isinstance(scoring, tuple) and len(scoring) == 2 else [scoring]
    if name is None:
        name = "cost" if costs else suited[0]
    require_choice("scoring", name, SCORES)
    score = SCORES[name]
    if name not in suited:
        task = "regression" if classes is None else "classification"
        is_of_task = score.for_classification == (classes is not None)
        raise KNNError(
            f"The score {name!r} doesn't suit {'a target that can be 0' if is_of_task else task}. "
            f"Choose one of: {', '.join(suited)}."
        )
    if chosen and not score.is_of_one_class:
        raise KNNError(f"The score {name!r} is not of one class. Give its name alone.")
    if classes is not None and score.is_of_one_class:
        at = class_position(chosen[0], classes, "scoring") if chosen else rarest_class(examples)
        return replace(score, positive=at)
    if classes is not None and score.uses_costs:
        return replace(score, costs=cost_matrix(costs, classes))
    return score
