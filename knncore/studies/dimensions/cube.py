"""Neighbourhoods stop being local: the cube that holds a share of evenly spread rows."""

from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints

ROWS_ALONG_A_FEATURE = 10
_MEASURED_AT = (1, 2, 3, 5, 10, 20, 50, 100)
_RANDOM_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Locality:
    share: float
    dimensions: Ints
    measured: dict[int, float]
    """The edge in some dimensions, found by counting random rows rather than by the formula."""
    own_dimensions: int
    own_rows: int

    def edge(self, dimensions: Ints | int) -> Floats:
        """As a share of each feature's range: share^(1/d)."""
        return np.power(self.share, 1 / dimensions)

    def query_cost(self, dimensions: Ints | int) -> Ints:
        """The differences that one brute-force query takes over this table's rows."""
        return np.multiply(self.own_rows, dimensions)


def rows_needed(dimensions: Ints | int) -> Floats:
    """To keep `ROWS_ALONG_A_FEATURE` rows along every feature."""
    return np.power(float(ROWS_ALONG_A_FEATURE), dimensions)


def locality(share: float, own_dimensions: int, own_rows: int, seed: int = 0) -> Locality:
    rows = np.random.default_rng(seed).random((_RANDOM_ROWS, _MEASURED_AT[-1]))
    # The edge of the smallest central cube that holds a row, in its first 1, 2, ... dimensions.
    edges = np.maximum.accumulate(2 * np.abs(rows - 0.5), axis=1)
    measured = {d: float(np.quantile(edges[:, d - 1], share)) for d in _MEASURED_AT}
    steps = np.geomspace(1, max(_MEASURED_AT[-1], own_dimensions), 120).round().astype(int)
    return Locality(share, np.unique(steps), measured, own_dimensions, own_rows)
