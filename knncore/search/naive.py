"""The definition: measure the distance from each query to every point."""

from typing import Any

from knncore.arrays import Points
from knncore.search.blocks import KernelIndex
from knncore.search.groups import RowGroups
from knncore.search.kernels import kernel, kernel_rows
from knncore.search.ruler import NO_BOUND, POWERS, Ruler, key_between
from knncore.search.shortlist import Answers, Shortlist, append, close, tighten
from knncore.space.geometry import Geometry


class Naive(KernelIndex):
    algorithm = "naive"

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        super().__init__(points, groups, geometry)
        self._points = kernel_rows(points)

    def _pace(self, ruler: Ruler) -> float:
        return self._values * (20 if ruler.kind == POWERS else 2)

    def _answer(self, queries: Points, ruler: Ruler, best: Shortlist, answers: Answers) -> int:
        return _search(kernel_rows(self._points), kernel_rows(queries), ruler, best, answers)


@kernel
def _search(points: Any, queries: Any, ruler: Ruler, best: Shortlist, answers: Answers) -> int:
    for query in range(len(answers.starts) - 1):
        size, bound, limit = 0, NO_BOUND, best.k
        for group in range(len(best.counts)):
            key = key_between(ruler, queries, query, points, group, False)
            if key <= bound:
                size = append(best, size, key, group)
            if size >= limit:
                size, bound, limit = tighten(best, ruler.ties, size, bound)
        if close(best, ruler, size, answers, query, len(best.counts)):
            break
    return query + 1
