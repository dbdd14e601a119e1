"""What does the model look like? Its predictions over a plane.

A `Sketch` is a model fitted for a plane. A `Boundary` shows it at every K, with its scores, and a
`Picture` at one. Each is drawn over a `Backdrop`.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from knncore.arrays import Bools, Floats, Ints
from knncore.data import Dataset
from knncore.errors import KNNError
from knncore.evaluation.estimates import compare
from knncore.evaluation.folds import Rows
from knncore.evaluation.scores import Score, Scoring
from knncore.evaluation.sweep import Sweep, sweep_k
from knncore.evaluation.validation import Validation
from knncore.limits import MAX_K
from knncore.predict.estimators import KNNModel
from knncore.predict.fitted import FittedState
from knncore.predict.predictions import Predictions
from knncore.predict.training import TrainingData, stacked
from knncore.progress import Progress, part
from knncore.sampling import (
    ESTIMATE_ROWS,
    MOST_CELLS,
    MOST_POINTS_DRAWN,
    MOST_SCORED_ROWS,
    QUICK_SCORED_ROWS,
    affordable,
    sample,
)
from knncore.search import index_points
from knncore.space.features import Features, read_features
from knncore.studies.plane import Axis, Plane, make_plane

_EVERY_K_UP_TO = 50
_FINEST_GRID = 200
_COARSEST_GRID = 48
# Rows × features × grid points that a boundary may cost by brute force.
_BOUNDARY_BUDGET = 4e10
# Grid points × neighbours that one study's pictures may cost.
_PICTURE_BUDGET = 4e6
# These pictures are small, and more points would hide them.
_BACKDROP_POINTS = 1_200


@dataclass(frozen=True)
class Edit:
    """Add a training point at `spot`, remove `row`, or relabel it.

    `value` is a number, or a position in the classes. Added points take the row numbers after
    the table's, in order.
    """

    action: Literal["add", "remove", "relabel"]
    row: int = 0
    value: float = 0
    spot: tuple[float, float] = (0, 0)


@dataclass(frozen=True, eq=False)
class Edited:
    """The table's rows and then the added ones. Removed rows are in neither part."""

    X: pd.DataFrame
    coordinates: Floats
    targets: np.ndarray
    train: Ints
    test: Ints
    is_changed: Bools


@dataclass(frozen=True, eq=False)
class Sketch:
    """A model trained on a plane's rows, after the edits."""

    plane: Plane
    points: Edited
    training_data: TrainingData
    state: FittedState
    target: str

    def rows_at(self, coordinates: Floats) -> Features:
        return self.training_data.features.read(self.plane.rows_at(coordinates))

    def distances_from(self, location: Floats, coordinates: Floats) -> Floats:
        """By the model's own distance, from one point of the plane to each of some others."""
        space = self.state.space
        origin = index_points(space.transform(self.rows_at(location[None])), space.geometry)
        return origin.query(space.transform(self.rows_at(coordinates)), 1)[0][:, 0]

    def refitted(self, model: KNNModel) -> "Sketch":
        """Another model of the same points."""
        params = self.plane.adapted(model).params()
        return replace(self, state=FittedState(params, self.state.training))


def sketch(
    model: KNNModel,
    plane: Plane,
    y: object,
    train: Ints,
    test: Ints,
    edits: Sequence[Edit] = (),
    structure: Rows | None = None,
) -> Sketch:
    """Fit the model for a plane. `structure` has the groups and times that the split respects."""
    training_data = model.training_data(plane.X, y)
    points = _apply_edits(plane, training_data, train, test, edits)
    if edits:
        features = training_data.features if points.X is plane.X else read_features(points.X)
        rows = np.arange(len(points.targets))
        training_data = replace(training_data, features=features, targets=points.targets, rows=rows)
    if structure is not None:
        # Added points count as the earliest rows, of the first group.
        added = (0, len(training_data) - structure.count)
        groups, times = (
            None if codes is None else np.pad(codes, added, "minimum")
            for codes in (structure.groups, structure.times)
        )
        training_data = replace(training_data, groups=groups, times=times)
    state = FittedState(plane.adapted(model).params(), training_data.take(points.train))
    return Sketch(plane, points, training_data, state, str(getattr(y, "name", "")))


