"""The sampling policy: how many rows each kind of work takes of a big table.

Work picks the budget for its purpose, lowers it with `affordable` if its cost grows with the
table's width, and draws that many rows with `sample`. A model that a user fits takes every row.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from knncore.arrays import Floats, Ints

MOST_FITTED_ROWS = 100_000
"""To learn from, or to count, once."""
MOST_REFITTED_ROWS = 25_000
"""To learn from, in a study that fits many models."""
TRIAL_ROWS = 200
"""To try parameters on, where any few rows will show whether they work."""

MOST_SCORED_ROWS = 25_000
"""Held-out rows, for the score that is quoted."""
QUICK_SCORED_ROWS = 8_000
"""Held-out rows, to compare many models. Half as many miss real differences on California."""

FINE_ESTIMATE_ROWS = 4_000
"""For a curve, whose neighbouring points must be told apart."""
ESTIMATE_ROWS = 2_000
"""For one figure, such as a rate to within about a percentage point."""
ROUGH_ESTIMATE_ROWS = 1_000
"""For a figure that is only a guide."""

MOST_POINTS_DRAWN = 3_000
"""In a picture that fills the page."""

MOST_CELLS = 2_000_000
"""In a sample of a wide table, unless that would leave it under `FEWEST_ROWS`."""
FEWEST_ROWS = 400


class _Table(Protocol):
    """`Features`, which belongs to a layer above this one."""

    @property
    def values(self) -> Floats: ...

    @property
    def blocks(self) -> Mapping[int, Any]: ...


def cells_per_row(features: _Table) -> float:
    """A table's width, in which a text column counts as the words of an average row."""
    rows, columns = features.values.shape
    return columns + sum(block.nnz for block in features.blocks.values()) / rows


def affordable(
    most: int, cost_per_row: float, budget: float = MOST_CELLS, fewest: int = FEWEST_ROWS
) -> int:
    """`most` rows or, if they would cost more than `budget`, fewer, down to `fewest`."""
    return int(min(most, max(fewest, budget / cost_per_row)))


def sample(rows: int, most: int, seed: int = 0) -> Ints:
    """All of `rows` positions, or a seeded sample of `most` of them, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
