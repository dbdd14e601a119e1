"""What the Predict page asks of the engine."""

from contextlib import suppress
from copy import copy

import numpy as np
import pandas as pd

from knn_explorer.session.workspace import Workspace, fit
from knncore import Dataset, KNNError, KNNRegressor, Validation
from knncore.data import Table
from knncore.data.new_rows import labelled_rows
from knncore.predict.estimators import KNNModel
from knncore.predict.intervals import Intervals, TooFewRowsError
from knncore.progress import Progress
from knncore.space.metrics import get_metric
from knncore.studies import one_row
from knncore.studies.one_row import ExplainedRow, Query, Strip


def calibrated(work: Workspace, rows: int | None = None) -> KNNModel:
    """`work.fitted`, with intervals that are ready, so that a row's answer takes no job."""
    model = work.fitted(rows)
    if isinstance(model, KNNRegressor):
        model.intervals_ = work.run("Calibrating the interval", _intervals, model)
    return model


def explained_row(work: Workspace, query: Query, rows: int | None = None) -> ExplainedRow:
    terms = calibrated(work, rows), query, work.settings.k
    if _learns_again(work, query):
        return work.run("Learning without this row", one_row.explain_row, *terms)
    return one_row.explain_row(*terms)


def strip(work: Workspace, query: Query, with_metrics: bool) -> Strip:
    data, own, k, model = work.data, work.settings.metric, work.settings.k, work.fitted()
    ks, by_metric = one_row.strip_ks(len(data.y), k), {}
    metrics = (
        work.run("Checking the metrics", one_row.strip_metrics, model) if with_metrics else [own]
    )
    for metric in metrics:
        if metric != own:
            other = work.model_any_k.set_params(metric=metric, algorithm="auto")
            # A metric that this data is too wide for has no row in the strip.
            with suppress(KNNError):
                other = work.run(f"Trying {metric}", fit, other, data, Validation("folds"), None)
                by_metric[metric] = one_row.answers_across_k(other, query, ks)
        elif _learns_again(work, query):
            label = "Learning without this row"
            by_metric[own] = work.run(label, one_row.answers_across_k, model, query, ks)
        else:
            by_metric[own] = one_row.answers_across_k(model, query, ks)
    return one_row.strip(model, k, ks, by_metric)


def rows_to_add(table: Table, data: Dataset, own: Table) -> pd.DataFrame:
    if table.frame.empty:
        raise KNNError("The file has a header but no rows. Add the rows to learn from.")
    return labelled_rows(table, data, own.frame)


def _learns_again(work: Workspace, query: Query) -> bool:
    return isinstance(query, int) and get_metric(work.settings.metric).supervised


def _intervals(model: KNNRegressor, progress: Progress | None = None) -> Intervals:
    intervals, k = copy(model.intervals_), min(model.n_neighbors, len(model.trained_.training) - 1)
    with suppress(TooFewRowsError):
        intervals.around(np.zeros(1), np.array([0]), k, progress=progress)
    return intervals
