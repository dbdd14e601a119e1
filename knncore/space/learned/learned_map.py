"""What the learned metric learns: a vector for each knot. A row's point is the sum of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import pairwise

import numpy as np

from knncore.arrays import Bools, Floats, Ints
from knncore.errors import KNNError
from knncore.space.encoders import trend_and_cycles, varying_cycles
from knncore.space.features import Features
from knncore.space.learned.forest import DAMAGED, Forest
from knncore.space.learned.kernels import sum_vectors
from knncore.space.learned.sample import level_keys

_MOST_PIECES = 12
_MOST_PIECES_IN_ALL = 2_048
_FARTHEST_DEVIATIONS = 6
_FEWEST_ROWS_OF_A_LEVEL = 3
_MOST_LEVELS_IN_ALL = 8_192
_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Knots:
    """Feature `i` is column `positions[i]`, and owns `values[starts[i]:starts[i + 1]]`.

    A number's knots are ascending quantiles, and a category's are the codes of its common levels.
    Each feature's last knot is NaN: a missing number, or a rare or unseen level.
    """

    positions: Ints
    is_category: Bools
    starts: Ints
    values: Floats

    def spans(self) -> list[slice]:
        """Each feature's part of `values`."""
        return [slice(*ends) for ends in pairwise(self.starts.tolist())]

    def only(self, feature: int) -> "Knots":
        """The knots of one feature."""
        own, values = slice(feature, feature + 1), self.values[slice(*self.starts[feature:][:2])]
        return Knots(self.positions[own], self.is_category[own], np.array([0, len(values)]), values)

    def locate(self, rows: Features) -> tuple[Ints, Floats]:
        """Rows by features: the knot at or below each cell, and the fraction to the next."""
        found = self.places(rows, np.float64)
        below = found.astype(np.int32)
        return below + self.starts[:-1].astype(np.int32), found - below

    def places(self, rows: Features, dtype: type = np.float32) -> np.ndarray:
        """Rows by features: each cell's place among its feature's knots, counted from 0.

        A number beyond the outer knots counts as the nearer of them. Trees split on these, which
        keep their digits in float32 whatever a column's units.
        """
        found: np.ndarray = np.empty((len(self.positions), len(rows)), dtype)
        for feature, span in enumerate(self.spans()):
            cells, known = rows.values[:, self.positions[feature]], self.values[span][:-1]
            if self.is_category[feature]:
                found[feature] = _level_numbers(cells, known)
            else:
                between = np.interp(cells, known, np.arange(len(known)))
                found[feature] = np.where(np.isnan(cells), len(known), between)
        return np.ascontiguousarray(found.T)


@dataclass(frozen=True, eq=False)
class LearnedMap:
    """It names columns by position and levels by code, so it belongs with its table's schema."""

    knots: Knots
    vectors: Floats
    """One row a knot. The columns are the training points' principal axes, the widest first."""
    steps: int
    """The steps of training that were kept. At 0, no step helped on held-out rows."""
    forest: Forest | None = None
    """For the forest metric. It splits on the `places` among the knots."""

    def transform(self, rows: Features) -> Floats:
        """Each row's point, which is the same to the last bit whatever rows come with it."""
        points = np.empty((len(rows), self.vectors.shape[1]))
        size = _BLOCK_CELLS // max(1, rows.values.shape[1])
        for start in range(0, len(rows), size):
            block = replace(rows, values=rows.values[start : start + size])
            points[start : start + size] = sum_vectors(self.vectors, *self.knots.locate(block))
        return points

    def contributions(self, rows: Features) -> Iterator[tuple[int, Floats]]:
        """Each feature's position, and the vector that it adds to each row's point."""
        for feature, span in enumerate(self.knots.spans()):
            located = self.knots.only(feature).locate(rows)
            yield int(self.knots.positions[feature]), sum_vectors(self.vectors[span], *located)

    def weighted(self, weights: Floats) -> "LearnedMap":
        """With each feature's vectors times the weight at its position."""
        factors = np.repeat(weights[self.knots.positions], np.diff(self.knots.starts))
        return replace(self, vectors=self.vectors * factors[:, None])

    def arrays(self) -> dict[str, np.ndarray]:
        """All of it, as arrays of numbers that `np.savez` can store."""
        own = {**vars(self.knots), "vectors": self.vectors, "steps": np.array(self.steps)}
        return own if self.forest is None else own | self.forest.arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "LearnedMap":
        knots = Knots(*(arrays[field.name] for field in fields(Knots)))
        # The compiled loop checks no bounds, so arrays from a file are checked here.
        vectors, sizes = np.ascontiguousarray(arrays["vectors"], np.float64), np.diff(knots.starts)
        if not (
            vectors.ndim == 2
            and knots.positions.shape == knots.is_category.shape == sizes.shape
            and knots.starts[0] == 0
            and knots.starts[-1] == len(knots.values) == len(vectors)
            and (sizes > np.where(knots.is_category, 0, 1)).all()
            and np.isfinite(np.delete(knots.values, knots.starts[1:] - 1)).all()
            and np.isfinite(vectors).all()
        ):
            raise KNNError(DAMAGED)
        return cls(knots, vectors, int(arrays["steps"]), Forest.from_arrays(arrays, len(sizes)))


