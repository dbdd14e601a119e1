"""Encoders: what each kind of feature learns from the training rows, and the columns it becomes.

An encoder leaves out the features that are constant in training, unless it is told to keep them.
An `Encoding` fits the encoders that a metric needs.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from knncore.arrays import Floats, Ints, Points
from knncore.data.schema import Schema
from knncore.data.table import YES_AND_NO
from knncore.data.wording import quoted
from knncore.errors import KNNError
from knncore.space.features import SPARSE, Features
from knncore.space.scaling import SCALINGS
from knncore.space.text.words import renumbered

# From this chance of a new n-gram, an unseen one counts in full.
_OFTEN_NEW = 0.05

Cycle: TypeAlias = Callable[[Floats], Floats]
"""From dates to turns of a circle."""

_DAYS_A_YEAR = 365.2425
_SHORTEST_MONTH = 28
_SECONDS_A_DAY = 86_400
# A category with more levels is no yes or no, however they are spelled.
_MOST_SPELLINGS = 6
# Past both of these, one-hot columns would take hundreds of megabytes and swamp the profile.
_MOST_PROFILE_LEVELS = 256
_MOST_PROFILE_CELLS = 5_000_000


class Encoder(Protocol):
    sources: Ints
    """For each column that it makes, the position of the feature that the column comes from."""

    def __call__(self, rows: Features) -> Points: ...


Encoding: TypeAlias = Callable[[Features, Floats, str], list[Encoder]]
"""From the training rows, the features' weights and the name of a scaling."""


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


def _of_year(days: Floats) -> Floats:
    return days / _DAYS_A_YEAR % 1


def _of_week(days: Floats) -> Floats:
    return np.floor(days) % 7 / 7


def _of_day(days: Floats) -> Floats:
    return days % 1


CYCLE_NAMES: dict[Cycle, str] = {_of_year: "month", _of_week: "weekday", _of_day: "hour"}


