"""Exact search among series under dynamic time warping."""

from knncore.arrays import Floats, Points
from knncore.search.blocks import KernelIndex
from knncore.search.index import RowGroups
from knncore.search.kernels.arrays import kernel_rows
from knncore.search.kernels.distance import Distance, can_square, distance_for
from knncore.search.kernels.top_k import Output, TopK
from knncore.search.kernels.warp_search import new_scratch, search_series, store_series
from knncore.space.geometry import Geometry


class Warped(KernelIndex):
    """Stands in for `auto` and `brute`. A series counts as looked at once it has been warped."""

    algorithm = "brute"

    def __init__(self, points: Floats, groups: RowGroups, geometry: Geometry) -> None:
        super().__init__(points, groups, geometry)
        self._stored = store_series(points[:, : geometry.steps], geometry.lengths(points))

    def _distance(self, queries: Points) -> Distance:
        # The kernel gives finished distances, which Manhattan's rules leave as they are.
        return distance_for(Geometry(p=1), can_square(queries))

    def _pace(self, distance: Distance) -> float:
        steps = self.geometry.steps
        return 10 + steps * (0.2 + 0.02 * min(2 * self.geometry.window, 1) * steps)

    def _groups_per_query(self, k: int) -> float:
        return 3 * k + len(self.groups.counts) / 4

    def _answer(self, queries: Points, distance: Distance, top_k: TopK, output: Output) -> int:
        scratch = new_scratch(self._stored, top_k.counts)
        asked = kernel_rows(queries), self.geometry.lengths(queries), self.geometry.window
        return search_series(self._stored, *asked, scratch, distance, top_k, output)
