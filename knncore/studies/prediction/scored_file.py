"""Scores a model on a labelled file, and tells how like the training rows that file is."""

from dataclasses import dataclass, replace

import pandas as pd

from knncore.arrays import Bools
from knncore.data import Dataset, Table, conform
from knncore.data.table import casefold
from knncore.data.wording import counted
from knncore.errors import KNNError
from knncore.evaluation.folds import Splits
from knncore.evaluation.report import Report, evaluate
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.sampling import MOST_SCORED_ROWS
from knncore.studies.prediction.fitted import Fitted
from knncore.studies.prediction.new_rows import target_frame, typed_rows, typed_targets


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
    progress: Progress | None = None,
) -> ScoredFile:
    """`table` holds cells as written. `fitted` is `model` on all of `data`, at any K."""
    if table.frame.empty:
        raise KNNError("The file has a header but no rows. Add the rows to score.")
    typed, targets = typed_rows(table, data), conform(table, target_frame(data))[data.y.name]
    report = _tested(model, (typed.X, targets), data, validation, scoring, part(progress, 0, 2))
    state = fitted.model.trained_
    points = state.space.transform(fitted.model.features(typed.X.iloc[report.positions]))
    nearest = state.index.query(points, 1, part(progress, 1, 2))[0][:, 0]
    return ScoredFile(report, typed.X, nearest > fitted.reach, int(typed.unreadable.sum().sum()))


def score_table(
    model: KNNModel,
    table: Table,
    data: Dataset,
    validation: Validation,
    scoring: Scoring = None,
    progress: Progress | None = None,
) -> Report | None:
    """For a file that came to be predicted. None if it has no target column, or an empty one."""
    if casefold(data.y.name) not in map(casefold, table.frame.columns):
        return None
    targets = typed_targets(table, data)
    y, unreadable = targets.X[data.y.name], int(targets.unreadable.to_numpy().sum())
    if y.isna().all():
        return None
    report = _tested(model, (typed_rows(table, data).X, y), data, validation, scoring, progress)
    notes = (f"No number could be read in {counted(unreadable, 'target')}.",) * bool(unreadable)
    return replace(report, notes=(*notes, *report.notes))


def _tested(
    model: KNNModel,
    test: tuple[pd.DataFrame, pd.Series],
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    progress: Progress | None,
) -> Report:
    return evaluate(
        model,
        data.X,
        data.y,
        cv=Splits([], validation.rows(data)),
        scoring=scoring,
        test=test,
        seed=validation.seed,
        max_scored_rows=MOST_SCORED_ROWS,
        progress=progress,
    )
