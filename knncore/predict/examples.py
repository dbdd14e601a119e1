"""Rows with their targets, read once into the form that models train on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from knncore.arrays import Ints
from knncore.errors import KNNError
from knncore.limits import MAX_CLASSES, MAX_MAGNITUDE
from knncore.space.features import Features, Schema, as_table, read_features


@dataclass(frozen=True, eq=False)
class Examples:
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

    def arranged(self, groups: Any, times: Any) -> "Examples":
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

    def take(self, rows: Ints) -> "Examples":
        groups, times = (None if a is None else a[rows] for a in (self.groups, self.times))
        features, targets = self.features.take(rows), self.targets[rows]
        return Examples(
            features, targets, self.classes, self.rows[rows], self.given_rows, groups, times
        )


def read_examples(X: Any, y: Any, classify: bool, schema: Schema | None = None) -> Examples:
    """Check and code X and y, as `schema` does if given. A row without a target is dropped."""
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
    read = read_features if schema is None else schema.read
    if classify:
        classes, codes = _coded_labels(targets)
        return Examples(read(table), codes, classes, rows, given_rows)
    return Examples(read(table), _numbers(targets), None, rows, given_rows)


def without_targets(X: Any) -> Examples:
    """Rows that are only searched. Every target is 0."""
    features = read_features(as_table(X))
    rows = len(features)
    return Examples(features, np.zeros(rows), None, np.arange(rows), rows)


def as_targets(y: Any) -> np.ndarray:
    if y is None:
        raise KNNError("The model requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple):
        # Left to numpy, a missing value among words would become the word "nan".
        y = np.array(y, dtype=object)
    elif isinstance(y, pd.Series):
        y = y.astype(object).to_numpy() if y.hasnans else y.to_numpy()
    try:
        return column_or_1d(y, warn=True)
    except ValueError as error:
        raise KNNError(str(error)) from error


def with_classes(examples: Examples, labels: Any) -> Examples:
    """The same rows, coded among their own classes and these. Regression is left as it is."""
    if examples.classes is None:
        return examples
    every = pd.Series([*examples.classes.tolist(), *labels], dtype=object)
    if every.hasnans:
        raise KNNError(f"classes holds a missing value: {labels!r}. Give labels only.")
    classes, codes = _coded_labels(every.infer_objects().to_numpy())
    if len(classes) == len(examples.classes):
        return examples
    return replace(examples, targets=codes[examples.targets], classes=classes)


def require_two_classes(examples: Examples) -> None:
    if examples.classes is not None and len(examples.classes) < 2:
        raise KNNError(
            f"The target has only one class, {examples.classes.tolist()[0]!r}, so there is "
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
