"""What does the model look like? Its prediction at every spot of a plane, at every K."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from knncore.arrays import Bools, Floats, Ints
from knncore.evaluation.baseline import baseline_predictions
from knncore.evaluation.folds import Fold, Rows, sample
from knncore.evaluation.scores import Score
from knncore.limits import MAX_K
from knncore.predict.estimators import KNNModel
from knncore.predict.examples import Examples
from knncore.predict.predictions import Predictions
from knncore.predict.trained import Trained
from knncore.progress import Progress, part
from knncore.space.features import Features, read_features
from knncore.studies.boundary.edits import Edit, Edited, apply_edits
from knncore.studies.boundary.plane import Axis, Plane

EVERY_K_UP_TO = 50
MOST_POINTS_DRAWN = 3_000
MOST_ROWS_SCORED = 10_000
_FINEST_GRID = 200
_COARSEST_GRID = 48
# Rows times features times spots that a brute-force picture may cost.
_GRID_BUDGET = 4e10


@dataclass(frozen=True, eq=False)
class Sketch:
    """A model trained on a plane's rows, after the edits."""

    plane: Plane
    points: Edited
    examples: Examples
    trained: Trained

    def rows_at(self, spots: Floats) -> Features:
        return self.examples.features.schema.read(self.plane.rows_at(spots))


@dataclass(frozen=True, eq=False)
class Scores:
    """The test rows' score at each K."""

    values: Floats
    baseline: float
    rows: int


@dataclass(frozen=True, eq=False)
class Boundary:
    """`frames` has a row for each spot of `plane.grid(cells)`, and `predictions` one for each
    drawn point. A training point counts itself among its neighbours, as in a training score."""

    x: Axis
    y: Axis
    is_slice: bool
    is_components: bool
    is_whole: bool
    aspect: float | None
    """Width over height at which distances are true, or None if the picture may take any."""
    ks: tuple[int, ...]
    classes: np.ndarray | None
    value_range: tuple[float, float]
    cells: int
    frames: Predictions
    rows: Ints
    spots: Floats
    targets: np.ndarray
    is_test: Bools
    is_changed: Bools
    predictions: Predictions
    is_mistake: Bools
    """Points by Ks: the wrong class, or a number off by more than `large_error`."""
    large_error: float
    training_rows: int
    test_rows: int
    score: Score
    test_scores: Scores
    training_scores: Floats

    @property
    def points_outside(self) -> int:
        low, high = [self.x.low, self.y.low], [self.x.high, self.y.high]
        return int(((self.spots < low) | (self.spots > high)).any(axis=1).sum())


def k_steps(largest: int, also: int | None = None) -> tuple[int, ...]:
    """Each K up to 50, then growing steps to `largest` or the limit, and `also` if in range."""
    largest = min(largest, MAX_K)
    growing = (60, 70, 80, 90, 100, 120, 140, 170, 200, 240, 280, 330, 380, 440)
    steps = {*range(1, EVERY_K_UP_TO + 1), *growing, largest, also or 1}
    return tuple(sorted(k for k in steps if k <= largest))


def sketch(
    model: KNNModel,
    plane: Plane,
    y: object,
    train: Ints,
    test: Ints,
    edits: Sequence[Edit] = (),
    structure: Rows | None = None,
) -> Sketch:
    """`structure` has the groups and times that the split respects."""
    examples = model.examples(plane.X, y)
    points = apply_edits(plane, examples, train, test, edits)
    if edits:
        features = examples.features if points.X is plane.X else read_features(points.X)
        rows = np.arange(len(points.targets))
        examples = replace(examples, features=features, targets=points.targets, rows=rows)
    if structure is not None:
        # Added points count as the earliest rows, of the first group.
        groups, times = (
            None if codes is None else np.pad(codes, (0, len(examples) - len(codes)), "minimum")
            for codes in (structure.groups, structure.times)
        )
        examples = replace(examples, groups=groups, times=times)
    trained = Trained(plane.adapted(model).params(), examples.take(points.train))
    return Sketch(plane, points, examples, trained)


def grid_cells(sketched: Sketch) -> int:
    """Cells along a side: fewer where each spot costs a search in many dimensions."""
    rows, width = sketched.trained.space.points.shape
    if width <= 4:
        return _FINEST_GRID
    affordable = min(_GRID_BUDGET / (max(rows, 10_000) * max(width, 200)), 1e7 / width)
    return int(np.clip(np.sqrt(affordable), _COARSEST_GRID, _FINEST_GRID))


def boundary_frames(
    sketched: Sketch, ks: Sequence[int], cells: int, progress: Progress | None = None
) -> Predictions:
    spots = sketched.rows_at(sketched.plane.grid(cells))
    return sketched.trained.predict(spots, ks, progress=progress)


