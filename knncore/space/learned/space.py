"""The spaces of the learned metric and the forest metric, and a summary of what was learned."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from knncore.arrays import Floats, Ints
from knncore.data.schema import MISSING_CATEGORY
from knncore.errors import KNNError
from knncore.progress import Progress, silent
from knncore.space import suitability
from knncore.space.encoders import with_codes
from knncore.space.features import Features
from knncore.space.geometry import Geometry, leaf_distances
from knncore.space.learned.cache import cached_forest, cached_map
from knncore.space.learned.forest import DAMAGED, LEAF, Forest
from knncore.space.learned.kernels import Singles
from knncore.space.learned.learned_map import LearnedMap, WithCycles
from knncore.space.learned.sample import Supervision
from knncore.space.space import Space, checked_weights

LEARNED_KERNEL = "exponential"
LEARNED_K = 50
"""The vote that the metric is trained for. Its kernel fades far rows, so K can be generous."""

# The forest adds to every distance, so the map's part is shortened to leave the kernel as wide.
_MAP_FACTOR = 0.8

_MOST_LEVELS = 30
# Under exp(-distance), a neighbour this far away keeps half of its weight.
_ALIKE_DISTANCE = np.log(2)
_ALIKE_FRACTION = 0.25


@dataclass(frozen=True, eq=False)
class NumberScale:
    """A curve through `values`, steep where a small change in the number moves a row far."""

    values: Floats
    """Ascending, in the number's own units."""
    distances: Floats
    """How far a row has travelled in the learned space as the number rises to each value."""


@dataclass(frozen=True, eq=False)
class LevelDistances:
    """A category's commonest levels, at most 30, the commonest first. None is a missing value."""

    levels: tuple[Hashable, ...]
    distances: Floats
    """Levels by levels: the distance between two rows that differ in nothing else."""
    alike: tuple[tuple[Hashable, ...], ...]
    """Sets of levels that lie within log 2 of each other, or a quarter of the largest distance."""


@dataclass(frozen=True, eq=False)
class LearnedSummary:
    importances: pd.Series
    """By feature, the largest first: the standard deviation of its vectors. They add up to 1."""
    scales: dict[Hashable, NumberScale]
    categories: dict[Hashable, LevelDistances]
    steps: int


