"""Points become neighbours: one file an index, behind one interface."""

from knncore.search.building import ALGORITHMS, build_index, index_points, warm_up
from knncore.search.index import Index, Neighbours, RowGroups, group_rows
from knncore.search.kd_tree import KDTree, Node, Trace
from knncore.search.lsh import DEFAULT_EFFORT, EFFORTS, recall, recall_of

__all__ = [
    "ALGORITHMS",
    "DEFAULT_EFFORT",
    "EFFORTS",
    "Index",
    "KDTree",
    "Neighbours",
    "Node",
    "RowGroups",
    "Trace",
    "build_index",
    "group_rows",
    "index_points",
    "recall",
    "recall_of",
    "warm_up",
]
