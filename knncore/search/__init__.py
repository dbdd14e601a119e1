"""Points become neighbours: one file an index, behind one interface."""

from knncore.search.building import ALGORITHMS, build_index, index_points, warm_up
from knncore.search.groups import RowGroups, group_rows
from knncore.search.index import Index
from knncore.search.neighbours import Neighbours

__all__ = [
    "ALGORITHMS",
    "Index",
    "Neighbours",
    "RowGroups",
    "build_index",
    "group_rows",
    "index_points",
    "warm_up",
]
