"""The fitted state of a model, which predicts at any number of Ks from one search."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints, Points
from knncore.caching import cached_property
from knncore.errors import KNNError
from knncore.limits import check_k
from knncore.predict.adjusting import adjust, group_coordinates, why_not_adjusted
from knncore.predict.averages import Values, average, group_values
from knncore.predict.params import Params
from knncore.predict.pools import make_pools, pooled_blocks
from knncore.predict.predictions import Predictions
from knncore.predict.ties import NeighbourBatch, Search, without_rows
from knncore.predict.training import TrainingData
from knncore.predict.votes import ClassCounts, count_classes, given_weights, vote
from knncore.predict.weighting import bandwidths, kernel_number
from knncore.progress import Progress, part
from knncore.sampling import ROUGH_ESTIMATE_ROWS, sample
from knncore.search import Index, Neighbours, index_points, recall
from knncore.space import suitability
from knncore.space.features import Features
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.learned.sample import Supervision
from knncore.space.learned.space import SPACES
from knncore.space.metrics import get_metric
from knncore.space.space import Space
from knncore.space.text.meaning import measures_meaning

_USUAL_SHARE = 0.99
_MANY_COPIES = 0.05


def embed_texts(
    variants: Iterable[Params], features: Features, progress: Progress | None
) -> Progress | None:
    """Embed the text columns that any of `variants` places by meaning, and count the n-grams of
    those placed by characters. A space would do so itself, but without progress, and on an
    executor's worker, which has no texts. Returns the progress for what follows."""
    variants = list(variants)
    names, spelling = features.schema.names, features.schema.format
    for at, column in features.texts.items():
        if spelling[names[at]].is_name or any(each.text == "characters" for each in variants):
            column.source.counted()
    weights = [
        each.feature_weights
        for each in variants
        if each.text == "meaning" and measures_meaning(each.metric)
    ]
    columns = [
        column
        for at, column in features.texts.items()
        if not (spelling[names[at]].is_name or column.is_embedded)
        and any(not isinstance(each, Mapping) or each.get(names[at], 1) for each in weights)
    ]
    for step, column in enumerate(columns):
        column.embed(part(part(progress, 0, 2), step, len(columns)))
    return part(progress, 1, 2) if columns else progress


def _supervision(params: Params, training: TrainingData) -> Supervision:
    targets, classes, weights = training.targets, training.classes, None
    if classes is not None:
        weights = given_weights(params.class_weight, classes)[targets]
        if params.class_weight == "balanced":
            weights /= np.bincount(targets)[targets]
        # A class without rows here would shift the codes, and the random draws with them.
        targets = np.unique(targets, return_inverse=True)[1]
    return Supervision(targets, classes is not None, weights, training.groups, training.times)


def fit_space(
    params: Params,
    training: TrainingData,
    progress: Progress | None = None,
    learned: LearnedMap | None = None,
) -> Space:
    """The space that the parameters ask for, fitted to the targets too if its metric learns."""
    features = training.features
    if not get_metric(params.metric).supervised:
        embed_texts([params], features, progress)
        options = params.scaling, params.feature_weights, params.text, params.window
        return Space(features, params.metric, params.p, *options)
    source = learned or _supervision(params, training)
    return SPACES[params.metric](features, source, params.feature_weights, progress)


