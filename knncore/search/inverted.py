"""Inverted lists: for each column, the rows that have it. A query reads only its own columns'."""

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Points
from knncore.errors import KNNError
from knncore.search.blocks import KernelIndex
from knncore.search.groups import RowGroups
from knncore.search.kernels import SparseRows, kernel, kernel_rows, unsigned
from knncore.search.lanes import aligned
from knncore.search.postings import column_lists, postings_per_row
from knncore.search.ruler import Ruler
from knncore.search.shortlist import Answers, Shortlist, close
from knncore.search.sift import Margin, padded, sift
from knncore.space.geometry import Geometry

# The key between two unit rows that share no column.
_UNRELATED = 2.0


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
        self._longest = int(np.diff(self._points.starts).max())
        self._postings = postings_per_row(self._lists, points.shape[0])

    def _pace(self, ruler: Ruler) -> float:
        return 0.4 + 1.5 * self._postings

    def _answer(self, queries: Points, ruler: Ruler, best: Shortlist, answers: Answers) -> int:
        rows = kernel_rows(queries)
        terms = self._longest + int(np.diff(rows.starts).max())
        margin = Margin(0.0, (terms + 16) * 2.0**-50, 1.0)
        line = aligned((padded(len(best.counts)),))
        points = kernel_rows(self._points)
        return _search(self._lists, points, rows, margin, line, ruler, best, answers)


@kernel
def _search(
    lists: SparseRows,
    points: SparseRows,
    queries: SparseRows,
    margin: Margin,
    line: Floats,
    ruler: Ruler,
    best: Shortlist,
    answers: Answers,
) -> int:
    for query in range(len(queries.starts) - 1):
        for group in range(len(line)):
            line[group] = _UNRELATED
        touched = 0
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            column, weight = queries.columns[entry], 2 * queries.values[entry]
            for posting in range(lists.starts[column], lists.starts[column + 1]):
                group = unsigned(lists.columns[unsigned(posting)])
                touched += line[group] == _UNRELATED
                line[group] -= weight * lists.values[unsigned(posting)]
        size = sift(line, margin, points, queries, query, ruler, best)
        if close(best, ruler, size, answers, query, touched):
            break
    return query + 1
