"""Where does the metric matter? Boundaries at one K, and the neighbours at one point."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.base import clone

from knncore.arrays import Bools, Floats, Ints
from knncore.data import Dataset
from knncore.evaluation.folds import Fold
from knncore.evaluation.held_out import FoldModel
from knncore.predict.adjusting import why_not_adjusted
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import FittedState
from knncore.progress import Progress, part
from knncore.sampling import ESTIMATE_ROWS, sample
from knncore.space.metrics import get_metric, why_unsuited
from knncore.studies.boundary import (
    Backdrop,
    affordable_cells,
    backdrop,
    boundary_frames,
    sketch_of_all_rows,
)
from knncore.studies.plane import make_plane
from knncore.studies.probe import probe

_EQUAL = 1e-9


@dataclass(frozen=True, eq=False)
class Disagreement:
    """Between two metrics: 0 or 1 for classes, and otherwise in the target's units."""

    differences: Floats
    """At each point of the grid."""
    over_picture: float
    over_rows: float
    telling_location: tuple[float, float]
    """A point among the rows where the two differ, if they do anywhere."""


@dataclass(frozen=True, eq=False)
class SideBySide:
    backdrop: Backdrop
    k: int
    pictures: dict[str, np.ndarray]
    row_predictions: dict[str, np.ndarray]
    """For a sample of the rows, each left out of its own neighbours, or with its fold out of
    a metric that learns."""
    target_spread: float
    unsuited: dict[str, str]

    def between(self, first: str, second: str) -> Disagreement:
        back = self.backdrop
        differences = self._differences(self.pictures[first], self.pictures[second])
        across, up = np.meshgrid(back.x.steps(back.cells), back.y.steps(back.cells))
        limits = [(back.y.low, back.y.high), (back.x.low, back.x.high)]
        density = np.histogram2d(
            back.coordinates[:, 1], back.coordinates[:, 0], back.cells, limits
        )[0]
        density = gaussian_filter(density, back.cells / 30).ravel()
        telling = int(np.argmax(density * differences if differences.any() else density))
        predicted = self.row_predictions
        over_rows = self._differences(predicted[first], predicted[second]).mean()
        location = float(across.flat[telling]), float(up.flat[telling])
        return Disagreement(differences, float(differences.mean()), float(over_rows), location)

    def _differences(self, first: np.ndarray, second: np.ndarray) -> Floats:
        if self.backdrop.classes is not None:
            return (first != second).astype(float)
        differences = np.abs(first - second)
        return np.where(differences > _EQUAL * self.target_spread, differences, 0)


def side_by_side(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    metrics: tuple[str, ...],
    progress: Progress | None = None,
) -> SideBySide:
    """The model at its own K under each metric, trained on all rows of the `axes` alone."""
    plane, k = make_plane(model, data, axes), model.n_neighbors
    training_data, cells = model.training_data(plane.X, data.y), affordable_cells(2 * k)
    compared = sample(len(training_data), ESTIMATE_ROWS)
    pictures, row_predictions, unsuited = {}, {}, {}
    for step, metric in enumerate(metrics):
        own = _with_metric(model, metric)
        reason = why_unsuited(metric, training_data.features)
        if own.params().aggregate == "adjusted":
            reason = reason or why_not_adjusted(own.params(), training_data.features)
        if reason:
            unsuited[metric] = reason
            continue
        sketched, report = sketch_of_all_rows(own, plane, data), part(progress, step, len(metrics))
        pictures[metric] = boundary_frames(sketched, [k], cells, part(report, 0, 2)).values[:, 0]
        row_predictions[metric] = _held_out(sketched.state, compared, k, part(report, 1, 2))
    back = backdrop(plane, data, training_data, cells)
    spread = float(training_data.targets.std())
    return SideBySide(back, k, pictures, row_predictions, spread, unsuited)


def _held_out(state: FittedState, rows: Ints, k: int, progress: Progress) -> np.ndarray:
    if not get_metric(state.params.metric).supervised:
        return state.predict_left_out(rows, [k]).values[:, 0]
    model = FoldModel(state.training, Fold(None, rows), state.params, part(progress, 0, 2))
    k = min(k, *(len(fit.training) for fit in model.fits))
    return model.predict([k], progress=part(progress, 1, 2)).values[:, 0]


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """The rows among one point's K nearest, under either of two metrics."""

    location: tuple[float, float]
    rows: Ints
    coordinates: Floats
    targets: np.ndarray
    is_neighbour: Bools
    """The two metrics by `rows`."""
    answers: tuple[float, float]
    balls: tuple[Floats, Floats]
    is_cut: bool
    """So many rows tie that only the nearest are listed."""

    @property
    def shared(self) -> int:
        return int(self.is_neighbour.all(axis=0).sum())


def neighbourhoods(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    pair: tuple[str, str],
    location: tuple[float, float],
) -> Neighbourhoods:
    plane = make_plane(model, data, axes)
    sketches = [sketch_of_all_rows(_with_metric(model, metric), plane, data) for metric in pair]
    first, second = (probe(sketched, location, [model.n_neighbors]) for sketched in sketches)
    rows = np.union1d(first.rows, second.rows)
    return Neighbourhoods(
        location=location,
        rows=rows,
        coordinates=plane.coordinates[rows],
        targets=sketches[0].training_data.targets[rows],
        is_neighbour=np.array([np.isin(rows, each.rows) for each in (first, second)]),
        answers=(first.predictions.values.item(), second.predictions.values.item()),
        balls=(first.balls[0], second.balls[0]),
        is_cut=any(len(each.rows) < each.voters[0] for each in (first, second)),
    )


def _with_metric(model: KNNModel, metric: str) -> KNNModel:
    return clone(model).set_params(metric=metric, algorithm="auto")
