"""Fills missing numbers, dates and categories from the nearest rows that have them.

Each column gets a model of its own, which measures distance in the columns that go with it. A
first pass stands the mean in for other gaps, and a second measures the rows as the first left them.
"""

from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from knncore.arrays import Bools, Floats, Ints
from knncore.data.formats import TableFormat
from knncore.data.new_rows import as_in_column
from knncore.data.schema import (
    MISSING_CATEGORY,
    Schema,
    TypedRows,
    as_table,
    read_training_rows,
)
from knncore.errors import KNNError
from knncore.limits import MAX_K, check_k
from knncore.predict.fitted import FittedState
from knncore.predict.params import Params
from knncore.predict.training import TrainingData, content_order
from knncore.progress import Progress, silent
from knncore.sampling import ESTIMATE_ROWS, FEWEST_ROWS
from knncore.space.features import Features
from knncore.threads import within_n_jobs

_KS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50)
_FIRST_PASS_K = 10
_BINS = 6
_MOST_PREDICTORS = 32
# Where no column is seen to go with the one to fill, they all count alike.
_LEAST_WEIGHT = 0.01
# Past this a column names its rows, and a neighbour's name would be a wrong one.
_MOST_LABELS = 5_000
# Each column's models hold all the other columns, so only those within this are kept for reuse.
_MOST_CELLS_KEPT = 5_000_000
_CONSTANT = Schema(("constant",), ("number",))


class KNNImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill each missing cell from the nearest rows that have that column.

    A number or a date gets their mean, and a category their vote. Columns are standardised, and
    weighted by how closely each goes with the one being filled. Text is neither used nor filled,
    and a column with no value in training, or with over 5,000 labels, stays as it is.

    Parameters
    ----------
    n_neighbors : int, optional
        By default each column gets the K, up to 50, that best fills its known cells.
    metric : str
    weights : str
        As for `KNNClassifier`.
    n_jobs : int, optional
        The most threads to use. By default, every core.
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        metric: str = "manhattan",
        weights: str = "distance",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.weights = weights
        self.n_jobs = n_jobs

    @within_n_jobs
    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows to fill from.

        Parameters
        ----------
        X : pandas, polars or Arrow frame, or array of shape (n_rows, n_features)
        y : ignored
        """
        if sparse.issparse(X):
            raise KNNError("X is a sparse matrix, which has no missing values. Give a dense table.")
        k = None if self.n_neighbors is None else check_k(self.n_neighbors, MAX_K)
        typed = read_training_rows(X)
        self.filler_ = Filler(typed, Params(metric=self.metric, weights=self.weights), k)
        self.n_features_in_ = len(typed.schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if typed.schema.has_names:
            self.feature_names_in_ = np.asarray(typed.schema.names, dtype=object)
        return self

    @within_n_jobs
    def transform(self, X: Any) -> Any:
        """X with its gaps filled, and every other cell as it was.

        Parameters
        ----------
        X : frame or array of shape (n_rows, n_features)

        Returns
        -------
        The same kind of frame, or an array, with the training columns in their order.
        """
        check_is_fitted(self)
        schema, frame = self.filler_.schema, as_table(X)
        typed = schema.read(X, reader=type(self).__name__)
        places = schema.match(frame.columns, by_label=isinstance(X, pd.DataFrame))
        filled = with_filled_cells(frame.iloc[:, places], typed, self.filler_.fill(typed))
        if isinstance(X, pd.DataFrame):
            dtypes = X.dtypes.iloc[places].items()
            return filled.astype({n: d for n, d in dtypes if isinstance(d, pd.ArrowDtype)})
        if not isinstance(given := nw.from_native(X, pass_through=True), nw.DataFrame):
            return filled.to_numpy(float if all(d.kind in "iuf" for d in filled.dtypes) else object)
        table = pa.Table.from_pandas(filled, preserve_index=False)
        if isinstance(X, pa.Table):
            return table.cast(X.select(places).schema)
        result = nw.from_arrow(table, backend=given.implementation)
        return result.select(nw.col(n).cast(given.schema[n]) for n in result.columns).to_native()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Filler:
    """The imputer's fitted state. A column's models are fitted when it first has a gap to fill."""

    def __init__(self, training: TypedRows, params: Params, k: int | None = None) -> None:
        self.schema, self._params, self._k = training.schema, params, k
        self._is_known = ~gaps(training)
        self._rows = Features(self.schema, training.values)
        count = len(self._rows)
        whole = TrainingData(self._rows, np.zeros(count), None, np.arange(count), count)
        # Samples come from the front of this order, so the rows' own order changes nothing.
        self._order = content_order(whole)
        self._bins = _binned(training, self._order[:ESTIMATE_ROWS])
        self._models: dict[tuple[int, bool], tuple[FittedState, int]] = {}
        self._filled_once: Features | None = None

    def can_fill(self, at: int) -> bool:
        labels = len(self.schema.categories.get(at, ()))
        has_values = self.schema.kinds[at] != "text" and self._is_known[:, at].any()
        return bool(has_values and labels <= _MOST_LABELS)

    def fill(
        self, rows: TypedRows, progress: Progress = silent, only: Bools | None = None
    ) -> Floats:
        """The rows' values, with their gaps filled. Those outside `only` get the first pass."""
        is_gap = gaps(rows)
        if not is_gap.any():
            return rows.values
        once = self._pass(rows.values, is_gap, False, lambda done: progress(done / 2))
        if self._filled_once is None:
            is_training = np.array_equal(rows.values, self._rows.values, equal_nan=True)
            own = once if is_training else self._pass(self._rows.values, ~self._is_known, False)
            self._filled_once = replace(self._rows, values=own)
        wanted = is_gap if only is None else only
        return self._pass(once, wanted, True, lambda done: progress((1 + done) / 2))

    def _pass(
        self, values: Floats, is_gap: Bools, is_second: bool, progress: Progress = silent
    ) -> Floats:
        filled, rows = values.copy(order="F"), Features(self.schema, values)
        columns = [at for at in np.flatnonzero(is_gap.any(axis=0)).tolist() if self.can_fill(at)]
        for done, at in enumerate(columns):
            progress(done / len(columns))
            state, k = self._models.get((at, is_second)) or self._fitted(at, is_second)
            if (len(self._models) + 1) * self._rows.values.size <= _MOST_CELLS_KEPT:
                self._models[at, is_second] = state, k
            asking = np.flatnonzero(is_gap[:, at])
            answers = state.predict(_columns(rows, asking, state.space.schema), [k]).values[:, 0]
            classes = state.training.classes
            filled[asking, at] = answers if classes is None else classes[answers]
        return filled

    def _fitted(self, at: int, is_second: bool) -> tuple[FittedState, int]:
        donors = self._order[self._is_known[self._order, at]]
        targets, classes = self._rows.values[donors, at], None
        if at in self.schema.categories:
            # Classes are numbered as they come in the order of contents, which settles tied votes.
            targets, classes = pd.factorize(targets)
        weights = self._relevance(at)
        used = np.argsort(-weights, kind="stable")[:_MOST_PREDICTORS]
        used = np.sort(used[weights[used] > 0]).tolist()
        source = self._filled_once if is_second else self._rows
        assert source is not None
        # With no other column, every row ties in a constant one, and all of them fill the gap.
        kinds, levels = tuple(self.schema.kinds[c] for c in used), self.schema.levels
        levels = {place: levels[c] for place, c in enumerate(used) if c in levels}
        schema = Schema(tuple(used), kinds, levels=levels) if used else _CONSTANT
        features = _columns(source, donors, schema)
        training = TrainingData(features, targets, classes, np.arange(len(donors)), len(donors))
        params = replace(self._params, feature_weights={c: weights[c] for c in used} or None)
        state = FittedState(params, training)
        if self._k is not None or not is_second or len(donors) < 3:
            return state, min(self._k or _FIRST_PASS_K, len(donors))
        ks, tried = [k for k in _KS if k < len(donors)], np.arange(min(len(donors), FEWEST_ROWS))
        answers, truth = state.predict_left_out(tried, ks).values, targets[tried, None]
        losses = ((answers - truth) ** 2 if classes is None else answers != truth).mean(axis=0)
        return state, ks[len(ks) - 1 - int(losses[::-1].argmin())]

    def _relevance(self, at: int) -> Floats:
        """Each column's Cramér's V with this one, less what chance gives (Bergsma, 2013)."""
        columns, own = len(self.schema.names), self._bins[:, at * _BINS : (at + 1) * _BINS]
        # Columns by this one's bins by their own, over the rows that have both.
        observed = (own.T @ self._bins).toarray().reshape(_BINS, columns, _BINS).swapaxes(0, 1)
        across, down = observed.sum(axis=2), observed.sum(axis=1)
        rows = np.maximum(across.sum(axis=1), 1)
        expected = across[:, :, None] * down[:, None, :] / rows[:, None, None]
        chi_square = ((observed - expected) ** 2 / np.maximum(expected, 1e-12)).sum(axis=(1, 2))
        freedom = np.maximum([(across > 0).sum(axis=1) - 1, (down > 0).sum(axis=1) - 1], 0)
        excess = np.maximum(chi_square - freedom.prod(axis=0), 0) / rows
        weights = np.sqrt(excess / np.maximum(freedom.min(axis=0), 1)) + _LEAST_WEIGHT
        weights[(np.array(self.schema.kinds) == "text") | (np.arange(columns) == at)] = 0
        return weights


