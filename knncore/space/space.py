"""The space that a model measures in, fitted to its training rows and to nothing else."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real

import numpy as np
from scipy import sparse

from knncore.arrays import Bools, Floats, Points
from knncore.errors import KNNError, require_choice
from knncore.limits import MAX_CELLS
from knncore.space.embeddings import ColumnInfo
from knncore.space.encoders import Codes, Numbers, OneHot, Part, Words
from knncore.space.features import MISSING_CATEGORY, Features, Schema
from knncore.space.metrics import METRICS, fit_metric
from knncore.space.scaling import SCALINGS
from knncore.space.transforms import tidy
from knncore.space.whitening import check_whitened_width

# Past this many one-hot columns, nearly all zeros, cosine is faster on a sparse matrix.
_WIDEST_DENSE_ONE_HOT = 256


class Space:
    """Places rows as points. `points` are the training rows, and `geometry` measures them."""

    def __init__(
        self,
        training: Features,
        metric: str = "euclidean",
        p: float = 2,
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
    ) -> None:
        require_choice("metric", metric, METRICS)
        require_choice("scaling", scaling, SCALINGS)
        self.schema = training.schema
        weights = _weights(self.schema, feature_weights)
        self._parts = _fit_parts(training, weights, metric, scaling)
        # With every feature constant all rows tie, as they do in a single column of zeros.
        self.sources = np.concatenate([part.sources for part in self._parts] or [[0]])
        self._is_sparse = self._choose_storage(len(training), metric)

        columns = _in_row_order(self.columns(training))
        is_category = np.array([kind == "category" for kind in self.schema.kinds])[self.sources]
        about = ColumnInfo(weights[self.sources] if self._parts else np.ones(1), is_category)
        embedding = fit_metric(metric, p, columns, about)
        self.geometry = embedding.geometry
        self._embed = embedding.embed
        self.points = _in_row_order(embedding.embed_training(columns))

    @property
    def used(self) -> list[int]:
        """The positions of the features that count: neither constant nor weighted 0."""
        return np.unique(self.sources).tolist() if self._parts else []

    def transform(self, rows: Features) -> Points:
        return _in_row_order(self._embed(self.columns(rows)))

    def columns(self, rows: Features) -> Points:
        """Rows filled, scaled and coded, before the metric and the weights apply."""
        pieces = [part(rows) for part in self._parts] or [np.zeros((len(rows), 1))]
        if self._is_sparse:
            return tidy(sparse.hstack([sparse.csr_array(piece) for piece in pieces]))
        pieces = [p if isinstance(p, np.ndarray) else p.toarray() for p in pieces]
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)

    def gaps(self, rows: Features) -> Bools:
        """Rows by features: where a row has no value, or in text no word known from training."""
        is_category = np.array(self.schema.kinds) == "category"
        gaps = np.isnan(rows.values) | (is_category & (rows.values == MISSING_CATEGORY))
        for part in self._parts:
            if isinstance(part, Words):
                gaps[:, part.position] = np.diff(sparse.csr_array(part(rows)).indptr) == 0
        return gaps

    def shares(self, first: Points, second: Points) -> Floats:
        """Each feature's share of the distance between paired points: pairs by features.

        A share is of the sum under the root. A pair at distance 0 has no shares, only zeros.
        """
        gaps = sparse.coo_array(abs(first - second))
        pairs, columns, sizes = gaps.row, gaps.col, gaps.data
        if self.geometry.caps is not None:
            sizes = np.minimum(sizes, self.geometry.caps[columns])
        largest = np.zeros(gaps.shape[0])
        np.maximum.at(largest, pairs, sizes)
        # Cosine's added columns, for all-zero rows, belong to no feature.
        own = (columns < len(self.sources)) & (sizes > 0)
        terms = (sizes[own] / largest[pairs[own]]) ** self.geometry.p
        shares = np.zeros((gaps.shape[0], len(self.schema.names)))
        np.add.at(shares, (pairs[own], self.sources[columns[own]]), terms)
        totals = shares.sum(axis=1, keepdims=True)
        return shares / np.where(totals == 0, 1.0, totals)

    def _choose_storage(self, rows: int, metric: str) -> bool:
        if any(isinstance(part, Words) for part in self._parts):
            return True
        one_hot = sum(len(part.sources) for part in self._parts if isinstance(part, OneHot))
        if METRICS[metric].takes_sparse:
            return one_hot > _WIDEST_DENSE_ONE_HOT or rows * one_hot > MAX_CELLS
        if one_hot:
            check_whitened_width(len(self.sources))
        if rows * one_hot > MAX_CELLS:
            raise KNNError(
                f"The {metric} metric needs a column for each category value, which makes "
                f"{rows * one_hot:,} cells here, and the limit is {MAX_CELLS:,}. "
                "Choose another metric, or leave categories out."
            )
        return False


def _in_row_order(points: Points) -> Points:
    return np.ascontiguousarray(points) if isinstance(points, np.ndarray) else points


def _fit_parts(training: Features, weights: Floats, metric: str, scaling: str) -> list[Part]:
    kinds = np.array(training.schema.kinds)
    numbers = np.flatnonzero((kinds == "number") & (weights > 0))
    categories = np.flatnonzero((kinds == "category") & (weights > 0))
    parts: list[Part] = [
        Numbers(training, numbers, scaling if METRICS[metric].uses_scaling else "none")
    ]
    if METRICS[metric].one_hot:
        parts += [OneHot(training, int(position)) for position in categories]
    else:
        parts.append(Codes(training, categories))
    parts += [Words(training, position) for position in training.blocks if weights[position] > 0]
    return [part for part in parts if len(part.sources)]


def _weights(schema: Schema, given: Mapping[Hashable, float] | None) -> Floats:
    weights = np.ones(len(schema.names))
    if given is None:
        return weights
    if not isinstance(given, Mapping):
        raise KNNError(f"feature_weights is {given!r}. Give a dict of column to factor.")
    positions = {name: at for at, name in enumerate(schema.names)}
    for name, weight in given.items():
        if name not in positions:
            raise KNNError(f"feature_weights names {name!r}, which is not a column. Remove it.")
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise KNNError(f"The weight of {name!r} is {weight!r}. Give a number, 0 or more.")
        weights[positions[name]] = weight
    if not weights.any():
        raise KNNError("Every feature has weight 0, so nothing is left to measure. Raise one.")
    return weights