def varying_cycles(days: Floats) -> list[Cycle]:
    """Those of the month, the weekday and the hour that differ among some dates."""
    moments = np.rint(days[~np.isnan(days)] * _SECONDS_A_DAY).astype(np.int64)
    dates = np.unique(moments // _SECONDS_A_DAY)
    months = dates.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    # In a monthly or yearly series, the weekday is an accident of the calendar.
    has_weeks = (np.diff(dates) < _SHORTEST_MONTH).any()
    parts = {
        _of_year: months % 12,
        _of_week: dates % 7 * has_weeks,
        _of_day: moments // 3_600 % 24,
    }
    return [cycle for cycle, values in parts.items() if (values != values[:1]).any()]


def trend_and_cycles(days: Floats, cycles: Sequence[Cycle]) -> Floats:
    """Columns by rows: the days, then a sine and a cosine for each cycle."""
    angles = [2 * np.pi * cycle(days) for cycle in cycles]
    return np.array([days, *(wave(angle) for angle in angles for wave in (np.sin, np.cos))])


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

    def __init__(self, training: Features, position: int, keeps_unseen: bool = False) -> None:
        self.position = position
        counts = self._counts(training)
        self.idf: Floats | None = None
        self.sources = np.full(counts.shape[1], position)
        if training.schema.kinds[position] != SPARSE:
            texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
            is_known = ((texts_with > 0) | keeps_unseen) & _rows_differ(counts)
            self.columns = np.where(is_known, np.cumsum(is_known) - 1, -1)
            self.idf = np.log((len(training) + 1) / (texts_with[is_known] + 1)) + 1
            # In a large table an unseen term is a typo, and in a small one it is just new. The
            # share of terms that were seen once is the chance of a new one (Good, 1953).
            chance_of_new = np.count_nonzero(texts_with == 1) / max(counts.nnz, 1)
            self.idf[texts_with[is_known] == 0] *= min(1, chance_of_new / _OFTEN_NEW)
            self.sources = self.sources[is_known]

    def __call__(self, rows: Features) -> Points:
        counts = self._counts(rows)
        if self.idf is None:
            return counts
        known = renumbered(counts, self.columns, len(self.idf))
        known.data *= self.idf[known.indices]
        return normalize(known, copy=False)

    def _counts(self, rows: Features) -> sparse.csr_array:
        return rows.blocks[self.position]


class Characters(Words):
    """The same over the training rows' character n-grams, so that a misspelt word stays near.

    The n-grams that only `queries` have get columns too.
    """

    def __init__(self, training: Features, position: int, queries: Features | None = None) -> None:
        ngrams = training.texts[position].source.counted()[1]
        if queries is not None:
            ngrams = np.union1d(ngrams, queries.texts[position].source.counted()[1])
        self._ngrams = pd.Index(ngrams)
        super().__init__(training, position, keeps_unseen=queries is not None)

    def _counts(self, rows: Features) -> sparse.csr_array:
        counts, ngrams = rows.texts[self.position].ngrams()
        if np.array_equal(ngrams, self._ngrams):
            return counts
        return renumbered(counts, self._ngrams.get_indexer(ngrams), len(self._ngrams))


def _rows_differ(counts: sparse.csr_array) -> bool:
    rows = counts.shape[0]
    return bool(np.ptp(np.diff(counts.indptr))) or any(
        np.ptp(entries.reshape(rows, counts.nnz // rows), axis=0).any()
        for entries in (counts.indices, counts.data)
    )


def with_codes(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """A category is one column of codes."""
    numbers, categories = _positions(training, weights)
    codes = Codes(training, categories)
    return [Numbers(training, numbers, scaling), codes, *_dates_and_words(training, weights)]


def with_one_hot(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """A category has a column for each of its values."""
    numbers, categories = _positions(training, weights)
    one_hot = [OneHot(training, position) for position in categories.tolist()]
    return [Numbers(training, numbers, scaling), *one_hot, *_dates_and_words(training, weights)]


def with_indicators(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """For metrics to which 0 means none: yes and no are 1 and 0, and other categories one-hot."""
    numbers, categories = _positions(training, weights)
    indicators = _indicators(training, categories)
    return [Numbers(training, numbers, scaling), *indicators, *_dates_and_words(training, weights)]


def as_profiles(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """As `with_indicators`, for metrics that centre each row, after which no cell is 0."""
    encoders = with_indicators(training, weights, scaling)
    one_hot = [encoder for encoder in encoders if isinstance(encoder, OneHot)]
    columns = sum(len(encoder.sources) for encoder in one_hot)
    if columns > _MOST_PROFILE_LEVELS and columns * len(training) > _MOST_PROFILE_CELLS:
        widest = max(one_hot, key=lambda encoder: len(encoder.sources))
        raise KNNError(
            f"Correlation and Spearman need a column for each category value, which makes "
            f"{columns * len(training):,} cells here, and the limit is {_MOST_PROFILE_CELLS:,}. "
            f"Leave {quoted(training.schema.names[widest.position])} out, or use cosine."
        )
    return encoders


def as_sets(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """As `with_indicators`, but a missing number is absent, where the mean would be present."""
    numbers, categories = _positions(training, weights)
    present = np.union1d(numbers, _dates(training, weights))
    indicators = _indicators(training, categories)
    return [Presence(training, present), *indicators, *_words(training, weights)]


def every_number(training: Features, weights: Floats, scaling: str) -> list[Encoder]:
    """For a function that reads columns by position: no number is dropped, and they come first."""
    numbers, _ = _positions(training, np.ones_like(weights))
    indicators = _indicators(training, _positions(training, weights)[1])
    kept = Numbers(training, numbers, scaling, keep_constant=True)
    return [kept, *indicators, *_dates_and_words(training, weights)]


def _positions(training: Features, weights: Floats) -> tuple[Ints, Ints]:
    """Of the numbers, and of the categories, that have any weight."""
    kinds = np.where(weights > 0, training.schema.kinds, "")
    return np.flatnonzero(kinds == "number"), np.flatnonzero(kinds == "category")


def _indicators(training: Features, categories: Ints) -> list[Encoder]:
    codes = {position: yes_codes(training.schema, position) for position in categories.tolist()}
    binary = {position: yes for position, yes in codes.items() if yes is not None}
    one_hot = [OneHot(training, position) for position in codes if position not in binary]
    return [YesOrNo(training, binary), *one_hot]


def _dates(training: Features, weights: Floats) -> Ints:
    return np.flatnonzero((np.array(training.schema.kinds) == "date") & (weights > 0))


def _dates_and_words(training: Features, weights: Floats) -> list[Encoder]:
    dates = [Dates(training, position) for position in _dates(training, weights).tolist()]
    return [*dates, *_words(training, weights)]


def _words(training: Features, weights: Floats) -> list[Encoder]:
    return [Words(training, position) for position in training.blocks if weights[position] > 0]
