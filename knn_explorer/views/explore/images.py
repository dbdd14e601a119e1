"""Frames as palette PNGs, which are a twentieth the size of the same numbers as a heatmap."""

import base64
import io
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image
from plotly.colors import hex_to_rgb
from scipy.ndimage import distance_transform_edt

from knn_explorer.ui.scene import Legend, plane_scene
from knn_explorer.ui.theme import GREY
from knncore.arrays import Bools
from knncore.predict.predictions import Predictions
from knncore.studies.boundary import Backdrop, Boundary

_FADING = (200, 160, 120, 80, 45)
_MOST_SHADES = 8


@dataclass(frozen=True)
class Frame:
    """What one step of a dial changes in a picture, each part in base 64."""

    predicted: str
    """A byte for each point: its position in the legend's looks."""
    mistakes: str
    image: str | None
    """See-through, so that it suits either theme. A map has none."""


def point_frames(
    legend: Legend, predicted: np.ndarray, is_mistake: Bools, images: list[str] | None = None
) -> list[Frame]:
    """One for each column of `predicted`."""
    looks = legend.looks_of(predicted)
    return [
        Frame(_encoded(own.tobytes()), _encoded(wrong.tobytes()), images[at] if images else None)
        for at, (own, wrong) in enumerate(zip(looks.T, is_mistake.T, strict=True))
    ]


def boundary_frames(boundary: Boundary) -> list[Frame]:
    """One for each K."""
    back, grids = boundary.backdrop, (boundary.frames, boundary.coarse_frames)
    legend = plane_scene(back).legend
    images = [image for each in grids if each is not None for image in _images(back, legend, each)]
    return point_frames(legend, boundary.predictions.values, boundary.is_mistake, images)


def _images(back: Backdrop, legend: Legend, grid: Predictions) -> list[str]:
    cells = math.isqrt(len(grid.values))
    if grid.margins is None:
        opacities, shades = _FADING, _remoteness(back, cells)[:, None]
    else:
        count = min(_MOST_SHADES, 256 // len(legend.looks))
        opacities = tuple(np.linspace(34, 104, count).astype(int).tolist())
        shades = (grid.margins * (count - 1) + 0.5).astype(np.uint8)
    palette = [(*hex_to_rgb(look.colour), each) for look in legend.looks for each in opacities]
    pixels = legend.looks_of(grid.values) * len(opacities) + shades
    return [_png(frame.reshape(cells, cells), palette) for frame in pixels.T]


def _remoteness(back: Backdrop, cells: int) -> np.ndarray:
    """Steps of fading for each spot, so that a surface doesn't look sure far from all data."""
    ranges = [(back.y.low, back.y.high), (back.x.low, back.x.high)]
    across, up = back.coordinates.T
    counts, _, _ = np.histogram2d(up, across, bins=back.cells, range=ranges)
    spacing = back.cells / np.sqrt(np.count_nonzero(counts) or 1)
    steps = 3 * (distance_transform_edt(counts == 0) / spacing - 0.7)
    # Measured on the full grid, so that the fading stays put as K moves to a coarser one.
    kept = np.arange(cells) * back.cells // cells
    return steps[np.ix_(kept, kept)].clip(0, len(_FADING) - 1).astype(np.uint8).ravel()


def cells_image(edges: Bools) -> str:
    return _png(edges.astype(np.uint8), [(0, 0, 0, 0), (*hex_to_rgb(GREY), 255)])


def _png(pixels: np.ndarray, palette: list[tuple[int, ...]]) -> str:
    image = Image.fromarray(np.ascontiguousarray(pixels[::-1]))
    image.putpalette([part for colour in palette for part in colour], "RGBA")
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=3)
    return _encoded(content.getvalue())


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")
