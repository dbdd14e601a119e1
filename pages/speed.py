"""Which search is fastest, and from what size?"""

from knn_explorer.layout import why
from knn_explorer.parts import show_part
from knn_explorer.speed import stepping, timed

show_part(
    "Speed",
    "speed.part",
    {
        "rows": ("Against rows", timed.against_rows),
        "dimensions": ("Against dimensions", timed.against_dimensions),
        "lsh": ("LSH's trade", timed.lsh),
        "tree": ("Inside the tree", stepping.inside_the_tree),
    },
)
why("speed")
