"""Tables of pixels: recognising one, reading its rows as pictures, and drawing a new one.

Names prove nothing, so the signs are in the values: the columns share one range, and in both
directions a pixel follows the next one more closely than those further off.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from knncore.arrays import Floats
from knncore.data import Dataset
from knncore.data.columns import as_numbers
from knncore.sampling import sample

_LEAST_SIDE = 5
_LEAST_ROWS = 10
_MOST_ROWS = 500
_MOST_OTHER_COLUMNS = 12
_LEAST_FALL = 0.2
_LEAST_PAPER = 0.3
_PLAIN_BORDER = 0.55

_FINE_SIDE = 112
_INKED = 0.25
# Pixels blur thin gaps shut, which shortens the outline and overstates the pen.
_PEN_CORRECTION = 0.9


@dataclass(frozen=True, eq=False)
class Pictures:
    names: tuple[str, ...]
    """The pixels' columns, line by line from the top left."""
    paper: float
    ink: float
    """The values that are shown as white and as black."""
    has_background: bool
    """They are marks on plain paper, as a drawing is and a photograph is not."""
    are_whole: bool
    is_binary: bool
    constants: dict[str, float]
    """The value of each pixel that was left out for never changing."""
    examples: Floats
    """A sample of the pictures, from 0 for paper to 1 for ink."""

    @property
    def side(self) -> int:
        return isqrt(len(self.names))

    def of(self, rows: pd.DataFrame) -> Floats:
        """Rows of features as pictures, from 0 to 1. NaN is a pixel that the model doesn't get."""
        values = _numbers(rows.reindex(columns=list(self.names)))
        constants = np.array([self.constants.get(name, np.nan) for name in self.names])
        values = np.where(np.isnan(values), constants, values)
        shades = (values - self.paper) / (self.ink - self.paper)
        return shades.clip(0, 1).reshape(-1, self.side, self.side)

    def values(self, picture: Floats) -> dict[str, float]:
        """A picture's pixels as the table would hold them."""
        shades = picture.round() if self.is_binary else picture
        values = self.paper + shades.ravel() * (self.ink - self.paper)
        return dict(zip(self.names, values.round(0 if self.are_whole else 6).tolist(), strict=True))


def find_pictures(data: Dataset) -> Pictures | None:
    """None for an ordinary table."""
    frame = data.table.frame
    columns = {*data.X.columns, *data.left_out}
    numbers = [n for n, dtype in frame.dtypes.items() if n in columns and dtype.kind in "iufb"]
    if len(numbers) < _LEAST_SIDE**2 or len(frame) < _LEAST_ROWS:
        return None
    some = frame.iloc[sample(len(frame), _MOST_ROWS)][numbers].astype(float)
    found = [
        (_roughness_at_ends(pixels), names, pixels)
        for names in _squares(list(map(str, numbers)))
        if _are_pictures(pixels := _filled(some[names].to_numpy()))
    ]
    if not found:
        return None
    # A square that is a column out takes in a label or an ID, which is unlike the pixel beside it.
    _, names, pixels = min(found, key=lambda each: (-len(each[1]), each[0]))
    low, high = float(pixels.min()), float(pixels.max())
    border = np.concatenate([pixels[:, [0, -1]], pixels[:, :, [0, -1]]], axis=None)
    at_low, at_high = (np.mean(np.abs(border - end) < 0.1 * (high - low)) for end in (low, high))
    paper, ink = (low, high) if at_low > _PLAIN_BORDER else (high, low)
    left_out = [name for name in names if name in data.left_out]
    return Pictures(
        names=tuple(names),
        paper=paper,
        ink=ink,
        has_background=bool(max(at_low, at_high) > _PLAIN_BORDER),
        are_whole=bool((pixels == pixels.round()).all()),
        constants={n: float(frame[n].max()) for n in left_out if frame[n].nunique() == 1},
        examples=(pixels - paper) / (ink - paper),
        is_binary=len(np.unique(pixels)) == 2,
    )


def _numbers(rows: pd.DataFrame) -> Floats:
    labels = [name for name, dtype in rows.dtypes.items() if dtype.kind not in "iufb"]
    return rows.assign(**{str(n): as_numbers(rows[n], ".") for n in labels}).to_numpy(float)


def _squares(names: list[str]) -> Iterator[list[str]]:
    """Runs of a square number of columns: among all, and among those named alike."""
    alike = defaultdict(list)
    for name in names:
        alike[re.sub(r"\d+", "0", name)].append(name)
    # In order of their numbers, since a file may have pixel10 before pixel2.
    numbered = [
        sorted(group, key=lambda name: [float(n) for n in re.findall(r"\d+", name)])
        for group in alike.values()
    ]
    for group in dict.fromkeys(map(tuple, [names, *numbered])):
        side = isqrt(len(group))
        if side >= _LEAST_SIDE and (spare := len(group) - side**2) <= _MOST_OTHER_COLUMNS:
            yield from (list(group[start : start + side**2]) for start in range(spare + 1))


def _filled(values: Floats) -> Floats:
    """Rows as squares. A missing value takes its column's least, which adds no new level."""
    values = np.where(np.isfinite(values), values, np.nan)
    least = np.nan_to_num(np.fmin.reduce(values))
    side = isqrt(values.shape[1])
    return np.where(np.isnan(values), least, values).reshape(-1, side, side)


