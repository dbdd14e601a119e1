"""Class votes for every K, from running sums down one sorted list of neighbours."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.errors import KNNError
from knncore.predict.costs import decision_matrix
from knncore.predict.params import Params
from knncore.predict.predictions import Predictions
from knncore.predict.ties import (
    NeighbourBatch,
    Search,
    TieWeights,
    compiled,
    empty_tie_weights,
    inlined,
    member_groups,
    weigh_by_kernel,
    weigh_ties,
)
from knncore.search import RowGroups
from knncore.search.kernels.backend.jit import unsigned
from knncore.space.geometry import TIE_TOLERANCE


class ClassCounts(NamedTuple):
    """The training labels, counted within each group of identical rows, and the rules."""

    starts: Ints
    labels: Ints
    counts: Ints
    label_of_row: Ints
    class_counts: Ints
    class_weights: Floats
    balanced: bool
    nearest_wins: bool
    commoner_wins: bool
    costs: Floats
    """Actual by predicted. Empty where the largest share wins."""


def count_classes(
    groups: RowGroups, labels: Ints, classes: np.ndarray, params: Params
) -> ClassCounts:
    pairs, counts = np.unique(
        member_groups(groups) * len(classes) + labels[groups.rows], return_counts=True
    )
    sizes = np.bincount(labels, minlength=len(classes))
    costs = decision_matrix(params.costs, params.threshold, classes, sizes)
    return ClassCounts(
        np.searchsorted(pairs, np.arange(len(groups.counts) + 1) * len(classes)),
        pairs % len(classes),
        counts,
        labels.astype(np.int64),
        sizes,
        given_weights(params.class_weight, classes),
        params.class_weight == "balanced",
        params.tie_break == "nearest",
        params.tie_break != "first",
        np.empty((0, 0)) if costs is None else costs,
    )


def vote(
    counted: ClassCounts, search: Search, own_rows: Ints, ks: int, probabilities: bool
) -> Predictions:
    """`own_rows` has, for each query, the training row that is left out, or -1."""
    shape = (len(own_rows), ks)
    winners, margins = np.empty(shape, np.int16), np.empty(shape, np.float32)
    tallies = np.empty((*shape, len(counted.class_counts) if probabilities else 0))
    search(lambda batch: _vote(batch, empty_tie_weights(batch), counted, winners, margins, tallies))
    if not probabilities:
        return Predictions(winners, margins)
    has_weights = counted.balanced or (counted.class_weights != 1).any()
    return Predictions(
        winners, margins, tallies, _weights_by_row(counted, own_rows) if has_weights else None
    )


def _weights_by_row(counted: ClassCounts, own_rows: Ints) -> Floats:
    """Queries by classes. The weights depend only on the class of the row that is left out."""
    own_labels = np.where(own_rows < 0, -1, counted.label_of_row[own_rows])
    _, firsts, places = np.unique(own_labels, return_index=True, return_inverse=True)
    weights = np.array([class_weights(counted, own_rows[first]) for first in firsts])
    return weights.reshape(-1, len(counted.class_counts))[places]


def class_weights(counted: ClassCounts, own_row: int = -1) -> Floats:
    """Each class's weight, without training row `own_row` unless that is -1."""
    counts, weights = np.empty_like(counted.class_counts), np.empty_like(counted.class_weights)
    _weigh_classes(counted, counted.label_of_row[own_row] if own_row >= 0 else -1, counts, weights)
    return weights


@inlined
def _weigh_classes(counted: ClassCounts, own_label: int, counts: Ints, weights: Floats) -> None:
    """Fill each class's row count and weight, without a row of `own_label` unless that is -1."""
    for label in range(len(counts)):
        counts[label] = counted.class_counts[label] - (label == own_label)
        if counted.balanced:
            weights[label] = len(counted.label_of_row) / len(counts) / max(counts[label], 1)
        else:
            weights[label] = counted.class_weights[label]


