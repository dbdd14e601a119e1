"""What each kind of feature learns from the training rows, and the columns it becomes.

An encoder leaves out the features that are constant in training, unless it is told to keep them.
"""

from typing import Protocol

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from knncore.arrays import Floats, Ints, Points
from knncore.data.marks import YES_AND_NO
from knncore.space.cycles import trend_and_cycles, varying_cycles
from knncore.space.features import SPARSE, Features, Schema
from knncore.space.scaling import SCALINGS
from knncore.space.text.words import renumbered

_MOST_SPELLINGS = 6


class Encoder(Protocol):
    sources: Ints
    """For each column that it makes, the position of the feature that the column comes from."""

    def __call__(self, rows: Features) -> Points: ...


class Numbers:
    """Missing values filled with the training mean, then scaled."""

    def __init__(
        self, training: Features, positions: Ints, scaling: str, keep_constant: bool = False
    ) -> None:
        columns = np.sort(training.values.T[positions], axis=1)
        if keep_constant:
            columns[np.isnan(columns[:, 0])] = 0
        kept = keep_constant | (np.fmax.reduce(columns, axis=1) > columns[:, 0])
        columns = columns[kept]
        self.sources = positions[kept]
        missing = np.isnan(columns)
        self.means = columns.mean(axis=1, where=~missing)
        if missing.any():
            columns = np.sort(np.where(missing, self.means[:, None], columns), axis=1)
        self.scale = SCALINGS[scaling if len(columns) else "none"].fit(columns)

    def __call__(self, rows: Features) -> Floats:
        numbers = rows.values.T[self.sources].T
        missing = np.isnan(numbers)
        return self.scale(np.where(missing, self.means, numbers) if missing.any() else numbers)


class Dates:
    """One date as its trend and its cycles, each column about as wide as a standard score.

    Like a category, it is the same under every scaling. A missing date gets each column's mean.
    """

    def __init__(self, training: Features, position: int) -> None:
        days = np.sort(training.values[:, position])
        days = days[~np.isnan(days)]
        self.position, self.cycles = position, varying_cycles(days)
        varies = len(days) > 0 and days[0] < days[-1]
        self.sources = np.full(1 + 2 * len(self.cycles) if varies else 0, position)
        if varies:
            self.means = trend_and_cycles(days, self.cycles).mean(axis=1)
            # One spread for all the waves, so that each circle stays round.
            self.spreads = np.append(days.std(), np.full(2 * len(self.cycles), np.sqrt(0.5)))

    def __call__(self, rows: Features) -> Floats:
        columns = trend_and_cycles(rows.values[:, self.position], self.cycles).T
        return np.nan_to_num((columns - self.means) / self.spreads)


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
        slots = np.searchsorted(self.seen, codes).clip(max=len(self.seen) - 1)
        slots[self.seen[slots] != codes] = len(self.seen)
        return sparse.csr_array(
            (np.ones(len(rows)), slots, np.arange(len(rows) + 1)),
            shape=(len(rows), len(self.sources)),
        )


class Presence:
    """1 where a number is neither zero nor missing."""

    def __init__(self, training: Features, positions: Ints) -> None:
        columns = np.nan_to_num(training.values.T[positions])
        self.sources = positions[np.ptp(columns, axis=1) > 0]

    def __call__(self, rows: Features) -> Floats:
        return (np.abs(rows.values.T[self.sources].T) > 0).astype(np.float64)


class YesOrNo:
    """Categories that `yes_codes` knows, each as one column: 1 for yes, and 0 for all else."""

    def __init__(self, training: Features, codes: dict[int, list[int]]) -> None:
        self.codes = {
            position: yes
            for position, yes in codes.items()
            if 0 < np.isin(training.values[:, position], yes).sum() < len(training)
        }
        self.sources: Ints = np.array(list(self.codes), dtype=np.int64)

    def __call__(self, rows: Features) -> Floats:
        is_yes = [np.isin(rows.values[:, position], yes) for position, yes in self.codes.items()]
        return np.column_stack(is_yes).astype(np.float64)


def yes_codes(schema: Schema, position: int) -> list[int] | None:
    """The codes that mean yes, if all of a category's values mean yes or no."""
    levels = schema.levels[position]
    if len(levels) > _MOST_SPELLINGS:
        return None
    words = [str(level).lower().removesuffix(".0") for level in levels]
    for yes, no in YES_AND_NO:
        if set(words) <= {yes, no}:
            return [code for code, word in enumerate(words) if word == yes]
    return None


class Words:
    """A text column as unit-length TF-IDF over the training rows' words, never scaled.

    A sparse matrix passes through as it is.
    """

    def __init__(self, training: Features, position: int) -> None:
        counts = training.blocks[position]
        self.position = position
        self.idf: Floats | None = None
        self.sources = np.full(counts.shape[1], position)
        if training.schema.kinds[position] != SPARSE:
            texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
            is_known = (texts_with > 0) & _rows_differ(counts)
            self.columns = np.where(is_known, np.cumsum(is_known) - 1, -1)
            self.idf = np.log((len(training) + 1) / (texts_with[is_known] + 1)) + 1
            self.sources = self.sources[is_known]

    def __call__(self, rows: Features) -> Points:
        counts = rows.blocks[self.position]
        if self.idf is None:
            return counts
        known = renumbered(counts, self.columns, len(self.idf))
        known.data *= self.idf[known.indices]
        return normalize(known, copy=False)


def _rows_differ(counts: sparse.csr_array) -> bool:
    rows = counts.shape[0]
    return bool(np.ptp(np.diff(counts.indptr))) or any(
        np.ptp(entries.reshape(rows, counts.nnz // rows), axis=0).any()
        for entries in (counts.indices, counts.data)
    )
