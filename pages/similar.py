"""What is like this row, and which rows are odd or near-duplicates?"""

from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import show_tabs
from knn_explorer.views.similar import changes, duplicates, neighbours, odd, row_map, rows

show_tabs(
    "Similar",
    rows.PART,
    {
        "neighbours": ("Neighbours", neighbours.show),
        "map": ("Map", row_map.show),
        "changes": ("Other distances", changes.show),
        "odd": ("Odd rows", odd.show),
        "duplicates": ("Near-duplicates", duplicates.show),
    },
)
why("similar")
