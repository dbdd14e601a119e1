"""The registry of metrics. One entry brings a metric to the estimators and to every page."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import TypeAlias

import numpy as np
from scipy import sparse

from knncore.arrays import Points
from knncore.data.schema import Schema
from knncore.errors import KNNError, require_choice
from knncore.space import embeddings, encoders, globe, series, suitability
from knncore.space.embeddings import ColumnInfo, Embedding
from knncore.space.encoders import Encoding
from knncore.space.features import Features
from knncore.space.geometry import PairFunction
from knncore.space.scaling import SCALINGS
from knncore.space.warping import DEFAULT_WINDOW

MetricLike: TypeAlias = str | PairFunction


@dataclass(frozen=True)
class Metric:
    label: str
    description: str
    """What it is for, in one line of the sidebar."""
    formula: str
    fit: Callable[[Points, ColumnInfo, float], Embedding]
    """From the training points, their columns, and p or, if it uses one, the window."""
    why_unsuited: Callable[[Features], str | None] = suitability.any_table
    encoding: Encoding = encoders.with_codes
    takes_sparse: bool = True
    uses_scaling: bool = True
    undoes_linear_scaling: bool = False
    uses_p: bool = False
    uses_window: bool = False
    """It reads a row as a series. Every scaling but none standardises the row by itself, and a
    feature's weight counts only if it is 0."""
    supervised: bool = False
    """It learns from the target, so it must be fitted inside each fold."""
    worth_tuning: bool = True
    """False where a search over scalings and weights comes as close by another metric."""
    tried_scalings: tuple[str, ...] = tuple(SCALINGS)
    """Those that the leaderboard tries it with."""
    is_specialised: bool = False
    """It is for one kind of table, and is the first to offer where it suits."""
    own_axes: Callable[[Schema], tuple[int, int] | None] | None = None
    """Where it reads only two features: their positions, across and up."""
    is_discrete: bool = False
    """It asks only whether values agree, and not by how much they differ."""
    can_adjust: bool = True
    """Two points differ by a sum over the features, which `aggregate="adjusted"` corrects for."""
    stand_in: str | None = None
    """The metric that takes its place on random numbers or, if it learns, without a target."""

    @property
    def brings_own_scale(self) -> bool:
        """Whether it measures the same with standard scaling as with none."""
        return not self.uses_scaling or self.undoes_linear_scaling

    def equivalent_scaling(self, scaling: str) -> str | None:
        """The first scaling that gives the same distances as this one. None if all do."""
        if not self.uses_scaling:
            return None
        if self.uses_window:
            return "none" if scaling == "none" else "standard"
        return "standard" if self.undoes_linear_scaling and SCALINGS[scaling].is_linear else scaling


def _refuse_without_target(points: Points, columns: ColumnInfo, p: float) -> Embedding:
    """Given a target, `FittedState` builds a `LearnedSpace` and never comes here."""
    raise KNNError(
        "This metric learns from a target, and there is none here. "
        "Use it in KNNClassifier or KNNRegressor, or choose another metric."
    )


