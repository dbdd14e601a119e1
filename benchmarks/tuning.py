"""`tune` on California, against the time that GridSearchCV takes to choose K alone."""

from collections.abc import Iterator

from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks.sweeps import grid_search
from benchmarks.timing import Row, best_of, print_table
from knncore import KNNRegressor, load_dataset, tune

_MOST_RMSE = 0.44
_SPEED_UP = 5


def rows(grid_search_seconds: float) -> Iterator[Row]:
    data = load_dataset("california")
    X, X_test, y, y_test = train_test_split(data.X, data.y, test_size=0.3, random_state=0)
    ours = best_of(lambda: tune(KNNRegressor(), X, y), runs=3, budget=8)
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


def main() -> None:
    print_table(rows(grid_search().seconds))


if __name__ == "__main__":
    main()
