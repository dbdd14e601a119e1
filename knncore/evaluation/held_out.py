"""What does the model get wrong at one K? Every row is answered by a fold that never saw it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from knncore.arrays import Floats, Ints
from knncore.evaluation.folds import make_folds
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part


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
    progress: Progress | None = None,
) -> ClassReport | NumberReport:
    """At the model's K, capped at the smallest training fold. Of repeats, the first is used."""
    examples = model.examples(X, y)
    folds = make_folds(cv, examples, max_scored_rows=max_scored_rows)
    k = min(model.n_neighbors, folds.smallest_training)
    first_run = folds.folds[: len(folds) // folds.repeats]
    answers = [
        fold.predict(
            fold.fit(model.params(), examples),
            examples,
            [k],
            True,
            part(progress, at, len(first_run)),
        )
        for at, fold in enumerate(first_run)
    ]
    actual = np.concatenate([examples.targets[fold.test] for fold in first_run])
    predicted = np.concatenate([answer.values[:, 0] for answer in answers])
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
        shares = np.concatenate([a.shares[:, 0, rarer] for a in answers if a.shares is not None])
        false_alarms, recalls, _ = metrics.roc_curve(actual == rarer, shares.round(12))
        roc = Roc(classes[rarer], false_alarms, recalls, metrics.auc(false_alarms, recalls))
    confusion = metrics.confusion_matrix(actual, predicted, labels=labels)
    return ClassReport(k, classes, confusion, per_class, roc)