def sketch_of_all_rows(model: KNNModel, plane: Plane, data: Dataset) -> Sketch:
    rows = np.arange(len(data.y))
    # A sketch must name test rows, though nothing here scores them.
    return sketch(model, plane, data.y, rows, rows[:1])


def _apply_edits(
    plane: Plane, training_data: TrainingData, train: Ints, test: Ints, edits: Sequence[Edit]
) -> Edited:
    added = [edit for edit in edits if edit.action == "add"]
    X, coordinates, rows = plane.X, plane.coordinates, len(training_data)
    if added:
        new = np.array([edit.spot for edit in added], dtype=float)
        X = stacked(X, training_data.features.schema, plane.rows_at(new))
        coordinates = np.vstack([coordinates, new])
    targets = np.append(training_data.targets, np.zeros(len(added), training_data.targets.dtype))
    train = np.append(train, np.arange(rows, len(coordinates)))
    is_changed, is_kept = (
        np.zeros(len(coordinates), dtype=bool),
        np.ones(len(coordinates), dtype=bool),
    )

    for edit in edits:
        row = rows if edit.action == "add" else edit.row
        rows += edit.action == "add"
        is_known = training_data.classes is None or edit.value in range(len(training_data.classes))
        if not 0 <= row < rows or not is_known:
            raise KNNError("An edit names a row or a class that this data lacks. Clear the edits.")
        if edit.action == "remove":
            is_kept[row] = False
        else:
            targets[row], is_changed[row] = edit.value, True
    if not is_kept[train].any() or not is_kept[test].any():
        raise KNNError("The edits leave no training rows, or no test rows. Undo one.")
    return Edited(X, coordinates, targets, train[is_kept[train]], test[is_kept[test]], is_changed)


def boundary_frames(
    sketched: Sketch, ks: Sequence[int], cells: int, progress: Progress | None = None
) -> Predictions:
    """The predictions at each point of a square grid, at each K."""
    grid = sketched.rows_at(sketched.plane.grid(cells))
    return sketched.state.predict(grid, ks, progress=progress)


