"""Seeded points of any size to time searches on."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.space.transforms import tidy

WORDS_A_ROW = 20
_CLUSTERS = 200
_CLUSTER_SPREAD = 0.5
_STOP_WORDS = 30


def even(rows: int, dimensions: int, random: np.random.Generator) -> Floats:
    """Uniform in a cube: no structure for an index to use."""
    return random.random((rows, dimensions))


def clusters(rows: int, dimensions: int, random: np.random.Generator) -> Floats:
    centres = random.standard_normal((_CLUSTERS, dimensions))
    points = random.normal(scale=_CLUSTER_SPREAD, size=(rows, dimensions))
    points += centres[random.integers(_CLUSTERS, size=rows)]
    return points


def words(rows: int, dimensions: int, random: np.random.Generator) -> sparse.csr_array:
    """Word counts by Zipf's law, without the stop words. Half of a row's words follow its topic."""
    reach = (dimensions + _STOP_WORDS) / _STOP_WORDS
    ranks = (_STOP_WORDS * (reach ** random.random((rows, WORDS_A_ROW)) - 1)).astype(np.int32)
    topics = random.integers(dimensions, size=_CLUSTERS)
    ranks[:, ::2] += topics[random.integers(_CLUSTERS, size=(rows, 1))]
    entries = np.ones(ranks.size), ranks.ravel() % dimensions, WORDS_A_ROW * np.arange(rows + 1)
    return tidy(sparse.csr_array(entries, shape=(rows, dimensions)))


KINDS: dict[str, Callable[[int, int, np.random.Generator], Points]] = {
    "even": even,
    "clusters": clusters,
    "words": words,
}


def sides(points: Points, random: np.random.Generator) -> Ints:
    """Two even classes, on either side of a random plane."""
    heights = points @ random.standard_normal(points.shape[1])
    return (heights > np.median(heights)).astype(np.int64)
