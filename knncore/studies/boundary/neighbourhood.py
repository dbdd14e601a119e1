"""One query's prediction at every K, with its neighbours, their weights and their tally."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.explanation import seated_rows
from knncore.predict.predictions import Predictions
from knncore.predict.trained import Trained
from knncore.predict.votes import ClassCounts, class_weights
from knncore.space.features import Features

MOST_NEIGHBOURS_DRAWN = 600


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
    seated: Ints
    """At each K, how many rows have a vote or a share of one."""
    tied: Ints
    """At each K, how many of those share the last votes; 0 where none do."""
    votes: Floats | None
    """Ks by classes, before any weight. They add up to K."""
    class_weights: Floats | None
    spreads: Floats | None
    """Ks by 2: the least and the greatest of the neighbours' values."""
    rule: str | None
    """As `Params.rule`."""
    reaches: Floats
    """The distance to the K-th."""


def neighbourhood(
    trained: Trained, query: Features, ks: Sequence[int], own_row: int = -1
) -> Neighbourhood:
    """Training row `own_row` is left out, unless it is -1."""
    classes, point = trained.training.classes, trained.space.transform(query)
    seated, tied, reaches, tallies, weights = [], [], [], [], []
    for rows, distances, seats, parts in seated_rows(trained, point, ks, own_row):
        targets = trained.training.targets[rows]
        weights.append(parts[:MOST_NEIGHBOURS_DRAWN] * len(rows))
        seated.append(len(rows))
        tied.append(int((seats < 1).sum()))
        reaches.append(distances[-1])
        tallies.append(
            [targets.min(), targets.max()]
            if classes is None
            else np.bincount(targets, seats, len(classes))
        )
    counted = trained.grouped_targets
    return Neighbourhood(
        ks=tuple(ks),
        rows=trained.training.rows[rows[:MOST_NEIGHBOURS_DRAWN]],
        targets=targets[:MOST_NEIGHBOURS_DRAWN],
        distances=distances[:MOST_NEIGHBOURS_DRAWN],
        weights=tuple(weights),
        predictions=(
            trained.predict(query, ks, shares=True)
            if own_row < 0
            else trained.predict_left_out(np.array([own_row]), ks, shares=True)
        ),
        seated=np.array(seated),
        tied=np.array(tied),
        votes=None if classes is None else np.array(tallies),
        class_weights=class_weights(counted, own_row) if isinstance(counted, ClassCounts) else None,
        spreads=np.array(tallies) if classes is None else None,
        rule=trained.params.rule,
        reaches=np.array(reaches),
    )