def _are_pictures(pixels: Floats) -> bool:
    if np.mean(np.ptp(pixels, axis=0) > np.ptp(pixels) / 2) < 0.25:
        return False
    centred = (pixels - pixels.mean(axis=0)) / np.ptp(pixels)
    far = max(3, pixels.shape[1] // 3)
    falls = [
        _correlation(lines[..., 1:], lines[..., :-1])
        - max(_correlation(lines[..., far:], lines[..., :-far]), 0)
        for lines in (centred, centred.transpose(0, 2, 1))
    ]
    # A series that is folded at its period falls off both ways too, but runs on past a line's end.
    onward = _correlation(centred[..., 1:], centred[..., :-1])
    past_the_end = _correlation(centred[:, :-1, -1], centred[:, 1:, 0])
    # Related measurements can show these signs weakly, so without plain paper they must be strong.
    shades = (pixels - pixels.min()) / np.ptp(pixels)
    has_paper = max(np.mean(shades < 0.02), np.mean(shades > 0.98)) > _LEAST_PAPER
    is_clear = has_paper or min(falls) > 2 * _LEAST_FALL
    return bool(is_clear and min(*falls, onward - past_the_end) > _LEAST_FALL)


def _correlation(a: Floats, b: Floats) -> float:
    """Of centred values, pooled, so that pixels which hardly vary hardly count."""
    return float(np.sum(a * b) / (np.sqrt(np.sum(a * a) * np.sum(b * b)) or 1))


def _roughness_at_ends(pixels: Floats) -> float:
    """How far the first and the last pixel are from the ones beside them."""
    return float(np.abs(pixels[:, [0, -1], [0, -1]] - pixels[:, [0, -1], [1, -2]]).mean())


def drawn_picture(strokes: Sequence[Floats], examples: Floats) -> Floats:
    """Each stroke is points of (x, y), with y downwards and in any unit.

    `examples` and the result are square, from 0 for paper to 1 for ink.
    """
    examples = examples[examples.max(axis=(1, 2)) > _INKED]
    side, pen = examples.shape[1], _pen_width(examples)
    points = np.vstack(strokes)
    corner, extent = points.min(axis=0), np.ptp(points, axis=0)
    # The longer way fills the usual box. The other keeps its proportion, unless that overflows.
    inner = np.maximum(np.median(_boxes(examples), axis=0) - pen, 0)
    scale = np.minimum(inner.max() / (extent.max() or 1), inner / np.where(extent, extent, 1e-9))
    path = np.vstack([_dotted((stroke - corner) * scale, pen / 4) for stroke in strokes])

    path += (side - extent * scale) / 2
    shift = _centres(examples).mean(axis=0) - _centres(_inked(path, pen, side)[None])[0]
    slack = np.maximum(side - pen - extent * scale, 0) / 2
    picture = _inked(path + shift.clip(-slack, slack), pen, side)
    return picture * np.median(examples.max(axis=(1, 2)))


def _pen_width(pictures: Floats) -> float:
    """A long stroke's width is twice its area over its outline."""
    padded = np.pad(pictures, ((0, 0), (1, 1), (1, 1)))
    across, down = np.diff(padded, axis=2)[:, 1:], np.diff(padded, axis=1)[:, :, 1:]
    outlines = np.hypot(across, down).sum(axis=(1, 2))
    return _PEN_CORRECTION * float(np.median(2 * pictures.sum(axis=(1, 2)) / outlines))


def _boxes(pictures: Floats) -> Floats:
    """The width and the height of each one's ink. A faint line at an end counts in part."""
    sizes = []
    for darkest in (pictures.max(axis=1), pictures.max(axis=2)):
        rising = np.maximum.accumulate(darkest, axis=1)
        falling = np.maximum.accumulate(darkest[:, ::-1], axis=1)[:, ::-1]
        sizes.append(np.minimum(rising, falling).sum(axis=1) / darkest.max(axis=1))
    return np.column_stack(sizes)


def _centres(pictures: Floats) -> Floats:
    """Of mass, as (x, y)."""
    middles = np.arange(pictures.shape[1]) + 0.5
    moments = np.column_stack([pictures.sum(axis=1) @ middles, pictures.sum(axis=2) @ middles])
    return moments / pictures.sum(axis=(1, 2))[:, None]


def _dotted(stroke: Floats, step: float) -> Floats:
    """Points at even steps along a stroke."""
    along = np.concatenate([[0], np.hypot(*np.diff(stroke, axis=0).T).cumsum()])
    stops = np.linspace(0, along[-1], int(along[-1] / step) + 2)
    return np.column_stack([np.interp(stops, along, each) for each in stroke.T])


def _inked(path: Floats, pen: float, side: int) -> Floats:
    """The share of each pixel that a round pen covers."""
    parts = -(-_FINE_SIDE // side)
    middles = (np.arange(side * parts) + 0.5) / parts
    distances, _ = KDTree(path).query(np.dstack(np.meshgrid(middles, middles)))
    return np.reshape(distances <= pen / 2, (side, parts, side, parts)).mean(axis=(1, 3))
