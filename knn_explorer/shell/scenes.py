"""The guided tour. Each scene is a saved view, in the form that a link holds, and a caption."""

from dataclasses import dataclass
from typing import Any

from knncore.space.learned.space import LEARNED_KERNEL


@dataclass(frozen=True)
class Scene:
    name: str
    """Its name in a link."""
    title: str
    address: str
    view: dict[str, Any]
    caption: str


_PENGUIN_COLUMNS = (
    "island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g", "sex", "year",
)  # fmt: skip


def _penguins_by(*axes: str) -> dict[str, Any]:
    """With only two columns, the picture is the whole model. Each penguin has one vote."""
    others = {name: "left_out" for name in _PENGUIN_COLUMNS if name not in axes}
    table = {"data": "penguins", "kinds": others, "class_weight": "none", "scoring": "accuracy"}
    return table | {"axes": list(axes), "points": "training"}


_BILLS = _penguins_by("bill_length_mm", "bill_depth_mm")
_BILL_AND_MASS = _penguins_by("bill_length_mm", "body_mass_g")
_HOUSES = {"data": "california", "k": 10}

SCENES = (
    Scene(
        "idea",
        "The idea",
        "explore",
        _BILLS | {"k": 7, "probe": [45.5, 18.5]},
        "Which species is this penguin? The K with the most similar bills vote on it.",
    ),
    Scene(
        "overfitting",
        "Too few neighbours",
        "explore",
        _BILLS | {"k": 1},
        "At K=1 every odd penguin gets a patch of its own. That is overfitting: drag K up.",
    ),
    Scene(
        "underfitting",
        "Too many neighbours",
        "explore",
        _BILLS | {"k": 170},
        "Now the crowd outvotes the rare Chinstraps. That is underfitting: drag K down.",
    ),
    Scene(
        "scaling",
        "Units matter",
        "explore",
        _BILL_AND_MASS
        | {"k": 15, "scaling": "none", "probe": [50, 3850], "explore.dial": "stretch"},
        "Grams swamp millimetres, so weight alone decides. Stretch the bill's axis.",
    ),
    Scene(
        "metric",
        "Ways to measure",
        "explore",
        _BILLS | {"k": 25, "metric": "manhattan", "probe": [51.5, 17.375], "explore.dial": "p"},
        "“Near” has a shape. Drag p from Manhattan's diamond to Chebyshev's square.",
    ),
    Scene(
        "curse",
        "Useless columns",
        "dimensions",
        _BILLS | {"k": 10, "dimensions.part": "noise", "dimensions.noise": 0},
        "The curse of dimensionality: drag in noise until the nearest are strangers.",
    ),
    Scene(
        "houses",
        "Predicting a number",
        "explore",
        _HOUSES | {"picture": "slice", "points": "training"},
        "To price a house in California, average the K most similar districts. Click the map.",
    ),
    Scene(
        "learning",
        "Learning what is near",
        "explore",
        _HOUSES | {"metric": "learned", "weights": LEARNED_KERNEL, "picture": "map"},
        "With a learned distance, like prices gather, and the miss falls by about a third.",
    ),
)
