"""The studies of the Metrics, Bias and variance, and Dimensions pages, as the app calls them.

Run with `python -m benchmarks.studies`.
"""

from collections import deque
from collections.abc import Callable, Iterator

from benchmarks.sweeps import grid_search
from benchmarks.timing import Row, best_of, print_table
from knncore import KNNClassifier, KNNRegressor, load_dataset
from knncore.data import BUILT_IN
from knncore.studies.bias_variance import (
    estimated_decomposition,
    exact_decomposition,
    panels,
    redraws,
)
from knncore.studies.dimensions import concentration, hubs, intrinsic_dimension, noise_columns
from knncore.studies.label_noise import mislabelling
from knncore.studies.learning_curve import learning_curve
from knncore.studies.metrics.contributions import scaling_effect
from knncore.studies.metrics.leaderboard import leaderboard
from knncore.studies.metrics.side_by_side import side_by_side

SHARE_OF_BASELINE = 0.25


def rows(baseline_seconds: float, every_part: bool = False) -> Iterator[Row]:
    """A row for the study that each page opens on, or for each of its parts, on two data sets."""
    limit = SHARE_OF_BASELINE * baseline_seconds
    for name in ("toy", "california"):
        for page, parts in _studies(name).items():
            for part, study in list(parts.items())[: None if every_part else 1]:
                timed = best_of(study, runs=3, budget=1.0)
                share = f"{timed.seconds / baseline_seconds:.1%} of GridSearchCV's time"
                work = f"{page}: {part}, {BUILT_IN[name].title}"
                yield Row(work, f"under {limit:.1f} s", str(timed), timed.seconds < limit, share)


def _studies(name: str) -> dict[str, dict[str, Callable[[], object]]]:
    data, axes = load_dataset(name), BUILT_IN[name].axes or ()
    model, X, y = (
        (KNNClassifier if data.task == "classification" else KNNRegressor)(),
        data.X,
        data.y,
    )
    return {
        "Metrics": {
            "leaderboard": lambda: leaderboard(model, X, y),
            "side by side": lambda: side_by_side(model, data, axes, ("euclidean", "manhattan")),
            "scaling": lambda: scaling_effect(model, X, y),
        },
        "Bias and variance": {
            "three Ks": lambda: panels(model, data, axes),
            "many models": lambda: redraws(model, data, axes),
            "the split": lambda: deque(
                exact_decomposition(model, data)
                if data.truth
                else estimated_decomposition(model, X, y)
            ),
            "wrong labels": lambda: mislabelling(model, X, y),
            "learning curve": lambda: deque(learning_curve(model, X, y)),
        },
        "Dimensions": {
            "distances": lambda: concentration(model, X),
            "noise columns": lambda: deque(noise_columns(model, X, y)),
            "hubs": lambda: hubs(model, X),
            "intrinsic dimension": lambda: intrinsic_dimension(model, X),
        },
    }


if __name__ == "__main__":
    print_table(rows(grid_search().seconds, every_part=True))
