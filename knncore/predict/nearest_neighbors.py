"""The estimator for rows with no target."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.limits import MAX_K, check_k
from knncore.predict.base import NeighborsBase
from knncore.predict.duplicates import duplicate_groups, nearest_rows
from knncore.predict.examples import Examples, without_targets
from knncore.predict.outliers import local_outlier_factors
from knncore.progress import Progress, part
from knncore.space.features import as_table
from knncore.space.metrics import MetricLike, get_metric


class NearestNeighbors(NeighborsBase):
    """Finds similar rows, odd rows and near-duplicates, by the distance of the other estimators."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: MetricLike = "euclidean",
        p: float = 2,
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
        algorithm: str = "auto",
        text: str = "words",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.scaling = scaling
        self.feature_weights = feature_weights
        self.algorithm = algorithm
        self.text = text

    def examples(self, X: Any, y: Any = None) -> Examples:
        """X, checked and coded. y is ignored."""
        if (metric := get_metric(self.metric)).supervised:
            raise KNNError(
                f"The {metric.label} metric learns from a target, and there is none. "
                "Choose another metric, or a target."
            )
        return without_targets(X)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the imputation and scaling, and index the rows. X may have words and NaN."""
        check_k(self.n_neighbors, MAX_K)
        table = as_table(X)
        return self._index(table, self.examples(table))

    def outlier_scores(self, progress: Progress | None = None) -> Floats:
        """Each training row's local outlier factor: about 1 if it is ordinary, and more if odd.

        Copies of a row take one of the K places together, and rows tied at the K-th all count.
        """
        check_is_fitted(self)
        return local_outlier_factors(self.trained_, check_k(self.n_neighbors, MAX_K), progress)

    def near_duplicates(
        self, radius: float | None = None, progress: Progress | None = None
    ) -> list[Ints]:
        """Groups of row positions, in which each row is within `radius` of another.

        The default is a tenth of the median distance from a row to its fifth distinct neighbour.
        """
        check_is_fitted(self)
        nearest = nearest_rows(self.trained_, part(progress, 0, 2))
        return duplicate_groups(self.trained_, nearest, radius, part(progress, 1, 2))
