"""The classifier and the regressor, and what they share with `NearestNeighbors`."""

from collections.abc import Hashable, Iterable, Mapping
from copy import copy
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    RegressorMixin,
    TransformerMixin,
    is_classifier,
)
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from knncore.arrays import Floats, Ints, Points
from knncore.data.schema import as_table, with_strings_as_text
from knncore.errors import KNNError, require_choice
from knncore.limits import MAX_K, check_k
from knncore.predict.costs import Costs, Threshold
from knncore.predict.explanation import Explanation, explain
from knncore.predict.fitted import FittedState, nearest_others
from knncore.predict.intervals import LEVEL, Intervals
from knncore.predict.params import Params
from knncore.predict.training import (
    TrainingData,
    as_targets,
    given_splits,
    read_training_data,
    require_two_classes,
    stacked,
    with_classes,
)
from knncore.progress import Progress, part
from knncore.space.features import Features
from knncore.space.learned.learned_map import LearnedMap
from knncore.space.metrics import METRICS, MetricLike
from knncore.space.warping import DEFAULT_WINDOW
from knncore.threads import within_n_jobs


class NeighborsBase(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Indexing rows and finding their neighbours. `trained_` is the fitted state."""

    n_neighbors: int
    metric: MetricLike
    text: str
    n_jobs: int | None

    def params(self) -> Params:
        """The parameters that a fit depends on, checked."""
        given = self.get_params()
        return Params(
            **{each.name: given[each.name] for each in fields(Params) if each.name in given}
        )

    def training_data(self, X: Any, y: Any) -> TrainingData:
        """X and y, checked and coded for this model's task."""
        raise NotImplementedError

    def features(self, X: Any) -> Features:
        """New rows, read by the fitted schema."""
        check_is_fitted(self)
        return self.trained_.training.features.read(X, type(self).__name__)

    @within_n_jobs
    def transform(self, X: Any) -> Points:
        """The points that the model measures: X filled, scaled, weighted and embedded.

        Under `euclidean`, `manhattan`, `chebyshev` and `minkowski` on numbers, and under
        `mahalanobis` and `learned`, the plain distance between two points is the model's. Under
        `forest`, the last columns hold the row's leaf in each tree.

        Parameters
        ----------
        X : DataFrame or array of shape (n_queries, n_features)

        Returns
        -------
        ndarray, or a sparse matrix if there is text, of shape (n_queries, n_columns)
        """
        features = self.features(X)
        return self.trained_.space.transform(features)

    @within_n_jobs
    def kneighbors(
        self,
        X: Any = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        progress: Progress | None = None,
    ) -> tuple[Floats, Ints] | Ints:
        """Exactly K neighbours of each row, nearest first, and the lowest rows first in a tie.

        Parameters
        ----------
        X : DataFrame or array of shape (n_queries, n_features), optional
            Without it, the training rows are the queries, and none is its own neighbour.
        n_neighbors : int, optional
            By default, the model's own.
        return_distance : bool

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors), if `return_distance`
        rows : ndarray of shape (n_queries, n_neighbors), positions in the training X
        """
        check_is_fitted(self)
        state, k = self.trained_, self.n_neighbors if n_neighbors is None else n_neighbors
        if X is not None:
            distances, rows = state.index.query(self.transform(X), k, progress)
        else:
            k = check_k(k, len(state.training) - 1)
            points = state.space.transform(state.training.features)
            distances, rows = nearest_others(state.index, points, k, progress)
        rows = state.training.rows[rows]
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> sparse.csr_array:
        """`kneighbors` as a graph.

        Parameters
        ----------
        X, n_neighbors : as for `kneighbors`
        mode : {"connectivity", "distance"}
            Whether an edge holds 1, or its distance.

        Returns
        -------
        sparse matrix of shape (n_queries, n_training_rows)
        """
        distances, rows = self.kneighbors(X, n_neighbors)
        starts = np.arange(len(rows) + 1) * rows.shape[1]
        return self._graph(distances.ravel(), rows.ravel(), starts, mode)

    def _declared(self, X: Any) -> Any:
        return with_strings_as_text(X) if self.text == "characters" else X

    def _graph(self, distances: Floats, rows: Ints, starts: Ints, mode: str) -> sparse.csr_array:
        require_choice("mode", mode, ("connectivity", "distance"))
        edges = distances if mode == "distance" else np.ones(len(rows))
        shape = len(starts) - 1, self.trained_.training.given_rows
        return sparse.csr_array((edges, rows, starts), shape)

    def _fit(
        self,
        table: Any,
        training: TrainingData,
        progress: Progress | None = None,
        learned: LearnedMap | None = None,
    ) -> Self:
        # Nothing is assigned until the fit has succeeded, so a refused batch loses nothing.
        self.trained_ = FittedState(self.params(), training, progress, learned)
        self._table, self.n_features_in_ = table, table.shape[1]
        self.n_samples_fit_ = training.given_rows
        self.__dict__.pop("feature_names_in_", None)
        if not sparse.issparse(table) and training.features.schema.has_names:
            self.feature_names_in_ = np.asarray(table.columns, dtype=object)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        # Tags are read before the parameters are checked, so a wrong name must not raise here.
        dense_only = (name for name, metric in METRICS.items() if not metric.takes_sparse)
        tags.input_tags.sparse = all(self.metric != name for name in dense_only)
        return tags


class KNNModel(NeighborsBase):
    """What the classifier and the regressor share."""

    # Under metadata routing, the groups that a splitter is given reach the learned metric too.
    __metadata_request__fit: ClassVar = {"groups": True, "times": True, "progress": UNUSED}
    __metadata_request__predict: ClassVar = {"progress": UNUSED}

    def training_data(self, X: Any, y: Any) -> TrainingData:
        training = read_training_data(self._declared(X), y, is_classifier(self))
        require_two_classes(training)
        return training

    @within_n_jobs
    def fit(
        self,
        X: Any,
        y: Any,
        progress: Progress | None = None,
        groups: Any = None,
        times: Any = None,
        classes: Any = None,
    ) -> Self:
        """Fit the schema, the filling and the scaling, and index the rows.

        Parameters
        ----------
        X : pandas, polars or Arrow frame, array or sparse matrix of shape (n_rows, n_features)
            A frame may hold labels, dates, text and missing values.
        y : array of shape (n_rows,)
            A row whose target is missing is dropped, and counted in `n_dropped_rows_`.
        progress : callable, optional
            The learned metric calls it with the share done. Raise from it to stop.
        groups, times : array of shape (n_rows,), optional
            The learned metric's early stopping keeps each group whole, and tests on later rows.
        classes : list, optional
            As for `partial_fit`.
        """
        table, targets = as_table(X), as_targets(y)
        training = self.training_data(table, targets).with_groups(groups, times)
        if classes is not None:
            training = with_classes(training, classes)
        if len(training) == 1 and self.n_neighbors != 1:
            raise KNNError(f"K is {self.n_neighbors}, but X has only 1 sample. Add rows.")
        check_k(self.n_neighbors, len(training))
        self._fit_targets(table, targets, training, progress)
        self.target_name_ = getattr(y, "name", None) or None
        return self

    @within_n_jobs
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add rows, with the same result as `fit` on all rows so far.

        An early batch may be smaller than K, or of one class.

        Parameters
        ----------
        X, y : as for `fit`
        classes : list, optional
            Each has a column in `predict_proba` from now on, even before its first row.
        """
        table, targets = as_table(X), as_targets(y)
        if hasattr(self, "trained_"):
            table = stacked(self._table, self.trained_.space.schema, X, type(self).__name__)
            targets = np.concatenate([self._targets.astype(object), targets.astype(object)])
        else:
            self.target_name_ = getattr(y, "name", None) or None
        return self._fit_batch(table, targets, [getattr(self, "classes_", None), classes])

    @within_n_jobs
    def predict(self, X: Any, progress: Progress | None = None) -> np.ndarray:
        """The vote, mean or median of each row's K nearest neighbours.

        Parameters
        ----------
        X : DataFrame or array of shape (n_queries, n_features)
            A frame's columns are matched by name, and its cells read as the training rows' were.

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        features = self.features(X)
        values = self.trained_.predict(features, [self.n_neighbors], progress=progress).values[:, 0]
        classes = self.trained_.training.classes
        return values if classes is None else classes[values]

    def explain(
        self, X: Any = None, *, row: int | None = None, without: Iterable[int] = ()
    ) -> Explanation:
        """The neighbours, weights and feature contributions behind one prediction.

        Parameters
        ----------
        X : one new row, as a frame, a Series or a dict
        row : int
            In place of X, the position of a training row, which is left out of its own neighbours.
        without : list of int
            Training rows to strike out, from an explanation's `rows`. The next nearest take their
            places, and nothing is fitted again.
        """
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
        explanation = explain(self.trained_, query, self.n_neighbors, own_row, without)
        if isinstance(self._table, pd.DataFrame):
            return replace(explanation, neighbours=self._table.iloc[explanation.rows])
        return explanation

    def at_k(self, k: int) -> Self:
        """The same fit at another K, since fitting doesn't depend on it."""
        return copy(self).set_params(n_neighbors=k)

    def _fit_batch(
        self, table: Any, targets: np.ndarray, classes: list[Any], learned: LearnedMap | None = None
    ) -> Self:
        """Unlike `fit`, this takes fewer rows than K, and lists of classes yet to be seen."""
        check_k(self.n_neighbors, MAX_K)
        training = read_training_data(self._declared(table), targets, is_classifier(self))
        for labels in classes:
            training = training if labels is None else with_classes(training, labels)
        return self._fit_targets(table, targets, training, learned=learned)

    def _fit_targets(
        self,
        table: Any,
        targets: np.ndarray,
        training: TrainingData,
        progress: Progress | None = None,
        learned: LearnedMap | None = None,
    ) -> Self:
        self._fit(table, training, progress, learned)
        self._targets, self.n_dropped_rows_ = targets.copy(), len(targets) - len(training)
        if training.classes is None:
            self.intervals_ = Intervals(self.trained_)
        else:
            self.classes_ = training.classes
        return self


class KNNClassifier(ClassifierMixin, KNNModel):
    """A vote of the K nearest rows. Rows tied at the K-th distance share the remaining votes.

    Parameters
    ----------
    n_neighbors : int
        K, up to 500.
    metric : str or callable
        A name in `knncore.space.metrics.METRICS`, or a function of two rows.
    p : float
        The power of the `minkowski` metric.
    window : float
        How far the `dtw` metric may shift a step, as a share of the series' length, from 0 to 1.
    weights : str
        The kernel that weighs a neighbour by its distance, such as "uniform" or "distance".
    scaling : {"standard", "minmax", "robust", "quantile", "none"}
    feature_weights : dict, optional
        A factor for each column's difference. 0 drops the column.
    tie_break : {"nearest", "prior", "first"}
        Which class wins a tied vote.
    class_weight : "balanced" or dict, optional
    costs : dict, optional
        The cost of each (actual, predicted) pair. The class of least expected cost then wins.
    threshold : (label, probability), optional
        That label wins from that probability up. It and `costs` replace `class_weight`.
    algorithm : str
        The index. Every one but "lsh" is exact.
    text : {"words", "meaning", "characters"}
        How texts are compared. Under "characters", names in plain strings are texts too.
    n_jobs : int, optional
        The most threads to use. By default, every core.
    """

    __metadata_request__predict_proba: ClassVar = {"progress": UNUSED}

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        p: float = 2,
        window: float = DEFAULT_WINDOW,
        weights: str = "uniform",
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
        tie_break: str = "nearest",
        class_weight: str | Mapping[Any, float] | None = None,
        costs: Costs | None = None,
        threshold: Threshold | None = None,
        algorithm: str = "auto",
        text: str = "words",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.window = window
        self.weights = weights
        self.scaling = scaling
        self.feature_weights = feature_weights
        self.tie_break = tie_break
        self.class_weight = class_weight
        self.costs = costs
        self.threshold = threshold
        self.algorithm = algorithm
        self.text = text
        self.n_jobs = n_jobs

    @within_n_jobs
    def predict_proba(self, X: Any, progress: Progress | None = None) -> Floats:
        """Class probabilities: the weighted vote of each row's K nearest neighbours.

        Class weights count in this vote, which then overstates the chance of a rare class.

        Parameters
        ----------
        X : DataFrame or array of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries, n_classes), in the order of `classes_`
        """
        features = self.features(X)
        found = self.trained_.predict(features, [self.n_neighbors], True, progress)
        assert found.weighted_probabilities is not None
        return found.weighted_probabilities[:, 0]


class KNNRegressor(RegressorMixin, KNNModel):
    """The mean or median of the K nearest rows. Rows tied at the K-th share the last places.

    Parameters
    ----------
    aggregate : {"mean", "median", "adjusted"}
        "adjusted" is the mean once each neighbour is corrected for how it differs from the query.

    The others are as for `KNNClassifier`.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        p: float = 2,
        window: float = DEFAULT_WINDOW,
        weights: str = "uniform",
        scaling: str = "standard",
        feature_weights: Mapping[Hashable, float] | None = None,
        aggregate: str = "mean",
        algorithm: str = "auto",
        text: str = "words",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.window = window
        self.weights = weights
        self.scaling = scaling
        self.feature_weights = feature_weights
        self.aggregate = aggregate
        self.algorithm = algorithm
        self.text = text
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse &= self.aggregate != "adjusted"
        return tags

    @within_n_jobs
    def predict_interval(
        self, X: Any, level: float = LEVEL, progress: Progress | None = None
    ) -> Floats:
        """Conformal prediction intervals. The first call measures the model's held-out errors.

        Parameters
        ----------
        X : DataFrame or array of shape (n_queries, n_features)
        level : float
            The chance that an interval holds its row's target.

        Returns
        -------
        ndarray of shape (n_queries, 2): each row's low and high
        """
        features, k = self.features(X), self.n_neighbors
        values = self.trained_.predict(features, [k], progress=part(progress, 0, 2)).values[:, 0]
        return self.intervals_.around(values, features, k, level, part(progress, 1, 2))

    def calibrate(self, cv: Iterable[Any]) -> Self:
        """Measure the errors behind intervals on these folds, until the next fit.

        Use it where rows come in groups, or in time order. `Validation.fit` does it for you.

        Parameters
        ----------
        cv : iterable of (train, test) positions in the training X
        """
        check_is_fitted(self)
        if isinstance(cv, str) or not isinstance(cv, Iterable):
            raise KNNError(f"cv is {cv!r}. Give (train, test) pairs, such as a splitter's split().")
        self.intervals_ = Intervals(self.trained_, given_splits(self.trained_.training, cv))
        return self


def check_is_current(model: NeighborsBase) -> None:
    """Refuse a model that is not fitted, or whose parameters are no longer those of its fit."""
    if not hasattr(model, "trained_"):
        raise KNNError("The model is not fitted. Call fit first.")
    if model.params() != model.trained_.params:
        raise KNNError("The model's parameters have changed since it was fitted. Fit it again.")
