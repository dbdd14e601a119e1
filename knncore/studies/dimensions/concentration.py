"""Distance concentration: in many dimensions the nearest row is nearly as far as the farthest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.predict.base import NeighborsBase
from knncore.progress import Progress, silent
from knncore.search import build_index, index_points
from knncore.space.metrics import get_metric
from knncore.studies.dimensions.count import sampled_features, space_of, table_dimensions

DIMENSIONS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
BINS = np.linspace(0, 2.5, 101)
"""Of a distance over the mean distance."""
_ROWS = 500
_QUERIES = 60
_SHOWN = ("manhattan", "euclidean", "chebyshev", "cosine")


@dataclass(frozen=True, eq=False)
class Distances:
    """From some rows to all the others, exact twins aside."""

    histogram: Floats
    """The share of the distances in each of `BINS`."""
    contrast: float
    """The nearest distance over the farthest, for the median row."""


@dataclass(frozen=True, eq=False)
class Concentration:
    random: dict[str, tuple[Distances, ...]]
    """For each metric, at each of `DIMENSIONS`: uniform random rows, as many as of the data."""
    metric: str
    """The one of `random` that the data is compared with."""
    p: float
    own: Distances
    own_dimensions: int
    rows: int

    def contrasts(self, metric: str) -> Floats:
        contrasts = np.array([each.contrast for each in self.random[metric]])
        if metric == "cosine":
            # One dimension has only two directions, and so only one distance.
            contrasts[0] = np.nan
        return contrasts

    def random_at(self, dimensions: int) -> Distances:
        return self.random[self.metric][DIMENSIONS.index(dimensions)]

    @property
    def like_dimensions(self) -> float:
        """Where random rows have the data's contrast; infinity if beyond the last dimension."""
        rising = np.maximum.accumulate(np.nan_to_num(self.contrasts(self.metric)))
        return float(np.exp(np.interp(self.own.contrast, rising, np.log(DIMENSIONS), right=np.inf)))


def concentration(
    model: NeighborsBase, X: Any, seed: int = 0, progress: Progress | None = None
) -> Concentration:
    params, random = model.params(), np.random.default_rng(seed)
    space = space_of(params, sampled_features(X, _ROWS, seed))
    rows = space.points.shape[0]
    queries = space.points[random.permutation(rows)[:_QUERIES]]
    own = summarised(index_points(space.points, space.geometry).query(queries, rows)[0])

    metric = get_metric(params.metric).stand_in or params.metric
    cube = random.uniform(-1, 1, (rows, DIMENSIONS[-1]))
    curves: dict[str, list[Distances]] = {name: [] for name in (*_SHOWN, metric)}
    for width in DIMENSIONS:
        for name, curve in curves.items():
            index = build_index(cube[:, :width], name, "brute", params.p)
            curve.append(summarised(index.query(cube[:_QUERIES, :width], rows)[0]))
        (progress or silent)(width / DIMENSIONS[-1])
    random_rows = {name: tuple(curve) for name, curve in curves.items()}
    return Concentration(random_rows, metric, params.p, own, table_dimensions(model, X), rows)


def summarised(distances: Floats) -> Distances:
    """`distances` is queries by rows. Zeros are a query's own row and its twins."""
    if not distances.any():
        raise KNNError("These rows are all alike, so there are no distances. Add a feature.")
    apart = distances[distances > 0]
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    histogram = np.histogram(apart / apart.mean(), BINS)[0] / len(apart)
    return Distances(histogram, float(np.median(nearest / distances.max(axis=1))))
