"""Training data: rows with their targets, coded once for every fold and fit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import column_or_1d

from knncore.arrays import Ints
from knncore.data.formats import PLAIN, TableFormat
from knncore.data.schema import Schema, as_pandas, as_table, check_width
from knncore.errors import KNNError
from knncore.limits import MAX_CLASSES, MAX_MAGNITUDE
from knncore.space.features import Features, read_features
from knncore.space.learned.sample import content_keys, hashed_numbers
from knncore.space.transforms import tidy


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`targets` are numbers, or positions in `classes`. `rows` are positions in the X given,
    which had `given_rows` rows before those without a target were dropped."""

    features: Features
    targets: np.ndarray
    classes: np.ndarray | None
    rows: Ints
    given_rows: int
    groups: Ints | None = None
    """Rows with the same number, such as one person's, must stay on one side of any split."""
    times: Ints | None = None
    """Each row's rank in time, where held-out rows must come after the training rows."""

    def __len__(self) -> int:
        return len(self.targets)

    def with_groups(self, groups: Any, times: Any) -> "TrainingData":
        """With a group and a time for each of the given rows. Either may be None."""
        coded: dict[str, Any] = {}
        for name, values in (("groups", groups), ("times", times)):
            if values is None:
                continue
            if np.shape(values) != (self.given_rows,):
                raise KNNError(
                    f"X has {self.given_rows} rows, but {name} has {np.size(values)}. "
                    "Give one for each row."
                )
            codes = pd.factorize(np.asarray(values), sort=name == "times", use_na_sentinel=False)[0]
            coded[name] = codes[self.rows]
        return replace(self, **coded)

    def take(self, rows: Ints) -> "TrainingData":
        groups, times = (None if a is None else a[rows] for a in (self.groups, self.times))
        features, targets = self.features.take(rows), self.targets[rows]
        return TrainingData(
            features, targets, self.classes, self.rows[rows], self.given_rows, groups, times
        )


def read_training_data(
    X: Any, y: Any, classify: bool, like: Features | None = None
) -> TrainingData:
    """Check and code X and y, as `like` was if given. A row without a target is dropped."""
    table, targets = as_table(X), as_targets(y)
    if table.shape[0] != len(targets):
        raise KNNError(
            f"X has {table.shape[0]} rows, but y has {len(targets)}. Give one target a row."
        )
    given_rows = len(targets)
    rows = np.flatnonzero(~pd.isna(targets))
    if not len(rows):
        raise KNNError("Every target in y is missing (NaN). Give rows that have a target.")
    if len(rows) < given_rows:
        table = table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]
        targets = targets[rows]
    if targets.dtype == object:
        targets = pd.Series(targets, dtype=object).infer_objects().to_numpy()
    if targets.dtype.kind == "f" and (np.abs(targets, dtype=float) > MAX_MAGNITUDE).any():
        raise KNNError("The target y holds an infinite or vast value. Correct it, or empty it.")
    read = read_features if like is None else like.read
    if classify:
        classes, codes = _coded_labels(targets)
        return TrainingData(read(table), codes, classes, rows, given_rows)
    return TrainingData(read(table), _numbers(targets), None, rows, given_rows)


def without_targets(X: Any) -> TrainingData:
    """Rows that are only searched. Every target is 0."""
    features = read_features(X)
    rows = len(features)
    return TrainingData(features, np.zeros(rows), None, np.arange(rows), rows)


def as_targets(y: Any) -> np.ndarray:
    if y is None:
        raise KNNError("The model requires y to be passed, but the target y is None.")
    y = as_pandas(y)
    if isinstance(y, list | tuple):
        # Left to numpy, a missing value among words would become the word "nan".
        y = np.array(y, dtype=object)
    elif isinstance(y, pd.Series):
        y = y.astype(object).to_numpy() if y.hasnans else y.to_numpy()
    try:
        return column_or_1d(y, warn=True)
    except ValueError as error:
        raise KNNError(str(error)) from error


