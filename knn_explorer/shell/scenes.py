"""The guided tour. Each scene is a saved view, in the form that a link holds, and a caption."""

from dataclasses import dataclass
from typing import Any

from knncore.space.learned.space import LEARNED_KERNEL


@dataclass(frozen=True)
class Scene:
    title: str
    address: str
    view: dict[str, Any]
    caption: str


_CALIFORNIA = {"data": "california", "k": 13}

SCENES = (
    Scene(
        "The idea",
        "explore",
        {"k": 5, "probe": [1.5, 0.4], "points": "training"},
        "To label a new point, find the K known points nearest to it, and let them vote. "
        "Click anywhere in the picture.",
    ),
    Scene(
        "Too few neighbours",
        "explore",
        {"k": 1},
        "At K=1 every stray point gets an island, and new points pay for it. That is overfitting. "
        "Drag K up.",
    ),
    Scene(
        "Too many neighbours",
        "explore",
        {"k": 170},
        "Now far-off points vote too, and the detail is lost. That is underfitting. Press Play.",
    ),
    Scene(
        "Two ways to measure",
        "metrics",
        {"k": 5, "metrics.part": "boundaries"},
        "Euclidean measures straight across, Manhattan along the axes. Click where they disagree.",
    ),
    Scene(
        "Units matter",
        "metrics",
        {**_CALIFORNIA, "scaling": "none", "metrics.part": "scaling"},
        "In these housing districts, population runs into the thousands. Unscaled, it all but "
        "decides who is near.",
    ),
    Scene(
        "Useless columns hurt",
        "dimensions",
        {"k": 10, "dimensions.part": "noise"},
        "Columns that say nothing still count in the distance, until they drown those that do.",
    ),
    Scene(
        "A real table",
        "choose-k",
        _CALIFORNIA,
        "Each K predicts house values for districts that it hasn't seen. RMSE is the size of a "
        "typical miss, so less is better.",
    ),
    Scene(
        "Learning what is near",
        "choose-k",
        {**_CALIFORNIA, "metric": "learned", "weights": LEARNED_KERNEL},
        "Here the distance is learned from the data, and the miss falls by about a third. "
        "Leave, and try your own table.",
    ),
)