@dataclass(frozen=True, eq=False)
class Scores:
    """The test rows' score at each K."""

    values: Floats
    rows: int


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What all the pictures on one plane share. `coordinates` and `targets` are the rows drawn."""

    x: Axis
    y: Axis
    cells: int
    coordinates: Floats
    targets: np.ndarray
    classes: np.ndarray | None
    value_range: tuple[float, float]
    target: str
    rows: int
    is_components: bool
    is_whole: bool
    is_slice: bool


@dataclass(frozen=True, eq=False)
class SplitBackdrop(Backdrop):
    """That of a sketch, whose points either train or test. No weight and no p changes it."""

    aspect: float | None
    """Width over height at which distances are true. Along a category there is none."""
    drawn: Ints
    """The number of each drawn row."""
    is_test: Bools
    is_changed: Bools
    large_error: float
    training_rows: int

    @property
    def points_outside(self) -> int:
        low, high = [self.x.low, self.y.low], [self.x.high, self.y.high]
        return int(((self.coordinates < low) | (self.coordinates > high)).any(axis=1).sum())


@dataclass(frozen=True, eq=False)
class Boundary:
    """`frames` has a row for each point of the plane's grid, and `predictions` one for each drawn
    point. A training point counts itself among its neighbours, as in a training score."""

    backdrop: SplitBackdrop
    ks: tuple[int, ...]
    frames: Predictions
    coarse_frames: Predictions | None
    """Those of the further Ks past 50, on half as many cells a side. They are smooth, and on the
    full grid would take most of the time."""
    predictions: Predictions
    is_mistake: Bools
    """Points by Ks: the wrong class, or a number off by more than `large_error`."""
    test_scores: Scores
    training_scores: Floats


def k_steps(largest: int, also: int | None = None) -> tuple[int, ...]:
    """Each K up to 50, then growing steps to `largest` or the limit, and `also` if in range."""
    largest = min(largest, MAX_K)
    growing = (60, 70, 80, 90, 100, 120, 140, 170, 200, 240, 280, 330, 380, 440)
    steps = {*range(1, _EVERY_K_UP_TO + 1), *growing, largest, also or 1}
    return tuple(sorted(k for k in steps if k <= largest))


def split_backdrop(sketched: Sketch) -> SplitBackdrop:
    plane, points, training_data = sketched.plane, sketched.points, sketched.training_data
    # The sample is of row numbers, so that an edit doesn't redraw which points are shown.
    is_drawn = points.is_changed.copy()
    is_drawn[sample(len(plane.coordinates), MOST_POINTS_DRAWN)] = True
    rows = np.concatenate([side[is_drawn[side]] for side in (points.train, points.test)])
    is_numbers = training_data.classes is None
    return SplitBackdrop(
        x=plane.x,
        y=plane.y,
        cells=_grid_cells(sketched),
        coordinates=points.coordinates[rows],
        targets=training_data.targets[rows],
        classes=training_data.classes,
        value_range=value_range(training_data.targets),
        target=sketched.target,
        rows=len(points.train) + len(points.test),
        is_components=plane.is_components,
        is_whole=plane.is_whole,
        is_slice=plane.is_slice,
        aspect=_true_aspect(sketched),
        drawn=rows,
        is_test=np.isin(rows, points.test),
        is_changed=points.is_changed[rows],
        large_error=float(sketched.state.training.targets.std()) if is_numbers else 0.0,
        training_rows=len(points.train),
    )


def boundary(
    sketched: Sketch, ks: Sequence[int], score: Score, progress: Progress | None = None
) -> Boundary:
    back, points, state = split_backdrop(sketched), sketched.points, sketched.state
    fine = max(1, bisect_right(ks, _EVERY_K_UP_TO))
    frames, coarse = boundary_frames(sketched, ks[:fine], back.cells, part(progress, 0, 4)), None
    if ks[fine:]:
        coarse = boundary_frames(sketched, ks[fine:], back.cells // 2, part(progress, 1, 4))
    test_scores = _held_out_scores(sketched, ks, score, part(progress, 2, 4))

    some = points.train[sample(len(points.train), ESTIMATE_ROWS)]
    seen = sketched.training_data.take(_scored_rows(sketched.training_data, some, score, len(ks)))
    on_training = state.predict(seen.features, ks, score.needs_probabilities, part(progress, 6, 8))

    drawn = sketched.training_data.features.take(back.drawn)
    predictions = state.predict(drawn, ks, progress=part(progress, 7, 8))
    return Boundary(
        backdrop=back,
        ks=tuple(ks),
        frames=frames,
        coarse_frames=coarse,
        predictions=predictions,
        is_mistake=np.abs(predictions.values - back.targets[:, None]) > back.large_error,
        test_scores=test_scores,
        training_scores=score.measure(seen.targets, on_training),
    )


def _grid_cells(sketched: Sketch) -> int:
    """Cells along a side: fewer where each one costs a search in many dimensions."""
    rows, width = sketched.state.space.points.shape
    if width <= 4:
        return _FINEST_GRID
    points = min(_BOUNDARY_BUDGET / (max(rows, 10_000) * max(width, 200)), 1e7 / width)
    return int(np.clip(np.sqrt(points), _COARSEST_GRID, _FINEST_GRID))


def _held_out_scores(
    sketched: Sketch, ks: Sequence[int], score: Score, progress: Progress | None = None
) -> Scores:
    training_data, points = sketched.training_data, sketched.points
    test = training_data.take(_scored_rows(training_data, points.test, score, len(ks)))
    predictions = sketched.state.predict(test.features, ks, score.needs_probabilities, progress)
    return Scores(score.measure(test.targets, predictions), len(test))


def _scored_rows(training_data: TrainingData, rows: Ints, score: Score, ks: int) -> Ints:
    classes = training_data.classes
    width = ks * len(classes) if score.needs_probabilities and classes is not None else 1
    return rows[sample(len(rows), affordable(QUICK_SCORED_ROWS, width, 10 * MOST_CELLS))]


def _true_aspect(sketched: Sketch) -> float | None:
    """Width over height at which one scaled unit is as long across as up."""
    x, y = sketched.plane.x, sketched.plane.y
    corners = sketched.rows_at(np.array([[x.low, y.low], [x.high, y.low], [x.low, y.high]]))
    columns = sketched.state.space.columns(corners)
    if x.levels is None and y.levels is None and isinstance(columns, np.ndarray):
        width, height = np.linalg.norm(columns[1:] - columns[0], axis=1)
        if width and height:
            return float(width / height)
    return None


def voronoi_edges(sketched: Sketch, progress: Progress | None = None) -> Bools:
    """A square picture, bottom row first, that is true where the nearest row changes."""
    cells = _grid_cells(sketched) * (3 if sketched.plane.X.shape[1] <= 2 else 1)
    points = sketched.state.space.transform(sketched.rows_at(sketched.plane.grid(cells)))
    return edges(sketched.state.index.query(points, 1, progress)[1].reshape(cells, cells))


def curve(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    ks: Sequence[int],
    axes: tuple[str, ...] | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """The sweep of the full model or, with `axes` as `make_plane` takes them, of those alone."""
    X = data.X
    if axes is not None:
        plane = make_plane(model, data, axes, train=validation.one_split(data)[0])
        model, X = plane.adapted(model), plane.X
    return sweep_k(
        model,
        X,
        data.y,
        ks,
        validation.cv(data),
        scoring,
        seed=validation.seed,
        training_scores=axes is None,
        max_scored_rows=MOST_SCORED_ROWS,
        progress=progress,
    )


def axes_clearly_lose(alone: Sweep, full: Sweep) -> bool:
    """Whether the axes alone are clearly worse. Each has its best K, so K doesn't change it."""
    return compare(alone.expected, full.expected).is_worse


