"""The classifier and the regressor, and what they share with `NearestNeighbors`."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.limits import MAX_K, check_k
from knncore.predict.costs import Costs, Threshold
from knncore.predict.distinct import nearest_others
from knncore.predict.explanation import Explanation, explain
from knncore.predict.fitted import FittedState
from knncore.predict.intervals import LEVEL, Intervals
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.tables import has_names, in_order_of, stacked
from knncore.predict.training import (
    TrainingData,
    as_targets,
    given_splits,
    read_training_data,
    require_two_classes,
    with_classes,
)
from knncore.progress import Progress, part
from knncore.space.features import Features, as_table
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
    def training_data(self, X: Any, y: Any) -> TrainingData:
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

    def _new_engine(self, training_data: TrainingData, progress: Progress | None) -> FittedState:
        return FittedState(self.params(), training_data, progress)

    def _index(
        self, table: Any, training_data: TrainingData, progress: Progress | None = None
    ) -> Self:
        # Nothing is assigned until the fit has succeeded, so a refused batch loses nothing.
        self.trained_ = self._new_engine(training_data, progress)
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


class KNNModel(NeighborsBase):
    """What the classifier and the regressor share."""

    def training_data(self, X: Any, y: Any) -> TrainingData:
        """X and y, checked and coded for this model's task."""
        training_data = read_training_data(X, y, is_classifier(self))
        require_two_classes(training_data)
        return training_data

    def fit(
        self,
        X: Any,
        y: Any,
        progress: Progress | None = None,
        groups: Any = None,
        times: Any = None,
    ) -> Self:
        """Fit the imputation and scaling, and index the rows. X may have words and NaN.

        The learned metric reports to `progress`, and stops if that raises. Its early stopping
        respects each row's entry in `groups` and `times`.
        """
        table, targets = as_table(X), as_targets(y)
        training_data = self.training_data(table, targets).with_groups(groups, times)
        if len(training_data) == 1 and self.n_neighbors != 1:
            raise KNNError(f"K is {self.n_neighbors}, but X has only 1 sample. Add rows.")
        check_k(self.n_neighbors, len(training_data))
        self._train(table, targets, training_data, progress)
        self.target_name_ = getattr(y, "name", None)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add rows: the same as `fit` on all rows so far.

        An early batch may be smaller than K, or of one class. Each of a classifier's `classes`
        has a column in `predict_proba` from then on, even before its first row.
        """
        table, targets = as_table(X), as_targets(y)
        if hasattr(self, "trained_"):
            table = stacked(self._table, in_order_of(self._table, X, type(self).__name__))
            targets = np.concatenate([self._targets.astype(object), targets.astype(object)])
        check_k(self.n_neighbors, MAX_K)
        training_data = read_training_data(table, targets, is_classifier(self))
        for labels in (getattr(self, "classes_", None), classes):
            training_data = training_data if labels is None else with_classes(training_data, labels)
        return self._train(table, targets, training_data)

    def predict(self, X: Any, progress: Progress | None = None) -> np.ndarray:
        values = self._predictions(X, False, progress).values[:, 0]
        classes = self.trained_.training.classes
        return values if classes is None else classes[values]

    def explain(self, X: Any = None, *, row: int | None = None) -> Explanation:
        """Explain the prediction for one new row X, or for training row `row`, left out."""
        check_is_fitted(self)
        if (X is None) == (row is None):
            raise KNNError("explain takes one new row, or row= for a training row. Give one.")
        training, own_row = self.trained_.training, -1
        if row is None:
            query = self.features(pd.DataFrame([X]) if isinstance(X, dict | pd.Series) else X)
            if len(query) != 1:
                raise KNNError(f"explain takes one row, and X has {len(query)}. Pass one.")
        else:
            if row not in training.rows:
                raise KNNError(f"Row {row!r} is not among the training rows. Pick one that is.")
            own_row = int(np.searchsorted(training.rows, row))
            query = training.features.take(np.array([own_row]))
        explanation = explain(self.trained_, query, self.n_neighbors, own_row)
        if isinstance(self._table, pd.DataFrame):
            return replace(explanation, neighbours=self._table.iloc[explanation.rows])
        return explanation

    def _predictions(self, X: Any, probabilities: bool, progress: Progress | None) -> Predictions:
        features = self.features(X)
        return self.trained_.predict(features, [self.n_neighbors], probabilities, progress)

    def _train(
        self,
        table: Any,
        targets: np.ndarray,
        training_data: TrainingData,
        progress: Progress | None = None,
    ) -> Self:
        self._index(table, training_data, progress)
        self._targets = targets.copy()
        self.n_dropped_rows_ = len(targets) - len(training_data)
        if training_data.classes is not None:
            self.classes_ = training_data.classes
        return self


class KNNClassifier(ClassifierMixin, KNNModel):
    """A vote of the K nearest rows. Rows tied at the K-th distance share the remaining votes.

    With `costs`, the class of least expected cost wins. With `threshold=(label, share)`, that
    label wins from that share up. Either one replaces `class_weight`.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        p: float = 2,
        weights: str = "uniform",
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
        tie_break: str = "nearest",
        class_weight: str | Mapping[Any, float] | None = None,
        costs: Costs | None = None,
        threshold: Threshold | None = None,
        algorithm: str = "auto",
        text: str = "words",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.weights = weights
        self.scaling = scaling
        self.feature_weights = feature_weights
        self.tie_break = tie_break
        self.class_weight = class_weight
        self.costs = costs
        self.threshold = threshold
        self.algorithm = algorithm
        self.text = text

    def predict_proba(self, X: Any, progress: Progress | None = None) -> Floats:
        """Each class's share of the vote, in the order of `classes_`.

        Class weights are in these shares, which are then no estimates of probability.
        """
        shares = self._predictions(X, True, progress).weighted_probabilities
        assert shares is not None
        return shares[:, 0]


class KNNRegressor(RegressorMixin, KNNModel):
    """The mean or median of the K nearest rows. Rows tied at the K-th share the last places."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        p: float = 2,
        weights: str = "uniform",
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
        aggregate: str = "mean",
        algorithm: str = "auto",
        text: str = "words",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.weights = weights
        self.scaling = scaling
        self.feature_weights = feature_weights
        self.aggregate = aggregate
        self.algorithm = algorithm
        self.text = text

    def predict_interval(
        self, X: Any, level: float = LEVEL, progress: Progress | None = None
    ) -> Floats:
        """A row of (low, high) for each of X's, which holds its target with a chance of `level`.

        The first call measures the model's errors on held-out training rows.
        """
        features, k = self.features(X), self.n_neighbors
        predictions = self.trained_.predict(features, [k], progress=part(progress, 0, 2))
        values = predictions.values[:, 0]
        return self.intervals_.around(values, features, k, level, part(progress, 1, 2))

    def calibrate(self, cv: Iterable[Any]) -> Self:
        """Measure those errors on these (train, test) pairs of X's rows, until the next fit.

        Use it where rows come in groups, or in time order.
        """
        check_is_fitted(self)
        if isinstance(cv, str) or not isinstance(cv, Iterable):
            raise KNNError(f"cv is {cv!r}. Give (train, test) pairs, such as a splitter's split().")
        self.intervals_ = Intervals(self.trained_, given_splits(self.trained_.training, cv))
        return self

    def _train(
        self,
        table: Any,
        targets: np.ndarray,
        training_data: TrainingData,
        progress: Progress | None = None,
    ) -> Self:
        super()._train(table, targets, training_data, progress)
        self.intervals_ = Intervals(self.trained_)
        return self
