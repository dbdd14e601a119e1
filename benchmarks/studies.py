"""The studies of the Metrics, Bias and variance, and Dimensions pages, as the app calls them.

Run with `python -m benchmarks.studies`.
"""

from collections import deque
from collections.abc import Callable, Iterator
from time import perf_counter

from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import Row, best_of, print_table
from knncore import KNNClassifier, KNNRegressor, load_dataset
from knncore.data import BUILT_IN
from knncore.studies.bias_variance.decomposition import estimated_decomposition, exact_decomposition
from knncore.studies.bias_variance.learning import learning_curve
from knncore.studies.bias_variance.mislabelling import mislabelling
from knncore.studies.bias_variance.panels import panels
from knncore.studies.bias_variance.redraws import redraws
from knncore.studies.dimensions.bunching import bunching
from knncore.studies.dimensions.hubs import hubs
from knncore.studies.dimensions.intrinsic import intrinsic_dimension
from knncore.studies.dimensions.noise_columns import noise_columns
from knncore.studies.metrics.comparison import compare
from knncore.studies.metrics.leaderboard import leaderboard
from knncore.studies.metrics.scaling import scaling_effect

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
            "side by side": lambda: compare(model, data, axes, ("euclidean", "manhattan")),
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
            "distances": lambda: bunching(model, X),
            "noise columns": lambda: deque(noise_columns(model, X, y)),
            "hubs": lambda: hubs(model, X),
            "intrinsic dimension": lambda: intrinsic_dimension(model, X),
        },
    }


def _grid_search_seconds() -> float:
    """K from 1 to 50 over 5 folds of California. It is run once, since it takes so long."""
    data, folds = load_dataset("california"), KFold(5, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), KNeighborsRegressor())
    grid = {"kneighborsregressor__n_neighbors": range(1, 51)}
    search = GridSearchCV(pipeline, grid, scoring="neg_root_mean_squared_error", cv=folds, n_jobs=2)
    start = perf_counter()
    search.fit(data.X, data.y)
    return perf_counter() - start


def main() -> None:
    baseline = _grid_search_seconds()
    print(f"GridSearchCV on California: {baseline:.1f} s")
    print_table(rows(baseline, every_part=True))


if __name__ == "__main__":
    main()
