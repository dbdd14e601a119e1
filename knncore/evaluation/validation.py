"""The named ways to hold rows out, as one small value that a link or a script can carry."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, LeaveOneOut

from knncore.arrays import Ints
from knncore.data import Dataset, date_columns
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError, require_choice
from knncore.evaluation.dependence import find_dependence
from knncore.evaluation.folds import Fold, Rows, Split, Splits, hold_out, k_folds, run_splitter
from knncore.evaluation.optimism import plain_space
from knncore.evaluation.series import Series
from knncore.predict.estimators import KNNModel, KNNRegressor
from knncore.predict.intervals import FOLDS, CorrectedIntervals, Intervals
from knncore.predict.training import content_order, read_training_data, renumbered
from knncore.progress import Progress
from knncore.space.metrics import get_metric

REPEATS = 3
_INNER_FOLDS = 4

Model = TypeVar("Model", bound=KNNModel)


@dataclass(frozen=True)
class Validation:
    """`method` is one of `SCHEMES`. `column` names the groups for "groups". For "time" it names
    the dates, or is None for the file's order. It may be any column, a left-out one too."""

    method: str = "auto"
    folds: int = 5
    test_share: float = 0.3
    column: str | None = None
    seed: int = 0

    @property
    def scheme(self) -> "Scheme":
        require_choice("method", self.method, SCHEMES)
        return SCHEMES[self.method]

    def rows(self, data: Dataset) -> Rows:
        """With the groups and times that it respects."""
        if (original := data.original) is not None:
            return self.rows(original).take(original.X.index.get_indexer(data.X.index))
        return self.scheme.rows(self, data)

    def cv(self, data: Dataset) -> Any:
        """What `sweep_k` and the other studies take as `cv`."""
        if not data.has_target:
            raise KNNError("The data has no target to validate on. Make the Dataset with one.")
        rows = self.rows(data)
        splits = self.scheme.splits(self, rows)
        return Splits(splits, rows) if isinstance(splits, list) else splits

    def fit(
        self, model: Model, data: Dataset, progress: Progress | None = None, rows: int | None = None
    ) -> Model:
        """Fit a model as each fold's is fitted, and calibrate its intervals to match.

        A metric that learns is told of the groups and times.

        Parameters
        ----------
        model : KNNClassifier or KNNRegressor
            It is fitted in place, and returned.
        data : Dataset
        rows : int, optional
            Fit only to the first so many.
        """
        X, y = data.X.iloc[:rows], data.y.iloc[:rows]
        groups = times = classes = None
        if get_metric(model.metric).supervised:
            held = self.rows(data).take(np.arange(len(y)))
            groups, times = held.groups, held.times
        if data.original is not None and data.task == "classification":
            # Corrections may have emptied a class that the costs or the threshold name.
            classes = data.original.y.unique().tolist()
        return self.calibrate(model.fit(X, y, progress, groups, times, classes), data)

    def calibrate(self, model: Model, data: Dataset) -> Model:
        """Have a regressor that was fitted on `data` measure its errors across groups or time."""
        if isinstance(model, KNNRegressor) and data.original is not None:
            model.intervals_ = self._original_intervals(model, data, data.original)
        elif isinstance(model, KNNRegressor):
            training = model.trained_.training
            held = self.rows(data).take(training.rows)
            if held.groups is not None:
                held = replace(held, groups=renumbered(held.groups, content_order(training)))
            if not held.are_independent:
                model.intervals_ = Intervals(model.trained_, k_folds(held, FOLDS))
        return model

    def _original_intervals(
        self, model: KNNRegressor, data: Dataset, original: Dataset
    ) -> Intervals:
        kept, X = data.X.index[: len(model.trained_.training)], original.X
        if len(kept) < len(data.X):
            X = X[X.index < data.X.index[len(kept)]]
        places = kept.get_indexer(X.index)
        if (is_dropped := places < 0).any():
            # A dropped row's error stays where the row was.
            places[is_dropped] = model.kneighbors(X[is_dropped], 1)[1][:, 0]
        before = self.fit(clone(model), original, rows=len(X))
        return CorrectedIntervals(model.trained_, before.intervals_, places)

    def one_split(self, data: Dataset) -> Split:
        """A single split in the same spirit: the last rows, whole groups, or else shuffled rows."""
        rows = self.rows(data)
        if self.scheme.shuffles or not rows.are_independent:
            return hold_out(rows, self.test_share, self.seed)
        return self.scheme.splits(self, rows)[-1]

    def inner_cv(self, rows: Rows) -> Any:
        """The `cv` for a search within some of the rows, such as one fold's training rows."""
        if not rows.are_independent:
            splits = k_folds(rows, _INNER_FOLDS, self.seed)
        else:
            splits = [] if self.scheme.shuffles else self.scheme.splits(self, rows)
        return Splits(splits, rows) if splits else "loo"

    def faults(self, data: Dataset) -> dict[str, str]:
        """What "auto" would respect in this data and this does not, each with a phrase such as
        "splits copies of a row". It may hold a column's name."""
        found = find_dependence(data)
        if found.rows.are_independent or self.method == "auto":
            return {}
        cv, every = self.cv(data), np.arange(len(data.y))
        folds = [Fold(None, every)] if isinstance(cv, LeaveOneOut) else [Fold(*s) for s in cv]
        phrases = {
            "copies": "splits copies of a row",
            "near-copies": "splits near-copies of a row",
            "groups": f"splits each {quoted(found.group_column)}",
            "time": f"trains on later values of {listed(found.time_columns)}",
            "order": "parts rows that follow each other",
        }
        return {name: phrases[name] for name in found.ignored_by(folds)}

    def describe(self, data: Dataset) -> str:
        """A phrase such as "5 shuffled folds". It may hold a column's name."""
        return self.scheme.describe(self, data)


