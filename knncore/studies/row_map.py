"""A map of the rows, laid out from the model's own neighbour graph, with their predictions."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from sklearn.decomposition import PCA

from knncore.arrays import Bools, Floats, Ints
from knncore.data import Dataset
from knncore.evaluation.context import Context
from knncore.evaluation.folds import Fold
from knncore.evaluation.held_out import FoldModel, folds_to_fit
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import NeighborsBase
from knncore.predict.fitted import FittedState, nearest_others
from knncore.predict.params import Params
from knncore.progress import Progress, part, silent
from knncore.sampling import (
    MOST_POINTS_DRAWN,
    MOST_REFITTED_ROWS,
    affordable,
    cells_per_row,
    sample,
)
from knncore.search import Index, index_points
from knncore.space.features import Features, read_features
from knncore.space.metrics import get_metric
from knncore.space.space import Space
from knncore.studies.probe import Neighbourhood, neighbourhood
from knncore.studies.tsne import tsne

_MOST_NEIGHBOURS = 60
_LANDMARKS = 100
_ANCHORS = 3
# t-SNE needs this many rows.
_FEWEST_ROWS = 5
_PATCH_ROWS = 12
_MOST_WITHHELD = 10


@dataclass(frozen=True, eq=False)
class MapRows:
    """Positions in the data, in order."""

    drawn: Ints
    fitted: Ints
    """The rows that the distance is fitted to."""


def map_rows(
    model: NeighborsBase, data: Dataset, validation: Validation, among: Ints | None = None
) -> MapRows:
    """A seeded sample of `among`, or of all rows.

    A metric that learns from the target pulls its own training rows apart even by random labels.
    So it is fitted to one side of a split, and only rows of the other side are drawn.
    """
    fitted: Ints = np.arange(len(data.X))
    drawn = fitted if among is None else among
    if get_metric(model.params().metric).supervised:
        test_share = float(np.clip(MOST_POINTS_DRAWN / len(fitted), 0.1, 0.5))
        fitted, unseen = replace(validation, test_share=test_share).one_split(data)
        drawn = np.intersect1d(drawn, unseen)
    some = read_features(data.X.iloc[sample(len(data.X), MOST_POINTS_DRAWN)])
    most_drawn = affordable(len(some), cells_per_row(some))
    drawn = drawn[sample(len(drawn), most_drawn)]
    # Where a wide table has fewer rows drawn, it has fewer fitted in the same proportion.
    most_fitted = MOST_REFITTED_ROWS * most_drawn // len(some)
    return MapRows(drawn, np.sort(fitted[sample(len(fitted), most_fitted)]))


@dataclass(frozen=True, eq=False)
class Graph:
    """`distances` and `neighbours` are drawn rows by their nearest others."""

    rows: Ints
    distances: Floats
    neighbours: Ints
    start: Floats
    """Rows by 2: the rough arrangement that the layout starts from, and keeps."""
    space: Space
    index: Index

    @property
    def digest(self) -> str:
        """Stands for all that a layout depends on."""
        content = self.distances.tobytes() + self.neighbours.tobytes() + self.start.tobytes()
        return hashlib.sha256(content).hexdigest()

    def coordinates_of(self, coordinates: Floats, features: Features, rows: Ints) -> Floats:
        """Where any rows lie, given the drawn rows' `coordinates`. A row that is not drawn, such
        as a new one with the position -1, goes to the mean of its nearest drawn rows."""
        anchors = self.index.query(self.space.transform(features), min(_ANCHORS, len(coordinates)))[
            1
        ]
        places = np.searchsorted(self.rows, rows).clip(max=len(coordinates) - 1)
        is_drawn = self.rows[places] == rows
        return np.where(is_drawn[:, None], coordinates[places], coordinates[anchors].mean(axis=1))


def neighbour_graph(
    model: NeighborsBase, data: Dataset, drawn: Ints, fitted: Ints, progress: Progress | None = None
) -> Graph:
    """The nearest of each `drawn` row among the others, in a space fitted to the rows `fitted`."""
    training_data = model.training_data(data.X, data.y)
    space = FittedState(model.params(), training_data.take(fitted), part(progress, 0, 2)).space
    points = space.transform(training_data.features.take(drawn))
    index = index_points(points, space.geometry)
    k = min(_MOST_NEIGHBOURS, len(drawn) - 1)
    distances, neighbours = nearest_others(index, points, k, part(progress, 1, 2))

    landmarks = index_points(points[sample(len(drawn), _LANDMARKS)], space.geometry)
    ascending, order = landmarks.query(points, landmarks.size)
    to_landmarks = np.take_along_axis(ascending, order.argsort(axis=1), axis=1)
    return Graph(drawn, distances, neighbours, _components(to_landmarks), space, index)


def _components(to_landmarks: Floats) -> Floats:
    """Landmark scaling: under Euclidean distance these are close to the principal components,
    and any other metric has them too."""
    if not to_landmarks.any():
        return np.full((len(to_landmarks), 2), 0.5)
    squares = (to_landmarks / to_landmarks.max()) ** 2
    found = PCA(2, random_state=0).fit_transform(squares - squares.mean(axis=1, keepdims=True))
    # A few far-off rows go to the edge, or they would squeeze the rest into a corner.
    ends = np.quantile(found, [0.005, 0.995], axis=0, method="nearest")
    return _in_unit_square(found.clip(*ends))


def layout(graph: Graph, progress: Progress = silent) -> Floats:
    """The seeded t-SNE layout, in the unit square."""
    if len(graph.rows) < _FEWEST_ROWS:
        return graph.start
    # The noise separates copies, which would otherwise hide each other for good.
    start = graph.start + np.random.default_rng(0).normal(0, 0.01, graph.start.shape)
    return _in_unit_square(tsne(graph.distances, graph.neighbours, start, progress))


def layouts(graphs: Sequence[Graph], progress: Progress = silent) -> list[Floats]:
    return [layout(graph, part(progress, at, len(graphs))) for at, graph in enumerate(graphs)]


def class_groups(coordinates: Floats, classes: Ints) -> list[tuple[int, Floats]]:
    """Each class that makes up most of some patch of the map, with the centre of its purest
    patch. The purest come first."""
    patches = KDTree(coordinates).query(
        coordinates, [*range(1, min(_PATCH_ROWS, len(coordinates)) + 1)]
    )[1]
    is_alike = classes[patches] == classes[:, None]
    # Averaged over the patch, so that the middle of a group beats its rim.
    purity = (is_alike.mean(axis=1)[patches] * is_alike).mean(axis=1)
    groups = []
    for label in np.unique(classes).tolist():
        own = np.flatnonzero(classes == label)
        purest = own[purity[own] == purity[own].max()]
        offsets = np.linalg.norm(
            coordinates[purest] - np.median(coordinates[purest], axis=0), axis=1
        )
        groups.append(purest[offsets.argmin()])
    clear = [row for row in groups if is_alike[row].mean() > 0.5]
    return [
        (int(classes[row]), coordinates[row]) for row in sorted(clear, key=lambda r: -purity[r])
    ]


def _in_unit_square(coordinates: Floats) -> Floats:
    spans = np.ptp(coordinates, axis=0)
    return 0.5 + (coordinates - coordinates.min(axis=0) - spans / 2) / np.where(spans > 0, spans, 1)


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """`targets` and `predicted`, which is rows by Ks, are numbers or positions in the classes."""

    rows: Ints
    ks: tuple[int, ...]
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
    training_data, folds = context.training_data, _first_folds(context, params, rows)
    predicted = np.empty((len(rows), len(ks)), training_data.targets.dtype)
    for step, fold in enumerate(folds):
        report = part(progress, step, len(folds))
        model = FoldModel(training_data, fold, params, part(report, 0, 2))
        values = model.predict(ks, progress=part(report, 1, 2)).values
        predicted[np.searchsorted(rows, fold.test)] = values
    targets, classes = training_data.targets, training_data.classes
    large_error = float(targets.std()) if classes is None else 0.0
    return HeldOutRows(rows, tuple(ks), targets[rows], predicted, large_error)


@dataclass(frozen=True, eq=False)
class HeldOutNeighbourhood(Neighbourhood):
    withheld: Ints
    """The nearest few of the other rows that its fold doesn't train on, which have no vote."""
    withheld_distances: Floats


