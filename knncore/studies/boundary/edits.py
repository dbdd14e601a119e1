"""Hand-made changes to the points of a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from knncore.arrays import Bools, Floats, Ints
from knncore.errors import KNNError
from knncore.predict.examples import Examples
from knncore.predict.tables import stacked
from knncore.studies.boundary.plane import Plane


@dataclass(frozen=True)
class Edit:
    """Add a training point at `spot`, remove `row`, or relabel it.

    `value` is a number, or a position in the classes. Added points take the row numbers after
    the table's, in order.
    """

    action: Literal["add", "remove", "relabel"]
    row: int = 0
    value: float = 0
    spot: tuple[float, float] = (0, 0)


@dataclass(frozen=True, eq=False)
class Edited:
    """The table's rows and then the added ones. Removed rows are in neither part."""

    X: pd.DataFrame
    spots: Floats
    targets: np.ndarray
    train: Ints
    test: Ints
    is_changed: Bools


def apply_edits(
    plane: Plane, examples: Examples, train: Ints, test: Ints, edits: Sequence[Edit]
) -> Edited:
    added = [edit for edit in edits if edit.action == "add"]
    X, spots, rows = plane.X, plane.spots, len(examples)
    if added:
        new_spots = np.array([edit.spot for edit in added], dtype=float)
        X, spots = stacked(X, plane.rows_at(new_spots)), np.vstack([spots, new_spots])
    targets = np.append(examples.targets, np.zeros(len(added), examples.targets.dtype))
    train = np.append(train, np.arange(rows, len(spots)))
    is_changed, is_kept = np.zeros(len(spots), dtype=bool), np.ones(len(spots), dtype=bool)

    for edit in edits:
        row = rows if edit.action == "add" else edit.row
        rows += edit.action == "add"
        is_known = examples.classes is None or edit.value in range(len(examples.classes))
        if not 0 <= row < rows or not is_known:
            raise KNNError("An edit names a row or a class that this data lacks. Clear the edits.")
        if edit.action == "remove":
            is_kept[row] = False
        else:
            targets[row], is_changed[row] = edit.value, True
    if not is_kept[train].any() or not is_kept[test].any():
        raise KNNError("The edits leave no training rows, or no test rows. Undo one.")
    return Edited(X, spots, targets, train[is_kept[train]], test[is_kept[test]], is_changed)
