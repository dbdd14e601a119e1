"""Does the distance or the scaling matter here, and where?"""

from knn_explorer.ui.layout import why
from knn_explorer.ui.tabs import show_tabs
from knn_explorer.views.metrics import learned, ranking, side_by_side

show_tabs(
    "Metrics",
    "metrics.part",
    {
        "leaderboard": ("Leaderboard", ranking.show),
        "boundaries": ("Boundaries", side_by_side.show),
        "learned": ("Which features count", learned.show),
    },
)
why("metrics")
