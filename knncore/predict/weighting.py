"""Weighting kernels: how much a neighbour counts at its distance. One entry of `KERNELS` each."""

from collections.abc import Callable
from dataclasses import dataclass

from numba.extending import register_jitable


@dataclass(frozen=True)
class Kernel:
    label: str
    formula: Callable[[float, float], float]
    """The weight, from a neighbour's distance and the nearest one's. Numba compiles it.

    Only ratios matter, so a formula may divide by the nearest's weight to stay in range.
    """


def _uniform(distance: float, nearest: float) -> float:
    return 1.0


def _inverse(distance: float, nearest: float) -> float:
    """1/d. Exact matches, where there are any, take all the weight."""
    return nearest / distance if distance > nearest else 1.0


KERNELS = {
    "uniform": Kernel("Equal", _uniform),
    "distance": Kernel("Inverse distance", _inverse),
}


def kernel_number(name: str) -> int:
    """The kernel's position in `KERNELS`, by which compiled code knows it."""
    return list(KERNELS).index(name)


def _formulas_from(number: int) -> Callable[..., float]:
    """The formulas from this position on, as one compiled switch.

    Numba can't cache code that takes a function as an argument, so it takes a number.
    """
    formula = register_jitable(error_model="numpy")(list(KERNELS.values())[number].formula)
    if number == len(KERNELS) - 1:
        return register_jitable(lambda _, distance, nearest: formula(distance, nearest))
    later = _formulas_from(number + 1)

    def switch(kernel: int, distance: float, nearest: float) -> float:
        if kernel == number:
            return formula(distance, nearest)
        return later(kernel, distance, nearest)

    return register_jitable(switch)


kernel_weight = _formulas_from(0)
