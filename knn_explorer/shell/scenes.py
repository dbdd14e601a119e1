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
    """With only these two columns, the picture is the whole model."""
    others = {name: "left_out" for name in _PENGUIN_COLUMNS if name not in axes}
    return {"data": "penguins", "axes": list(axes), "kinds": others, "points": "training"}


_BILLS = _penguins_by("bill_length_mm", "bill_depth_mm")
_HOUSES = {"data": "california", "k": 13}

SCENES = (
    Scene(
        "idea",
        "The idea",
        "explore",
        {**_BILLS, "k": 5, "probe": [43.5, 17.6]},
        "Which species is this penguin? Find the K whose bills are most like its own, and let them "
        "vote.",
    ),
    Scene(
        "overfitting",
        "Too few neighbours",
        "explore",
        {**_BILLS, "k": 1},
        "At K=1 every odd penguin gets a patch of its own. That is overfitting: drag K up.",
    ),
    Scene(
        "underfitting",
        "Too many neighbours",
        "explore",
        {**_BILLS, "k": 170},
        "Now the crowd outvotes the rare Chinstraps. That is underfitting: drag K down.",
    ),
    Scene(
        "scaling",
        "Units matter",
        "explore",
        {
            **_penguins_by("bill_length_mm", "body_mass_g"),
            "k": 5,
            "scaling": "none",
            "probe": [50.0, 3500.0],
            "explore.dial": "stretch",
        },
        "In grams and millimetres, weight alone decides who is near. Stretch the bill's axis.",
    ),
    Scene(
        "metric",
        "Ways to measure",
        "explore",
        {**_BILLS, "k": 15, "probe": [43.5, 17.6], "explore.dial": "p"},
        "“Near” has a shape. Drag p from Manhattan's diamond to Chebyshev's square.",
    ),
    Scene(
        "curse",
        "Useless columns",
        "dimensions",
        {**_BILLS, "k": 10, "dimensions.part": "noise", "dimensions.noise": 0},
        "The curse of dimensionality: drag in columns of noise, until the nearest are strangers.",
    ),
    Scene(
        "houses",
        "A real table",
        "choose-k",
        _HOUSES,
        "To price houses in California, try each K on districts that the model hasn't seen.",
    ),
    Scene(
        "learning",
        "Learning what is near",
        "choose-k",
        {**_HOUSES, "metric": "learned", "weights": LEARNED_KERNEL},
        "Learn the distance from the houses, and the miss falls by about a third.",
    ),
)