def held_out_scores(
    sketched: Sketch, ks: Sequence[int], score: Score, progress: Progress | None = None
) -> Scores:
    examples, points = sketched.examples, sketched.points
    fold = Fold(points.train, _scored_rows(examples, points.test, score, len(ks)))
    test = examples.take(fold.test)
    predictions = sketched.trained.predict(test.features, ks, score.needs_shares, progress)
    constants = score.measure(test.targets, baseline_predictions(examples, fold, score))
    return Scores(
        score.measure(test.targets, predictions), constants[score.best(constants)], len(test)
    )


def boundary(
    sketched: Sketch, ks: Sequence[int], score: Score, progress: Progress | None = None
) -> Boundary:
    plane, points, trained = sketched.plane, sketched.points, sketched.trained
    cells = grid_cells(sketched)
    frames = boundary_frames(sketched, ks, cells, part(progress, 0, 2))
    test_scores = held_out_scores(sketched, ks, score, part(progress, 2, 4))

    some = points.train[sample(len(points.train), 2_000)]
    seen = sketched.examples.take(_scored_rows(sketched.examples, some, score, len(ks)))
    on_training = trained.predict(seen.features, ks, score.needs_shares, part(progress, 6, 8))

    # The sample is of row numbers, so that an edit doesn't redraw which points are shown.
    is_drawn = points.is_changed.copy()
    is_drawn[sample(len(sketched.plane.spots), MOST_POINTS_DRAWN)] = True
    rows = np.concatenate(
        [part_rows[is_drawn[part_rows]] for part_rows in (points.train, points.test)]
    )
    drawn = sketched.examples.take(rows)
    predictions = trained.predict(drawn.features, ks, progress=part(progress, 7, 8))
    large_error = float(trained.training.targets.std()) if drawn.classes is None else 0.0
    return Boundary(
        x=plane.x,
        y=plane.y,
        is_slice=plane.is_slice,
        is_components=plane.is_components,
        is_whole=plane.is_whole,
        aspect=_true_aspect(sketched),
        value_range=value_range(sketched.examples.targets),
        ks=tuple(ks),
        classes=drawn.classes,
        cells=cells,
        frames=frames,
        rows=rows,
        spots=points.spots[rows],
        targets=drawn.targets,
        is_test=np.isin(rows, points.test),
        is_changed=points.is_changed[rows],
        predictions=predictions,
        is_mistake=np.abs(predictions.values - drawn.targets[:, None]) > large_error,
        large_error=large_error,
        training_rows=len(points.train),
        test_rows=len(points.test),
        score=score,
        test_scores=test_scores,
        training_scores=score.measure(seen.targets, on_training),
    )


def value_range(targets: np.ndarray) -> tuple[float, float]:
    """Where nearly all the targets lie, for a colour scale."""
    low, high = np.quantile(targets, [0.01, 0.99])
    return (low, high) if low < high else (targets.min(), targets.max())


def voronoi_edges(sketched: Sketch, progress: Progress | None = None) -> Bools:
    """A square picture, bottom row first, that is true where the nearest row changes."""
    cells = grid_cells(sketched) * (3 if sketched.plane.X.shape[1] <= 2 else 1)
    points = sketched.trained.space.transform(sketched.rows_at(sketched.plane.grid(cells)))
    nearest = sketched.trained.index.query(points, 1, progress)[1].reshape(cells, cells)
    across = np.diff(nearest, axis=1, prepend=nearest[:, :1])
    up = np.diff(nearest, axis=0, prepend=nearest[:1])
    return (across != 0) | (up != 0)


def _scored_rows(examples: Examples, rows: Ints, score: Score, ks: int) -> Ints:
    classes = examples.classes
    shares = ks * len(classes) if score.needs_shares and classes is not None else 1
    most = min(MOST_ROWS_SCORED, 20_000_000 // shares)
    return rows[sample(len(rows), most)]


def _true_aspect(sketched: Sketch) -> float | None:
    """Width over height at which one scaled unit is as long across as up, if that is drawable.

    An upright picture wastes much of a screen, so only the whole model is worth one.
    """
    x, y = sketched.plane.x, sketched.plane.y
    corners = sketched.rows_at(np.array([[x.low, y.low], [x.high, y.low], [x.low, y.high]]))
    columns = sketched.trained.space.columns(corners)
    if x.levels is None and y.levels is None and isinstance(columns, np.ndarray):
        width, height = np.linalg.norm(columns[1:] - columns[0], axis=1)
        if (0.75 if sketched.plane.is_whole else 1) * height < width < 1.5 * height:
            return float(width / height)
    return None
