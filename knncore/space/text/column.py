"""A text column, which is embedded or cut into n-grams only when asked, once for all its folds."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.progress import Progress
from knncore.space.text.characters import count_ngrams
from knncore.space.text.model import text_model

TEXTS = ("words", "meaning", "characters")
"""The values of the estimators' `text`."""


def strings(column: pd.Series) -> list[str]:
    return column.astype("str").fillna("").tolist()


@dataclass(eq=False)
class _Source:
    """The whole column, and the vectors of those rows that have been embedded."""

    cells: pd.Series | None
    vectors: dict[int, np.ndarray] = field(default_factory=dict)
    model: str | None = None
    ngrams: tuple[sparse.csr_array, Ints] | None = None
    """As `count_ngrams` gives them, for all rows."""

    def all_cells(self) -> pd.Series:
        if self.cells is None:
            raise KNNError("These rows were copied without their texts. Fit the model again.")
        return self.cells

    def counted(self) -> tuple[sparse.csr_array, Ints]:
        self.ngrams = self.ngrams or count_ngrams(strings(self.all_cells()))
        return self.ngrams

    def __deepcopy__(self, memo: object) -> "_Source":
        return self

    def __getstate__(self) -> dict[str, Any]:
        # Another thread may be adding vectors.
        return {**vars(self), "vectors": dict(self.vectors)}


@dataclass(frozen=True, eq=False)
class TextColumn:
    """Some rows of a column."""

    source: _Source
    rows: Ints

    @classmethod
    def of(cls, cells: pd.Series) -> "TextColumn":
        return cls(_Source(cells), np.arange(len(cells)))

    def take(self, rows: Ints) -> "TextColumn":
        return replace(self, rows=self.rows[rows])

    def without_cells(self) -> "TextColumn":
        """With only the vectors and counts that it has by now."""
        return replace(self, source=replace(self.source, cells=None))

    def cells(self) -> pd.Series:
        return self.source.all_cells().iloc[self.rows]

    def ngrams(self) -> tuple[sparse.csr_array, Ints]:
        """These rows by the whole column's character n-grams, and those n-grams."""
        counts, ngrams = self.source.counted()
        return counts[self.rows], ngrams

    def followed_by(self, other: "TextColumn") -> "TextColumn":
        return TextColumn.of(pd.concat([self.cells(), other.cells()]))

    @property
    def is_embedded(self) -> bool:
        return all(row in self.source.vectors for row in self.rows.tolist())

    def embed(self, progress: Progress | None = None) -> str | None:
        """Embed the rows that have no vector yet. Returns the model's fingerprint."""
        source = self.source
        if missing := [row for row in self.rows.tolist() if row not in source.vectors]:
            texts = strings(replace(self, rows=np.array(missing)).cells())
            model = text_model()
            source.vectors.update(zip(missing, model.embed(texts, progress), strict=True))
            source.model = model.fingerprint
        return source.model

    def vectors(self) -> Floats:
        self.embed()
        return np.array([self.source.vectors[row] for row in self.rows.tolist()], np.float64)
