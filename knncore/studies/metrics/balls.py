"""The shape of "near": the outline of all points within a distance, under each metric."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats
from knncore.data import Dataset
from knncore.sampling import sample
from knncore.search import build_index
from knncore.space.features import read_features
from knncore.space.space import Space

_GRID_STEPS = 121
_ANGLES = np.linspace(0, 2 * np.pi, 361)
_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def unit_ball(p: float) -> Floats:
    return _RAYS / np.linalg.norm(_RAYS, ord=p, axis=1, keepdims=True)


def cosine_wedge(towards: tuple[float, float], distance: float, reach: float) -> Floats:
    """The points within a cosine distance of `towards`, as far out as `reach`."""
    angles = np.arctan2(towards[1], towards[0]) + np.arccos(1 - distance) * np.linspace(-1, 1, 30)
    return np.vstack([[0, 0], reach * np.column_stack([np.cos(angles), np.sin(angles)]), [0, 0]])


@dataclass(frozen=True, eq=False)
class Cloud:
    """Two numeric features in standard units."""

    names: tuple[str, str]
    coordinates: Floats
    correlation: float
    ranges: Floats
    rows: int

    @property
    def ellipse(self) -> Floats:
        """The points at Mahalanobis distance 1 from the mean."""
        along, across = np.sqrt([1 + self.correlation, 1 - self.correlation])
        return _RAYS @ np.array([[along, along], [-across, across]]) / np.sqrt(2)

    @property
    def elongation(self) -> float:
        """The ellipse's length over its width."""
        strength = abs(self.correlation)
        return float(np.sqrt((1 + strength) / (1 - strength))) if strength < 1 - 1e-9 else np.inf

    @property
    def gower_diamond(self) -> Floats:
        """Gower's ball, whose corners follow the ranges, at the size of Manhattan's."""
        return unit_ball(1) * self.ranges / self.ranges.mean()


def cloud(data: Dataset, axes: tuple[str, ...]) -> Cloud | None:
    """Of the axes, or else of the first numeric features. None without two that vary."""
    kinds = data.kinds
    numbers = (name for name in dict.fromkeys((*axes, *kinds)) if kinds[name] == "number")
    varying = (name for name in numbers if data.X[name].min() < data.X[name].max())
    first, second = next(varying, None), next(varying, None)
    if first is None or second is None:
        return None
    points = np.asarray(Space(read_features(data.X[[first, second]])).points)
    correlation = float(np.corrcoef(points.T)[0, 1])
    coordinates = points[sample(len(points), 300)]
    return Cloud((first, second), coordinates, correlation, np.ptp(points, axis=0), len(points))


@dataclass(frozen=True)
class Example:
    """For a ball with no simple outline: a row, and the ranges of its first two values."""

    row: tuple[float, ...]
    radius: float
    first: tuple[float, float] = (0, 10)
    second: tuple[float, float] = (0, 10)
    is_whole: bool = False
    """Only whole numbers make sense, so each point stands for the nearest."""

    @property
    def steps(self) -> Floats:
        """The first value and the second at each step across the plane: 2 by steps."""
        return np.array([np.linspace(*ends, _GRID_STEPS) for ends in (self.first, self.second)])


EXAMPLES = {
    "correlation": Example((2, 6, 3, 5, 8), 0.05),
    "spearman": Example((2, 6, 3, 5, 8), 0.15),
    "jaccard": Example((3, 0, 1), 0.25, (-0.49, 5.49), (-0.49, 5.49), is_whole=True),
    "canberra": Example((4, 2), 0.4),
    "braycurtis": Example((4, 2), 0.25),
    "haversine": Example((50, 140), 4_000, (-90, 90), (-180, 180)),
}


def distances_on_plane(metric: str) -> Floats:
    """From the metric's example row to each point, as the search measures it: first by second."""
    example = EXAMPLES[metric]
    rows = np.tile(np.array(example.row, float), (_GRID_STEPS, _GRID_STEPS, 1))
    rows[..., 0], rows[..., 1] = np.meshgrid(*example.steps, indexing="ij")
    coordinates = (rows.round() if example.is_whole else rows).reshape(-1, len(example.row))
    distances, _ = build_index([example.row], metric).query(coordinates, 1)
    return distances.reshape(_GRID_STEPS, _GRID_STEPS)
