"""What the Predict page asks of the engine."""

from collections.abc import Collection
from contextlib import suppress
from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knn_explorer.session.workspace import Workspace
from knncore import Dataset, KNNError, KNNRegressor
from knncore.arrays import Floats, Ints
from knncore.data import Table
from knncore.data.new_rows import labelled_rows
from knncore.evaluation.report import Report
from knncore.predict.estimators import KNNModel
from knncore.predict.files import FilePredictions
from knncore.predict.intervals import Intervals, TooFewRowsError
from knncore.progress import Progress
from knncore.space.metrics import get_metric
from knncore.studies import one_row
from knncore.studies.one_row import ExplainedRow, Query


def calibrated(work: Workspace, rows: int | None = None) -> KNNModel:
    """`work.fitted`, with intervals that are ready, so that a row's answer takes no job."""
    model = work.fitted(rows)
    if isinstance(model, KNNRegressor):
        model.intervals_ = work.run("Calibrating the interval", _intervals, model)
    return model


def explained_row(
    work: Workspace, query: Query, rows: int | None = None, without: Collection[int] = ()
) -> ExplainedRow:
    model, refitted = calibrated(work, rows), None
    if isinstance(query, int) and get_metric(work.settings.metric).supervised:
        terms = work.fitted(rows).at_k(1), query
        refitted = work.run("Learning without this row", one_row.fit_without, *terms)
    return one_row.explain_row(model, query, work.settings.k, without, refitted)


@dataclass(frozen=True, eq=False)
class Ranking:
    """A file's rows by the probability of one class, by that of each row's own predicted class,
    or by the predicted number."""

    label: int | None
    """The one class, by its position in the fitted model's."""
    values: Floats
    """What the rows are ranked by, in the file's order."""
    order: Ints
    flagged: int | None = None
    """How many rows are predicted to be of that class."""
    caught: Ints | None = None
    """How many of the first 1, 2... rows are of that class, if every row of the file says."""


def ranking(
    model: KNNModel, found: FilePredictions, label: int | None, report: Report | None
) -> Ranking:
    """`report` has the file's own targets."""
    predicted, classes = found.added.iloc[:, 0], model.trained_.training.classes
    if classes is None:
        values = predicted.to_numpy(float)
    else:
        own = pd.Index(classes).get_indexer(predicted) if label is None else label
        values = found.added.iloc[:, 1 : 1 + len(classes)].to_numpy()[
            np.arange(len(predicted)), own
        ]
    order = np.argsort(-values, kind="stable")
    if classes is None or label is None:
        return Ranking(None, values, order)
    caught = None
    if report is not None and report.classes is not None and len(report.positions) == len(order):
        caught = (report.classes[report.actual] == classes[label])[order].cumsum()
    return Ranking(label, values, order, int((predicted == classes[label]).sum()), caught)


@dataclass(frozen=True)
class Unlearned:
    """The added rows that the model does not learn from."""

    without_target: int
    dropped: int
    remedies: tuple[str, ...]
    """The settings in force that drop rows."""


def unlearned(work: Workspace, added: pd.DataFrame) -> Unlearned:
    target, learned = work.data.y.name, len(work.data.y) - work.own_rows
    labelled = int(added[target].count()) if target in added else 0
    remedies = {
        "drop_repeats": work.settings.drop_repeats,
        "min_class_rows": work.settings.min_class_rows,
        "missing_codes": target in work.data.missing_codes,
    }
    in_force = tuple(name for name, is_on in remedies.items() if is_on)
    return Unlearned(len(added) - labelled, labelled - learned, in_force)


def added_neighbours(work: Workspace, found: ExplainedRow) -> int:
    return int((found.explanation.rows >= work.own_rows).sum())


def rows_to_add(table: Table, data: Dataset, own: Table) -> pd.DataFrame:
    if table.frame.empty:
        raise KNNError("The file has a header but no rows. Add the rows to learn from.")
    return labelled_rows(table, data, own.frame)


def _intervals(model: KNNRegressor, progress: Progress | None = None) -> Intervals:
    intervals, k = copy(model.intervals_), min(model.n_neighbors, len(model.trained_.training) - 1)
    with suppress(TooFewRowsError):
        intervals.around(np.zeros(1), np.array([0]), k, progress=progress)
    return intervals
