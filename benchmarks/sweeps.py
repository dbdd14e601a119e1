"""One search for every K, against a fit for each. Run as `python -m benchmarks.sweeps`."""

import time
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import Row, Timed, best_of, print_table, ratio_row
from knncore import KNNClassifier, KNNRegressor, Validation, load_dataset, sweep_k
from knncore.evaluation.sweep import Sweep
from knncore.studies.boundary import boundary_frames, sketch
from knncore.studies.plane import make_plane

KS = range(1, 51)
FOLDS = KFold(5, shuffle=True, random_state=0)


@cache
def grid_search() -> Timed[np.ndarray]:
    """The baseline: the mean RMSE at each K on California. A small search warms its workers."""
    data = load_dataset("california")
    model = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsRegressor())])

    def search(ks: range) -> np.ndarray:
        grid, scoring = {"knn__n_neighbors": list(ks)}, "neg_root_mean_squared_error"
        searched = GridSearchCV(model, grid, scoring=scoring, cv=FOLDS, n_jobs=2, refit=False)
        return -searched.fit(data.X, data.y).cv_results_["mean_test_score"]

    search(range(1, 2))
    start = time.perf_counter()
    scores = search(KS)
    return Timed(time.perf_counter() - start, scores)


def california_sweep() -> Row:
    data, peer = load_dataset("california"), grid_search()
    ours = best_of(lambda: sweep_k(KNNRegressor(), data.X, data.y, KS, FOLDS).mean_scores)
    np.testing.assert_allclose(ours.result, peer.result, rtol=1e-9)
    return ratio_row("California sweep, K 1 to 50, 5 folds", 200, ours, peer, "GridSearchCV")


def toy_frames() -> Row:
    data, model = load_dataset("toy"), KNNClassifier(tie_break="first")
    train, test = Validation().one_split(data)
    plane = make_plane(model, data, ("x1", "x2"))
    rows, labels = data.X.to_numpy()[train], pd.factorize(data.y, sort=True)[0][train]

    def fit_each() -> np.ndarray:
        peers = (make_pipeline(StandardScaler(), KNeighborsClassifier(k, n_jobs=-1)) for k in KS)
        return np.array([peer.fit(rows, labels).predict(plane.grid(200)) for peer in peers]).T

    peer = best_of(fit_each)
    ours = best_of(
        lambda: boundary_frames(sketch(model, plane, data.y, train, test), KS, 200).values
    )
    np.testing.assert_array_equal(ours.result, peer.result)
    return ratio_row("Boundary frames, K 1 to 50, toy, 200×200", 40, ours, peer, "scikit-learn")


def tied_sweep() -> Row:
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.random((100_000, 8)))
    labels = numbers.sum(axis=1) + random.normal(size=len(numbers)) > 4
    answers = (numbers > 0.5).replace({True: "yes", False: "no"}).astype("category")
    tied = best_of(lambda: sweep_k(KNNClassifier(), answers, labels, KS))
    untied = best_of(lambda: sweep_k(KNNClassifier(), numbers, labels, KS))
    return ratio_row("Sweep of 100,000 rows of 8 yes/no columns", 1, tied, untied, "without ties")


def many_levels_sweep(aggregate: str) -> Row:
    """Nearly every row ties behind a query's few matches. Ten times the rows should cost ten."""
    random, model = np.random.default_rng(0), KNNRegressor(aggregate=aggregate)

    def timed(size: int) -> Timed[Sweep]:
        table = pd.DataFrame(random.integers(2_500, size=(size, 2))).astype("category")
        values = random.normal(size=size)
        return best_of(lambda: sweep_k(model, table, values, KS))

    name = f"Sweep of 10,000 rows of two 2,500-level categories, {aggregate}"
    return ratio_row(name, 0.1, timed(10_000), timed(1_000), "1,000 rows")


def rows() -> Iterator[Row]:
    yield california_sweep()
    yield toy_frames()
    yield tied_sweep()
    yield from map(many_levels_sweep, ("mean", "median"))


if __name__ == "__main__":
    print_table(rows())
