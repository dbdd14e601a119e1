"""Transforms of points that the metrics share. Equal rows always become equal points."""

import numpy as np
from scipy import sparse

from knncore.arrays import Floats, Points


def unchanged(points: Points) -> Points:
    return points


def middle(points: Floats) -> Floats:
    """Each column's middle value: a centre that neither row order nor an outlier moves."""
    half = len(points) // 2
    return np.array([np.partition(column, half)[half] for column in points.T])


def tidy(points: sparse.sparray) -> sparse.csr_array:
    """A float64 CSR copy with sorted indices and no stored zeros."""
    points = sparse.csr_array(points, dtype=np.float64, copy=True)
    points.sum_duplicates()
    points.eliminate_zeros()
    return points


def stretched(points: Points, centre: Floats | None, factors: Floats) -> Points:
    """Each column times its factor, about a centre if there is one."""
    if isinstance(points, np.ndarray):
        return (points if centre is None else points - centre) * factors
    points = points.copy()
    points.data *= factors[points.indices]
    points.eliminate_zeros()
    return points


def coded(points: Floats, values: list[Floats], factors: Floats) -> Floats:
    """Each value as its rank among the column's training values, or -1 if it isn't one."""
    codes = np.empty_like(points)
    for column, known in enumerate(values):
        ranks = np.searchsorted(known, points[:, column]).clip(max=len(known) - 1)
        codes[:, column] = np.where(known[ranks] == points[:, column], ranks, -1)
    return codes * factors


def centred_rows(points: Floats, weights: Floats) -> Floats:
    """Each row less its own weighted mean. A row that varies only by rounding becomes zeros."""
    shifted = points - points.min(axis=1, keepdims=True)
    is_flat = shifted.max(axis=1) <= 8 * np.finfo(float).eps * np.abs(points).max(axis=1)
    shifted[is_flat] = 0
    return shifted - (shifted * weights).sum(axis=1, keepdims=True) / weights.sum()


def presence(points: Points) -> Points:
    """1 for each value that is not zero."""
    return (points != 0).astype(np.float64)
