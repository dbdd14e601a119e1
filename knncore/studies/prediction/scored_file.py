"""Scores a model on a labelled file, and tells how like the training rows that file is."""

from dataclasses import dataclass

import pandas as pd

from knncore.arrays import Bools
from knncore.data import Dataset, Table, conform
from knncore.errors import KNNError
from knncore.evaluation.folds import Splits
from knncore.evaluation.report import Report, evaluate
from knncore.evaluation.sampling import MOST_SCORED_ROWS
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.studies.prediction.fitted import Fitted
from knncore.studies.prediction.new_rows import target_frame, typed_rows


@dataclass(frozen=True, eq=False)
class ScoredFile:
    report: Report
    X: pd.DataFrame
    """The features of all the file's rows, typed."""
    is_far: Bools
    """For each of the report's rows: whether it lies far from all training rows."""
    unreadable: int
    """How many cells should hold a number and don't. They count as missing."""


def score_file(
    model: KNNModel,
    fitted: Fitted,
    table: Table,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    seed: int = 0,
    progress: Progress | None = None,
) -> ScoredFile:
    """`table` holds cells as written. `fitted` is `model` on all of `data`, at any K."""
    if table.frame.empty:
        raise KNNError("The file has a header but no rows. Add the rows to score.")
    typed, targets = typed_rows(table, data), conform(table, target_frame(data))[data.y.name]
    report = evaluate(
        model,
        data.X,
        data.y,
        cv=Splits([], validation.rows(data)),
        scoring=scoring,
        test=(typed.X, targets),
        seed=seed,
        max_scored_rows=MOST_SCORED_ROWS,
        progress=part(progress, 0, 2),
    )
    trained = fitted.model.trained_
    points = trained.space.transform(fitted.model.features(typed.X.iloc[report.positions]))
    nearest = trained.index.query(points, 1, part(progress, 1, 2))[0][:, 0]
    return ScoredFile(report, typed.X, nearest > fitted.reach, int(typed.unreadable.sum().sum()))