def gaps(rows: TypedRows) -> Bools:
    """Rows by columns: the cells with no value. A label that training never saw is a value."""
    missing = np.isnan(rows.values)
    for at, (places, _) in rows.labels.items():
        missing[:, at] = places == MISSING_CATEGORY
    return missing


def with_filled_cells(frame: pd.DataFrame, typed: TypedRows, values: Floats) -> pd.DataFrame:
    """`frame`, which was read as `typed`, with the filled `values` written as its own cells are."""
    schema, filled = typed.schema, frame.copy(deep=False)
    is_filled = gaps(typed) & ~np.isnan(values)
    for at in np.flatnonzero(is_filled.any(axis=0)).tolist():
        rows = np.flatnonzero(is_filled[:, at] & ((values[:, at] >= 0) | (at not in schema.levels)))
        column, cells = frame.iloc[:, at].copy(), pd.Series(values[rows, at])
        if at in schema.categories:
            cells = pd.Series(schema.levels.get(at, schema.categories[at])[cells.astype(int)])
        elif column.dtype.kind != "f" or not TableFormat.of(frame)[column.name].time:
            cells = as_in_column(column, cells, schema.format[schema.names[at]], ".")
        if column.dtype.kind in "iu":
            cells = cells.astype(float).round()
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.add_categories(
                pd.Index(cells.unique()).difference(column.cat.categories)
            )
        elif column.dtype.kind == "f" and cells.dtype.kind == "O":
            column = column.astype(object)
        column.iloc[rows] = cells.astype(column.dtype).array
        filled.isetitem(at, column)
    return filled


def _columns(rows: Features, some: Ints, schema: Schema) -> Features:
    """Some rows, in the columns whose positions are the names of `schema`."""
    if schema.names == _CONSTANT.names:
        return Features(schema, np.zeros((len(some), 1)))
    return Features(schema, rows.values.T[np.ix_(np.array(schema.names), some)].T)


def _binned(rows: TypedRows, some: Ints) -> sparse.csc_array:
    """Rows by each column's bins: a number's quantiles, or a category's commonest labels."""
    values = pd.DataFrame(np.where(gaps(rows.take(some)), np.nan, rows.values[some]))
    bins = np.ceil(values.rank(method="min", pct=True) * _BINS).to_numpy() - 1
    for at in rows.schema.levels:
        codes = pd.factorize(values[at])[0]
        by_count = np.argsort(-np.bincount(codes[codes >= 0], minlength=1), kind="stable").argsort()
        bins[:, at] = np.where(codes < 0, np.nan, np.minimum(by_count[codes], _BINS - 1))
    row, column = np.nonzero(~np.isnan(bins))
    cells = np.ones(len(row)), (row, column * _BINS + bins[row, column].astype(int))
    return sparse.csc_array(cells, (len(some), _BINS * bins.shape[1]))
