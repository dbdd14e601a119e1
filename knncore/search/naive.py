"""The definition: measure the distance from each query to every point."""

from knncore.arrays import Points
from knncore.search.blocks import KernelIndex
from knncore.search.groups import RowGroups
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.distance import POWERS, Distance
from knncore.search.kernels.plain_loop import search_all
from knncore.search.kernels.top_k import Output, TopK
from knncore.space.geometry import Geometry


class Naive(KernelIndex):
    algorithm = "naive"

    def __init__(self, points: Points, groups: RowGroups, geometry: Geometry) -> None:
        super().__init__(points, groups, geometry)
        self._points = kernel_rows(points)

    def _pace(self, distance: Distance) -> float:
        return self._values * (20 if distance.kind == POWERS else 2)

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        return search_all(kernel_rows(self._points), kernel_rows(queries), distance, top_k, output)
