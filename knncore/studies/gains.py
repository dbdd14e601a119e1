"""If the likeliest N rows of a file are picked, how many of the class will be among them?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri
from sklearn.isotonic import IsotonicRegression

from knncore.arrays import Floats, Ints
from knncore.evaluation.report import Report
from knncore.predict.estimators import KNNModel
from knncore.sampling import QUICK_SCORED_ROWS, sample

LEVEL = 0.9
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


@dataclass(frozen=True, eq=False)
class Gains:
    """The arrays have an entry for each N, from 1 to the file's rows."""

    order: Ints
    """The file's rows, the likeliest first. Equals stay in the file's order."""
    expected: Floats
    """How many of the first N are of the class, by what held-out rows of like rank were."""
    low: Floats
    high: Floats
    """The range that holds the true count with a chance of about `LEVEL`."""

    @property
    def total(self) -> float:
        return float(self.expected[-1])

    def by_chance(self, top: int) -> float:
        """What as many rows picked at random would hold."""
        return self.total * top / len(self.order)


def gains(model: KNNModel, report: Report, label: int, probabilities: Floats) -> Gains:
    """`probabilities` are the fitted model's for a file's rows, of the class at position `label`.
    `report` has the same model's held-out predictions.

    A row is judged by the held-out rows that rank as it would among the training rows. Their
    probabilities won't do, since a fold's model has fewer rows, and so is less sure.
    """
    assert report.probabilities is not None
    state, order = model.trained_, np.argsort(-probabilities, kind="stable")
    rows, k = sample(len(state.training), QUICK_SCORED_ROWS), min(model.n_neighbors, report.k)
    own = np.sort(state.predict_left_out(rows, [k], True).probabilities[:, 0, label].round(6))
    held_out = report.probabilities[:, label]
    rates = IsotonicRegression().fit(held_out, report.actual == label).predict(np.sort(held_out))

    # The held-out rows from `first` to `last` rank as this row does.
    below, up_to = (
        np.searchsorted(own, probabilities[order].round(6), side) / len(own) for side in _SIDES
    )
    first = np.minimum((below * len(rates)).astype(int), len(rates) - 1)
    last = np.maximum(np.ceil(up_to * len(rates)).astype(int), first + 1)
    running = np.r_[0, rates.cumsum()]
    expected = np.cumsum((running[last] - running[first]) / (last - first))
    # Two things vary: which rows turn out to be of the class, and the held-out rate itself.
    tops, measured = np.arange(1, len(order) + 1), len(rates) - first
    # Agresti and Coull's two added of each kind, or a rate of 0 or 1 would seem certain.
    rate = (expected / tops * measured + 2) / (measured + 4)
    half = ndtri((1 + LEVEL) / 2) * np.sqrt(rate * (1 - rate) * (tops + tops**2 / (measured + 4)))
    return Gains(order, expected, np.maximum(expected - half, 0), np.minimum(expected + half, tops))
