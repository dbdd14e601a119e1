"""The slow definition of a search, in plain Python, and data that tends to break fast ones."""

import math
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from knncore.space.geometry import COSINE_ZERO, TIE_TOLERANCE, Geometry
from knncore.space.transforms import unit_rows


def dense(points):
    return points.toarray() if sparse.issparse(points) else points


def distance(a, b, geometry):
    gaps = np.abs(a - b)
    if geometry.caps is not None:
        gaps = np.minimum(gaps, geometry.caps)
    if geometry.cosine:
        half = math.hypot(*gaps) ** 2 / 2
        return 0.0 if half < COSINE_ZERO else half
    if geometry.p == math.inf or not gaps.any():
        return gaps.max()
    if geometry.p == 2:
        return math.hypot(*gaps)
    return gaps.max() * math.fsum((gaps / gaps.max()) ** geometry.p) ** (1 / geometry.p)


def decimal_distance(a, b, p):
    """Minkowski's formula as it is written, in numbers that neither overflow nor underflow."""
    p = Decimal(p)
    return float(sum(Decimal(abs(x - y)) ** p for x, y in zip(a, b, strict=True)) ** (1 / p))


def all_distances(points, queries, geometry):
    return np.array([[distance(q, x, geometry) for x in dense(points)] for q in dense(queries)])


def answers(index, queries, k):
    """For each query, its groups and their distances."""
    found = {}
    for block in index.search(queries, k):
        for i, query in enumerate(block.queries):
            assert query not in found
            own = slice(block.starts[i], block.starts[i + 1])
            found[query] = block.groups[own], block.distances[own]
    return [found[query] for query in range(queries.shape[0])]


def assert_exact(index, points, queries, k):
    truth = all_distances(points, queries, index.geometry)
    for line, (groups, distances) in zip(truth, answers(index, queries, k), strict=True):
        within = line <= np.sort(line)[k - 1] * (1 + TIE_TOLERANCE)
        assert sorted(groups) == sorted(set(index.groups.of_row[within]))
        assert (np.diff(distances) >= 0).all()
        np.testing.assert_allclose(distances, line[index.groups.first_rows[groups]], rtol=1e-11)


@st.composite
def searches(draw, powers=(2.0, 2.0, 1.0, math.inf, 0.3, 0.5, 1.7, 3.0, 40.0, "cosine")):
    """Embedded points, queries, a geometry and K: with ties, twins, caps, zeros and outliers."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = random.choice([1, 2, 15, 17, 33, 70, 200, 600])
    width = random.choice([1, 2, 3, 7, 20])
    shape = (size + 19, width)
    rows = (
        random.integers(-2, 3, shape) / 10 if random.random() < 0.5 else random.normal(size=shape)
    )
    rows *= random.random(shape) < random.choice([0.2, 1, 1])
    if random.random() < 0.3:
        rows[size:] = rows[size] + np.cumsum(np.full((19, width), 1 / 64), axis=0)
    if random.random() < 0.3:
        rows[random.integers(len(rows), size=2)] *= 1e12
    rows[-3:] = rows[random.integers(size, size=3)]
    scale = random.choice([1, 1, 1, 1e-200, 1e-30, 1e130])
    rows = (rows + random.choice([0, 0, 1e9])) * scale
    p = powers[random.integers(len(powers))]
    if p == "cosine":
        rows, geometry = unit_rows(rows, np.ones(width)), Geometry(cosine=True)
    else:
        caps = random.choice([np.inf, 0.05 * scale, 0.2 * scale], width)
        geometry = Geometry(p, caps if random.random() < 0.3 else None)
    k = min(size, random.choice([1, 2, 5, 12, 60, 600]))
    return rows[:size], rows[size:], geometry, int(k)


def warped(a, b, window):
    """Dynamic time warping by its recurrence, on the whole table. `window` is exact as written."""
    radius = math.floor(Fraction(str(window)) * max(len(a), len(b)))
    behind, ahead = radius + max(0, len(b) - len(a)), radius + max(0, len(a) - len(b))
    best = {(-1, -1): 0.0}
    for i, j in product(range(len(a)), range(len(b))):
        if -behind <= i - j <= ahead:
            before = (best.get(cell, math.inf) for cell in ((i - 1, j - 1), (i - 1, j), (i, j - 1)))
            best[i, j] = math.hypot(min(before), a[i] - b[j])
    return best[len(a) - 1, len(b) - 1]