class FittedState:
    """A space and an index, fitted to training data. Estimators hold one, and studies make many.

    A supervised metric reports its learning to `progress`, or takes `learned`, the `space.map` of
    an earlier fit to the same rows, and learns nothing.
    """

    def __init__(
        self,
        params: Params,
        training: TrainingData,
        progress: Progress | None = None,
        learned: LearnedMap | None = None,
    ) -> None:
        self.params = params
        self.training = training
        adjusts = params.aggregate == "adjusted"
        if adjusts and (reason := why_not_adjusted(params, training.features)):
            raise KNNError(reason)
        self.space = fit_space(params, training, progress, learned)
        self.index = index_points(self.space.points, self.space.geometry, params.algorithm)
        self._pools = (
            make_pools(self.space.points, self.index.groups, self.space.geometry)
            if params.algorithm == "auto"
            else None
        )
        self.groups = (self._pools or self.index).groups
        self.grouped_targets = self._grouped(training.targets)
        self.coordinates = group_coordinates(self.space, self.groups) if adjusts else None
        self._struck = 0

    def without(self, rows: Ints) -> "FittedState":
        """The same fit, in whose predictions these training rows are never neighbours."""
        state = copy(self)
        state.groups = without_rows(self.groups, rows)
        state.grouped_targets = state._grouped(self.training.targets)
        state._struck = len(self.training) - int(np.count_nonzero(np.bincount(state.groups.rows)))
        return state

    def predict(
        self,
        rows: Features,
        ks: Sequence[int],
        probabilities: bool = False,
        progress: Progress | None = None,
    ) -> Predictions:
        """The predictions for new rows at each of the ascending `ks`."""
        progress = embed_texts([self.params], rows, progress)
        points, own_rows = self.space.transform(rows), np.full(len(rows), -1)
        search = partial(self.find, points, own_rows, ks, progress)
        return self._combine(self.grouped_targets, search, points, own_rows, ks, probabilities)

    def predict_left_out(
        self,
        rows: Ints,
        ks: Sequence[int],
        probabilities: bool = False,
        progress: Progress | None = None,
    ) -> Predictions:
        """The predictions for training rows, each left out of its own neighbours by its number."""
        points = self.space.transform(self.training.features.take(rows))
        search = partial(self.find, points, rows, ks, progress)
        return self._combine(self.grouped_targets, search, points, rows, ks, probabilities)

    def predict_for_targets(
        self,
        rows: Features,
        ks: Sequence[int],
        targets: Iterable[np.ndarray],
        probabilities: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Predictions]:
        """What `predict` would give if the training rows had each of `targets` in turn.

        Each is coded as `training.targets` is. One search, held in memory, serves them all.
        """
        points, own_rows = self.space.transform(rows), np.full(len(rows), -1)
        blocks = self.find(points, own_rows, ks, progress)

        def replay(use: Callable[[NeighbourBatch], Any]) -> object:
            return [use(block) for block in blocks]

        for each in targets:
            yield self._combine(self._grouped(each), replay, points, own_rows, ks, probabilities)

    def nearest_distances(self, rows: Features, progress: Progress | None = None) -> Floats:
        """From each new row to its nearest training row."""
        return self.index.query(self.space.transform(rows), 1, progress)[0][:, 0]

    def predict_with_nearest(
        self, rows: Features, k: int, progress: Progress | None = None
    ) -> tuple[Predictions, Floats]:
        """The predictions at K with their probabilities and, from the same search, each row's
        distance to its nearest training row."""
        progress = embed_texts([self.params], rows, progress)
        points, own_rows = self.space.transform(rows), np.full(len(rows), -1)
        nearest = np.empty(len(rows))

        def search(use: Callable[[NeighbourBatch], Any]) -> object:
            def noting(batch: NeighbourBatch) -> Any:
                nearest[batch.queries] = batch.distances[batch.starts[:-1]]
                return use(batch)

            return self.find(points, own_rows, [k], progress, noting)

        return self._combine(self.grouped_targets, search, points, own_rows, [k], True), nearest

    @cached_property
    def usual_distance(self) -> float:
        """Nearly every training row has another within this distance."""
        index, points = self.index, self.space.points
        if len(index.groups.counts) < 2:
            return 0.0
        if (index.groups.counts[index.groups.of_row] > 1).mean() > _MANY_COPIES:
            # Among copies the usual distance is 0, beside which any new row would look far.
            points = points[index.groups.first_rows]
            index = index_points(points, self.space.geometry)
        distances, _ = index.query(points[sample(index.size, ROUGH_ESTIMATE_ROWS)], 2)
        return float(np.quantile(distances[:, 1], _USUAL_SHARE))

    def recall(self, rows: Features, k: int) -> float:
        """The share of these rows' K true neighbours that the index finds: 1 if it is exact."""
        if self.params.algorithm != "lsh":
            return 1.0
        exact = index_points(self.space.points, self.space.geometry)
        return recall(self.index, exact, self.space.transform(rows), k)

    def find(
        self,
        points: Points,
        own_rows: Ints,
        ks: Sequence[int],
        progress: Progress | None = None,
        use: Callable[[NeighbourBatch], Any] = lambda batch: batch,
    ) -> list[Any]:
        """`use` of each block of the one search. `own_rows` has a row to leave out, or -1."""
        spare = int((own_rows >= 0).any()) + self._struck
        wanted = np.array([check_k(k, len(self.training) - spare) for k in ks], dtype=np.int64)
        if (np.diff(wanted) <= 0).any():
            raise ValueError(f"The Ks must ascend: {list(ks)}")
        widths = bandwidths(self.params.weights, wanted)
        rules = (self.groups.counts, self.groups.of_row, own_rows.astype(np.int64), wanted)
        kernel = (kernel_number(self.params.weights), widths)

        def finish(block: Neighbours, pool_entries: Ints) -> Any:
            entries = (block.starts, block.groups, block.distances, pool_entries)
            return use(NeighbourBatch(block.queries, *entries, *rules, *kernel))

        # A bandwidth needs neighbour K+1, where there is one.
        k = min(int(wanted[-1]) + spare + (len(widths) > 0), len(self.training))
        points = self.index.validator.accept(points)
        return list(pooled_blocks(self.index, self._pools, points, k, progress, finish))

    def _grouped(self, targets: np.ndarray) -> ClassCounts | Values:
        groups, classes = self.groups, self.training.classes
        if classes is None:
            return group_values(groups, targets, self.params.aggregate == "median")
        return count_classes(groups, targets, classes, self.params)

    def _combine(
        self,
        targets: ClassCounts | Values,
        search: Search,
        points: Points,
        own_rows: Ints,
        ks: Sequence[int],
        probabilities: bool,
    ) -> Predictions:
        if isinstance(targets, ClassCounts):
            return vote(targets, search, own_rows, len(ks), probabilities)
        if self.coordinates is not None:
            return adjust(targets, self.coordinates, points, search, len(ks))
        return average(targets, search, (len(own_rows), len(ks)))


