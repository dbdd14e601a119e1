"""What a picture of the rows shows, apart from what draws it: Explore's canvas, or Plotly.

Its words are plain text, and may be users'.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from knn_explorer.ui.date_ticks import date_ticks
from knn_explorer.ui.theme import class_colour, class_shape, value_colours
from knncore.arrays import Floats, Ints
from knncore.data.wording import shortened
from knncore.studies.boundary import Backdrop
from knncore.studies.plane import Axis

_VALUE_COLOURS = ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in value_colours(48)]


@dataclass(frozen=True)
class Look:
    name: str
    colour: str
    shape: str = "circle"


@dataclass(frozen=True)
class Legend:
    target: str
    looks: tuple[Look, ...]
    """One for each class, or for each even step of `value_range`."""
    value_range: tuple[float, float] | None
    """None for classes."""

    def looks_of(self, values: np.ndarray) -> np.ndarray:
        """Positions in `looks`, of numbers or of positions in the classes."""
        if self.value_range is None:
            return values.astype(np.uint8)
        (low, high), count = self.value_range, len(self.looks)
        return ((values - low) * (count / ((high - low) or 1))).clip(0, count - 1).astype(np.uint8)


@dataclass(frozen=True)
class AxisScene:
    label: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_number: bool
    """Its ticks say their own places, where those of dates and categories stand for them."""


@dataclass(frozen=True, eq=False)
class PlaneScene:
    """Rows on two axes, over which any model's predictions can be drawn in the legend's colours."""

    x: AxisScene
    y: AxisScene
    legend: Legend
    spots: Floats
    targets: np.ndarray
    note: str
    """What a picture on it is a model of, and how many rows it shows."""


@dataclass(frozen=True, eq=False)
class MapScene:
    """`rows` are positions in the data. Each panel has them in the unit square, by one distance."""

    legend: Legend
    rows: Ints
    names: list[str]
    targets: np.ndarray
    panels: list[Floats]


def legend_of(
    target: Hashable,
    classes: Iterable[object] | None,
    value_range: tuple[float, float] | None = None,
) -> Legend:
    """`classes` are in label order. Without them, the target is a number in `value_range`."""
    name = shortened(target, 28)
    if classes is None:
        return Legend(name, tuple(Look("", colour) for colour in _VALUE_COLOURS), value_range)
    looks = (
        Look(shortened(label, 28), class_colour(at), class_shape(at))
        for at, label in enumerate(classes)
    )
    return Legend(name, tuple(looks), None)


def plane_scene(back: Backdrop) -> PlaneScene:
    legend = legend_of(back.target, back.classes, back.value_range)
    x, y = axis_scene(back.x), axis_scene(back.y)
    return PlaneScene(x, y, legend, back.coordinates, back.targets, _note(back))


def axis_scene(axis: Axis, most_ticks: int = 7) -> AxisScene:
    if axis.levels is None:
        ticks = (date_ticks if axis.is_date else round_ticks)(axis.low, axis.high, most_ticks)
    else:
        names = ("missing" if level is None else shortened(level, 14) for level in axis.levels)
        ticks = list(enumerate(names))
    is_number = axis.levels is None and not axis.is_date
    return AxisScene(shortened(axis.label, 32), axis.low, axis.high, ticks, is_number)


def round_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Round values in a range, with their text."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(s * power for s in (1, 2, 5, 10) if (high - low) / (s * power) <= most)
    places = range(math.ceil(low / step), math.floor(high / step) + 1)
    style = ",.12g" if step >= 1_000 else ".12g"
    return [(place * step, format(place * step, style)) for place in places]


def _note(back: Backdrop) -> str:
    said = []
    if back.is_slice:
        held = "follow the components" if back.is_components else "are held at typical values"
        said.append(f"A slice through the full model: the other features {held}.")
    elif not back.is_whole:
        names = " and ".join(axis.label for axis in (back.x, back.y) if axis.label)
        alone = "the first two principal components" if back.is_components else names
        said.append(f"A model of {alone} alone.")
    if len(back.coordinates) < back.rows:
        said.append(f"{len(back.coordinates):,} of the {back.rows:,} rows are drawn.")
    return " ".join(said)
