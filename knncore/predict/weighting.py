"""Weighting kernels: how much a neighbour counts at its distance. One entry of `KERNELS` each."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba.extending import register_jitable
from scipy.special import ndtri

from knncore.arrays import Floats, Ints

_jitable = register_jitable(error_model="numpy")


@dataclass(frozen=True)
class Kernel:
    label: str
    formula: Callable[[float, float, float], float]
    """The weight, from a neighbour's distance, the nearest one's and the bandwidth.

    Numba compiles it. It must not rise with distance. Only ratios matter, so it may divide by the
    nearest's weight to stay in range.
    """
    bandwidth: Callable[[Ints], Floats] | None = None
    """For each K, the bandwidth as a multiple of the distance to neighbour K+1, if it has one."""


def _uniform(distance: float, nearest: float, bandwidth: float) -> float:
    return 1.0


def _inverse(distance: float, nearest: float, bandwidth: float) -> float:
    """1/d. Exact matches, where there are any, take all the weight."""
    return nearest / distance if distance > nearest else 1.0


def _inverse_square(distance: float, nearest: float, bandwidth: float) -> float:
    """1/d², with exact matches as for 1/d."""
    return (nearest / distance) ** 2 if distance > nearest else 1.0


def _triangular(distance: float, nearest: float, bandwidth: float) -> float:
    return 1 - distance / bandwidth


def _epanechnikov(distance: float, nearest: float, bandwidth: float) -> float:
    return 1 - (distance / bandwidth) ** 2


def _gaussian(distance: float, nearest: float, bandwidth: float) -> float:
    return math.exp(-((distance / bandwidth) ** 2) / 2)


def _exponential(distance: float, nearest: float, bandwidth: float) -> float:
    """exp(-d), over the nearest's, so that far neighbours don't all underflow to 0."""
    return math.exp(nearest - distance)


def _whole_distance(ks: Ints) -> Floats:
    return np.ones(len(ks))


def _normal_quantile(ks: Ints) -> Floats:
    """As in R's kknn, 1/(K+1) of the normal distribution lies beyond neighbour K+1."""
    return -1 / ndtri(0.5 / (ks + 1))


KERNELS = {
    "uniform": Kernel("Equal", _uniform),
    "distance": Kernel("Inverse distance", _inverse),
    "inverse_square": Kernel("Inverse square", _inverse_square),
    "triangular": Kernel("Triangular", _triangular, _whole_distance),
    "epanechnikov": Kernel("Epanechnikov", _epanechnikov, _whole_distance),
    "gaussian": Kernel("Gaussian", _gaussian, _normal_quantile),
    "exponential": Kernel("Exponential", _exponential),
}


def kernel_number(name: str) -> int:
    """The kernel's position in `KERNELS`, by which compiled code knows it."""
    return list(KERNELS).index(name)


def bandwidths(name: str, ks: Ints) -> Floats:
    """The kernel's `bandwidth` at each K. Empty for a kernel that has none."""
    bandwidth = KERNELS[name].bandwidth
    return np.empty(0) if bandwidth is None else bandwidth(ks)


def _formulas_from(number: int) -> Callable[..., float]:
    """The formulas from this position on, as one compiled switch.

    Numba can't cache code that takes a function as an argument, so it takes a number.
    """
    if number == len(KERNELS):
        return _jitable(lambda kernel, distance, nearest, bandwidth: math.nan)
    formula = _jitable(list(KERNELS.values())[number].formula)
    later = _formulas_from(number + 1)

    def switch(kernel: int, distance: float, nearest: float, bandwidth: float) -> float:
        if kernel == number:
            return formula(distance, nearest, bandwidth)
        return later(kernel, distance, nearest, bandwidth)

    return _jitable(switch)


kernel_weight = _formulas_from(0)
