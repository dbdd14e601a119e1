"""The space of the learned metric: Euclidean distance between the points of a learned map."""

from collections.abc import Hashable, Mapping

import numpy as np

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.progress import Progress, silent
from knncore.space import suitability
from knncore.space.encodings import with_codes
from knncore.space.features import Features
from knncore.space.geometry import Geometry
from knncore.space.learned.cache import cached_map
from knncore.space.learned.dates import WithCycles
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.learned.summary import LearnedSummary, summarise
from knncore.space.learned.supervision import Supervision
from knncore.space.space import Space, checked_weights


class LearnedSpace(Space):
    """Learns its map from `source`, or takes one that was learned from these rows before.

    Feature weights apply afterwards, or learning would undo them. A feature of weight 0 is never
    seen. `columns` and `sources` describe the features, and not the axes of `points`.
    """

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
        self._widened = WithCycles(training, self.used)
        positions = np.flatnonzero(np.isin(self._widened.sources, self.used))
        if isinstance(source, Supervision):
            source = cached_map(self._widened(training), positions, source, progress or silent)
        elif sorted(source.knots.positions) != positions.tolist():
            raise KNNError("The stored learned metric is for other columns. Fit the model again.")
        self.map = source
        self._weighted = source.weighted(weights[self._widened.sources])
        self.geometry = Geometry()
        self.points = self.transform(training)

    def transform(self, rows: Features) -> Floats:
        return self._weighted.transform(self._widened(rows))

    def shares(self, first: Features, second: Features) -> Floats:
        """Each feature's part of the difference, dotted with the whole, over the squared distance.

        A pair's shares add up to 1. One is negative where its feature offsets the others.
        """
        whole = self.transform(first) - self.transform(second)
        shares = np.zeros((len(whole), len(self.schema.names)))
        pair = map(self._widened, (first, second))
        parts = zip(*map(self._weighted.contributions, pair), strict=True)
        for (position, of_first), (_, of_second) in parts:
            shares[:, self._widened.sources[position]] += ((of_first - of_second) * whole).sum(
                axis=1
            )
        totals = shares.sum(axis=1, keepdims=True)
        return shares / np.where(totals == 0, 1.0, totals)

    def summary(self) -> LearnedSummary:
        """What was learned, with the feature weights applied."""
        return summarise(self._weighted, self._widened(self._training))