class WithCycles:
    """Appends a sine and a cosine for each cycle of the dates at `positions`, named as they are.

    `sources` has, for every column, the position of the feature that it comes from.
    """

    def __init__(self, training: Features, positions: list[int]) -> None:
        schema = training.schema
        dates = (at for at in positions if schema.kinds[at] == "date")
        self._cycles = {at: varying_cycles(training.values[:, at]) for at in dates}
        added = [at for at, cycles in self._cycles.items() for _ in range(2 * len(cycles))]
        self.sources = np.array([*range(len(schema.names)), *added], dtype=np.int64)
        names = tuple(schema.names[at] for at in self.sources)
        self._schema = replace(schema, names=names, kinds=schema.kinds + ("date",) * len(added))

    def __call__(self, rows: Features) -> Features:
        if not self._cycles:
            return rows
        waves = [trend_and_cycles(rows.values[:, at], of)[1:] for at, of in self._cycles.items()]
        return replace(rows, schema=self._schema, values=np.vstack([rows.values.T, *waves]).T)


def fit_knots(rows: Features, positions: Ints) -> Knots:
    """Knots for the features at `positions`. A wide table has fewer for each, to bound the work."""
    is_category = np.array(rows.schema.kinds)[positions] == "category"
    pieces = min(_MOST_PIECES, _MOST_PIECES_IN_ALL // max(1, (~is_category).sum()))
    levels = _common_levels(rows, positions[is_category].tolist())
    each = [
        np.append(levels[at] if at in levels else _quantiles(rows.values[:, at], pieces), np.nan)
        for at in positions.tolist()
    ]
    starts = np.cumsum([0, *map(len, each)])
    return Knots(positions, is_category, starts, np.concatenate(each or [np.empty(0)]))


def standard_scores(numbers: Floats, reference: Floats) -> Floats:
    """By the mean and deviation of `reference`, without overflow. Zeros if that is constant."""
    if len(reference) == 0 or (width := np.ptp(reference)) == 0:
        return np.zeros(len(numbers))
    low = reference.min()
    unit = (reference - low) / width
    return ((numbers - low) / width - unit.mean()) / unit.std()


def _quantiles(column: Floats, pieces: int) -> Floats:
    numbers = column[~np.isnan(column)]
    if len(numbers) == 0:
        return np.zeros(1)
    usual = numbers[np.abs(standard_scores(numbers, numbers)) <= _FARTHEST_DEVIATIONS]
    # In a rare flag, the outliers are all that there is to learn from.
    numbers = usual if np.ptp(usual) > 0 else numbers
    return np.unique(np.quantile(numbers, np.linspace(0, 1, pieces + 1)))


def _common_levels(rows: Features, positions: list[int]) -> dict[int, Floats]:
    counted = {at: np.unique(rows.values[:, at], return_counts=True) for at in positions}
    counts = np.concatenate([counts for _, counts in counted.values()] or [np.empty(0, int)])
    fewest = _FEWEST_ROWS_OF_A_LEVEL
    if len(counts) > _MOST_LEVELS_IN_ALL:
        fewest = max(fewest, np.sort(counts)[-_MOST_LEVELS_IN_ALL - 1] + 1)
    levels = {}
    for at, (codes, counts) in counted.items():
        codes = codes[counts >= fewest]
        levels[at] = codes[np.argsort(level_keys(rows, at)[codes.astype(np.int64)])]
    return levels


def _level_numbers(cells: Floats, known: Floats) -> Ints:
    """Each cell's place among the known codes, or the place after them."""
    order = np.append(np.argsort(known), len(known))
    ascending = np.append(known, np.inf)[order]
    places = np.searchsorted(ascending, cells)
    return np.where(ascending[places] == cells, order[places], len(known))
