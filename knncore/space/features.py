"""Rows as plain arrays, read once so that every fold can take its own cheaply."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from knncore.arrays import Floats, Ints
from knncore.data.schema import Schema, TypedRows, as_table, check_width, read_training_rows
from knncore.errors import KNNError
from knncore.limits import MAX_MAGNITUDE
from knncore.space.text.column import TextColumn, strings
from knncore.space.text.words import count_words
from knncore.space.transforms import tidy

SPARSE = "sparse"
"""The name and the kind of the one feature that a sparse matrix counts as."""


@dataclass(frozen=True, eq=False)
class Features:
    """Typed rows, with their texts' words counted. The dicts are by a column's position.

    A code, or a word's number, is only a name. What a fold learns comes from its own rows.
    """

    schema: Schema
    values: Floats
    """As in `TypedRows`."""
    blocks: dict[int, sparse.csr_array] = field(default_factory=dict)
    """The word counts of each text column."""
    texts: dict[int, TextColumn] = field(default_factory=dict)
    """The same columns whole, to be placed by meaning or by characters."""
    vocabularies: dict[int, pd.Index] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Features":
        return replace(
            self,
            values=self.values.T.take(rows, axis=1).T,
            blocks={at: block[rows] for at, block in self.blocks.items()},
            texts={at: column.take(rows) for at, column in self.texts.items()},
        )

    def followed_by(self, other: "Features") -> "Features":
        """These rows, and then others that were read as they were."""
        return replace(
            self,
            values=np.asfortranarray(np.vstack([self.values, other.values])),
            blocks={a: tidy(sparse.vstack([b, other.blocks[a]])) for a, b in self.blocks.items()},
            texts={at: column.followed_by(other.texts[at]) for at, column in self.texts.items()},
        )

    def read(self, X: Any, reader: str = "the model") -> "Features":
        """New rows, read and coded as these were. X may already have been read by `schema`."""
        if self.schema.kinds == (SPARSE,):
            table = as_table(X)
            check_width(table.shape[1], self.blocks[0].shape[1], reader)
            return _sparse_features(table)
        typed = X if isinstance(X, TypedRows) else self.schema.read(X, reader=reader)
        blocks = {
            at: count_words(strings(typed.texts[at]), vocabulary)[0]
            for at, vocabulary in self.vocabularies.items()
        }
        texts = {at: TextColumn.of(typed.texts[at]) for at in blocks}
        return replace(self, values=typed.values, blocks=blocks, texts=texts)


def read_features(X: Any) -> Features:
    """Training rows, with the schema that is fitted to them."""
    if sparse.issparse(X):
        return _sparse_features(X)
    typed = read_training_rows(X)
    features = Features(typed.schema, typed.values)
    for at, column in typed.texts.items():
        counts, vocabulary = count_words(strings(column))
        if len(vocabulary):
            features.blocks[at], features.vocabularies[at] = counts, vocabulary
            features.texts[at] = TextColumn.of(column)
    return features


def _sparse_features(table: Any) -> Features:
    matrix = tidy(table)
    if not (np.abs(matrix.data) <= MAX_MAGNITUDE).all():
        raise KNNError("The sparse matrix holds NaN or an infinite value. Remove it.")
    return Features(Schema((SPARSE,), (SPARSE,)), np.zeros((matrix.shape[0], 1)), {0: matrix})
