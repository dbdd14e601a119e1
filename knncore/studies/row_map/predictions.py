"""The held-out predictions of a map's rows at every K, and the neighbours behind one of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Bools, Ints
from knncore.evaluation.context import Context
from knncore.evaluation.folds import Fold
from knncore.evaluation.held_out import FoldModel, folds_to_fit
from knncore.predict.params import Params
from knncore.progress import Progress, part
from knncore.studies.boundary.frames import value_range
from knncore.studies.boundary.neighbourhood import Neighbourhood, neighbourhood


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """`targets` and `predicted`, which is rows by Ks, are numbers or positions in `classes`."""

    rows: Ints
    ks: tuple[int, ...]
    classes: np.ndarray | None
    value_range: tuple[float, float]
    targets: np.ndarray
    predicted: np.ndarray
    large_error: float

    @property
    def is_mistake(self) -> Bools:
        """Rows by Ks: the wrong class, or a number off by more than `large_error`."""
        return np.abs(self.predicted - self.targets[:, None]) > self.large_error


def held_out_rows(
    context: Context,
    params: Params,
    rows: Ints,
    ks: Sequence[int],
    progress: Progress | None = None,
) -> HeldOutRows:
    """Each of the ascending `rows` is predicted by the first fold that tests it."""
    examples, folds = context.examples, _first_folds(context, params, rows)
    predicted = np.empty((len(rows), len(ks)), examples.targets.dtype)
    for step, fold in enumerate(folds):
        report = part(progress, step, len(folds))
        model = FoldModel(examples, fold, params, part(report, 0, 2))
        values = model.predict(ks, progress=part(report, 1, 2)).values
        predicted[np.searchsorted(rows, fold.test)] = values
    targets, classes = examples.targets, examples.classes
    large_error = float(targets.std()) if classes is None else 0.0
    return HeldOutRows(
        rows, tuple(ks), classes, value_range(targets), targets[rows], predicted, large_error
    )


def held_out_neighbourhood(
    context: Context, params: Params, row: int, ks: Sequence[int], progress: Progress | None = None
) -> Neighbourhood:
    """The training rows that gave `row` its prediction in `held_out_rows`."""
    (fold,) = _first_folds(context, params, np.array([row]))
    (trained,) = FoldModel(context.examples, fold, params, progress).fits
    query = context.examples.features.take(fold.test)
    return neighbourhood(trained, query, ks, row if fold.train is None else -1)


def _first_folds(context: Context, params: Params, rows: Ints) -> list[Fold]:
    """Folds that together test each of the rows once."""
    folds = []
    for whole in context.folds:
        for fold in folds_to_fit(context.examples, whole, params):
            if (is_tested := np.isin(rows, fold.test)).any():
                folds.append(Fold(fold.train, rows[is_tested]))
                rows = rows[~is_tested]
    return folds
