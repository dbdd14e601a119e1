"""What mistakes cost, and the class of least expected cost."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.data.wording import listed
from knncore.errors import KNNError

Costs = Mapping[tuple[Any, Any], float]
"""The cost of each (actual, predicted) pair of labels."""
Threshold = tuple[Any, float]
"""A label, and the share of the vote from which it is predicted."""

MAX_COST = 1e12
# A share of exactly the threshold counts, however it was rounded.
_JUST_UNDER = 1 - 1e-7


def class_position(label: Any, classes: np.ndarray, parameter: str) -> int:
    labels = classes.tolist()
    if label not in labels:
        raise KNNError(
            f"{parameter} names {label!r}, which is not a class. Use one of {listed(labels)}."
        )
    return labels.index(label)


def cost_matrix(costs: Costs | None, classes: np.ndarray) -> Floats:
    """Actual by predicted. Unless `costs` says otherwise, a mistake costs 1 and a hit nothing."""
    matrix = 1 - np.eye(len(classes))
    if costs is None:
        return matrix
    if not isinstance(costs, Mapping) or not all(_is_pair(pair) for pair in costs):
        raise KNNError(f"costs is {costs!r}. Give a dict of (actual, predicted) to a cost.")
    for pair, cost in costs.items():
        if not isinstance(cost, Real) or not 0 <= float(cost) <= MAX_COST:
            raise KNNError(f"The cost of {pair!r} is {cost!r}. Give 0 to {MAX_COST:g}.")
        actual, predicted = (class_position(label, classes, "costs") for label in pair)
        matrix[actual, predicted] = cost
    return matrix


def decision_matrix(
    costs: Costs | None, threshold: Threshold | None, classes: np.ndarray, counts: Ints
) -> Floats | None:
    """The costs that a model decides by, or None if the largest share wins.

    `counts` has each class's training rows. A threshold t is the rule of the costs 1 - t and t.
    """
    matrix = None if costs is None else cost_matrix(costs, classes)
    if threshold is None:
        return matrix
    if not _is_pair(threshold) or not isinstance(threshold[1], Real) or not 0 < threshold[1] <= 1:
        raise KNNError(
            f"threshold is {threshold!r}. Give a label and a share above 0 and up to 1, "
            "such as ('bad', 0.2)."
        )
    if (present := np.count_nonzero(counts)) > 2:
        raise KNNError(f"A threshold needs two classes, and there are {present}. Give costs.")
    flagged, share = class_position(threshold[0], classes, "threshold"), threshold[1] * _JUST_UNDER
    is_flagged = np.arange(len(classes)) == flagged
    return (
        np.outer(is_flagged, ~is_flagged) * (1 - share) + np.outer(~is_flagged, is_flagged) * share
    )


def cheapest_classes(probabilities: Floats, matrix: Floats, counts: Ints) -> Ints:
    """For shares along the last axis. A class whose count is 0 is never predicted."""
    return np.where(counts > 0, probabilities @ matrix, math.inf).argmin(axis=-1)


def reaches(probabilities: Floats, thresholds: Floats) -> np.ndarray:
    """Rows by thresholds: whether a model with that threshold predicts the class."""
    return probabilities[:, None] >= thresholds * _JUST_UNDER


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2
