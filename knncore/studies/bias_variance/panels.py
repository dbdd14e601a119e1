"""K too small, the best K, K too large, and a linear model: four pictures with their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knncore.data import Dataset
from knncore.evaluation.context import make_trial
from knncore.evaluation.sweep import Sweep
from knncore.limits import MAX_K
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress, part
from knncore.studies.bias_variance.linear import linear_answers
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
    linear_score: float


def panels(
    model: KNNModel,
    data: Dataset,
    axes: tuple[str, ...],
    cv: Any = 5,
    scoring: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Panels:
    plane = make_plane(model, data, axes)
    sketched = sketch_of_all_rows(model, plane, data)
    examples, params = sketched.examples, sketched.trained.params
    trial = make_trial(examples, cv, scoring, seed, most_scored=4_000, needs_training_rows=True)
    largest = min(MAX_K, max(1, 2 * trial.folds.smallest_training // 3))
    sweep = trial.sweep(params, k_steps(largest), part(progress, 0, 3))

    ks, cells = sorted({1, sweep.best_k, largest}), affordable_cells(largest, 120)
    frames = boundary_frames(sketched, ks, cells, part(progress, 1, 3)).values
    linear_scores = []
    for step, fold in enumerate(trial.folds.folds):
        assert fold.train is not None
        test = trial.examples.take(fold.test)
        answers = linear_answers(params, trial.examples.take(fold.train), test.features)
        linear_scores.append(trial.score.measure(test.targets, answers)[0])
        part(progress, 2, 3)(step / len(trial.folds))
    grid = sketched.rows_at(plane.grid(cells))
    return Panels(
        backdrop=backdrop(plane, data, examples.targets, examples.classes, cells),
        sweep=sweep,
        pictures=dict(zip(ks, frames.T, strict=True)),
        linear_picture=linear_answers(params, trial.examples, grid).values[:, 0],
        linear_score=float(np.mean(linear_scores)),
    )
