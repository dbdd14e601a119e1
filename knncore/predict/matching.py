"""Tells rows that are the same thing from rows that are merely near, by their distances alone."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import false_discovery_control

from knncore.arrays import Floats, Ints
from knncore.space.geometry import TIE_TOLERANCE

NEIGHBOURS = 24
"""How many distances `propose_cut` needs for each row."""

_LARGEST_CLUMP = 9
_FALSE_DISCOVERIES = 0.05
# A wrong match goes unseen into a joined table, while a missed one shows as a gap.
_COST_OF_A_FALSE_MATCH = 2
_CUTS_TRIED = 400
_MOST_SLACK = 1.5


def propose_cut(distances: Floats, strangers: Floats, is_one_table: bool) -> float:
    """The distance up to which a row's nearest is best taken for a match. 0 if none stands out.

    `distances` is rows by their nearest distinct candidates, ascending. `strangers` has the
    distances to the nearest candidate from any rows that are known to have no match. Within one
    table, every row within the cut is joined and not only the nearest, so a row that has a true
    match can have a false one too.

    Where rows lie near each other by chance, j·log(d[j+1] / d[j]) is exponential with one mean for
    every j (Levina and Bickel, 2004). A row stands out if one of its first gaps is far larger than
    its later ones. The distance after that gap is what the row would have had with no match, so
    such distances tell how many chance neighbours each cut would let in.
    """
    distances = distances[distances[:, -1] > 0] if distances.size else distances
    if not len(distances) or (first := min(_LARGEST_CLUMP, (distances.shape[1] - 1) // 2)) < 1:
        return 0.0
    logs = np.log(np.maximum(distances, 1e-12 * distances[:, -1:]))
    gaps = np.diff(logs, axis=1) * np.arange(1, distances.shape[1])
    later, count = gaps[:, first:].sum(axis=1), gaps.shape[1] - first
    # Rows that tie have no gaps, beside which any other would look vast.
    usual = max(np.median(later), later.mean() / 2, 1e-9)
    dimensions, later = 2 * count / (later + usual), np.maximum(later, usual)
    # Larger clumps are rarer than pairs, so they must stand out more.
    priors = 1 / np.arange(1, first + 1) ** 2
    chances = (1 + gaps[:, :first] / later[:, None]) ** -count * (priors.sum() / priors)
    stands_out = false_discovery_control(chances.min(axis=1).clip(max=1)) <= _FALSE_DISCOVERIES
    if not stands_out.any():
        return 0.0

    rows, last = np.arange(len(distances)), chances.argmin(axis=1) * stands_out
    nearest, after = distances[rows, last], distances[rows, last + 1]
    ends = np.quantile(nearest, np.linspace(0, 1, _CUTS_TRIED), method="lower")
    own = np.quantile(nearest[stands_out], np.linspace(0, 1, _CUTS_TRIED), method="lower")
    cuts = np.unique(np.r_[0, ends, own])
    found = np.searchsorted(np.sort(nearest), cuts, "right")
    # The share of rows with no match whose nearest would lie within each cut.
    others = ~stands_out
    second_matches = np.searchsorted(np.sort(after[stands_out]), cuts, "right")
    by_chance = second_matches + np.array(
        [_within(cut, distances[others, 1], dimensions[others]) for cut in cuts]
    )
    measured = np.searchsorted(np.sort(strangers), cuts, "right") / max(len(strangers), 1)
    by_chance = np.maximum(by_chance / len(distances), measured)
    # Half of those rows lie past the median, where hardly any match does (Storey, 2002).
    middle = min(int(np.searchsorted(by_chance, 0.5)), len(cuts) - 1)
    unmatched = (len(distances) - found[middle] + 1) / max(1 - by_chance[middle], 1e-9)
    at_risk = len(distances) if is_one_table else min(unmatched, len(distances))
    gains = found - (1 + _COST_OF_A_FALSE_MATCH) * at_risk * by_chance
    best = cuts[np.argmax(gains[: middle + 1])]
    # Any cut before the next row gives the same matches, and one between them is the safest.
    following = nearest[nearest > best].min(initial=_MOST_SLACK * best)
    return float(np.sqrt(best * following))


def _within(cut: float, runners_up: Floats, dimensions: Floats) -> float:
    """How many of these rows' nearest would lie within the cut by chance."""
    return float((np.minimum(cut / np.maximum(runners_up, 1e-300), 1) ** dimensions).sum())


@dataclass(frozen=True, eq=False)
class Matches:
    """The best training row for each query. The arrays have an entry a query."""

    rows: Ints
    """Positions in the training X. Of rows that are copies, the first."""
    distances: Floats
    runner_up_distances: Floats
    """To the next best distinct row. Infinite if there is none."""
    cut: float
    """The proposed greatest distance of a true match."""

    def is_match(self, cut: float | None = None) -> np.ndarray:
        return self.distances <= (self.cut if cut is None else cut) * (1 + TIE_TOLERANCE)
