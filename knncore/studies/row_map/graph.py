"""Which rows a map draws, and their neighbour graph under the model's own distance."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
from sklearn.decomposition import PCA

from knncore.arrays import Floats, Ints
from knncore.data import Dataset
from knncore.evaluation.folds import sample
from knncore.evaluation.sampling import affordable_rows
from knncore.evaluation.validation import Validation
from knncore.predict.base import NeighborsBase
from knncore.predict.trained import Trained
from knncore.progress import Progress, part
from knncore.search import Index, index_points
from knncore.space.features import Features, read_features
from knncore.space.metrics import get_metric
from knncore.space.space import Space

MOST_ROWS_DRAWN = 3_000
_MOST_ROWS_FITTED = 20_000
_MOST_NEIGHBOURS = 60
_LANDMARKS = 100
_ANCHORS = 3


@dataclass(frozen=True, eq=False)
class MapRows:
    """Positions in the data, in order."""

    drawn: Ints
    fitted: Ints
    """The rows that the distance is fitted to."""


@dataclass(frozen=True, eq=False)
class Graph:
    """`distances` and `neighbours` are drawn rows by their nearest, with the row itself counted."""

    rows: Ints
    distances: Floats
    neighbours: Ints
    draft: Floats
    """Rows by 2: a first layout, which takes no time."""
    space: Space
    index: Index

    @property
    def digest(self) -> str:
        """Stands for all that a layout depends on."""
        content = self.distances.tobytes() + self.neighbours.tobytes() + self.draft.tobytes()
        return hashlib.sha256(content).hexdigest()

    def spots_of(self, spots: Floats, features: Features, rows: Ints) -> Floats:
        """Where any rows lie, given the drawn rows' `spots`. A row that is not drawn, such as a
        new one with the position -1, goes to the mean of its nearest drawn rows."""
        anchors = self.index.query(self.space.transform(features), min(_ANCHORS, len(spots)))[1]
        places = np.searchsorted(self.rows, rows).clip(max=len(spots) - 1)
        is_drawn = self.rows[places] == rows
        return np.where(is_drawn[:, None], spots[places], spots[anchors].mean(axis=1))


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
        share = float(np.clip(MOST_ROWS_DRAWN / len(fitted), 0.1, 0.5))
        fitted, unseen = replace(validation, test_share=share).one_split(data)
        drawn = np.intersect1d(drawn, unseen)
    some = read_features(data.X.iloc[sample(len(data.X), MOST_ROWS_DRAWN)])
    drawn = drawn[sample(len(drawn), affordable_rows(some, MOST_ROWS_DRAWN))]
    # A wide table is fitted to as many times fewer rows as are drawn of it.
    most_fitted = _MOST_ROWS_FITTED * affordable_rows(some, MOST_ROWS_DRAWN) // len(some)
    return MapRows(drawn, np.sort(fitted[sample(len(fitted), most_fitted)]))


def neighbour_graph(
    model: NeighborsBase, data: Dataset, drawn: Ints, fitted: Ints, progress: Progress | None = None
) -> Graph:
    examples = model.examples(data.X, data.y)
    space = Trained(model.params(), examples.take(fitted), part(progress, 0, 2)).space
    points = space.transform(examples.features.take(drawn))
    index = index_points(points, space.geometry)
    k = min(_MOST_NEIGHBOURS + 1, len(drawn))
    distances, neighbours = index.query(points, k, part(progress, 1, 2))

    landmarks = index_points(points[sample(len(drawn), _LANDMARKS)], space.geometry)
    reaches, order = landmarks.query(points, landmarks.size)
    to_landmarks = np.take_along_axis(reaches, order.argsort(axis=1), axis=1)
    return Graph(drawn, distances, neighbours, _components(to_landmarks), space, index)


def _components(to_landmarks: Floats) -> Floats:
    """Landmark scaling: under Euclidean distance these are close to the principal components,
    and any other metric has them too."""
    if not to_landmarks.any():
        return np.zeros((len(to_landmarks), 2))
    squares = (to_landmarks / to_landmarks.max()) ** 2
    return PCA(2, random_state=0).fit_transform(squares - squares.mean(axis=1, keepdims=True))
