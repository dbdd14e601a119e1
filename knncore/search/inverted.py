"""Inverted lists: for each column, the rows that have it. A query reads only its own columns'."""

import numpy as np
from scipy import sparse

from knncore.arrays import Points
from knncore.errors import KNNError
from knncore.search.blocks import KernelIndex
from knncore.search.index import RowGroups
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.backend.simd import aligned
from knncore.search.kernels.common_columns import RUN, common_columns, common_part
from knncore.search.kernels.distance import Distance
from knncore.search.kernels.inverted_search import search_lists
from knncore.search.kernels.postings import column_lists, postings_per_row
from knncore.search.kernels.rerank import Margin
from knncore.search.kernels.top_k import Output, TopK
from knncore.space.geometry import Geometry

# The queries of a panel share each read of the common columns.
_MOST_LINES = 16
_MOST_ESTIMATES = 2_000_000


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
        self._lists = column_lists(self._points, points.shape[1])
        self._common = common_columns(self._lists, points.shape[0])
        self._longest = int(np.diff(self._points.starts).max())
        self._postings = postings_per_row(self._lists, points.shape[0])

    def _pace(self, distance: Distance) -> float:
        return 0.5 + 0.25 * self._postings

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        rows = kernel_rows(queries)
        terms = self._longest + int(np.diff(rows.starts).max())
        margin = Margin(0.0, (terms + 16) * 2.0**-50, 1.0)
        common = self._common
        runs, width, _ = common.values.shape
        panel = 1 + min(_MOST_LINES - 1, width, _MOST_ESTIMATES // (runs * RUN))
        lines = aligned((panel, runs * RUN))
        given = kernel_rows(self._points), rows, common_part(common, rows)
        return search_lists(self._lists, common, *given, margin, lines, distance, top_k, output)