@dataclass(frozen=True, eq=False)
class Picture:
    """`values` has a number, or a position in the classes, for each point of the plane's grid."""

    backdrop: Backdrop
    k: int
    values: np.ndarray


def affordable_cells(neighbours: int, finest: int = 160) -> int:
    """Cells along a side, where each one costs this many neighbours."""
    return int(np.clip(np.sqrt(_PICTURE_BUDGET / neighbours), 60, finest))


def backdrop(plane: Plane, data: Dataset, training_data: TrainingData, cells: int) -> Backdrop:
    targets = training_data.targets
    drawn = sample(len(targets), _BACKDROP_POINTS)
    return Backdrop(
        x=plane.x,
        y=plane.y,
        cells=cells,
        coordinates=plane.coordinates[drawn],
        targets=targets[drawn],
        classes=training_data.classes,
        value_range=value_range(targets),
        target=str(data.y.name),
        rows=len(targets),
        is_components=plane.is_components,
        is_whole=plane.is_whole,
        is_slice=plane.is_slice,
    )


def picture(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    as_slice: bool = False,
    progress: Progress | None = None,
) -> Picture:
    """The model at its own K, trained on all rows: of the `axes` alone, or as a slice."""
    plane, k = make_plane(model, data, axes, as_slice), model.n_neighbors
    sketched, cells = sketch_of_all_rows(model, plane, data), affordable_cells(k)
    values = boundary_frames(sketched, [k], cells, progress).values[:, 0]
    return Picture(backdrop(plane, data, sketched.training_data, cells), k, values)


def value_range(targets: np.ndarray) -> tuple[float, float]:
    """Where nearly all the targets lie, for a colour scale."""
    low, high = np.quantile(targets, [0.01, 0.99])
    return (low, high) if low < high else (targets.min(), targets.max())


def edges(pictures: np.ndarray) -> Bools:
    """Where a cell differs from the one before it, along either of the last two axes."""
    across = np.diff(pictures, axis=-1, prepend=pictures[..., :1])
    up = np.diff(pictures, axis=-2, prepend=pictures[..., :1, :])
    return (across != 0) | (up != 0)