def held_out_neighbourhood(
    context: Context, params: Params, row: int, ks: Sequence[int], progress: Progress | None = None
) -> HeldOutNeighbourhood:
    """The training rows that gave `row` its prediction in `held_out_rows`."""
    (fold,) = _first_folds(context, params, np.array([row]))
    (state,) = FoldModel(context.training_data, fold, params, progress).fits
    features, space = context.training_data.features, state.space
    query = features.take(fold.test)
    near = neighbourhood(state, query, ks, row if fold.train is None else -1)

    others = np.setdiff1d(np.arange(len(features)), np.append(state.training.rows, row))
    distances = np.empty(0)
    if len(others):
        index = index_points(space.transform(features.take(others)), space.geometry)
        found = index.query(space.transform(query), min(_MOST_WITHHELD, len(others)))
        distances, others = found[0][0], others[found[1][0]]
    return HeldOutNeighbourhood(**vars(near), withheld=others, withheld_distances=distances)


def _first_folds(context: Context, params: Params, rows: Ints) -> list[Fold]:
    """Folds that together test each of the rows once."""
    folds = []
    for whole in context.folds:
        for fold in folds_to_fit(context.training_data, whole, params):
            if (is_tested := np.isin(rows, fold.test)).any():
                folds.append(Fold(fold.train, rows[is_tested]))
                rows = rows[~is_tested]
    return folds
