"""The classifier and the regressor."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.limits import MAX_K, check_k
from knncore.predict.base import NeighborsBase
from knncore.predict.costs import Costs, Threshold
from knncore.predict.examples import (
    Examples,
    as_targets,
    read_examples,
    require_two_classes,
    with_classes,
)
from knncore.predict.explanation import Explanation, explain
from knncore.predict.given_splits import given_splits
from knncore.predict.intervals import LEVEL, Intervals
from knncore.predict.predictions import Predictions
from knncore.predict.tables import in_order_of, stacked
from knncore.progress import Progress, part
from knncore.space.features import as_table


class KNNModel(NeighborsBase):
    """What the classifier and the regressor share."""

    def examples(self, X: Any, y: Any) -> Examples:
        """X and y, checked and coded for this model's task."""
        examples = read_examples(X, y, is_classifier(self))
        require_two_classes(examples)
        return examples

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
        examples = self.examples(table, targets).arranged(groups, times)
        if len(examples) == 1 and self.n_neighbors != 1:
            raise KNNError(f"K is {self.n_neighbors}, but X has only 1 sample. Add rows.")
        check_k(self.n_neighbors, len(examples))
        self._train(table, targets, examples, progress)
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
        examples = read_examples(table, targets, is_classifier(self))
        for labels in (getattr(self, "classes_", None), classes):
            examples = examples if labels is None else with_classes(examples, labels)
        return self._train(table, targets, examples)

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

    def _predictions(self, X: Any, shares: bool, progress: Progress | None) -> Predictions:
        features = self.features(X)
        return self.trained_.predict(features, [self.n_neighbors], shares, progress)

    def _train(
        self, table: Any, targets: np.ndarray, examples: Examples, progress: Progress | None = None
    ) -> Self:
        self._index(table, examples, progress)
        self._targets = targets.copy()
        self.n_dropped_rows_ = len(targets) - len(examples)
        if examples.classes is not None:
            self.classes_ = examples.classes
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
        shares = self._predictions(X, True, progress).shares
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
        self, table: Any, targets: np.ndarray, examples: Examples, progress: Progress | None = None
    ) -> Self:
        super()._train(table, targets, examples, progress)
        self.intervals_ = Intervals(self.trained_)
        return self
