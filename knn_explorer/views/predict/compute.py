"""What the Predict page asks of the engine. Whatever a visitor's rows shaped stays theirs."""

from collections.abc import Hashable
from contextlib import suppress

from knn_explorer.state.final_model import fit, fitted
from knn_explorer.state.items import kept
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.row_form import RowForm
from knncore import KNNError, KNNRegressor, Validation
from knncore.space.metrics import get_metric
from knncore.studies import one_row
from knncore.studies.one_row import ExplainedRow, Query, Strip

FORM = RowForm("predict")


def explained_row(work: Workspace, query: Query, rows: int | None = None) -> ExplainedRow:
    """The answer of the model that `fitted` gives."""
    model, k = fitted(work, rows), work.settings.k
    calibrates = isinstance(model, KNNRegressor) and not model.intervals_.is_calibrated(k)
    learns = isinstance(query, int) and get_metric(work.settings.metric).supervised
    # A job on a big table waits in line, which a quick answer must not.
    if not (calibrates or learns):
        return one_row.explain_row(model, query, k)
    label = "Learning without this row" if learns else "Calibrating the interval"
    with work.job(label, one_row.explain_row) as extras:
        return one_row.explain_row(model, query, k, **extras)


def strip(work: Workspace, query: Query, asked: Hashable, with_metrics: bool) -> Strip:
    """`asked` stands for the query."""
    data, own, k = work.data, work.settings.metric, work.settings.k
    ks = one_row.strip_ks(len(data.y), k)

    def make() -> Strip:
        by_metric = {}
        for metric in one_row.strip_metrics(fitted(work)) if with_metrics else [own]:
            if metric == own:
                by_metric[own] = one_row.answers_across_k(fitted(work), query, ks)
                continue
            model = work.model_any_k.set_params(metric=metric, algorithm="auto")
            # A metric that this data is too wide for has no row in the strip.
            with suppress(KNNError):
                other = work.run(f"Trying {metric}", fit, model, data, Validation("folds"), None)
                by_metric[metric] = one_row.answers_across_k(other, query, ks)
        return one_row.strip(fitted(work), k, ks, by_metric)

    return kept("predict.strip", (work.fit_key, asked, k, with_metrics), make)
