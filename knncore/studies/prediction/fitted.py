"""A model fitted once, with what it takes to tell an ordinary row from a far one."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from knncore.arrays import Floats
from knncore.data import Dataset
from knncore.evaluation.folds import k_folds
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel, KNNRegressor
from knncore.predict.fitted import FittedState
from knncore.predict.intervals import FOLDS, Intervals
from knncore.predict.training import content_order, renumbered
from knncore.progress import Progress, part
from knncore.sampling import sample
from knncore.search import index_points

_ROWS_MEASURED = 1_000
_USUAL_SHARE = 0.99
_TIMES_THE_USUAL = 1.5
_MANY_COPIES = 0.05


@dataclass(frozen=True, eq=False)
class Fitted:
    model: KNNModel
    usual_distance: float
    """Nearly every training row has another within this distance."""
    lows: Floats
    highs: Floats
    """For each feature, the training range widened by half of itself on each side."""

    @property
    def reach(self) -> float:
        """A row is flagged as far if its nearest training row is further off than this."""
        return _TIMES_THE_USUAL * self.usual_distance

    def at(self, k: int) -> KNNModel:
        """The same fit at another K, since fitting doesn't depend on it."""
        return copy(self.model).set_params(
            n_neighbors=min(k, len(self.model.trained_.training) - 1)
        )


def fit(
    model: KNNModel,
    X: pd.DataFrame,
    y: pd.Series,
    rows: int | None = None,
    progress: Progress | None = None,
) -> Fitted:
    """Fit to the first `rows` rows, or to all."""
    fitted = clone(model).fit(X.iloc[:rows], y.iloc[:rows], progress=part(progress, 0, 2))
    return measured(fitted, part(progress, 1, 2))


def measured(model: KNNModel, progress: Progress | None = None) -> Fitted:
    """A model that is already fitted, with the extent of its training rows."""
    values = model.trained_.training.features.values
    lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
    margins = (highs - lows) / 2
    return Fitted(model, _usual_distance(model.trained_, progress), lows - margins, highs + margins)


def fit_dataset(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    rows: int | None = None,
    progress: Progress | None = None,
) -> Fitted:
    """As `fit`, with learning and intervals that respect the validation's groups and times."""
    fitted = validation.fit(clone(model), data, part(progress, 0, 2), rows)
    calibrate_for(fitted, data, validation)
    return measured(fitted, part(progress, 1, 2))


def calibrate_for(model: KNNModel, data: Dataset, validation: Validation) -> None:
    """Have a regressor that was fitted on `data` measure its errors across groups, or in time."""
    if isinstance(model, KNNRegressor):
        training = model.trained_.training
        held = validation.rows(data).take(training.rows)
        if held.groups is not None:
            held = replace(held, groups=renumbered(held.groups, content_order(training)))
        if not held.are_independent:
            model.intervals_ = Intervals(model.trained_, k_folds(held, FOLDS))


def _usual_distance(state: FittedState, progress: Progress | None) -> float:
    index, points = state.index, state.space.points
    if len(index.groups.counts) < 2:
        return 0.0
    if (index.groups.counts[index.groups.of_row] > 1).mean() > _MANY_COPIES:
        # Among copies the usual distance is 0, beside which any new row would look far.
        points = points[index.groups.first_rows]
        index = index_points(points, state.space.geometry)
    distances, _ = index.query(points[sample(index.size, _ROWS_MEASURED)], 2, progress)
    return float(np.quantile(distances[:, 1], _USUAL_SHARE))
