"""The learned metric: its error over gradient boosting's, and its time over that of `tune`."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error, zero_one_loss
from sklearn.model_selection import train_test_split

from benchmarks.timing import Row, best_of, print_table
from knncore import KNNClassifier, KNNRegressor, load_dataset, tune
from knncore.space.learned.cache import clear_learned_maps

_SHIPPED = ("california", "diabetes", "breast_cancer", "digits", "wine", "penguins")
_MOST_TIMES_TUNE = 3
# A table with fewer rows is split three times, to steady its error.
_SMALL = 2_000


def _tables() -> Iterator[tuple[str, pd.DataFrame, np.ndarray, bool]]:
    for name in _SHIPPED:
        data = load_dataset(name)
        yield name, data.X, data.y.to_numpy(), data.task == "classification"
    X, y = make_friedman1(3_000, n_features=20, noise=1, random_state=0)
    yield "friedman1", pd.DataFrame(X), y, False
    X, y = make_classification(3_000, 40, n_informative=6, n_classes=3, random_state=0)
    yield "clusters", pd.DataFrame(X), y, True


def _error_ratio(X: pd.DataFrame, y: np.ndarray, classify: bool) -> float:
    kind = KNNClassifier if classify else KNNRegressor
    booster = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    error = partial(zero_one_loss, normalize=False) if classify else root_mean_squared_error
    contenders = (
        (kind(50, metric="learned", weights="exponential"), X),
        (booster(random_state=0), pd.get_dummies(X, dtype=float)),
    )
    # Each starts with one mistake, because on an easy table neither may make any.
    totals = np.full(2, float(classify))
    for seed in range(3 if len(X) < _SMALL else 1):
        train, test = train_test_split(
            np.arange(len(X)), test_size=0.3, random_state=seed, stratify=y if classify else None
        )
        for at, (model, table) in enumerate(contenders):
            model.fit(table.iloc[train], y[train])
            totals[at] += error(y[test], model.predict(table.iloc[test]))
    return float(totals[0] / totals[1])


def rows() -> Iterator[Row]:
    ratios = {name: _error_ratio(X, y, classify) for name, X, y, classify in _tables()}
    mean = gmean(list(ratios.values()))
    detail = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
    yield Row(
        "Learned metric, error over boosting's", "at most 1", f"{mean:.2f}", mean <= 1, detail
    )

    data = load_dataset("california")
    X, _, y, _ = train_test_split(data.X, data.y, test_size=0.3, random_state=0)

    def fit() -> None:
        clear_learned_maps()
        KNNRegressor(50, metric="learned", weights="exponential").fit(X, y)

    ours = best_of(fit, runs=3, budget=8)
    tuning = best_of(lambda: tune(KNNRegressor(), X, y), runs=3, budget=8)
    ratio = ours.seconds / tuning.seconds
    yield Row(
        "Learn a metric on California, time over tune's",
        f"at most {_MOST_TIMES_TUNE}",
        f"{ratio:.2f}",
        ratio <= _MOST_TIMES_TUNE,
        f"{ours}; tune {tuning}",
    )


def main() -> None:
    print_table(rows())


if __name__ == "__main__":
    main()
