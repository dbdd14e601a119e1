"""Which search is fastest, and from what size?"""

from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import show_tabs
from knn_explorer.views.speed import stepping, timed

show_tabs(
    "Speed",
    "speed.part",
    {
        "timings": ("Timings", timed.show),
        "tree": ("Inside the tree", stepping.inside_the_tree),
    },
)
why("speed")
