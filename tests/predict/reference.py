"""The rules of the answer, written plainly, and tables to hold the engine to them."""

import math
from collections import Counter
from statistics import NormalDist

import numpy as np
import pandas as pd
from hypothesis import strategies as st


def close(a, b):
    return math.isclose(a, b, rel_tol=1e-9)


def row_weights(distances, k, weights):
    reach = sorted(distances)[k - 1]
    tied = [close(d, reach) for d in distances]
    inside = [d < reach and not t for d, t in zip(distances, tied, strict=True)]
    share = (k - sum(inside)) / sum(tied)
    seats = [1 if i else share if t else 0 for i, t in zip(inside, tied, strict=True)]
    beyond = [*sorted(distances), math.inf][k]
    given = [
        seat and seat * kernel(weights, d, min(distances), beyond, k)
        for seat, d in zip(seats, distances, strict=True)
    ]
    return given if any(given) else seats


def kernel(name, d, nearest, beyond, k):
    """`beyond` is the distance to neighbour K+1."""
    if name in ("distance", "inverse_square"):
        return d == 0 if nearest == 0 else 1 / d ** (1 if name == "distance" else 2)
    u = 1 if close(d, beyond) else d / beyond
    return {
        "uniform": 1,
        "triangular": 1 - u,
        "epanechnikov": 0.75 * (1 - u**2),
        "gaussian": NormalDist().pdf(u * NormalDist().inv_cdf(1 / (2 * (k + 1)))),
        "exponential": math.exp(-d),
    }[name]


def vote(distances, labels, k, weights="uniform", tie_break="nearest", class_weight=None):
    sizes, votes = Counter(labels), Counter()
    for weight, label in zip(row_weights(distances, k, weights), labels, strict=True):
        votes[label] += weight / (sizes[label] if class_weight == "balanced" else 1)
    tied = [label for label in sorted(votes) if close(votes[label], max(votes.values()))]
    if tie_break == "nearest":
        rows = list(zip(distances, labels, strict=True))
        nearest = {c: min(d for d, label in rows if label == c) for c in tied}
        tied = [c for c in tied if close(nearest[c], min(nearest.values()))]
    if tie_break != "first":
        tied = [c for c in tied if sizes[c] == max(sizes[other] for other in tied)]
    return tied[0], {label: votes[label] / sum(votes.values()) for label in votes}


def average(distances, values, k, weights="uniform", aggregate="mean"):
    given = row_weights(distances, k, weights)
    if aggregate == "mean":
        return np.average(values, weights=given)
    ordered = sorted((value, weight) for value, weight in zip(values, given, strict=True) if weight)
    so_far = 0
    for at, (value, weight) in enumerate(ordered):
        so_far += weight
        if close(so_far, sum(given) / 2):
            return (value + ordered[at + 1][0]) / 2
        if so_far > sum(given) / 2:
            return value
    raise AssertionError("the weights never reached half")


def adjusted(differences, values, k, weights="uniform"):
    """`differences` has each row less the query, and the distance is Euclidean."""
    distances = np.linalg.norm(differences, axis=1)
    given = np.array(row_weights(list(distances), k, weights), float)
    given /= given.sum()
    penalty = (given @ given) * (given @ distances**2)
    if penalty == 0:
        return given @ values
    centred = differences - given @ differences
    system = (centred.T * given) @ centred + penalty * np.eye(centred.shape[1])
    slopes = np.linalg.solve(system, (centred.T * given) @ values)
    return np.clip(given @ (values - differences @ slopes), min(values), max(values))


@st.composite
def tables_with_ties(draw, mixed=False):
    """Training rows, labels, values and queries on a coarse grid, so that much ties."""
    random = np.random.default_rng(draw(st.integers(0, 2**31)))
    rows, width = draw(st.integers(12, 90)), draw(st.integers(1, 3))
    steps = draw(st.integers(2, 5))
    table = pd.DataFrame(random.integers(steps, size=(rows + 8, width)) / 10).add_prefix("x")
    table.iloc[:2] = [[0.0] * width, [0.1] * width]
    if mixed:
        table["gappy"] = random.choice([0.1, 0.2, 0.3, np.nan], len(table))
        table["colour"] = pd.Categorical(random.choice(["red", "blue", "green", None], len(table)))
    labels = np.array(["A", "B", *random.choice(list("ABC"), rows - 2, p=[0.2, 0.5, 0.3])])
    return table[:rows], labels, random.integers(9, size=rows) * 1.5, table[rows:]
