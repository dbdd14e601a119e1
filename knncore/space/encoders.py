"""What each kind of feature learns from the training rows, and the columns it becomes.

A part leaves out the features that are constant in training. Its `sources` give, for each column
it makes, the position of the feature that the column comes from.
"""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from knncore.arrays import Floats, Ints, Points
from knncore.space.features import SPARSE, Features
from knncore.space.scaling import SCALINGS


class Numbers:
    """Gaps filled with the training mean, then scaled."""

    def __init__(self, training: Features, positions: Ints, scaling: str) -> None:
        columns = np.sort(training.values.T[positions], axis=1)
        varies = np.fmax.reduce(columns, axis=1) > columns[:, 0]
        columns = columns[varies]
        self.sources = positions[varies]
        gaps = np.isnan(columns)
        self.means = columns.mean(axis=1, where=~gaps)
        if gaps.any():
            columns = np.sort(np.where(gaps, self.means[:, None], columns), axis=1)
        self.scale = SCALINGS[scaling if len(columns) else "none"].fit(columns)

    def __call__(self, rows: Features) -> Floats:
        numbers = rows.values.T[self.sources].T
        gaps = np.isnan(numbers)
        return self.scale(np.where(gaps, self.means, numbers) if gaps.any() else numbers)


class Codes:
    """One column of codes for each category."""

    def __init__(self, training: Features, positions: Ints) -> None:
        self.sources = positions[np.ptp(training.values.T[positions], axis=1) > 0]

    def __call__(self, rows: Features) -> Floats:
        return rows.values.T[self.sources].T


class OneHot:
    """A column for each value of one category in training, and a last one for any other."""

    def __init__(self, training: Features, position: int) -> None:
        self.position = position
        self.seen = np.unique(training.values[:, position])
        self.sources = np.full(len(self.seen) + 1 if len(self.seen) > 1 else 0, position)

    def __call__(self, rows: Features) -> Points:
        codes = rows.values[:, self.position]
        places = np.searchsorted(self.seen, codes).clip(max=len(self.seen) - 1)
        places[self.seen[places] != codes] = len(self.seen)
        return sparse.csr_array(
            (np.ones(len(rows)), places, np.arange(len(rows) + 1)),
            shape=(len(rows), len(self.sources)),
        )


class Words:
    """A text column as unit-length TF-IDF over the training rows' words, never scaled.

    A sparse matrix passes through as it is.
    """

    def __init__(self, training: Features, position: int) -> None:
        counts = training.blocks[position]
        self.position = position
        self.words = np.arange(counts.shape[1])
        self.tfidf = None
        if training.schema.kinds[position] != SPARSE:
            varies = (counts.max(axis=0) - counts.min(axis=0)).sum() > 0
            self.words = np.unique(counts.indices) if varies else self.words[:0]
            if varies:
                self.tfidf = TfidfTransformer().fit(counts[:, self.words])
        self.sources = np.full(len(self.words), position)

    def __call__(self, rows: Features) -> Points:
        counts = rows.blocks[self.position]
        return counts if self.tfidf is None else self.tfidf.transform(counts[:, self.words])


Part = Numbers | Codes | OneHot | Words
