"""Explains one prediction: its neighbours, their weights, and each feature's share of distance."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints, Points
from knncore.errors import KNNError
from knncore.predict.adjusting import corrections
from knncore.predict.averages import Values
from knncore.predict.costs import cost_matrix
from knncore.predict.fitted import FittedState
from knncore.predict.ties import empty_tie_weights, weigh_by_kernel, weigh_ties
from knncore.predict.training import TrainingData
from knncore.predict.votes import ClassCounts, class_weights
from knncore.sampling import ESTIMATE_ROWS
from knncore.space.features import Features


@dataclass(frozen=True, eq=False)
class Explanation:
    """One entry of each array for every training row with a vote, nearest first."""

    prediction: Any
    class_shares: pd.Series | None
    rows: Ints
    """Positions in the X that the model was fitted on."""
    targets: np.ndarray
    distances: Floats
    seats: Floats
    """Each row's votes: 1, or less for rows that tie at the K-th distance. They add up to K."""
    weights: Floats
    """Each row's part in the prediction. They add up to 1."""
    feature_shares: pd.Series
    """Each feature's share of the distance to the neighbours, averaged over the votes."""
    filled: tuple[Hashable, ...]
    """The features that count for which the query has no value, or no known word."""
    rests_on_nothing: bool
    """Every feature that counts is among `filled`."""
    neighbours: pd.DataFrame | None = None
    """The rows in their original units, where the model has them as a table."""
    rule: str | None = None
    """As `Params.rule`."""
    expected_costs: pd.Series | None = None
    """Of predicting each class, where the model has costs."""
    corrections: pd.DataFrame | None = None
    """Of an adjusted answer, `rows` by the features that count: what each target gains for that
    feature's difference. The prediction is `weights @ (targets + corrections.sum(axis=1))`."""
    probabilities: pd.Series | None = None
    """Of each class: `class_shares` without the class weights, which overstate a rare one."""


def explain(
    state: FittedState, query: Features, k: int, own_row: int = -1, without: Iterable[int] = ()
) -> Explanation:
    """Explain one row's prediction, leaving training row `own_row` out unless it is -1.

    The rows `without`, numbered as `Explanation.rows` are, are struck out, and the next nearest
    take their places. What was fitted stays: the scaling, a learned metric and the class weights.
    """
    space, training = state.space, state.training
    if len(struck := np.setdiff1d(_positions(training, without), own_row)):
        left = len(training) - len(struck) - (own_row >= 0)
        if not left:
            raise KNNError("Every training row is struck out, so none can answer. Restore one.")
        state, k = state.without(struck), min(k, left)
    point = space.transform(query)
    rows, distances, seats, weights = next(weighted_neighbours(state, point, [k], own_row))
    targets = training.targets[rows]
    predictions = (
        state.predict(query, [k], probabilities=True)
        if own_row < 0
        else state.predict_left_out(np.array([own_row]), [k], probabilities=True)
    )
    prediction, class_shares, expected_costs = predictions.values.item(), None, None
    probabilities = None
    if training.classes is not None and predictions.weighted_probabilities is not None:
        probabilities = pd.Series(predictions.probabilities[0, 0], index=training.classes)
        prediction, targets = training.classes.tolist()[prediction], training.classes[targets]
        class_shares = pd.Series(predictions.weighted_probabilities[0, 0], index=training.classes)
        if (costs := state.params.costs) is not None:
            expected = predictions.weighted_probabilities[0, 0] @ cost_matrix(
                costs, training.classes
            )
            expected_costs = pd.Series(expected, index=training.classes)

    # Thousands of rows can tie at the K-th distance.
    some = slice(ESTIMATE_ROWS)
    shares = seats[some] @ space.contributions(
        query.take(np.zeros_like(rows[some])), training.features.take(rows[some])
    )
    names, gaps, by_feature = space.schema.names, space.missing(query)[0], None
    if state.coordinates is not None and isinstance(values := state.grouped_targets, Values):
        near = training.features.take(rows), targets, weights
        cells = corrections(space, values, state.coordinates, query, *near, own_row)
        by_feature = pd.DataFrame(cells, training.rows[rows], list(names)).iloc[:, space.used]
    return Explanation(
        prediction=prediction,
        class_shares=class_shares,
        rows=training.rows[rows],
        targets=targets,
        distances=distances,
        seats=seats,
        weights=weights,
        feature_shares=pd.Series(shares / (shares.sum() or 1), index=list(names)).iloc[space.used],
        filled=tuple(names[at] for at in space.used if gaps[at]),
        rests_on_nothing=bool(gaps[space.used].all()),
        rule=state.params.rule,
        expected_costs=expected_costs,
        corrections=by_feature,
        probabilities=probabilities,
    )


def _positions(training: TrainingData, rows: Iterable[int]) -> Ints:
    """Among the training rows, of rows that are given by their positions in X."""
    if isinstance(rows, str) or not isinstance(rows, Iterable):
        raise KNNError(f"without is {rows!r}. Give a list of rows, from an explanation's rows.")
    given = list(rows)
    for row in given:
        if isinstance(row, bool) or not isinstance(row, Integral) or row not in training.rows:
            raise KNNError(f"Row {row!r} is not among the training rows. Pick one that is.")
    return np.searchsorted(training.rows, np.array(given, dtype=np.int64))


def weighted_neighbours(
    state: FittedState, point: Points, ks: Sequence[int], own_row: int = -1
) -> Iterator[tuple[Ints, Floats, Floats, Floats]]:
    """For each K, one point's training rows with their distances, seats and weights."""
    (batch,) = state.find(point, np.array([own_row]), ks)
    ties = empty_tie_weights(batch)
    weigh_ties(batch, 0, ties)
    groups, nearest = state.groups, batch.groups[: ties.edge[-1]]
    rows = np.concatenate([groups.rows[groups.starts[g] : groups.starts[g + 1]] for g in nearest])
    entries = np.repeat(np.arange(len(nearest)), groups.counts[nearest])
    # A row with an entry of its own comes again in its pool.
    kept = ~pd.Index(rows).duplicated() & (rows != own_row)
    rows, entries = rows[kept], entries[kept]

    factors = np.ones(len(rows))
    if isinstance(counted := state.grouped_targets, ClassCounts):
        factors = class_weights(counted, own_row)[counted.label_of_row[rows]]
    for j in range(len(ks)):
        weigh_by_kernel(batch, 0, ties, j)
        some = slice(np.searchsorted(entries, ties.edge[j]))
        seats = np.where(entries[some] < ties.inside[j], 1.0, ties.fraction[j])
        weights = seats * ties.weights[entries[some]] * factors[some]
        yield rows[some], batch.distances[entries[some]], seats, weights / weights.sum()
