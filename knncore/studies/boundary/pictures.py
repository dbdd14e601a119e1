"""A model's answers over a plane at one K, and the rows to draw on top of them."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats
from knncore.data import Dataset
from knncore.evaluation.folds import sample
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.studies.boundary.frames import Sketch, boundary_frames, sketch, value_range
from knncore.studies.boundary.plane import Axis, Plane, make_plane

_MOST_POINTS = 1_200
# Spots times neighbours that one study's pictures may cost.
_BUDGET = 4e6


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What all the pictures on one plane share. `spots` and `targets` are the rows drawn."""

    x: Axis
    y: Axis
    cells: int
    spots: Floats
    targets: np.ndarray
    classes: np.ndarray | None
    value_range: tuple[float, float]
    target: str
    rows: int
    is_components: bool
    is_whole: bool
    is_slice: bool


@dataclass(frozen=True, eq=False)
class Picture:
    """`values` has a number, or a position in the classes, for each spot of the plane's grid."""

    backdrop: Backdrop
    k: int
    values: np.ndarray


def affordable_cells(neighbours: int, finest: int = 160) -> int:
    """Cells along a side, where each spot costs this many neighbours."""
    return int(np.clip(np.sqrt(_BUDGET / neighbours), 60, finest))


def backdrop(
    plane: Plane, data: Dataset, targets: np.ndarray, classes: np.ndarray | None, cells: int
) -> Backdrop:
    """`targets` are the data's, coded as a model codes them."""
    drawn = sample(len(targets), _MOST_POINTS)
    return Backdrop(
        x=plane.x,
        y=plane.y,
        cells=cells,
        spots=plane.spots[drawn],
        targets=targets[drawn],
        classes=classes,
        value_range=value_range(targets),
        target=str(data.y.name),
        rows=len(targets),
        is_components=plane.is_components,
        is_whole=plane.is_whole,
        is_slice=plane.is_slice,
    )


def sketch_of_all_rows(model: KNNModel, plane: Plane, data: Dataset) -> Sketch:
    rows = np.arange(len(data.y))
    # A sketch must name test rows, though nothing here scores them.
    return sketch(model, plane, data.y, rows, rows[:1])


def picture(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    as_slice: bool = False,
    progress: Progress | None = None,
) -> Picture:
    """The model at its own K, trained on all rows: of the `axes` alone, or as a slice."""
    plane, k = make_plane(model, data, axes, as_slice), model.n_neighbors
    sketched, cells = sketch_of_all_rows(model, plane, data), affordable_cells(k)
    values = boundary_frames(sketched, [k], cells, progress).values[:, 0]
    examples = sketched.examples
    return Picture(backdrop(plane, data, examples.targets, examples.classes, cells), k, values)
