"""What the learned metric learns: a vector for each knot. A row's point is the sum of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from knncore.arrays import Floats
from knncore.errors import KNNError
from knncore.space.features import Features
from knncore.space.learned.kernels import sum_vectors
from knncore.space.learned.knots import Knots

_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class LearnedMap:
    """It names columns by position and levels by code, so it belongs with its table's schema."""

    knots: Knots
    vectors: Floats
    """One row a knot. The columns are the training points' principal axes, the widest first."""
    steps: int
    """The steps of training that were kept. At 0, no step helped on held-out rows."""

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
        return {**vars(self.knots), "vectors": self.vectors, "steps": np.array(self.steps)}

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
            raise KNNError("The stored learned metric is damaged. Fit the model again.")
        return cls(knots, vectors, int(arrays["steps"]))
