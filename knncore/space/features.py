"""A table's cells as plain arrays, read once so that every fold can take its rows cheaply."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from knncore.arrays import Floats, Ints
from knncore.data.dates import as_days, has_date_type
from knncore.data.schema import column_kinds
from knncore.errors import KNNError
from knncore.limits import MAX_MAGNITUDE, check_shape
from knncore.space.text.column import TextColumn, strings
from knncore.space.text.words import count_words
from knncore.space.transforms import tidy

MISSING_CATEGORY = -1
UNSEEN_CATEGORY = -2
SPARSE = "sparse"
"""The name and the kind of the one feature that a sparse matrix counts as."""


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns, and the codes for their categories and words.

    A code is only a name. What a fold learns of categories and words comes from its own rows.
    An ordered category has the kind "number": its label's place in `orders`.
    """

    names: tuple[Hashable, ...]
    kinds: tuple[str, ...]
    levels: dict[int, pd.Index] = field(default_factory=dict)
    orders: dict[int, pd.Index] = field(default_factory=dict)
    vocabularies: dict[int, pd.Index] = field(default_factory=dict)

    def read(self, table: pd.DataFrame | sparse.csr_array) -> "Features":
        """New rows, whose columns are in this schema's order."""
        if self.kinds == (SPARSE,):
            return _sparse_features(self, table)
        if sparse.issparse(table):
            table = pd.DataFrame(table.toarray())
        blocks = {
            at: count_words(strings(table.iloc[:, at]), vocabulary)[0]
            for at, vocabulary in self.vocabularies.items()
        }
        return Features(self, self._values(table), blocks, self._texts(table))

    def _texts(self, table: pd.DataFrame) -> dict[int, TextColumn]:
        return {at: TextColumn.of(table.iloc[:, at]) for at in self.vocabularies}

    def _values(self, table: pd.DataFrame) -> Floats:
        values = np.zeros(table.shape, order="F")
        for at, (kind, (_, column)) in enumerate(zip(self.kinds, table.items(), strict=True)):
            if at in self.orders:
                ranks = _coded(column, self.orders[at])
                values[:, at] = np.where(ranks < 0, np.nan, ranks)
            elif kind == "number":
                values[:, at] = _numbers(column, self.names[at])
            elif kind == "date":
                values[:, at] = read_days(column, self.names[at])
            elif kind == "category":
                values[:, at] = _coded(column, self.levels[at])
        return values


@dataclass(frozen=True, eq=False)
class Features:
    """`values` holds numbers and dates' days since 1970, with NaN where missing, and category
    codes. `blocks` holds the word counts of each text column, by its position."""

    schema: Schema
    values: Floats
    blocks: dict[int, sparse.csr_array] = field(default_factory=dict)
    texts: dict[int, TextColumn] = field(default_factory=dict)
    """The same text columns whole, to be placed by meaning."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Features":
        blocks = {at: block[rows] for at, block in self.blocks.items()}
        texts = {at: column.take(rows) for at, column in self.texts.items()}
        return Features(self.schema, self.values.T.take(rows, axis=1).T, blocks, texts)


def as_table(X: Any) -> pd.DataFrame | sparse.csr_array:
    """Whatever an estimator is given, as a frame or a sparse matrix of its own."""
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise KNNError(f"X has {len(X)} rows and {X.shape[1]} columns. Give at least one.")
        if not X.columns.is_unique:
            repeated = X.columns[X.columns.duplicated()][0]
            raise KNNError(f"Two columns are named {repeated!r}. Rename one.")
        return X.copy(deep=False)
    if isinstance(X, list | tuple):
        # Left to numpy, one word in a row would turn its numbers into words too.
        X = np.array(X, dtype=object)
    try:
        array = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    except ValueError as error:
        raise KNNError(str(error)) from error
    return tidy(array) if sparse.issparse(array) else pd.DataFrame(array).infer_objects()


def read_features(table: pd.DataFrame | sparse.csr_array) -> Features:
    """Type the columns of a table and code its cells."""
    if sparse.issparse(table):
        return _sparse_features(Schema((SPARSE,), (SPARSE,)), table)
    check_shape(*table.shape)
    kinds = list(column_kinds(table).values())
    schema = Schema(tuple(table.columns), tuple("number" if k == "ordered" else k for k in kinds))
    blocks = {}
    for at, kind in enumerate(kinds):
        if kind == "ordered":
            schema.orders[at] = _plain(table.iloc[:, at].cat.categories)
        elif kind == "category":
            schema.levels[at] = _plain(table.iloc[:, at].dropna().unique())
        elif kind == "text":
            counts, vocabulary = count_words(strings(table.iloc[:, at]))
            if len(vocabulary):
                blocks[at], schema.vocabularies[at] = counts, vocabulary
    return Features(schema, schema._values(table), blocks, schema._texts(table))


def _sparse_features(schema: Schema, table: Any) -> Features:
    matrix = tidy(table)
    if not (np.abs(matrix.data) <= MAX_MAGNITUDE).all():
        raise KNNError("The sparse matrix holds NaN or an infinite value. Remove it.")
    return Features(schema, np.zeros((matrix.shape[0], 1)), {0: matrix})


def _plain(levels: Any) -> pd.Index:
    return pd.Index(np.asarray(levels, dtype=object), dtype=object)


def _coded(column: pd.Series, levels: pd.Index) -> Ints:
    codes, seen = pd.factorize(column)
    return np.append(_codes(_plain(seen), levels), MISSING_CATEGORY)[codes]


def _codes(labels: pd.Index, levels: pd.Index) -> Ints:
    """Each label's place among the levels. A batch without the "3+" comes with 2 for "2"."""
    codes = levels.get_indexer(labels)
    if (unknown := codes < 0).any():
        spelled = {_spelling(level): code for code, level in enumerate(levels)}
        codes[unknown] = [spelled.get(_spelling(one), UNSEEN_CATEGORY) for one in labels[unknown]]
    return codes


def _spelling(label: object) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def read_days(column: pd.Series, name: Hashable) -> Floats:
    """From datetimes, from counts of days, or from dates written with the year first."""
    if column.dtype.kind in "iuf":
        return _numbers(column, name)
    days = as_days(column, day_first=False)
    if not has_date_type(column):
        is_read = days.notna() & column.astype("str").str.match(r"\d{4}\D")
        if len(unread := column[~is_read].dropna()):
            raise KNNError(
                f"Column {name!r} held dates in training, but here it holds {unread.iloc[0]!r}. "
                "Give datetimes, or write the dates as year-month-day."
            )
    return days.to_numpy(np.float64)


def _numbers(column: pd.Series, name: Hashable) -> Floats:
    try:
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except ValueError as error:
        raise KNNError(
            f"Column {name!r} held numbers in training, but not here ({error}). Correct that cell."
        ) from error
    too_large = np.abs(numbers) > MAX_MAGNITUDE
    if too_large.any():
        row = int(too_large.argmax())
        cause = "an infinite value" if np.isinf(numbers[row]) else f"a value over {MAX_MAGNITUDE:g}"
        raise KNNError(
            f"Column {name!r} has {cause} in row {row + 1} ({numbers[row]}). "
            "Correct it, or empty the cell."
        )
    return numbers
