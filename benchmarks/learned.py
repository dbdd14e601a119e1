"""The metrics that learn, and `tune`: their error over gradient boosting's, and their time."""

from collections.abc import Callable, Iterator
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
from knncore.predict.estimators import KNNModel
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
    random = np.random.default_rng(0)
    a, b, c, d, e, *_ = columns = random.random((10, 5_000))
    met = ((a > 0.7) & (b < 0.4)) | ((c < 0.2) & (d > 0.5) & (a < 0.6)) | ((e > 0.85) & (b > 0.7))
    yield "rules", pd.DataFrame(columns.T), met ^ (random.random(5_000) < 0.02), True


def _learning(
    metric: str, kind: Callable[..., KNNModel], X: pd.DataFrame, y: np.ndarray
) -> KNNModel:
    return kind(50, metric=metric, weights="exponential")


_METHODS: dict[str, Callable[..., KNNModel]] = {
    "Learned metric": partial(_learning, "learned"),
    "Forest metric": partial(_learning, "forest"),
    "Tune": lambda kind, X, y: tune(kind(), X, y).model,
}


def _error_ratios(X: pd.DataFrame, y: np.ndarray, classify: bool) -> np.ndarray:
    kind = KNNClassifier if classify else KNNRegressor
    booster = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    error = partial(zero_one_loss, normalize=False) if classify else root_mean_squared_error
    # Each starts with one mistake, because on an easy table neither may make any.
    totals = np.full(len(_METHODS) + 1, float(classify))
    for seed in range(3 if len(X) < _SMALL else 1):
        train, test = train_test_split(
            np.arange(len(X)), test_size=0.3, random_state=seed, stratify=y if classify else None
        )
        contenders = (
            *((method(kind, X.iloc[train], y[train]), X) for method in _METHODS.values()),
            (booster(random_state=0), pd.get_dummies(X, dtype=float)),
        )
        for at, (model, table) in enumerate(contenders):
            model.fit(table.iloc[train], y[train])
            totals[at] += error(y[test], model.predict(table.iloc[test]))
    return totals[:-1] / totals[-1]


def rows() -> Iterator[Row]:
    ratios = {name: _error_ratios(X, y, classify) for name, X, y, classify in _tables()}
    for method, own in pd.DataFrame(ratios, list(_METHODS)).iterrows():
        mean, detail = gmean(own), ", ".join(f"{name} {ratio:.2f}" for name, ratio in own.items())
        yield Row(f"{method}, error over boosting's", "at most 1", f"{mean:.2f}", mean <= 1, detail)

    data = load_dataset("california")
    X, _, y, _ = train_test_split(data.X, data.y, test_size=0.3, random_state=0)

    def afresh(method: Callable[..., KNNModel], fits: bool) -> None:
        clear_learned_maps()
        model = method(KNNRegressor, X, y)
        if fits:
            model.fit(X, y)

    tuning = best_of(partial(afresh, _METHODS["Tune"], False), runs=3, budget=8)
    for name in ("Learned metric", "Forest metric"):
        ours = best_of(partial(afresh, _METHODS[name], True), runs=3, budget=8)
        ratio = ours.seconds / tuning.seconds
        yield Row(
            f"{name} on California, time to fit over tune's",
            f"at most {_MOST_TIMES_TUNE}",
            f"{ratio:.2f}",
            ratio <= _MOST_TIMES_TUNE,
            f"{ours}; tune {tuning}",
        )


def main() -> None:
    print_table(rows())


if __name__ == "__main__":
    main()
