"""A model's predictions for many rows at many Ks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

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

    def among(self, own: Any, classes: np.ndarray) -> "Predictions":
        """Coded among `classes`, which hold the model's `own` and others that get no vote."""
        if len(own) == len(classes):
            return self
        places = pd.Index(classes).get_indexer(own)

        def widened(by_class: Floats | None, others: float) -> Floats | None:
            if by_class is None:
                return None
            wide = np.full((*by_class.shape[:-1], len(classes)), others)
            wide[..., places] = by_class
            return wide

        probabilities = widened(self.weighted_probabilities, 0.0)
        weights = widened(self.class_weights, 1.0)
        return Predictions(places[self.values], self.margins, probabilities, weights)

    def take(self, rows: Ints | slice, columns: slice = slice(None)) -> "Predictions":
        """Some rows at some Ks."""
        arrays = (self.margins, self.weighted_probabilities)
        margins, weighted_probabilities = (
            None if array is None else array[rows, columns] for array in arrays
        )
        weights = None if self.class_weights is None else self.class_weights[rows]
        return Predictions(self.values[rows, columns], margins, weighted_probabilities, weights)
