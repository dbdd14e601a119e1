"""The values of each feature that get a vector of their own, and where a cell lies among them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from knncore.arrays import Bools, Floats, Ints
from knncore.space.features import Features
from knncore.space.learned.sample import level_keys

_MOST_PIECES = 12
_MOST_PIECES_IN_ALL = 2_048
_FARTHEST_DEVIATIONS = 6
_FEWEST_ROWS_OF_A_LEVEL = 3
_MOST_LEVELS_IN_ALL = 8_192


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
        """Rows by features: the knot at or below each cell, and the share of the way to the next.

        A number beyond the outer knots counts as the nearer of them.
        """
        found = np.empty((len(self.positions), len(rows)))
        for feature, span in enumerate(self.spans()):
            cells, known = rows.values[:, self.positions[feature]], self.values[span][:-1]
            if self.is_category[feature]:
                found[feature] = _level_numbers(cells, known)
            else:
                between = np.interp(cells, known, np.arange(len(known)))
                found[feature] = np.where(np.isnan(cells), len(known), between)
        found = np.ascontiguousarray(found.T)
        below = found.astype(np.int32)
        return below + self.starts[:-1].astype(np.int32), found - below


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