def stacked(earlier: Any, schema: Schema, X: Any, reader: str = "the model") -> Any:
    """A fitted model's rows and then X's, in one table whose columns keep their kinds."""
    later = as_table(X)
    if sparse.issparse(earlier) or sparse.issparse(later):
        check_width(later.shape[1], earlier.shape[1], reader)
        return tidy(sparse.vstack([tidy(earlier), tidy(later)]))
    places = schema.match(later.columns, reader, by_label=isinstance(X, pd.DataFrame))
    given, columns = TableFormat.of(earlier), {}
    for at, (name, own) in enumerate(earlier.items()):
        added, spelling = later.iloc[:, places[at]], given[name]
        is_declared = spelling != PLAIN or isinstance(own.dtype, pd.CategoricalDtype)
        # As in one fit on all rows, the kind of undeclared strings follows from all of them.
        is_open = own.dtype == added.dtype or own.dtype.kind in "Ob" or not own.count()
        if is_declared or not is_open:
            one = Schema.of(earlier.iloc[:, [at]])
            frames = earlier.iloc[:, [at]], later.iloc[:, [places[at]]].set_axis([name], axis=1)
            own, added = (one.read(each).frame().iloc[:, 0] for each in frames)
            given = replace(given, columns={**given.columns, **one.format.columns})
        columns[at] = pd.concat([own, added], ignore_index=True)
        if isinstance(own.dtype, pd.CategoricalDtype):
            order = own.cat.categories
            columns[at] = columns[at].astype("category")
            if own.cat.ordered:
                columns[at] = columns[at].cat.set_categories(order, ordered=True)
    table = pd.DataFrame(columns).set_axis(earlier.columns, axis=1)
    return given.attach(table.set_axis(earlier.index.append(later.index)))


def with_classes(training_data: TrainingData, labels: Any) -> TrainingData:
    """The same rows, coded among their own classes and these. Regression is left as it is."""
    if training_data.classes is None:
        return training_data
    every = pd.Series([*training_data.classes.tolist(), *labels], dtype=object)
    if every.hasnans:
        raise KNNError(f"classes holds a missing value: {labels!r}. Give labels only.")
    classes, codes = _coded_labels(every.infer_objects().to_numpy())
    if len(classes) == len(training_data.classes):
        return training_data
    return replace(training_data, targets=codes[training_data.targets], classes=classes)


def require_two_classes(training_data: TrainingData) -> None:
    if training_data.classes is not None and len(training_data.classes) < 2:
        raise KNNError(
            f"The target has only one class, {training_data.classes.tolist()[0]!r}, so there is "
            "nothing to tell apart. Add rows of another class, or pick another target."
        )


def _coded_labels(labels: np.ndarray) -> tuple[np.ndarray, Ints]:
    if labels.dtype.kind == "f" and (labels != np.round(labels)).any():
        example = labels[labels != np.round(labels)][0]
        raise KNNError(
            f"Unknown label type: the target is continuous, with values such as {example}. "
            "Use regression for it."
        )
    codes, seen = pd.factorize(labels)
    if len(seen) > MAX_CLASSES:
        raise KNNError(
            f"The target has {len(seen):,} classes, and the limit is {MAX_CLASSES}. "
            "Merge some, or use regression if they are numbers."
        )
    try:
        classes, places = np.unique(seen, return_inverse=True)
    except TypeError as error:
        raise KNNError("The labels mix words and numbers. Make them all of one kind.") from error
    return classes, places.astype(np.int16)[codes]


def _numbers(targets: np.ndarray) -> np.ndarray:
    try:
        return targets.astype(np.float64)
    except ValueError as error:
        raise KNNError(
            f"Regression needs numbers as its target ({error}). Use classification for labels."
        ) from error


def given_splits(training_data: TrainingData, pairs: Iterable[Any]) -> list[tuple[Ints, Ints]]:
    """As positions in the examples."""
    place, splits = places(training_data), []
    for pair in pairs:
        try:
            train, test = (place[np.asarray(rows)] for rows in pair)
        except IndexError as error:
            raise KNNError(
                f"A fold names no rows, or rows that X lacks ({error}). Mend it."
            ) from error
        splits.append((train[train >= 0], test[test >= 0]))
        if np.isin(splits[-1][1], train, kind="table").any():
            raise KNNError("A fold tests rows that it trains on, which flatters. Keep them apart.")
    if not splits:
        raise KNNError("cv gives no folds. Pass a list, since a generator can be read only once.")
    return splits


def places(training_data: TrainingData) -> Ints:
    """For each row of X, its position in the examples, or -1."""
    place = np.full(training_data.given_rows, -1, dtype=np.int32)
    place[training_data.rows] = np.arange(len(training_data))
    return place


def content_order(training_data: TrainingData) -> Ints:
    """The rows' positions, shuffled by a hash of their cells, whatever the order of the columns.

    Only full copies tie.
    """
    features = training_data.features
    positions = np.setdiff1d(np.arange(features.values.shape[1]), list(features.blocks))
    keys = content_keys(features, positions, training_data.targets)[0]
    for block in features.blocks.values():
        keys = keys + hashed_numbers(block @ np.random.default_rng(0).random(block.shape[1]))
    return np.argsort(keys, kind="stable")


def renumbered(groups: Ints, order: Ints) -> Ints:
    """The same groups, numbered from 0 as they first appear in `order`."""
    return pd.Index(pd.unique(groups[order])).get_indexer(groups)
