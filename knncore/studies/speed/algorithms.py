"""The algorithms to benchmark: the engine's indexes, and an adapter for scikit-learn's KD-tree."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from sklearn.neighbors import KDTree

from knncore.arrays import Floats, Ints, Points
from knncore.errors import KNNError
from knncore.search import Index, index_points
from knncore.space.geometry import Geometry


class Searcher(Protocol):
    @property
    def nbytes(self) -> int: ...

    def query(self, queries: Any, k: int) -> tuple[Floats, Ints]: ...

    def share_looked_at(self, queries: Any, k: int) -> float: ...


class ScikitTree:
    def __init__(self, points: Points, geometry: Geometry) -> None:
        is_norm = geometry.pair is None and geometry.caps is None and geometry.p >= 1
        if not isinstance(points, np.ndarray) or not is_norm:
            raise KNNError(
                "Scikit-learn's tree needs dense numbers, and a Minkowski p of 1 or more."
            )
        self._tree = KDTree(points, metric="minkowski", p=geometry.p)
        self._rows, self._geometry = len(points), geometry

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._tree.get_arrays())

    def query(self, queries: Any, k: int) -> tuple[Floats, Ints]:
        distances, rows = self._tree.query(queries, k)
        return self._geometry.from_norm(distances), rows

    def share_looked_at(self, queries: Any, k: int) -> float:
        self._tree.reset_n_calls()
        self._tree.query(queries, k)
        return self._tree.get_n_calls() / len(queries) / self._rows


@dataclass(frozen=True)
class Algorithm:
    """`build` refuses points that don't suit it with a `KNNError`."""

    build: Callable[[Points, Geometry], Searcher]
    is_exact: bool = True


def ours(algorithm: str, **options: Any) -> Algorithm:
    return Algorithm(partial(index_points, algorithm=algorithm, **options), algorithm != "lsh")


ALGORITHMS = {
    "naive": ours("naive"),
    "brute": ours("brute"),
    "kd_tree": ours("kd_tree"),
    "scikit_tree": Algorithm(ScikitTree),
    "inverted": ours("inverted"),
    "lsh": ours("lsh"),
}
"""The first exact one measured at a step is the one that the others are checked against."""


def threads_used(searcher: Searcher, queries: Points, k: int) -> int:
    """How many threads search this batch. The engine keeps a small one off its pool."""
    if not isinstance(searcher, Index):
        return 1
    return len(set(searcher.blocks(queries, k, None, lambda block: threading.get_ident())))
