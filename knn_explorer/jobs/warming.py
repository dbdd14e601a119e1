"""Getting the kernels, and in a worker the studies, ready before anyone asks."""

import importlib
import pkgutil
import threading

import numpy as np

from knn_explorer.config import config
from knncore import KNNClassifier, KNNRegressor, NearestNeighbors, studies
from knncore.search import warm_up
from knncore.studies.tsne import tsne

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
        distances, neighbours = NearestNeighbors().fit(rows).kneighbors()
        tsne(distances, neighbours, np.array(rows))
        for rare in (
            KNNRegressor(metric="mahalanobis", scaling="quantile", aggregate="median"),
            KNNRegressor(metric="forest", aggregate="adjusted"),
            KNNRegressor(metric="dtw"),
        ):
            rare.fit(rows, targets).predict(rows)
            rare.explain(row=0)
    finally:
        warmed.set()


def warm_worker() -> None:
    for found in pkgutil.walk_packages(studies.__path__, f"{studies.__name__}."):
        importlib.import_module(found.name)
    if config().scheduler:
        importlib.import_module("distributed")
    warm_kernels()
