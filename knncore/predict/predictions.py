"""A model's predictions for many rows at many Ks."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """`values` is rows by Ks: numbers, or positions in the classes.

    For classes, `leads` is the winner's share of the vote less the runner-up's or, with costs, the
    difference of their expected costs over the sum. `shares`, if asked for, is rows by Ks by
    classes. `class_weights` is rows by classes, where there are weights in those shares.
    """

    values: np.ndarray
    leads: np.ndarray | None = None
    shares: Floats | None = None
    class_weights: Floats | None = None

    @property
    def probabilities(self) -> Floats:
        """The shares without class weights, which overstate the chance of a rare class."""
        assert self.shares is not None
        if self.class_weights is None:
            return self.shares
        votes = self.shares / self.class_weights[:, None]
        return votes / votes.sum(axis=2, keepdims=True)

    def take(self, rows: Ints | slice, columns: slice = slice(None)) -> "Predictions":
        """Some rows at some Ks."""
        arrays = (self.leads, self.shares)
        leads, shares = (None if array is None else array[rows, columns] for array in arrays)
        weights = None if self.class_weights is None else self.class_weights[rows]
        return Predictions(self.values[rows, columns], leads, shares, weights)