def _independent(validation: Validation, data: Dataset) -> Rows:
    return Rows(len(data.y), pd.factorize(data.y)[0] if data.task == "classification" else None)


@dataclass(frozen=True)
class Scheme:
    label: str
    describe: Callable[[Validation, Dataset], str]
    splits: Callable[[Validation, Rows], Any]
    """A list of (train, test) positions, or scikit-learn's `LeaveOneOut`."""
    rows: Callable[[Validation, Dataset], Rows] = _independent
    """The classes, groups and times that `splits` is given."""
    shuffles: bool = False
    """Where rows have no groups or times, any other shuffled split would serve as well."""
    setting: str | None = "folds"
    """The field of `Validation` that sizes it, if any."""
    column_label: str | None = None
    """What to ask, if it takes a column."""
    without_column: str | None = None
    """What stands in for that column, if anything can."""
    suits: Callable[[Dataset], bool] = lambda data: True


def _folds(validation: Validation, rows: Rows) -> list[Split]:
    return k_folds(rows, validation.folds, validation.seed)


def _repeated(validation: Validation, rows: Rows) -> list[Split]:
    # The first run is the plain shuffled folds of the same seed.
    seeds = range(validation.seed, validation.seed + REPEATS)
    return [split for seed in seeds for split in k_folds(rows, validation.folds, seed)]


def _one_split(validation: Validation, rows: Rows) -> list[Split]:
    return [hold_out(rows, validation.test_share, validation.seed)]


def _by_group(validation: Validation, rows: Rows) -> list[Split]:
    splitter = GroupKFold(min(validation.folds, len(np.unique(np.asarray(rows.groups)))))
    return run_splitter(splitter, np.empty((rows.count, 0)), None, rows.groups)


def _in_file_order(validation: Validation, data: Dataset) -> Rows:
    return replace(_independent(validation, data), times=np.arange(len(data.y)))


def _in_blocks(validation: Validation, data: Dataset) -> Rows:
    if "series" not in data.measured:
        space = plain_space(read_training_data(data.X, data.y, data.task == "classification"))
        data.measured["series"] = Series.of(space.points, np.arange(len(data.y), dtype=float))
    series: Series = data.measured["series"]
    return series.in_blocks(_independent(validation, data), validation.folds)


