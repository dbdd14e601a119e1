"""What is like this row, which rows are odd, and which are the same thing?"""

from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import show_tabs
from knn_explorer.views.similar import matches, neighbours, row_map

show_tabs(
    "Similar",
    "similar.part",
    {
        "neighbours": ("Neighbours", neighbours.show),
        "map": ("Map and odd rows", row_map.show),
        "matches": ("Matches", matches.show),
    },
)
why("similar")
