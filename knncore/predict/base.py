"""What every estimator shares: indexing rows, matching columns and finding neighbours."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from knncore.arrays import Floats, Ints
from knncore.limits import check_k
from knncore.predict.distinct import nearest_others
from knncore.predict.examples import Examples
from knncore.predict.params import Params
from knncore.predict.tables import has_names, in_order_of
from knncore.predict.trained import Trained
from knncore.progress import Progress
from knncore.space.features import Features
from knncore.space.metrics import METRICS, MetricLike


class NeighborsBase(BaseEstimator, ABC):
    """`trained_` is the fitted engine."""

    n_neighbors: int
    metric: MetricLike

    def params(self) -> Params:
        """The parameters other than K, checked."""
        parameters = self.get_params()
        del parameters["n_neighbors"]
        return Params(**parameters)

    @abstractmethod
    def examples(self, X: Any, y: Any) -> Examples:
        """X and y, checked and coded for this model's task."""

    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        progress: Progress | None = None,
    ) -> tuple[Floats, Ints] | Ints:
        """Distances and row positions of exactly K neighbours, the lowest rows first in a tie.

        Without X, those of each training row, which is not its own neighbour.
        """
        check_is_fitted(self)
        space, index, training = self.trained_.space, self.trained_.index, self.trained_.training
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if X is not None:
            distances, rows = index.query(space.transform(self.features(X)), k, progress)
        else:
            k = check_k(k, len(training) - 1)
            distances, rows = nearest_others(index, space.transform(training.features), k, progress)
        return (distances, training.rows[rows]) if return_distance else training.rows[rows]

    def features(self, X: Any) -> Features:
        """New rows, matched to the training columns and coded as they were."""
        check_is_fitted(self)
        table = in_order_of(self._table, X, type(self).__name__)
        return self.trained_.space.schema.read(table)

    def _new_engine(self, examples: Examples, progress: Progress | None) -> Trained:
        return Trained(self.params(), examples, progress)

    def _index(self, table: Any, examples: Examples, progress: Progress | None = None) -> Self:
        # Nothing is assigned until the fit has succeeded, so a refused batch loses nothing.
        self.trained_ = self._new_engine(examples, progress)
        self._table = table
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if has_names(table):
            self.feature_names_in_ = np.asarray(table.columns, dtype=object)
        return self

    def _takes_sparse(self) -> bool:
        # Tags are read before the parameters are checked, so a wrong name must not raise here.
        return not any(self.metric == name for name, m in METRICS.items() if not m.takes_sparse)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._takes_sparse()
        tags.input_tags.string = True
        return tags
