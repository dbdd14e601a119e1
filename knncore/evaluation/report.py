"""What does the model get wrong at one K? Every row is answered by a fold that never saw it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from knncore.arrays import Floats, Ints
from knncore.evaluation.cv import make_context
from knncore.evaluation.held_out import pooled
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress


@dataclass(frozen=True, eq=False)
class Roc:
    """For two classes. `label` is the rarer one."""

    label: Any
    false_alarms: Floats
    recalls: Floats
    area: float


@dataclass(frozen=True, eq=False)
class ClassReport:
    k: int
    classes: np.ndarray
    confusion: Ints
    """Actual by predicted."""
    per_class: pd.DataFrame
    """Recall, precision, F1 and rows of each class. NaN where there is nothing to divide by."""
    roc: Roc | None


@dataclass(frozen=True, eq=False)
class NumberReport:
    k: int
    actual: Floats
    predicted: Floats

    @property
    def residuals(self) -> Floats:
        return self.actual - self.predicted


def held_out(
    model: KNNModel,
    X: Any,
    y: Any,
    cv: Any = 5,
    max_scored_rows: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> ClassReport | NumberReport:
    """At the model's K, capped at the smallest training fold. Of repeats, the first is used."""
    context = make_context(model, X, y, cv, seed=seed).sampled(most_scored=max_scored_rows)
    context = context.with_folds(context.folds[: len(context.folds) // context.repeats])
    k = min(model.n_neighbors, context.smallest_training(model.params()))
    predictions = pooled(context.predict(model.params(), [k], True, progress))
    examples, actual, predicted = context.examples, context.truth, predictions.values[:, 0]
    if (classes := examples.classes) is None:
        return NumberReport(k, actual, predicted)

    labels = np.arange(len(classes))
    precision, recall, f1, rows = metrics.precision_recall_fscore_support(
        actual, predicted, labels=labels, zero_division=np.nan
    )
    per_class = pd.DataFrame(
        {"recall": recall, "precision": precision, "f1": f1, "rows": rows.astype(int)},
        index=classes,
    )
    roc = None
    if len(classes) == 2 and rows.all():
        rarer = 0 if rows[0] < rows[1] else 1
        shares = np.asarray(predictions.shares)[:, 0, rarer]
        false_alarms, recalls, _ = metrics.roc_curve(actual == rarer, shares.round(12))
        roc = Roc(classes[rarer], false_alarms, recalls, metrics.auc(false_alarms, recalls))
    confusion = metrics.confusion_matrix(actual, predicted, labels=labels)
    return ClassReport(k, classes, confusion, per_class, roc)
