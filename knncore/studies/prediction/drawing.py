"""Turns a pen's strokes into a picture like a table's own: as large, as centred and as thick."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from knncore.arrays import Floats

_FINE_SIDE = 112
_INKED = 0.25
# Pixels blur thin gaps shut, which shortens the outline and overstates the pen.
_PEN_CORRECTION = 0.9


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
