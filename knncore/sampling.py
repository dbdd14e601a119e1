"""Seeded samples that keep the time of a study bounded on a big table."""

import numpy as np

from knncore.arrays import Ints

MOST_SCORED_ROWS = 25_000
"""The app scores a bigger table on a sample of its held-out rows. Models train on all."""


def sample(rows: int, most: int, seed: int = 0) -> Ints:
    """All of `rows` positions, or a seeded sample of `most` of them, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
