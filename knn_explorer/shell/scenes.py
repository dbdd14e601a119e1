"""The guided tour. Each scene is a saved view, in the form that a link holds, and a caption."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Scene:
    title: str
    address: str
    view: dict[str, Any]
    caption: str


_WRONG_LABEL = {"action": "relabel", "row": 378, "value": 0}

SCENES = (
    Scene(
        "Overfitting",
        "explore",
        {"k": 1},
        "At K=1 every training point is right, and the ragged border pays for it on test points. "
        "Drag K up.",
    ),
    Scene(
        "One wrong label",
        "explore",
        {"k": 1, "voronoi": True, "edits": [_WRONG_LABEL]},
        "One point at the top is mislabelled, and its cell is an island. Raise K to 3.",
    ),
    Scene(
        "Underfitting",
        "explore",
        {"k": 170},
        "With this many neighbours the vote is hardly local. Press Play to see it collapse.",
    ),
    Scene(
        "Forgetting to scale",
        "metrics",
        {"data": "california", "k": 10, "scaling": "none", "metrics.part": "scaling"},
        "Population runs into the thousands, so without scaling it decides who is near.",
    ),
    Scene(
        "Manhattan against Euclidean",
        "metrics",
        {"k": 5, "metrics.part": "boundaries"},
        "The same points and the same K. Click where they disagree to compare the neighbours.",
    ),
    Scene(
        "Noise columns",
        "dimensions",
        {"k": 10, "dimensions.part": "noise"},
        "Columns that say nothing still count in the distance, until they drown those that do.",
    ),
    Scene(
        "Why tutorials get 0.83",
        "choose-k",
        {"data": "california", "k": 11, "validation": "ordered_split"},
        "The file is ordered by place, so a split in file order tests on regions never seen.",
    ),
    Scene(
        "Why shuffled folds get 0.64",
        "choose-k",
        {"data": "california", "k": 13},
        "Shuffled, each test district has neighbours in training. Which score is right depends on "
        "where you will predict.",
    ),
)
