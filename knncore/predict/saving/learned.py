"""What a fit learned beyond its rows, as plain arrays, so that loading repeats none of it."""

from typing import Any

import numpy as np

from knncore.predict.base import NeighborsBase
from knncore.predict.calibration import Calibration
from knncore.predict.estimators import KNNRegressor
from knncore.predict.intervals import Intervals
from knncore.progress import Progress
from knncore.space.learned.space import LearnedSpace


def stored_map(model: NeighborsBase) -> dict[str, np.ndarray] | None:
    """The learned metric, before any feature weights."""
    space = model.trained_.space
    return space.map.arrays() if isinstance(space, LearnedSpace) else None


def stored_intervals(model: NeighborsBase, progress: Progress | None) -> dict[str, Any] | None:
    """A regressor's held-out errors at its K, and the folds that any other K would use."""
    if not isinstance(model, KNNRegressor):
        return None
    calibration = model.intervals_.calibration(model.n_neighbors, progress)
    return {"splits": model.intervals_.splits, "calibration": calibration and vars(calibration)}


def restore_intervals(model: KNNRegressor, stored: dict[str, Any]) -> None:
    splits, calibrated = stored["splits"], None
    positions = [rows for split in splits or () for rows in split]
    if stored["calibration"] is not None:
        found = Calibration(**stored["calibration"])
        is_aligned = found.rows.shape == found.errors.shape == found.difficulties.shape
        if not is_aligned or not np.isfinite(found.errors).all():
            raise ValueError("its held-out errors don't match its rows")
        calibrated = model.n_neighbors, found
        positions.append(found.rows)
    every = np.arange(len(model.trained_.training))
    if not all(r.ndim == 1 and r.dtype.kind == "i" and np.isin(r, every).all() for r in positions):
        raise ValueError("its folds name rows that it lacks")
    model.intervals_ = Intervals(model.trained_, splits, calibrated)
