"""Which search is fastest, and from what size?"""

from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import show_tabs
from knn_explorer.views.speed import stepping, timed

show_tabs(
    "Speed",
    "speed.part",
    {
        "rows": ("Against rows", timed.against_rows),
        "dimensions": ("Against dimensions", timed.against_dimensions),
        "lsh": ("LSH's recall", timed.lsh),
        "tree": ("Inside the tree", stepping.inside_the_tree),
    },
)
why("speed")
