"""`tune` on California, against the time that GridSearchCV takes to choose K alone, and on
series."""

from collections.abc import Iterator
from typing import Any

from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks.sweeps import grid_search
from benchmarks.timing import Row, best_of, print_table
from knncore import KNNClassifier, KNNRegressor, load_dataset, tune
from knncore.space.learned.cache import clear_learned_maps
from knncore.studies.tuning import Tuning

_MOST_RMSE = 0.44
_SPEED_UP = 5
_LEAST_SERIES_ACCURACY = 0.95


def _tune_afresh(*terms: Any) -> Tuning:
    """A repeat would otherwise find its maps and forests in the cache."""
    clear_learned_maps()
    return tune(*terms)


def rows(grid_search_seconds: float) -> Iterator[Row]:
    data = load_dataset("california")
    X, X_test, y, y_test = train_test_split(data.X, data.y, test_size=0.3, random_state=0)
    ours = best_of(lambda: _tune_afresh(KNNRegressor(), X, y), runs=3, budget=8)
    rmse = root_mean_squared_error(y_test, ours.result.model.fit(X, y).predict(X_test))
    ratio = grid_search_seconds / ours.seconds
    yield Row(
        "Tune California, 70/30",
        f"{_SPEED_UP}×, RMSE {_MOST_RMSE}",
        f"{ratio:.2f}×, RMSE {rmse:.4f}",
        ratio >= _SPEED_UP and rmse <= _MOST_RMSE,
        f"{ours} for {ours.result.evaluations} evaluations; "
        f"GridSearchCV {grid_search_seconds:.2f} s",
    )

    data = load_dataset("cbf", rows=1_000)
    X, X_test, y, y_test = train_test_split(data.X, data.y, test_size=0.3, random_state=0)
    ours = best_of(lambda: _tune_afresh(KNNClassifier(), X, y), runs=3, budget=8)
    model = ours.result.model.fit(X, y)
    accuracy = model.score(X_test, y_test)
    yield Row(
        "Tune 1,000 cylinders, bells and funnels, 70/30",
        f"accuracy {_LEAST_SERIES_ACCURACY}",
        f"accuracy {accuracy:.3f}",
        accuracy >= _LEAST_SERIES_ACCURACY,
        f"{ours}; {model.metric}, window {model.window:g}",
    )


def main() -> None:
    print_table(rows(grid_search().seconds))


if __name__ == "__main__":
    main()