def unsupervised(params: Params) -> Params:
    """The same parameters, with its stand-in for a metric that learns from the target."""
    entry = get_metric(params.metric)
    return replace(params, metric=entry.stand_in) if entry.supervised and entry.stand_in else params


def check_params(params: Params, training_data: TrainingData) -> None:
    """Raise what a fit to these rows would raise."""
    used = FittedState(unsupervised(params), training_data).space.used
    if get_metric(params.metric).supervised and (
        reason := suitability.learned(training_data.features, used)
    ):
        raise KNNError(reason)


class DistinctRows:
    """Copies stand as one row. They are numbered as the `groups` of the model's index."""

    def __init__(self, state: FittedState) -> None:
        self._state = state
        self.groups = state.index.groups
        self._first_rows = self.groups.first_rows

    def __len__(self) -> int:
        return len(self._first_rows)

    @cached_property
    def queries(self) -> Points:
        state = self._state
        return state.space.transform(state.training.features.take(self._first_rows))

    @property
    def points(self) -> Points:
        return self._state.space.points[self._first_rows]

    @cached_property
    def index(self) -> Index:
        state = self._state
        if len(self) == state.index.size:
            return state.index
        return index_points(self.points, state.space.geometry, state.params.algorithm)


def nearest_others(
    index: Index, queries: Points, k: int, progress: Progress | None = None, own: Ints | None = None
) -> tuple[Floats, Ints]:
    """The distances and numbers of K neighbours, where query i is the index's row `own[i]` or i."""
    distances, rows = index.query(queries, k + 1, progress)
    is_own = rows == (np.arange(len(rows)) if own is None else own)[:, None]
    # Copies with lower numbers can crowd a row out of its own list.
    is_own[:, -1] |= ~is_own.any(axis=1)
    return distances[~is_own].reshape(len(rows), k), rows[~is_own].reshape(len(rows), k)
