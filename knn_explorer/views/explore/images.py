"""Frames as palette PNGs, which are a twentieth the size of the same numbers as a heatmap."""

import base64
import io

import numpy as np
from PIL import Image
from plotly.colors import hex_to_rgb
from scipy.ndimage import distance_transform_edt

from knn_explorer.ui.theme import GREY, class_colour, value_colours
from knncore.arrays import Bools
from knncore.studies.boundary import Boundary
from knncore.studies.row_map import HeldOutRows

VALUE_STEPS = 48
_FADING = (200, 160, 120, 80, 45)
_MOST_SHADES = 8


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")


def looks_of(values: np.ndarray, drawn: Boundary | HeldOutRows) -> np.ndarray:
    """Classes as they are, and numbers as steps of the colour scale."""
    if drawn.classes is not None:
        return values.astype(np.uint8)
    low, high = drawn.value_range
    steps = (values - low) * (VALUE_STEPS / ((high - low) or 1))
    return steps.clip(0, VALUE_STEPS - 1).astype(np.uint8)


def frame_images(boundary: Boundary) -> list[str]:
    """One for each K. They are see-through, so that they suit either theme."""
    pixels = looks_of(boundary.frames.values, boundary)
    if boundary.classes is None or boundary.frames.margins is None:
        pixels = pixels * len(_FADING) + _remoteness(boundary)[:, None]
        palette = [(*rgb, opacity) for rgb in value_colours(VALUE_STEPS) for opacity in _FADING]
    else:
        shades = min(_MOST_SHADES, 256 // len(boundary.classes))
        pixels = pixels * shades + (boundary.frames.margins * (shades - 1) + 0.5).astype(np.uint8)
        palette = [
            (*hex_to_rgb(class_colour(position)), int(opacity))
            for position in range(len(boundary.classes))
            for opacity in np.linspace(34, 104, shades)
        ]
    return [_png(frame.reshape(boundary.cells, -1), palette) for frame in pixels.T]


def _remoteness(boundary: Boundary) -> np.ndarray:
    """Steps of fading for each spot, so that a surface doesn't look sure far from all data."""
    x, y, cells = boundary.x, boundary.y, boundary.cells
    ranges = [(y.low, y.high), (x.low, x.high)]
    across, up = boundary.coordinates.T
    counts, _, _ = np.histogram2d(up, across, bins=cells, range=ranges)
    spacing = cells / np.sqrt(np.count_nonzero(counts) or 1)
    steps = 3 * (distance_transform_edt(counts == 0) / spacing - 0.7)
    return steps.clip(0, len(_FADING) - 1).astype(np.uint8).ravel()


def cells_image(edges: Bools) -> str:
    return _png(edges.astype(np.uint8), [(0, 0, 0, 0), (*hex_to_rgb(GREY), 255)])


def _png(pixels: np.ndarray, palette: list[tuple[int, ...]]) -> str:
    image = Image.fromarray(np.ascontiguousarray(pixels[::-1]))
    image.putpalette([part for colour in palette for part in colour], "RGBA")
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=3)
    return encoded(content.getvalue())
