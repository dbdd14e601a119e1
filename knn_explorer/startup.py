"""What happens once, as the server starts."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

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
        KNNRegressor(metric="mahalanobis", aggregate="median").fit(rows, targets).predict(rows)
    finally:
        warmed.set()


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    threading.Thread(target=warm_kernels, name="warm-kernels", daemon=True).start()
    yield