@compiled
def _vote(
    batch: NeighbourBatch,
    ties: TieWeights,
    counted: ClassCounts,
    winners: Ints,
    margins: np.ndarray,
    probabilities: Floats,
) -> None:
    classes = len(counted.class_counts)
    whole, tied, votes = np.empty(classes), np.empty(classes), np.empty(classes)
    nearest, weights, sizes = np.empty(classes), np.empty(classes), np.empty(classes, np.int64)
    starts, labels, counts = counted.starts, counted.labels, counted.counts
    groups, distances = batch.groups, batch.distances
    _, kernel_weights, insides, edges, fractions = ties
    has_bandwidth, has_pools = len(batch.bandwidths) > 0, len(batch.pool_entries) > 0
    has_costs, expected = len(counted.costs) > 0, np.empty(classes)
    listed = np.empty((len(kernel_weights) if has_pools else 0, classes), np.int64)

    for query in range(len(batch.queries)):
        row, first = batch.queries[query], batch.starts[query]
        own_entry = weigh_ties(batch, query, ties)
        own_label = counted.label_of_row[batch.own_rows[row]] if batch.own_rows[row] >= 0 else -1
        _weigh_classes(counted, own_label, sizes, weights)
        if has_pools:
            _count_listed(batch, query, counted, listed)
        whole[:] = 0.0
        nearest[:] = np.inf
        inside = edge = 0
        for j in range(len(insides)):
            if has_bandwidth:
                weigh_by_kernel(batch, query, ties, j)
                whole[:] = 0.0
                inside = edge = 0
            if insides[j] != inside or edges[j] != edge:
                for label in range(classes):
                    tied[label] = 0.0
                for entry in range(inside, edges[j]):
                    group = unsigned(groups[unsigned(first + entry)])
                    weight, distance = (
                        kernel_weights[unsigned(entry)],
                        distances[unsigned(first + entry)],
                    )
                    for at in range(unsigned(starts[group]), unsigned(starts[group + unsigned(1)])):
                        label = unsigned(labels[at])
                        count = counts[at] - (entry == own_entry and labels[at] == own_label)
                        if has_pools:
                            count -= listed[entry, label]
                        if entry < insides[j]:
                            whole[label] += count * weight
                        else:
                            tied[label] += count * weight
                        if count and distance < nearest[label]:
                            nearest[label] = distance
                inside, edge = insides[j], edges[j]

            total = most = second = 0.0
            winner = 0
            for label in range(classes):
                given = (whole[label] + fractions[j] * tied[label]) * weights[label]
                votes[label] = given
                total += given
                second = max(second, min(most, given))
                winner = label if given > most else winner
                most = max(most, given)
            for label in range(probabilities.shape[2]):
                probabilities[row, j, label] = votes[label] / total
            if has_costs:
                winner, second = _weigh_costs(votes, counted.costs, sizes, expected)
                most, total = 1.0, 1.0 + second
            is_tied = second >= most * (1 - TIE_TOLERANCE)
            if is_tied:
                winner = _break_tie(
                    votes, most, nearest, sizes, counted.nearest_wins, counted.commoner_wins
                )
            winners[row, j] = winner
            margins[row, j] = (most - second) / total
            # A class that wins by the tie rule leads by one rounding step, so that argmax agrees.
            if (
                probabilities.shape[2]
                and is_tied
                and not has_costs
                and np.argmax(probabilities[row, j]) != winner
            ):
                probabilities[row, j, winner] = np.nextafter(most / total, 2.0)


@inlined
def _weigh_costs(votes: Floats, costs: Floats, sizes: Ints, expected: Floats) -> tuple[int, float]:
    """Replace each class's votes by the least expected cost over its own, so that more is still
    better. Returns the cheapest class, which then has 1, and what the runner-up has."""
    for label in range(len(votes)):
        expected[label] = 0.0 if sizes[label] else np.inf
    for actual in range(len(votes)):
        if votes[actual]:
            for label in range(len(votes)):
                expected[label] += votes[actual] * costs[actual, label]
    winner, second = 0, 0.0
    for label in range(len(votes)):
        winner = label if expected[label] < expected[winner] else winner
    for label in range(len(votes)):
        votes[label] = expected[winner] / expected[label] if expected[label] else 1.0
        second = second if label == winner else max(second, votes[label])
    return winner, second


@inlined
def _count_listed(batch: NeighbourBatch, query: int, counted: ClassCounts, listed: Ints) -> None:
    """Fill entries by classes: the rows of each pool that have an entry of their own."""
    first, last = batch.starts[query], batch.starts[query + 1]
    listed[: last - first] = 0
    for entry in range(first, last):
        group, pool = batch.groups[entry], batch.pool_entries[entry]
        if pool >= 0:
            for at in range(counted.starts[group], counted.starts[group + 1]):
                listed[pool, counted.labels[at]] += counted.counts[at]


@inlined
def _break_tie(
    votes: Floats, most: float, nearest: Floats, sizes: Ints, by_nearest: bool, by_size: bool
) -> int:
    enough = most * (1 - TIE_TOLERANCE)
    reach = np.inf
    for label in range(len(votes)):
        if by_nearest and votes[label] >= enough:
            reach = min(reach, nearest[label] * (1 + TIE_TOLERANCE))
    winner = -1
    for label in range(len(votes)):
        still_in = votes[label] >= enough and nearest[label] <= reach
        if still_in and (winner < 0 or (by_size and sizes[label] > sizes[winner])):
            winner = label
    return winner


def given_weights(class_weight: Any, classes: np.ndarray) -> Floats:
    """Each class's weight, checked. Under `balanced` they are 1, as the rows decide."""
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return np.ones(len(classes))
    if not isinstance(class_weight, Mapping):
        raise KNNError(
            f"class_weight is {class_weight!r}. Give None, 'balanced' or a dict of label to weight."
        )
    labels = classes.tolist()
    for label, weight in class_weight.items():
        # As in scikit-learn, a spare label is fine where every class has its weight.
        if label not in labels and not all(known in class_weight for known in labels):
            raise KNNError(f"class_weight names {label!r}, which is not a class. Remove it.")
        if not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
            raise KNNError(f"The weight of class {label!r} is {weight!r}. Give a number above 0.")
    return np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