class LearnedSpace(Space):
    """Learns its map from `source`, or takes one that was learned from these rows before.

    Feature weights apply afterwards, or learning would undo them. A feature of weight 0 is never
    seen. `columns` and `sources` describe the features, and not the axes of `points`.
    """

    _has_forest = False

    def __init__(
        self,
        training: Features,
        source: Supervision | LearnedMap,
        feature_weights: Mapping[Hashable, float] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.schema, self._training = training.schema, training
        weights = checked_weights(self.schema, feature_weights)
        self._set_encoders(with_codes(training, weights, "standard"))
        self._is_sparse = False
        if reason := suitability.learned(training, self.used):
            raise KNNError(reason)
        self._with_cycles = WithCycles(training, self.used)
        positions = np.flatnonzero(np.isin(self._with_cycles.sources, self.used))
        if isinstance(source, Supervision):
            learn = cached_forest if self._has_forest else cached_map
            source = learn(self._with_cycles(training), positions, source, progress or silent)
        elif sorted(source.knots.positions) != positions.tolist():
            raise KNNError("The stored learned metric is for other columns. Fit the model again.")
        self.map = source
        self._weighted = source.weighted(weights[self._with_cycles.sources])
        self.geometry = self._geometry()
        self.points = self.transform(training)

    def _geometry(self) -> Geometry:
        return Geometry()

    def transform(self, rows: Features) -> Floats:
        return self._on_map(rows)

    def _on_map(self, rows: Features) -> Floats:
        return self._weighted.transform(self._with_cycles(rows))

    def contributions(self, first: Features, second: Features) -> Floats:
        """Each feature's part of the difference, dotted with the whole, over the squared distance.

        A pair's values add up to 1. One is negative where its feature offsets the others.
        """
        whole = self._on_map(first) - self._on_map(second)
        sums = np.zeros((len(whole), len(self.schema.names)))
        pair = map(self._with_cycles, (first, second))
        parts = zip(*map(self._weighted.contributions, pair), strict=True)
        for (position, of_first), (_, of_second) in parts:
            products = (of_first - of_second) * whole
            sums[:, self._with_cycles.sources[position]] += products.sum(axis=1)
        totals = sums.sum(axis=1, keepdims=True)
        return sums / np.where(totals == 0, 1.0, totals)

    def summary(self) -> LearnedSummary:
        """What was learned, with the feature weights applied."""
        return _summarise(self._weighted, self._with_cycles(self._training))


class ForestSpace(LearnedSpace):
    """A point is the learned map's, followed by the row's leaf in each tree of a random forest.

    Trees split where a feature matters given the others, which a sum over features can't express.
    They ignore a feature's units, so of the weights only 0 changes them. `summary` is the map's.
    """

    _has_forest = True

    @property
    def _forest(self) -> Forest:
        if self.map.forest is None:
            raise KNNError(DAMAGED)
        return self.map.forest

    def _geometry(self) -> Geometry:
        return Geometry(pair="forest", axes=self.map.vectors.shape[1])

    def transform(self, rows: Features) -> Floats:
        return np.hstack(
            [_MAP_FACTOR * self._on_map(rows), self._forest.leaves(self._places(rows))]
        )

    def contributions(self, first: Features, second: Features) -> Floats:
        """The map's part of the distance is split as under the learned metric. The forest's part is
        split evenly among the trees that part the pair, and goes to the feature that parts it."""
        lengths = _MAP_FACTOR * np.linalg.norm(self._on_map(first) - self._on_map(second), axis=1)
        sums = super().contributions(first, second) * lengths[:, None]
        partings = self._forest.partings(self._places(first), self._places(second))
        apart = np.count_nonzero(partings != LEAF, axis=1)
        each = leaf_distances(partings.shape[1])[::-1][apart] / np.maximum(apart, 1)
        pairs, trees = np.nonzero(partings != LEAF)
        features = self._with_cycles.sources[self.map.knots.positions[partings[pairs, trees]]]
        np.add.at(sums, (pairs, features), each[pairs])
        totals = sums.sum(axis=1, keepdims=True)
        return sums / np.where(totals == 0, 1.0, totals)

    def _places(self, rows: Features) -> Singles:
        return self.map.knots.places(self._with_cycles(rows))


SPACES = {"learned": LearnedSpace, "forest": ForestSpace}
"""Of the metrics that learn from the target."""


def _summarise(learned: LearnedMap, training: Features) -> LearnedSummary:
    names, knots = training.schema.names, learned.knots
    spreads = np.zeros(len(knots.positions))
    scales, categories = {}, {}
    for feature, span in enumerate(knots.spans()):
        at, vectors = int(knots.positions[feature]), learned.vectors[span]
        below, fractions = knots.only(feature).locate(training)
        spreads[feature] = _variance(vectors, below[:, 0], fractions[:, 0]) ** 0.5
        known = knots.values[span][:-1]
        if knots.is_category[feature]:
            counts = np.bincount(below[:, 0], minlength=len(vectors))[:-1]
            common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
            codes, labels = known[common].astype(np.int64), training.schema.levels[at]
            levels = tuple(None if code == MISSING_CATEGORY else labels[code] for code in codes)
            categories[names[at]] = _level_distances(levels, vectors[common])
        elif training.schema.kinds[at] == "number":
            lengths = np.linalg.norm(np.diff(vectors[:-1], axis=0), axis=1)
            scales[names[at]] = NumberScale(known.copy(), np.append(0.0, lengths.cumsum()))
    index = pd.Index([names[at] for at in knots.positions], tupleize_cols=False)
    importances = pd.Series(spreads / (spreads.sum() or 1), index=index)
    # A date has a column for its trend, and two for each cycle.
    importances = importances.groupby(level=0, sort=False).sum()
    return LearnedSummary(
        importances.sort_values(ascending=False), scales, categories, learned.steps
    )


def _variance(vectors: Floats, below: Ints, fractions: Floats) -> float:
    """Of the rows' interpolated vectors, from sums by knot, so that those are never made."""
    count, first, second = (
        np.bincount(below, fractions**power, len(vectors)) / len(below) for power in range(3)
    )
    steps = np.diff(vectors, axis=0, append=vectors[-1:])
    offsets = vectors - (count @ vectors + first @ steps)
    terms = count * (offsets**2).T + 2 * first * (offsets * steps).T + second * (steps**2).T
    return max(0.0, float(terms.sum()))


def _level_distances(levels: tuple[Hashable, ...], vectors: Floats) -> LevelDistances:
    if len(levels) < 2:
        return LevelDistances(levels, np.zeros((len(levels), len(levels))), ())
    distances = pdist(vectors)
    clusters: dict[int, list[Hashable]] = {}
    within = max(_ALIKE_DISTANCE, _ALIKE_FRACTION * distances.max())
    numbers = fcluster(linkage(distances, "complete"), within, "distance")
    for level, number in zip(levels, numbers, strict=True):
        clusters.setdefault(number, []).append(level)
    alike = tuple(tuple(cluster) for cluster in clusters.values() if len(cluster) > 1)
    return LevelDistances(levels, squareform(distances), alike)
