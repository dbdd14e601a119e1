"""Why this prediction here? One query's neighbours and weights at every K, and its ball."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.explanation import weighted_neighbours
from knncore.predict.fitted import FittedState
from knncore.predict.predictions import Predictions
from knncore.predict.votes import ClassCounts, class_weights
from knncore.space.features import Features
from knncore.space.geometry import TIE_TOLERANCE
from knncore.studies.boundary import Sketch

Decider = Literal["votes", "tie_rule", "kernel", "threshold", "costs", "class_weights"]

_MOST_NEIGHBOURS_DRAWN = 600
_RAYS = 96
_MOST_CELLS_WALKED = 4_000_000


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The neighbours are those of the largest K, nearest first. Each K takes a prefix."""

    ks: tuple[int, ...]
    rows: Ints
    targets: np.ndarray
    distances: Floats
    weights: tuple[Floats, ...]
    """At each K, the weights of those of `rows` that vote. Over all who vote, the mean is 1."""
    predictions: Predictions
    voters: Ints
    """At each K, how many rows are among the K nearest, ties included."""
    tied: Ints
    """At each K, how many of those have a tie weight below 1."""
    votes: Floats | None
    """Ks by classes, before any weight. They add up to K."""
    class_weights: Floats | None
    spreads: Floats | None
    """Ks by 2: the least and the greatest of the neighbours' values."""
    rule: str | None
    """As `Params.rule`."""
    radii: Floats
    """The distance to the K-th."""

    def decided_by(self, step: int) -> Decider:
        """What made the winning class win, at the K in this position."""
        at_k = self.predictions.take(slice(1), slice(step, step + 1))
        assert at_k.margins is not None and self.votes is not None

        def leads(amounts: np.ndarray) -> bool:
            return (amounts >= amounts[at_k.values.item()] * (1 - TIE_TOLERANCE)).sum() == 1

        if at_k.margins.item() <= TIE_TOLERANCE:
            return "tie_rule"
        if leads(self.votes[step]):
            return "votes"
        if leads(at_k.probabilities[0, 0]):
            return "kernel"
        return cast(Decider, self.rule) if self.rule in ("threshold", "costs") else "class_weights"


def neighbourhood(
    state: FittedState, query: Features, ks: Sequence[int], own_row: int = -1
) -> Neighbourhood:
    """The query's neighbours at each K. Training row `own_row` is left out, unless it is -1."""
    classes, point = state.training.classes, state.space.transform(query)
    voters, tied, radii, tallies, weights = [], [], [], [], []
    for rows, distances, tie_weights, parts in weighted_neighbours(state, point, ks, own_row):
        targets = state.training.targets[rows]
        weights.append(parts[:_MOST_NEIGHBOURS_DRAWN] * len(rows))
        voters.append(len(rows))
        tied.append(int((tie_weights < 1).sum()))
        radii.append(distances[-1])
        tallies.append(
            [targets.min(), targets.max()]
            if classes is None
            else np.bincount(targets, tie_weights, len(classes))
        )
    counted = state.grouped_targets
    return Neighbourhood(
        ks=tuple(ks),
        rows=state.training.rows[rows[:_MOST_NEIGHBOURS_DRAWN]],
        targets=targets[:_MOST_NEIGHBOURS_DRAWN],
        distances=distances[:_MOST_NEIGHBOURS_DRAWN],
        weights=tuple(weights),
        predictions=(
            state.predict(query, ks, probabilities=True)
            if own_row < 0
            else state.predict_left_out(np.array([own_row]), ks, probabilities=True)
        ),
        voters=np.array(voters),
        tied=np.array(tied),
        votes=None if classes is None else np.array(tallies),
        class_weights=class_weights(counted, own_row) if isinstance(counted, ClassCounts) else None,
        spreads=np.array(tallies) if classes is None else None,
        rule=state.params.rule,
        radii=np.array(radii),
    )


@dataclass(frozen=True, eq=False)
class Probe(Neighbourhood):
    """The neighbourhood of a point on a plane."""

    location: tuple[float, float]
    coordinates: Floats
    """The coordinates of `rows`."""
    balls: Floats
    """Ks by corners by 2: the outline of all points as near as the K-th neighbour."""


def probe(sketched: Sketch, location: tuple[float, float], ks: Sequence[int]) -> Probe:
    query = sketched.rows_at(np.array([location]))
    near = neighbourhood(sketched.state, query, ks)
    balls = _balls(sketched, np.array(location), near.radii)
    return Probe(
        **vars(near),
        location=location,
        coordinates=sketched.points.coordinates[near.rows],
        balls=balls,
    )


def _balls(sketched: Sketch, location: Floats, radii: Floats) -> Floats:
    """Walk out along rays until the model's own distance passes each radius.

    That draws any metric under any scaling as it really is, with no formula of its own.
    """
    space, plane = sketched.state.space, sketched.plane

    # Rays are spread evenly in the model's units, so that they hit a square's corners.
    spans = np.array([plane.x.high - plane.x.low, plane.y.high - plane.y.low])
    slopes = sketched.distances_from(location, location + np.diag(spans) / 100)
    stretch = slopes.max() / slopes if slopes.all() and not space.geometry.cosine else np.ones(2)
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)]) * stretch
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True) * spans

    # In widths of the picture. A wide table takes fewer steps, which is still exact for a norm.
    count = np.clip(_MOST_CELLS_WALKED // (_RAYS * plane.X.shape[1]), 8, 240)
    steps = np.concatenate([[0], np.geomspace(1e-4, 3, count)])
    visited = (location + rays[:, None] * steps[:, None]).reshape(-1, 2)
    walked = sketched.distances_from(location, visited)
    walked = np.maximum.accumulate(walked.reshape(_RAYS, -1), axis=1)
    lengths = np.array([np.interp(radii, along, steps) for along in walked]).T
    return location + lengths[:, :, None] * rays
