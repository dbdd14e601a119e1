"""The registry of metrics. One entry brings a metric to the estimators and to every page."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import sparse

from knncore.arrays import Points
from knncore.errors import KNNError, require_choice
from knncore.space import embeddings, suitability
from knncore.space.embeddings import ColumnInfo, Embedding
from knncore.space.features import Features
from knncore.space.scaling import SCALINGS


@dataclass(frozen=True)
class Metric:
    label: str
    description: str
    """One line on what it is for."""
    formula: str
    fit: Callable[[Points, ColumnInfo, float], Embedding]
    """From the training points, their columns and p."""
    why_unsuited: Callable[[Features], str | None] = suitability.any_table
    one_hot: bool = False
    """It needs a column for each value of a category, where others take a column of codes."""
    takes_sparse: bool = True
    uses_scaling: bool = True
    undoes_linear_scaling: bool = False
    uses_p: bool = False
    worth_tuning: bool = True
    """False where it is another metric under some scaling or p, so a search would gain nothing."""

    def equivalent_scaling(self, scaling: str) -> str | None:
        """The first scaling that gives the same distances as this one. None if all do."""
        if not self.uses_scaling:
            return None
        return "standard" if self.undoes_linear_scaling and SCALINGS[scaling].is_linear else scaling


METRICS: dict[str, Metric] = {
    "euclidean": Metric(
        "Euclidean",
        "The straight line. A sound start for most tables.",
        "√Σ (aᵢ − bᵢ)²",
        embeddings.euclidean,
    ),
    "manhattan": Metric(
        "Manhattan",
        "Adds up the differences, so one large one counts less.",
        "Σ |aᵢ − bᵢ|",
        embeddings.manhattan,
    ),
    "chebyshev": Metric(
        "Chebyshev",
        "The largest difference: near means near in every feature.",
        "max |aᵢ − bᵢ|",
        embeddings.chebyshev,
        suitability.chebyshev,
    ),
    "minkowski": Metric(
        "Minkowski",
        "From Manhattan (p=1) through Euclidean (2) to Chebyshev (∞).",
        "(Σ |aᵢ − bᵢ|ᵖ)¹ᐟᵖ",
        embeddings.minkowski,
        uses_p=True,
        worth_tuning=False,
    ),
    "cosine": Metric(
        "Cosine",
        "Direction and not size. For text and embeddings.",
        "1 − a·b / (|a| |b|)",
        embeddings.cosine,
        suitability.cosine,
        one_hot=True,
    ),
    "mahalanobis": Metric(
        "Mahalanobis",
        "For correlated features: what they share counts once.",
        "√((a − b)ᵀ S⁻¹ (a − b))",
        embeddings.mahalanobis,
        suitability.mahalanobis,
        one_hot=True,
        takes_sparse=False,
        undoes_linear_scaling=True,
    ),
    "hamming": Metric(
        "Hamming",
        "The share of features that differ. For categories.",
        "share of aᵢ ≠ bᵢ",
        embeddings.hamming,
        suitability.hamming,
        takes_sparse=False,
        uses_scaling=False,
    ),
    "gower": Metric(
        "Gower",
        "For numbers and categories together, each from 0 to 1.",
        "mean of |aᵢ − bᵢ| / rangeᵢ",
        embeddings.gower,
        takes_sparse=False,
        uses_scaling=False,
        worth_tuning=False,
    ),
}


def why_unsuited(metric: str, features: Features) -> str | None:
    """Why a metric can't measure these features, or is not meant for them. None if it suits."""
    entry = METRICS[metric]
    if features.blocks and not entry.takes_sparse:
        return _refusal_of_sparse(entry)
    return entry.why_unsuited(features)


def fit_metric(name: str, p: float, points: Points, columns: ColumnInfo | None = None) -> Embedding:
    """Fit a metric to training points. Without `columns`, all are numbers of weight 1."""
    require_choice("metric", name, METRICS)
    if isinstance(p, bool) or not isinstance(p, Real) or not float(p) > 0:
        raise KNNError(f"Minkowski's p is {p!r}. It must be a number above 0.")
    if sparse.issparse(points) and not METRICS[name].takes_sparse:
        raise KNNError(_refusal_of_sparse(METRICS[name]))
    width = points.shape[1]
    columns = columns or ColumnInfo(np.ones(width), np.zeros(width, dtype=bool))
    return METRICS[name].fit(points, columns, float(p))


def _refusal_of_sparse(entry: Metric) -> str:
    return (
        f"The {entry.label} metric doesn't suit text or sparse data, which has a column for every "
        "word. Use cosine, or leave the text out."
    )
