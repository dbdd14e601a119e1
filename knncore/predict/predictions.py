"""A model's predictions for many rows at many Ks."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """`values` is rows by Ks: numbers, or positions in the classes.

    For classes, `leads` is the winner's share of the vote less the runner-up's, and `shares`,
    if asked for, is rows by Ks by classes.
    """

    values: np.ndarray
    leads: np.ndarray | None = None
    shares: Floats | None = None

    def take(self, rows: Ints | slice, columns: Ints | slice = slice(None)) -> "Predictions":
        """Some rows at some Ks. Two index arrays pair up, as in numpy."""
        arrays = (self.leads, self.shares)
        leads, shares = (None if array is None else array[rows, columns] for array in arrays)
        return Predictions(self.values[rows, columns], leads, shares)