def _in_time_order(validation: Validation, data: Dataset) -> Rows:
    if validation.column is None:
        return _in_file_order(validation, data)
    clock = _column(validation, data)
    if not pd.api.types.is_numeric_dtype(clock):
        clock = date_columns(clock.to_frame()).get(validation.column)
    if clock is None:
        raise KNNError(
            f"Column {validation.column!r} holds neither dates nor numbers. Pick another."
        )
    times: Ints = clock.rank(method="first", na_option="bottom").to_numpy(np.int64)
    return replace(_independent(validation, data), times=times)


def _in_groups(validation: Validation, data: Dataset) -> Rows:
    groups = pd.factorize(_column(validation, data), use_na_sentinel=False)[0]
    if groups.max() == 0:
        raise KNNError(f"Column {validation.column!r} has only one group. Pick another.")
    return replace(_independent(validation, data), groups=groups)


def _column(validation: Validation, data: Dataset) -> pd.Series:
    if validation.column not in data.table.frame.columns:
        raise KNNError(
            "Folds by group need a column that names the groups. Pick one."
            if validation.column is None
            else f"The table has no column {validation.column!r}. Pick one that it has."
        )
    return data.table.frame[validation.column].reindex(data.X.index)


def _describe_auto(validation: Validation, data: Dataset) -> str:
    found = find_dependence(data)
    if found.rows.are_independent:
        return f"{validation.folds} shuffled folds"
    kept = [] if found.group_column is None else [f"each {quoted(found.group_column)}"]
    if found.clumps is not None:
        kept.append("near-copies")
    elif found.copies is not None:
        kept.append("copies")
    said, order = "folds", found.time_columns or (found.order_column and [found.order_column])
    if found.series is not None:
        said += " of consecutive rows"
    if order:
        said += f" in order of {listed(order)}"
    elif found.kept.times is not None:
        said += " in file order"
    return f"{said} that keep {' and '.join(kept)} together" if kept else said


def _shares(validation: Validation) -> str:
    test = round(100 * validation.test_share)
    return f"{100 - test}/{test}"


SCHEMES: dict[str, Scheme] = {
    "auto": Scheme(
        "Automatic",
        _describe_auto,
        _folds,
        lambda v, data: find_dependence(data).rows_for(v.folds),
        shuffles=True,
    ),
    "folds": Scheme(
        "Shuffled folds", lambda v, _: f"{v.folds} shuffled folds", _folds, shuffles=True
    ),
    "repeated": Scheme(
        "Repeated folds",
        lambda v, _: f"{v.folds} shuffled folds, repeated {REPEATS} times",
        _repeated,
        shuffles=True,
    ),
    "loo": Scheme(
        "Leave-one-out",
        lambda *_: "leave-one-out",
        lambda *_: LeaveOneOut(),
        shuffles=True,
        setting=None,
    ),
    "split": Scheme(
        "One split, shuffled",
        lambda v, _: f"one shuffled {_shares(v)} split",
        _one_split,
        shuffles=True,
        setting="test_share",
    ),
    "ordered_split": Scheme(
        "One split, in file order",
        lambda v, _: f"one {_shares(v)} split in file order",
        _one_split,
        _in_file_order,
        setting="test_share",
    ),
    "time": Scheme(
        "Folds in time order",
        lambda v, _: (
            f"{v.folds} folds in {'file' if v.column is None else 'time'} order, "
            "each trained on the rows before it"
        ),
        _folds,
        _in_time_order,
        column_label="Time is given by",
        without_column="The file's order",
    ),
    "blocks": Scheme(
        "Blocks of consecutive rows",
        lambda v, _: f"{v.folds} folds of consecutive rows",
        _folds,
        _in_blocks,
    ),
    "groups": Scheme(
        "Folds by group",
        lambda v, _: f"up to {v.folds} folds that keep each {quoted(v.column)} together",
        _by_group,
        _in_groups,
        column_label="Keep rows together that share",
        # A generated set has no column but its features and its target.
        suits=lambda data: data.truth is None,
    ),
}
