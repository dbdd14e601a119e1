"""The space that a model measures in, fitted to its training rows and to nothing else."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real

import numpy as np
from scipy import sparse

from knncore.arrays import Bools, Floats, Points
from knncore.data.schema import MISSING_CATEGORY, Schema
from knncore.errors import KNNError, require_choice
from knncore.limits import MAX_CELLS
from knncore.space.embeddings import ColumnInfo
from knncore.space.encoders import Characters, Codes, Encoder, OneHot, Words
from knncore.space.features import Features
from knncore.space.geometry import Geometry
from knncore.space.metrics import Metric, MetricLike, fit_metric, get_metric
from knncore.space.scaling import SCALINGS
from knncore.space.text.meaning import Meaning, measures_meaning
from knncore.space.transforms import tidy
from knncore.space.warping import DEFAULT_WINDOW

# Past this many one-hot columns, nearly all zeros, cosine is faster on a sparse matrix.
_WIDEST_DENSE_ONE_HOT = 256


class Space:
    """Transforms rows to points. `points` are the training rows, and `geometry` measures them.

    Spelling that no training row has is ignored, unless some of `queries` have it.
    """

    def __init__(
        self,
        training: Features,
        metric: MetricLike = "euclidean",
        p: float = 2,
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
        text: str = "words",
        window: float = DEFAULT_WINDOW,
        queries: Features | None = None,
    ) -> None:
        entry = get_metric(metric)
        require_choice("scaling", scaling, SCALINGS)
        self.schema = training.schema
        weights = checked_weights(self.schema, feature_weights)
        encoders = entry.encoding(training, weights, scaling if entry.uses_scaling else "none")
        self._set_encoders(_with_texts_by(text, encoders, training, metric, queries))
        self._is_sparse = self._choose_storage(len(training), entry)

        columns = _in_row_order(self.columns(training))
        coded = [e.sources for e in self._encoders if isinstance(e, Codes | OneHot)]
        is_category = np.isin(self.sources, np.concatenate(coded or [[]]))
        is_date = (np.array(self.schema.kinds) == "date")[self.sources]
        parts = 1 / np.where(is_date, np.bincount(self.sources)[self.sources], 1)
        column_weights = weights[self.sources] if self._encoders else np.ones(1)
        info = ColumnInfo(column_weights, is_category, parts)
        embedding = fit_metric(metric, p, columns, info, window)
        self.geometry = embedding.geometry
        self._embed, self._terms = embedding.embed, embedding.terms
        self.points = _in_row_order(embedding.embed_training(columns))

    @property
    def used(self) -> list[int]:
        """The positions of the features that count: neither constant nor weighted 0."""
        return np.unique(self.sources).tolist() if self._encoders else []

    def transform(self, rows: Features) -> Points:
        return _in_row_order(self._embed(self.columns(rows)))

    def columns(self, rows: Features) -> Points:
        """Rows filled, scaled and coded, before the metric and the weights apply."""
        pieces = [encoder(rows) for encoder in self._encoders] or [np.zeros((len(rows), 1))]
        if self._is_sparse:
            return tidy(sparse.hstack([sparse.csr_array(piece) for piece in pieces]))
        pieces = [p if isinstance(p, np.ndarray) else p.toarray() for p in pieces]
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)

    def missing(self, rows: Features) -> Bools:
        """Rows by features: where a row has no value, or in text no word known from training."""
        is_category = np.array(self.schema.kinds) == "category"
        missing = np.isnan(rows.values) | (is_category & (rows.values == MISSING_CATEGORY))
        for encoder in self._encoders:
            if isinstance(encoder, Words | Meaning):
                missing[:, encoder.position] = np.diff(sparse.csr_array(encoder(rows)).indptr) == 0
        return missing

    def contributions(self, first: Features, second: Features) -> Floats:
        """Each feature's contribution to the distance between paired rows: pairs by features.

        It is the feature's term over the sum of the terms. A pair at distance 0 has only zeros.
        """
        points = self.transform(first), self.transform(second)
        if self._terms is None:
            terms = _powers_of_differences(*points, self.geometry)
        else:
            terms = sparse.coo_array(self._terms(*points))
        # Cosine's added columns, for all-zero rows, belong to no feature.
        own = terms.col < len(self.sources)
        sums = np.zeros((terms.shape[0], len(self.schema.names)))
        np.add.at(sums, (terms.row[own], self.sources[terms.col[own]]), terms.data[own])
        totals = sums.sum(axis=1, keepdims=True)
        return sums / np.where(totals == 0, 1.0, totals)

    def mean_contributions(self, rows: Features, pairs: int, seed: int = 0) -> Floats:
        """Each feature's contribution, averaged over those of some random pairs that differ."""
        first, second = np.random.default_rng(seed).integers(len(rows), size=(2, pairs))
        sums = self.contributions(rows.take(first), rows.take(second)).sum(axis=0)
        return sums / (sums.sum() or 1)

    def _set_encoders(self, encoders: list[Encoder]) -> None:
        self._encoders = [encoder for encoder in encoders if len(encoder.sources)]
        # With every feature constant all rows tie, as they do in a single column of zeros.
        self.sources = np.concatenate([e.sources for e in self._encoders] or [np.zeros(1, int)])

    def _choose_storage(self, rows: int, metric: Metric) -> bool:
        if any(isinstance(encoder, Words) for encoder in self._encoders):
            return True
        one_hot = sum(
            len(encoder.sources) for encoder in self._encoders if isinstance(encoder, OneHot)
        )
        if metric.takes_sparse:
            return one_hot > _WIDEST_DENSE_ONE_HOT or rows * one_hot > MAX_CELLS
        if rows * one_hot > MAX_CELLS:
            raise KNNError(
                f"The {metric.label} metric needs a column for each category value, which makes "
                f"{rows * one_hot:,} cells here, and the limit is {MAX_CELLS:,}. "
                "Choose another metric, or leave categories out."
            )
        return False


def checked_weights(schema: Schema, given: Mapping[Hashable, float] | None) -> Floats:
    """Each feature's weight, by position."""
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


def _with_texts_by(
    text: str,
    encoders: list[Encoder],
    training: Features,
    metric: MetricLike,
    queries: Features | None,
) -> list[Encoder]:
    """With the encoder that `text` names in the place of each text column's words.

    Names go by their spelling, whatever `text` is.
    """
    schema, found = training.schema, []
    for encoder in encoders:
        if isinstance(encoder, Words) and (at := encoder.position) in training.texts:
            if text == "characters" or schema.format[schema.names[at]].is_name:
                encoder = Characters(training, at, queries)
            elif text == "meaning" and measures_meaning(metric):
                encoder = Meaning(training, at)
            elif text == "meaning":
                raise KNNError(
                    f"The {get_metric(metric).label} metric can't compare texts by meaning. Use "
                    "cosine, or compare them by words."
                )
        found.append(encoder)
    return found


def _powers_of_differences(first: Points, second: Points, geometry: Geometry) -> sparse.coo_array:
    """In units of each pair's largest difference, so that no p overflows."""
    terms = sparse.coo_array(abs(first - second))
    if geometry.caps is not None:
        terms.data = np.minimum(terms.data, geometry.caps[terms.col])
    terms.eliminate_zeros()
    largest = np.zeros(terms.shape[0])
    np.maximum.at(largest, terms.row, terms.data)
    terms.data = (terms.data / largest[terms.row]) ** geometry.p
    return terms


def _in_row_order(points: Points) -> Points:
    return np.ascontiguousarray(points) if isinstance(points, np.ndarray) else points
