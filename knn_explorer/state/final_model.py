"""The model that is fitted to all rows, which Predict and Evaluate's test file share."""

from collections.abc import Hashable

from sklearn.base import clone

from knn_explorer.state.items import kept
from knn_explorer.state.workspace import Workspace
from knncore import Dataset, Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.space.metrics import get_metric


def model_key(work: Workspace) -> Hashable:
    """All that the fitted model and its intervals depend on, other than K."""
    return work.fit_key, fit_validation(work)


def fit_validation(work: Workspace) -> Validation:
    """Only intervals and a metric that learns depend on it."""
    matters = not work.is_classification or get_metric(work.settings.metric).supervised
    return work.drawn_validation if matters else Validation()


def fit(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    rows: int | None = None,
    progress: Progress | None = None,
) -> KNNModel:
    return validation.fit(clone(model), data, progress, rows)


def fitted(work: Workspace, rows: int | None = None) -> KNNModel:
    """The model, fitted to all rows or to the first so many."""

    slot = f"model {rows is None}"

    def make() -> KNNModel:
        terms = work.model_any_k, work.data, fit_validation(work), rows
        return work.run("Indexing the rows", fit, *terms)

    # The shared cache has no room for a big table's model.
    return kept(slot, model_key(work), make, is_large=True) if work.is_big else make()
