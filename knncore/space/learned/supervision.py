"""What a supervised metric learns from, beside the features."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Supervision:
    """Each array has one entry a training row."""

    targets: np.ndarray
    """Numbers, or with `classify` the codes of classes."""
    classify: bool
    weights: Floats | None = None
    """The weight of each row's class."""
    groups: Ints | None = None
    """Rows with the same number stay on one side of every split."""
    times: Ints | None = None
    """Ranks in time. Held-out rows come after the training rows."""
