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
_MEAN_HEIGHT = 6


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


@dataclass(frozen=True, eq=False)
class Events:
    """Even classes of series: one of the class's shapes, at a normal height, plus white noise."""

    shapes: Floats
    """Classes by shapes by steps, from 0 to 1."""
    labels: list[str]
    """The classes, in the order of the columns of `expected`."""
    spread: float
    """The standard deviation of the noise."""
    noise_variance = None

    def draw(self, rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        """A fresh sample, in random order."""
        random = np.random.default_rng(seed)
        classes = random.permutation(np.arange(rows) % len(self.shapes))
        series = self.shapes[classes, random.integers(self.shapes.shape[1], size=rows)]
        series *= random.normal(_MEAN_HEIGHT, 1, (rows, 1))
        series += self.spread * random.standard_normal(series.shape)
        y = pd.Series(pd.Index(self.labels).take(classes), name="class")
        return pd.DataFrame(series, columns=[f"t{n + 1}" for n in range(series.shape[1])]), y

    def expected(self, X: ArrayLike) -> Floats:
        """The true probability of each class at each row."""
        series, variance = np.asarray(X, dtype=np.float64), self.spread**2
        log_density = np.empty((len(series), len(self.shapes)))
        for start in range(0, len(series), 1024):
            block = slice(start, start + 1024)
            for label, shapes in enumerate(self.shapes):
                # The height integrates out, and what all shapes have in common is left out.
                precision = 1 + np.square(shapes).sum(axis=1) / variance
                pull = _MEAN_HEIGHT + series[block] @ shapes.T / variance
                exponents = (pull**2 / precision - np.log(precision)) / 2
                log_density[block, label] = logsumexp(exponents, axis=1)
        return np.asarray(softmax(log_density, axis=1))


Truth = Curves | Wave | Events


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


def cylinder_bell_funnel(overlap: float) -> Events:
    """A plateau, a rise and a fall, after Saito (1994), in 128 steps.

    His events last 32 to 96 steps. These may be as short as 8, so that comparing step with step
    fails even with hundreds of rows.
    """
    starts, durations = np.mgrid[16:33, 8:97].reshape(2, -1, 1)
    elapsed = (np.arange(128) - starts) / durations
    cylinder = ((elapsed >= 0) & (elapsed <= 1)).astype(np.float64)
    shapes = np.stack([cylinder * elapsed, cylinder, cylinder * (1 - elapsed)])
    return Events(shapes, ["bell", "cylinder", "funnel"], 0.6 + overlap)


def _arc(radius: float, start: float, end: float, centre: tuple[float, float] = (0, 0)) -> Floats:
    angle = 2 * np.pi * (start + (end - start) * _ALONG)
    return np.asarray(centre + radius * np.column_stack([np.cos(angle), np.sin(angle)]))


def _even(curves: list[Floats], spread: float) -> Curves:
    return Curves(np.stack(curves), np.full(len(curves), spread))


def _points(X: ArrayLike) -> Floats:
    return np.asarray(X[FEATURES] if isinstance(X, pd.DataFrame) else X, dtype=np.float64)
