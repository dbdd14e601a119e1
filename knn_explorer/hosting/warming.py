"""Getting the kernels ready while the first page is already on its way."""

import threading

from knncore import KNNClassifier, KNNRegressor
from knncore.search import warm_up

warmed = threading.Event()
"""Set once the kernels are loaded, or on the very first start, compiled."""


def warm_kernels() -> None:
    """Run every kernel once, those of the opening picture first."""
    rows = [[float(at), float(at % 7)] for at in range(200)]
    targets = [at % 2 for at in range(200)]
    try:
        for model in (KNNClassifier(), KNNRegressor()):
            model.set_params(algorithm="kd_tree").fit(rows, targets).explain(row=0)
        warm_up()
        rare = KNNRegressor(metric="mahalanobis", scaling="quantile", aggregate="median")
        rare.fit(rows, targets).predict(rows)
    finally:
        warmed.set()
