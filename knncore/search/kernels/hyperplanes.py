"""LSH's hash: which side of each random hyperplane a point lies on."""

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Ints, Points
from knncore.search.kernels.backend.jit import kernel
from knncore.search.kernels.backend.simd import LANES, at_most
from knncore.search.kernels.product import ROWS_AT_ONCE, six_products
from knncore.space.transforms import middle
from knncore.threads import ordered_map

# Sparse columns are first added into this many, with random signs, which keeps angles roughly.
_FOLDED_WIDTH = 512
_CHUNK_VALUES = 500_000


class Hyperplanes:
    """For each table, one block of planes. The sides of `bits` of them make a bucket's code."""

    def __init__(self, points: Points, tables: int, bits: int, seed: int) -> None:
        random, width = np.random.default_rng(seed), points.shape[1]
        self.buckets = 1 << min(bits, LANES)
        self._fold: sparse.csr_array | None = None
        if isinstance(points, np.ndarray):
            self._centre = middle(points)
        else:
            signs, into = random.choice([-1.0, 1.0], width), random.permutation(width)
            entries = (signs, into % _FOLDED_WIDTH, np.arange(width + 1))
            self._fold = sparse.csr_array(entries, shape=(width, min(width, _FOLDED_WIDTH)))
            self._centre = np.zeros(self._fold.shape[1])
        self._normals = random.standard_normal((tables, len(self._centre), LANES), np.float32)

    def codes(self, points: Points) -> Ints:
        """Each point's bucket, as [table, point]."""
        size = points.shape[0]
        moved = points - self._centre if self._fold is None else (points @ self._fold).toarray()
        # Only the direction counts, and at this length it fits float32.
        peaks = np.abs(moved).max(axis=1, keepdims=True)
        rows = np.zeros((-(-size // ROWS_AT_ONCE) * ROWS_AT_ONCE, moved.shape[1]), np.float32)
        rows[:size] = moved / np.where(peaks == 0, 1, peaks)
        codes = np.empty((len(self._normals), len(rows)), np.uint16)
        _hash(self._normals, rows, self.buckets - 1, codes)
        return codes

    def codes_on_pool(self, points: Points) -> Ints:
        size, step = points.shape[0], max(1, _CHUNK_VALUES // max(len(self._centre), 2 * LANES))
        codes = np.empty((len(self._normals), size), np.uint16)

        def fill(start: int) -> None:
            part = points[start : start + step]
            codes[:, start : start + step] = self.codes(part)[:, : part.shape[0]]

        list(ordered_map(fill, range(0, size, step)))
        return codes


@kernel
def _hash(normals: Floats, rows: Floats, mask: int, codes: Ints) -> None:
    for table in range(len(normals)):
        for row in range(0, len(rows), ROWS_AT_ONCE):
            sides = six_products(normals, table, rows, row)
            for offset in range(ROWS_AT_ONCE):
                codes[table, row + offset] = at_most(sides[offset], 0.0) & mask
