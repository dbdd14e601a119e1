"""The score of a file of new rows that holds the target too."""

from dataclasses import replace

from knncore.data import Dataset, Table
from knncore.data.table import fold
from knncore.data.wording import counted
from knncore.evaluation.folds import Splits
from knncore.evaluation.report import Report, evaluate
from knncore.evaluation.sampling import MOST_SCORED_ROWS
from knncore.evaluation.scores import Scoring
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.studies.prediction.new_rows import typed_rows, typed_targets


def score_table(
    model: KNNModel,
    table: Table,
    data: Dataset,
    validation: Validation,
    scoring: Scoring = None,
    progress: Progress | None = None,
) -> Report | None:
    """None if `table`, which holds cells as written, has no target column, or an empty one."""
    if fold(data.y.name) not in map(fold, table.frame.columns):
        return None
    targets = typed_targets(table, data)
    y, unreadable = targets.X[data.y.name], int(targets.unreadable.to_numpy().sum())
    if y.isna().all():
        return None
    test = typed_rows(table, data).X, y
    report = evaluate(
        model,
        data.X,
        data.y,
        cv=Splits([], validation.rows(data)),
        scoring=scoring,
        test=test,
        max_scored_rows=MOST_SCORED_ROWS,
        progress=progress,
    )
    notes = (f"No number could be read in {counted(unreadable, 'target')}.",) * bool(unreadable)
    return replace(report, notes=(*notes, *report.notes))
