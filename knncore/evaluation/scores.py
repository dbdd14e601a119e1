"""The scores. Each takes the true targets and predictions at many Ks, and gives one number a K."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from knncore.arrays import Floats, Ints
from knncore.data.wording import number
from knncore.errors import KNNError, require_choice
from knncore.predict.predictions import Predictions

# Mean scores this close, relatively, are equal: the rest is the order of addition.
_EQUAL = 1e-12


def accuracy(truth: Ints, predictions: Predictions) -> Floats:
    return (predictions.values == truth[:, None]).mean(axis=0)


def balanced_accuracy(truth: Ints, predictions: Predictions) -> Floats:
    """The mean recall of the classes that occur."""
    hits, _, actual = _class_counts(truth, predictions)
    return (hits[:, actual > 0] / actual[actual > 0]).mean(axis=1)


def f1_macro(truth: Ints, predictions: Predictions) -> Floats:
    """The mean F1 of the classes that occur or are predicted."""
    hits, predicted, actual = _class_counts(truth, predictions)
    either = predicted + actual
    return (2 * hits / np.maximum(either, 1)).sum(axis=1) / (either > 0).sum(axis=1)


def roc_auc(truth: Ints, predictions: Predictions) -> Floats:
    """The mean, over the classes that occur, of the area for that class against the rest."""
    assert predictions.shares is not None
    labels = np.unique(truth)
    if len(labels) < 2:
        return np.full(predictions.values.shape[1], np.nan)
    areas = []
    for label in labels:
        # Rounded, so that equal shares tie whatever order they were added in.
        ranks = rankdata(predictions.shares[:, :, label].round(12), axis=0)[truth == label]
        inside, outside = len(ranks), len(truth) - len(ranks)
        areas.append((ranks.mean(axis=0) - (inside + 1) / 2) / outside)
    return np.mean(areas, axis=0)


def rmse(truth: Floats, predictions: Predictions) -> Floats:
    errors = predictions.values - truth[:, None]
    return np.sqrt(np.einsum("rk,rk->k", errors, errors) / len(truth))


def mae(truth: Floats, predictions: Predictions) -> Floats:
    return np.abs(predictions.values - truth[:, None]).mean(axis=0)


def r2(truth: Floats, predictions: Predictions) -> Floats:
    return 1 - rmse(truth, predictions) ** 2 / (truth.var() if np.ptp(truth) else np.nan)


def row_losses(truth: np.ndarray, predictions: Predictions) -> Floats:
    """Rows by Ks: the squared error, or for classes the Brier score of the vote's shares."""
    if predictions.shares is None:
        return np.square(predictions.values - truth[:, None])
    own = predictions.shares[np.arange(len(truth)), :, truth]
    squares = np.einsum("rkc,rkc->rk", predictions.shares, predictions.shares)
    return np.maximum(squares - 2 * own + 1, 0)


@dataclass(frozen=True)
class Score:
    """A score keeps its natural sign. `measure` gives NaN where the rows don't define it."""

    name: str
    label: str
    measure: Callable[[np.ndarray, Predictions], Floats]
    for_classification: bool
    higher_is_better: bool = True
    needs_shares: bool = False
    as_percent: bool = False
    best_constant: Callable[[Floats], float] = np.mean
    """For regression, the one prediction that scores best on some targets."""

    @property
    def sign(self) -> int:
        """Times this, more is better."""
        return 1 if self.higher_is_better else -1

    def text(self, value: float, error: float | None = None) -> str:
        """Such as "88.2% ± 1.4%" or "0.635 ± 0.004"."""
        if np.isnan(value):
            return "undefined"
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


SCORES = {
    score.name: score
    for score in (
        Score("accuracy", "accuracy", accuracy, True, as_percent=True),
        Score("balanced_accuracy", "balanced accuracy", balanced_accuracy, True, as_percent=True),
        Score("f1_macro", "macro F1", f1_macro, True),
        Score("roc_auc", "ROC AUC", roc_auc, True, needs_shares=True),
        Score("rmse", "RMSE", rmse, False, higher_is_better=False),
        Score("mae", "MAE", mae, False, higher_is_better=False, best_constant=np.median),
        Score("r2", "R²", r2, False),
    )
}


def scores_for(classify: bool) -> list[str]:
    """The names of the scores that suit a task, the default first."""
    return [name for name, score in SCORES.items() if score.for_classification == classify]


def choose_score(scoring: str | None, classify: bool) -> Score:
    suited = scores_for(classify)
    if scoring is None:
        return SCORES[suited[0]]
    require_choice("scoring", scoring, SCORES)
    if scoring not in suited:
        raise KNNError(
            f"The score {scoring!r} doesn't suit {'classification' if classify else 'regression'}. "
            f"Choose one of: {', '.join(suited)}."
        )
    return SCORES[scoring]


def _class_counts(truth: Ints, predictions: Predictions) -> tuple[Ints, Ints, Ints]:
    """Right and all predictions, as Ks by classes, and the true count of each class."""
    ks = predictions.values.shape[1]
    classes = int(max(truth.max(), predictions.values.max())) + 1
    cells = predictions.values + np.arange(ks) * classes
    hits = np.bincount(cells[predictions.values == truth[:, None]], minlength=ks * classes)
    predicted = np.bincount(cells.ravel(), minlength=ks * classes)
    return hits.reshape(ks, -1), predicted.reshape(ks, -1), np.bincount(truth, minlength=classes)
