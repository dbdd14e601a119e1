"""Inverted lists: for each column, the rows that have it. A query reads only its own columns'."""

import numpy as np
from scipy import sparse

from knncore.arrays import Points
from knncore.errors import KNNError
from knncore.search.blocks import KernelIndex
from knncore.search.index import RowGroups
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.distance import Distance
from knncore.search.kernels.inverted_search import new_query, search_lists
from knncore.search.kernels.rough_lists import rough_lists
from knncore.search.kernels.top_k import Output, TopK
from knncore.space.geometry import Geometry


class Inverted(KernelIndex):
    algorithm = "inverted"

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        if not sparse.issparse(points):
            raise KNNError(
                "The inverted index is for text or sparse data, and these points are dense. Use "
                "auto, kd_tree or brute."
            )
        if not geometry.cosine:
            raise KNNError(
                "The inverted index only suits the cosine metric. Choose cosine, or use auto."
            )
        super().__init__(points, groups, geometry)
        self._points = kernel_rows(points)
        self._lists = rough_lists(points)
        self._longest = int(np.diff(self._points.starts).max())

    def _pace(self, distance: Distance) -> float:
        return 0.2 + 0.03 * self._values

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        rows = kernel_rows(queries)
        longest = int(np.diff(rows.starts).max())
        given = kernel_rows(self._points), rows, self._longest + longest
        room = new_query(self._lists, longest)
        return search_lists(self._lists, *given, room, distance, top_k, output)
