"""K too small, the best K, K too large, and a linear model: four pictures with their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knncore.data import Dataset
from knncore.evaluation.cv import make_context
from knncore.evaluation.estimates import Estimate
from knncore.evaluation.other_models import OtherModel
from knncore.evaluation.scores import Scoring
from knncore.evaluation.sweep import Sweep, sweep
from knncore.limits import MAX_K
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.studies.boundary.frames import boundary_frames, k_steps
from knncore.studies.boundary.pictures import (
    Backdrop,
    affordable_cells,
    backdrop,
    sketch_of_all_rows,
)
from knncore.studies.boundary.plane import make_plane


@dataclass(frozen=True, eq=False)
class Panels:
    """All four are models of the plane's axes alone, and so are the scores."""

    backdrop: Backdrop
    sweep: Sweep
    pictures: dict[int, np.ndarray]
    """By K: the sweep's smallest, best and largest, of which two may be the same."""
    linear_picture: np.ndarray
    linear: Estimate


def panels(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    cv: Any = 5,
    scoring: Scoring = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Panels:
    plane = make_plane(model, data, axes)
    sketched = sketch_of_all_rows(model, plane, data)
    examples, params = sketched.examples, sketched.trained.params
    context = make_context(model, plane.X, data.y, cv, scoring, seed=seed).with_training_rows()
    context = context.affordable(most_scored=4_000)
    largest = min(MAX_K, max(1, 2 * context.smallest_training(params) // 3))
    found = sweep(context, params, k_steps(largest), part(progress, 0, 3))

    ks, cells = sorted({1, found.best_k, largest}), affordable_cells(largest, 120)
    frames = boundary_frames(sketched, ks, cells, part(progress, 1, 3)).values
    # Two axes need no penalty, so this is plain least squares.
    linear = OtherModel("linear", context, params, ridge=1e-6)
    grid = sketched.rows_at(plane.grid(cells))
    return Panels(
        backdrop=backdrop(plane, data, examples.targets, examples.classes, cells),
        sweep=found,
        pictures=dict(zip(ks, frames.T, strict=True)),
        linear_picture=linear.predict(context.examples, grid).values[:, 0],
        linear=linear.evaluate(part(progress, 2, 3)),
    )
