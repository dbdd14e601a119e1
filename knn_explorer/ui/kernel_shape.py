"""A weighting kernel's shape, as a small picture for its picker."""

import numpy as np

from knn_explorer.ui.theme import BLUE, GREY
from knncore.predict.weighting import KERNELS, bandwidths

WIDTH, _HEIGHT, _MARGIN = 36, 36, 3
# From the nearest neighbour to neighbour K+1, in scaled units: a range that tells the shapes apart.
_DISTANCES = np.linspace(0.3, 3, 28)


def kernel_svg(name: str, k: int) -> str:
    """Weight against distance, as a share of the nearest neighbour's."""
    (factor,) = bandwidths(name, np.array([k])).tolist() or [np.inf]
    formula, bandwidth = KERNELS[name].formula, factor * _DISTANCES[-1]
    weights = np.array([formula(distance, _DISTANCES[0], bandwidth) for distance in _DISTANCES])
    left, right, bottom = _MARGIN, WIDTH - _MARGIN, _HEIGHT - _MARGIN
    across = np.linspace(left, right, len(weights))
    up = bottom - (bottom - 2 * _MARGIN) * weights / (weights[0] or 1)
    curve = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, up, strict=True))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {_HEIGHT}" fill="none">'
        f'<polygon points="{left},{bottom} {curve} {right},{bottom}" fill="{BLUE}" opacity=".2"/>'
        f'<polyline points="{left},{_MARGIN} {left},{bottom} {right},{bottom}" stroke="{GREY}"/>'
        f'<polyline points="{curve}" stroke="{BLUE}" stroke-width="2"/></svg>'
    )
