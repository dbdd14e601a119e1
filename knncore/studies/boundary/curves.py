"""The full model's score at every K of a picture, and that of two axes alone on the same folds."""

from collections.abc import Sequence

from knncore.data import Dataset
from knncore.evaluation.estimates import compare
from knncore.evaluation.sampling import MOST_SCORED_ROWS
from knncore.evaluation.scores import Scoring
from knncore.evaluation.sweep import Sweep, sweep_k
from knncore.evaluation.validation import Validation
from knncore.predict.estimators import KNNModel
from knncore.progress import Progress
from knncore.studies.boundary.plane import make_plane


def curve(
    model: KNNModel,
    data: Dataset,
    validation: Validation,
    scoring: Scoring,
    ks: Sequence[int],
    axes: tuple[str, ...] | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Of the full model or, with `axes` as `make_plane` takes them, of those alone."""
    X = data.X
    if axes is not None:
        plane = make_plane(model, data, axes, train=validation.one_split(data)[0])
        model, X = plane.adapted(model), plane.X
    return sweep_k(
        model,
        X,
        data.y,
        ks,
        validation.cv(data),
        scoring,
        seed=validation.seed,
        training_scores=axes is None,
        max_scored_rows=MOST_SCORED_ROWS,
        progress=progress,
    )


def axes_clearly_lose(alone: Sweep, full: Sweep) -> bool:
    """Each at the K that suits it, so that the answer holds while K moves."""
    return compare(alone.expected, full.expected).is_worse
