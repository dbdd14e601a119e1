"""Generated sets, each drawn from a distribution that is known exactly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from knncore.arrays import Floats

FEATURES = ["x1", "x2"]
# Each class's curve is this many points. They lie closer than the least noise, so none shows.
_ALONG = np.linspace(0, 1, 400)


@dataclass(frozen=True, eq=False)
class Curves:
    """Even classes: a row is one of its class's centres, plus round Gaussian noise."""

    centres: Floats
    """Classes by centres by 2."""
    spread: Floats
    """The standard deviation of each class's noise."""
    noise_variance = None

    @property
    def labels(self) -> list[str]:
        """The classes, in the order of the columns of `expected`."""
        return list("ABCD"[: len(self.centres)])

    def draw(self, rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        """A fresh sample, in random order."""
        random = np.random.default_rng(seed)
        classes = random.permutation(np.arange(rows) % len(self.centres))
        points = self.centres[classes, random.integers(self.centres.shape[1], size=rows)]
        points += self.spread[classes, None] * random.standard_normal((rows, 2))
        y = pd.Series(pd.Index(self.labels).take(classes), name="class")
        return pd.DataFrame(points, columns=FEATURES), y

    def expected(self, X: ArrayLike) -> Floats:
        """The true probability of each class at each row."""
        points = _points(X)
        log_density = np.empty((len(points), len(self.centres)))
        for start in range(0, len(points), 4096):
            block = slice(start, start + 4096)
            for label, (centres, spread) in enumerate(zip(self.centres, self.spread, strict=True)):
                exponents = cdist(points[block], centres, "sqeuclidean") / (-2 * spread**2)
                log_density[block, label] = logsumexp(exponents, axis=1) - 2 * np.log(spread)
        return np.asarray(softmax(log_density, axis=1))


@dataclass(frozen=True, eq=False)
class Wave:
    """y = sin(2 x1) + cos(1.5 x2) / 2 plus Gaussian noise, with x uniform from -3 to 3."""

    noise_variance: float

    def draw(self, rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        """A fresh sample."""
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.uniform(-3, 3, (rows, 2)), columns=FEATURES)
        noise = random.normal(0, np.sqrt(self.noise_variance), rows)
        return X, pd.Series(self.expected(X) + noise, name="y")

    def expected(self, X: ArrayLike) -> Floats:
        """The true mean at each row."""
        x1, x2 = _points(X).T
        return np.asarray(np.sin(2 * x1) + np.cos(1.5 * x2) / 2)


Truth = Curves | Wave


def toy(overlap: float) -> Curves:
    """A blob, a horseshoe around it, a hook through its mouth, and a brim behind it."""
    blob = _arc(0.3, 0, 1)
    horseshoe = _arc(1.7, 0.1, 0.9)
    hook = _arc(1.7, -0.3, 0.35, centre=(2.0, 0.0))
    brim = _arc(3.6, 0.2, 0.6)
    spread = (0.09 + 1.1 * overlap) * np.array([1.1, 0.9, 1.0, 1.1])
    return Curves(np.stack([blob, horseshoe, hook, brim]), spread)


def moons(overlap: float) -> Curves:
    """Two half circles that reach into each other."""
    return _even([_arc(1, 0, 0.5), _arc(1, 0.5, 1, centre=(1, 0.5))], 0.03 + 0.6 * overlap)


def circles(overlap: float) -> Curves:
    """One ring inside another."""
    return _even([_arc(1, 0, 1), _arc(0.5, 0, 1)], 0.02 + 0.35 * overlap)


def spirals(overlap: float) -> Curves:
    """Two arms that wind around each other one and a half times."""
    arm = _arc(1, 0, 1.5) * (0.25 + 1.5 * _ALONG[:, None])
    return _even([arm, -arm], 0.04 + 0.25 * overlap)


def wave(overlap: float) -> Wave:
    """A rippled surface. The noise's standard deviation is the overlap."""
    return Wave(overlap**2)


def _arc(radius: float, start: float, end: float, centre: tuple[float, float] = (0, 0)) -> Floats:
    angle = 2 * np.pi * (start + (end - start) * _ALONG)
    return np.asarray(centre + radius * np.column_stack([np.cos(angle), np.sin(angle)]))


def _even(curves: list[Floats], spread: float) -> Curves:
    return Curves(np.stack(curves), np.full(len(curves), spread))


def _points(X: ArrayLike) -> Floats:
    return np.asarray(X[FEATURES] if isinstance(X, pd.DataFrame) else X, dtype=np.float64)
