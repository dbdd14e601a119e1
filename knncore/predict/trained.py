"""Parameters fitted to training rows: predicts at any number of Ks from one search."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from knncore.arrays import Ints, Points
from knncore.limits import check_k
from knncore.predict.averages import Values, average, group_values
from knncore.predict.examples import Examples
from knncore.predict.fitting import embed_texts, fit_space
from knncore.predict.params import Params
from knncore.predict.pools import make_pools
from knncore.predict.predictions import Predictions
from knncore.predict.seats import Found, Search
from knncore.predict.votes import ClassCounts, count_classes, vote
from knncore.predict.weighting import bandwidths, kernel_number
from knncore.progress import Progress
from knncore.search import Neighbours, index_points, recall
from knncore.space.features import Features
from knncore.space.learned.learned_map import LearnedMap

_NO_POOLS = np.empty(0, np.int64)


class Trained:
    """What the estimators wrap, and what studies use directly.

    A supervised metric reports its learning to `progress`, or takes `learned`, the `space.map` of
    an earlier fit to the same rows, and learns nothing.
    """

    def __init__(
        self,
        params: Params,
        training: Examples,
        progress: Progress | None = None,
        learned: LearnedMap | None = None,
    ) -> None:
        self.params = params
        self.training = training
        self.space = fit_space(params, training, progress, learned)
        self.index = index_points(self.space.points, self.space.geometry, params.algorithm)
        self._pools = (
            make_pools(self.space.points, self.index.groups, self.space.geometry)
            if params.algorithm == "auto"
            else None
        )
        self.groups = (self._pools or self.index).groups
        self.grouped_targets = self._grouped(training.targets)

    def predict(
        self,
        rows: Features,
        ks: Sequence[int],
        shares: bool = False,
        progress: Progress | None = None,
    ) -> Predictions:
        """The predictions for new rows at each of the ascending `ks`."""
        progress = embed_texts([self.params], rows, progress)
        return self._predict(
            self.space.transform(rows), np.full(len(rows), -1), ks, shares, progress
        )

    def predict_left_out(
        self,
        rows: Ints,
        ks: Sequence[int],
        shares: bool = False,
        progress: Progress | None = None,
    ) -> Predictions:
        """The predictions for training rows, each left out of its own neighbours by its number."""
        points = self.space.transform(self.training.features.take(rows))
        return self._predict(points, rows, ks, shares, progress)

    def predict_for_targets(
        self,
        rows: Features,
        ks: Sequence[int],
        targets: Iterable[np.ndarray],
        shares: bool = False,
        progress: Progress | None = None,
    ) -> Iterator[Predictions]:
        """What `predict` would give if the training rows had each of `targets` in turn.

        Each is coded as `training.targets` is. One search, held in memory, serves them all.
        """
        own_rows = np.full(len(rows), -1)
        blocks = list(self.find(self.space.transform(rows), own_rows, ks, progress))

        def replay(use: Callable[[Found], Any]) -> object:
            return [use(block) for block in blocks]

        for each in targets:
            yield _combine(self._grouped(each), replay, own_rows, len(ks), shares)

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
        use: Callable[[Found], Any] = lambda found: found,
    ) -> Iterator[Any]:
        """`use` of each block of the one search. `own_rows` has a row to leave out, or -1."""
        spare = int((own_rows >= 0).any())
        wanted = np.array([check_k(k, len(self.training) - spare) for k in ks], dtype=np.int64)
        if (np.diff(wanted) <= 0).any():
            raise ValueError(f"The Ks must ascend: {list(ks)}")
        widths = bandwidths(self.params.weights, wanted)
        rules = (self.groups.counts, self.groups.of_row, own_rows.astype(np.int64), wanted)
        kernel = (kernel_number(self.params.weights), widths)

        def finish(block: Neighbours, pool_entries: Ints = _NO_POOLS) -> Any:
            entries = (block.starts, block.groups, block.distances, pool_entries)
            return use(Found(block.queries, *entries, *rules, *kernel))

        # A bandwidth needs neighbour K+1, where there is one.
        k = min(int(wanted[-1]) + spare + (len(widths) > 0), len(self.training))
        points = self.index.intake.accept(points)
        return (self._pools or self.index).blocks(points, k, progress, finish)

    def _predict(
        self,
        points: Points,
        own_rows: Ints,
        ks: Sequence[int],
        shares: bool,
        progress: Progress | None,
    ) -> Predictions:
        def search(use: Callable[[Found], Any]) -> object:
            return list(self.find(points, own_rows, ks, progress, use))

        return _combine(self.grouped_targets, search, own_rows, len(ks), shares)

    def _grouped(self, targets: np.ndarray) -> ClassCounts | Values:
        groups, classes = self.groups, self.training.classes
        if classes is None:
            return group_values(groups, targets, self.params.aggregate == "median")
        return count_classes(groups, targets, classes, self.params)


def _combine(
    targets: ClassCounts | Values, search: Search, own_rows: Ints, ks: int, shares: bool
) -> Predictions:
    if isinstance(targets, ClassCounts):
        return vote(targets, search, own_rows, ks, shares)
    return average(targets, search, (len(own_rows), ks))