METRICS: dict[str, Metric] = {
    "euclidean": Metric(
        "Euclidean",
        "The straight line: a sound start.",
        "√Σ (aᵢ − bᵢ)²",
        embeddings.euclidean,
    ),
    "manhattan": Metric(
        "Manhattan",
        "One large difference counts less.",
        "Σ |aᵢ − bᵢ|",
        embeddings.manhattan,
    ),
    "chebyshev": Metric(
        "Chebyshev",
        "Near means near in every feature.",
        "max |aᵢ − bᵢ|",
        embeddings.chebyshev,
        suitability.chebyshev,
    ),
    "minkowski": Metric(
        "Minkowski",
        "From Manhattan to Chebyshev, by p.",
        "(Σ |aᵢ − bᵢ|ᵖ)^(1/p)",
        embeddings.minkowski,
        uses_p=True,
        worth_tuning=False,
    ),
    "cosine": Metric(
        "Cosine",
        "Direction, not size. For text.",
        "1 − a·b / (|a| |b|)",
        embeddings.cosine,
        suitability.cosine,
        encoding=encoders.with_one_hot,
        can_adjust=False,
    ),
    "mahalanobis": Metric(
        "Mahalanobis",
        "For correlated features.",
        "√((a − b)ᵀ S⁻¹ (a − b))",
        embeddings.mahalanobis,
        suitability.mahalanobis,
        encoding=encoders.with_one_hot,
        takes_sparse=False,
        undoes_linear_scaling=True,
        stand_in="euclidean",
    ),
    "hamming": Metric(
        "Hamming",
        "For categories: how many differ.",
        "share of aᵢ ≠ bᵢ",
        embeddings.hamming,
        suitability.hamming,
        takes_sparse=False,
        uses_scaling=False,
        is_discrete=True,
        stand_in="manhattan",
    ),
    "gower": Metric(
        "Gower",
        "For numbers and categories mixed.",
        "mean of |aᵢ − bᵢ| / rangeᵢ",
        embeddings.gower,
        takes_sparse=False,
        uses_scaling=False,
        worth_tuning=False,
        stand_in="manhattan",
    ),
    "learned": Metric(
        "Learned",
        "Learns from the target which differences matter.",
        "‖Σ fᵢ(aᵢ) − fᵢ(bᵢ)‖",
        _refuse_without_target,
        suitability.learned,
        uses_scaling=False,
        takes_sparse=False,
        supervised=True,
        worth_tuning=False,
        tried_scalings=(),
        stand_in="euclidean",
    ),
    "forest": Metric(
        "Forest",
        "Learned, for features that interact.",
        "0.8 learned − log share of leaves",
        _refuse_without_target,
        suitability.learned,
        uses_scaling=False,
        takes_sparse=False,
        supervised=True,
        worth_tuning=False,
        tried_scalings=(),
        stand_in="euclidean",
    ),
    "correlation": Metric(
        "Correlation",
        "A profile's shape, not its level.",
        "1 − Pearson's r of a and b",
        embeddings.correlation,
        suitability.profiles,
        encoders.as_profiles,
        takes_sparse=False,
        tried_scalings=("standard", "none"),
        is_specialised=True,
        can_adjust=False,
        stand_in="cosine",
    ),
    "spearman": Metric(
        "Spearman",
        "The order of a profile's values.",
        "1 − r of their ranks",
        embeddings.spearman,
        suitability.profiles,
        encoders.as_profiles,
        takes_sparse=False,
        tried_scalings=("none",),
        is_specialised=True,
        can_adjust=False,
        stand_in="cosine",
    ),
    "jaccard": Metric(
        "Jaccard",
        "For yes/no columns and word sets.",
        "1 − |a ∩ b| / |a ∪ b|",
        embeddings.jaccard,
        suitability.sets,
        encoders.as_sets,
        uses_scaling=False,
        is_specialised=True,
        is_discrete=True,
        can_adjust=False,
        stand_in="manhattan",
    ),
    "canberra": Metric(
        "Canberra",
        "For counts: rare things weigh fully.",
        "Σ |aᵢ − bᵢ| / (|aᵢ| + |bᵢ|)",
        embeddings.canberra,
        suitability.counts,
        encoders.with_indicators,
        uses_scaling=False,
        is_specialised=True,
        stand_in="manhattan",
    ),
    "braycurtis": Metric(
        "Bray-Curtis",
        "For counts: the part not in common.",
        "Σ |aᵢ − bᵢ| / Σ |aᵢ + bᵢ|",
        embeddings.bray_curtis,
        suitability.counts,
        encoders.with_indicators,
        uses_scaling=False,
        is_specialised=True,
        stand_in="manhattan",
    ),
    "haversine": Metric(
        "Haversine",
        "Kilometres. Only the place counts.",
        "km along the great circle",
        globe.haversine,
        suitability.places,
        globe.encode,
        takes_sparse=False,
        uses_scaling=False,
        worth_tuning=False,
        is_specialised=True,
        own_axes=globe.map_axes,
        can_adjust=False,
        stand_in="euclidean",
    ),
    "dtw": Metric(
        "DTW",
        "For series: shapes, early or late.",
        "√ min Σ (aᵢ − bⱼ)² along a path",
        series.dtw,
        suitability.series,
        series.encode,
        takes_sparse=False,
        uses_window=True,
        can_adjust=False,
        tried_scalings=("standard", "none"),
        is_specialised=True,
        stand_in="euclidean",
    ),
}

SPELLINGS = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"}
"""scikit-learn's other names for these metrics."""


def get_metric(metric: MetricLike) -> Metric:
    """The entry for a name, or one made for a function of two rows."""
    if callable(metric):
        return Metric(
            "custom",
            "A function of two rows.",
            "f(a, b)",
            partial(embeddings.own_function, metric),
            encoding=encoders.every_number,
            takes_sparse=False,
            stand_in="euclidean",
        )
    require_choice("metric", metric, [*METRICS, *SPELLINGS])
    return METRICS[SPELLINGS.get(metric, metric)]


def why_unsuited(metric: MetricLike, features: Features) -> str | None:
    """Why a metric can't measure these features, or is not meant for them. None if it suits."""
    entry = get_metric(metric)
    # A specialised metric's own rule decides on text too: haversine reads only two columns.
    if features.blocks and not entry.takes_sparse and not entry.is_specialised:
        return _why_not_sparse(entry)
    return entry.why_unsuited(features)


def fit_metric(
    metric: MetricLike,
    p: float,
    points: Points,
    columns: ColumnInfo | None = None,
    window: float = DEFAULT_WINDOW,
) -> Embedding:
    """Fit a metric to training points. Without `columns`, all are numbers of weight 1."""
    entry = get_metric(metric)
    if isinstance(p, bool) or not isinstance(p, Real) or not float(p) > 0:
        raise KNNError(f"Minkowski's p is {p!r}. It must be a number above 0.")
    if sparse.issparse(points) and not entry.takes_sparse:
        raise KNNError(_why_not_sparse(entry))
    width = points.shape[1]
    columns = columns or ColumnInfo(np.ones(width), np.zeros(width, dtype=bool), np.ones(width))
    return entry.fit(points, columns, window if entry.uses_window else float(p))


def _why_not_sparse(entry: Metric) -> str:
    return (
        f"The {entry.label} metric doesn't suit text or sparse data. "
        "Use cosine, or leave the text out."
    )
