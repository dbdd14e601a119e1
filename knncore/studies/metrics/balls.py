"""The shape of "near": the outline of all spots at distance 1, under each metric."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats
from knncore.data import Dataset
from knncore.evaluation.folds import sample
from knncore.space.features import read_features
from knncore.space.space import Space

_ANGLES = np.linspace(0, 2 * np.pi, 361)
_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True, eq=False)
class Cloud:
    """Two numeric features in standard units."""

    names: tuple[str, str]
    spots: Floats
    correlation: float
    ranges: Floats
    rows: int

    @property
    def ellipse(self) -> Floats:
        """The spots at Mahalanobis distance 1 from the mean."""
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


def unit_ball(p: float) -> Floats:
    return _RAYS / np.linalg.norm(_RAYS, ord=p, axis=1, keepdims=True)


def diagonal_length(p: float) -> float:
    """The length of one step along each of two axes."""
    return 2 ** (1 / p)


def cosine_wedge(towards: tuple[float, float], distance: float, reach: float) -> Floats:
    """The spots within a cosine distance of `towards`, as far out as `reach`."""
    angles = np.arctan2(towards[1], towards[0]) + np.arccos(1 - distance) * np.linspace(-1, 1, 30)
    return np.vstack([[0, 0], reach * np.column_stack([np.cos(angles), np.sin(angles)]), [0, 0]])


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
    spots = points[sample(len(points), 300)]
    return Cloud((first, second), spots, correlation, np.ptp(points, axis=0), len(points))
