"""Which held-out rows the model gets wrong, and on what grounds."""

from typing import Any

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.evaluation.cv import make_context
from knncore.evaluation.held_out import folds_to_fit
from knncore.evaluation.report import Report
from knncore.predict.estimators import KNNModel
from knncore.predict.explanation import Explanation, explain
from knncore.predict.trained import Trained


def confidence(report: Report) -> Floats:
    """Each row's share for the class that was predicted."""
    assert report.shares is not None
    return report.shares[np.arange(len(report.shares)), report.predicted]


def worst_first(report: Report, cell: tuple[int, int] | None = None) -> Ints:
    """Places in the report: the mistakes, or an (actual, predicted) cell's rows, the most confident
    first. For regression, all rows from the largest error down."""
    if report.classes is None:
        return np.argsort(-np.abs(report.residuals), kind="stable")
    is_listed = report.actual != report.predicted
    if cell is not None:
        is_listed = (report.actual == cell[0]) & (report.predicted == cell[1])
    places = np.flatnonzero(is_listed)
    return places[np.argsort(-confidence(report)[places].round(9), kind="stable")]


def confused_pairs(report: Report, most: int) -> pd.DataFrame:
    """The commonest mistakes: `actual` and `predicted` positions, `rows`, and their `share` of
    the actual class."""
    counts = report.confusion
    wrong = counts - np.diag(np.diag(counts))
    order = np.argsort(-wrong, axis=None, kind="stable")[: min(most, np.count_nonzero(wrong))]
    actual, predicted = np.unravel_index(order, counts.shape)
    rows = counts[actual, predicted]
    share = rows / counts.sum(axis=1)[actual]
    return pd.DataFrame({"actual": actual, "predicted": predicted, "rows": rows, "share": share})


def explain_held_out(
    model: KNNModel, X: Any, y: Any, cv: Any, position: int, seed: int = 0
) -> Explanation:
    """The neighbours that X's row at `position` had in the first fold that held it out."""
    context, params = make_context(model, X, y, cv, seed=seed), model.params()
    examples = context.examples
    row = np.searchsorted(examples.rows, [position])
    fitted = (each for fold in context.folds for each in folds_to_fit(examples, fold, params))
    fold = next(each for each in fitted if row[0] in each.test)
    trained = Trained(params, examples if fold.train is None else examples.take(fold.train))
    own_row = int(row[0]) if fold.train is None else -1
    return explain(trained, examples.features.take(row), model.n_neighbors, own_row)
