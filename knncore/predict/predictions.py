"""A model's predictions for many rows at many Ks."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """`values` is rows by Ks: numbers, or positions in the classes.

    For classes, `margins` is the winner's probability less the runner-up's or, with costs, the
    difference of their expected costs over the sum. `weighted_probabilities`, if asked for, is rows
    by Ks by classes, and includes any `class_weights`, which are rows by classes.
    """

    values: np.ndarray
    margins: np.ndarray | None = None
    weighted_probabilities: Floats | None = None
    class_weights: Floats | None = None

    @property
    def probabilities(self) -> Floats:
        """Without the class weights, which overstate the chance of a rare class."""
        assert self.weighted_probabilities is not None
        if self.class_weights is None:
            return self.weighted_probabilities
        votes = self.weighted_probabilities / self.class_weights[:, None]
        return votes / votes.sum(axis=2, keepdims=True)

    def take(self, rows: Ints | slice, columns: slice = slice(None)) -> "Predictions":
        """Some rows at some Ks."""
        arrays = (self.margins, self.weighted_probabilities)
        margins, weighted_probabilities = (
            None if array is None else array[rows, columns] for array in arrays
        )
        weights = None if self.class_weights is None else self.class_weights[rows]
        return Predictions(self.values[rows, columns], margins, weighted_probabilities, weights)
