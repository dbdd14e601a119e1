"""The rows with the highest local outlier factors, and the features that make each odd."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knncore.arrays import Floats, Ints
from knncore.predict.base import NeighborsBase
from knncore.predict.outliers import local_outlier_factors
from knncore.predict.trained import Trained
from knncore.progress import Progress
from knncore.studies.similar.features import feature_shares
from knncore.studies.similar.neighbours import indexed, own_query

ODD = 2.0
"""From this factor up, a row is called odd: its neighbours are twice as densely packed."""
_LEAST_SHARE = 0.15
_MOST_FEATURES = 3
_MOST_NEIGHBOURS = 500


@dataclass(frozen=True, eq=False)
class Outliers:
    scores: Floats
    """One for each row."""
    ranked: Ints
    """The first of each set of copies, the oddest first."""

    @property
    def odd_rows(self) -> int:
        return int((self.scores >= ODD).sum())


@dataclass(frozen=True, eq=False)
class Oddity:
    copies: int
    neighbours: Ints
    """The nearest distinct rows, other than its copies."""
    shares: dict[int, float]
    """The features with the largest shares of the distance to those, by position."""


def outliers(model: NeighborsBase, X: Any, y: Any, progress: Progress | None = None) -> Outliers:
    trained = indexed(model, X, y)
    scores = local_outlier_factors(trained, model.n_neighbors, progress)
    firsts = trained.index.groups.first_rows
    return Outliers(scores, firsts[np.argsort(-scores[firsts], kind="stable")])


def oddity(trained: Trained, row: int, k: int) -> Oddity:
    groups, query = trained.index.groups, own_query(trained, row).features
    own, point = groups.of_row[row], trained.space.transform(query)
    copies = int(groups.counts[own]) - 1
    (found,) = trained.index.search(point, min(k + copies + 1, trained.index.size))
    neighbours = groups.first_rows[found.groups[found.groups != own][:_MOST_NEIGHBOURS]]
    if not len(neighbours):
        return Oddity(copies, neighbours, {})
    shares = feature_shares(trained, query, neighbours).mean(axis=0)
    first, *others = np.argsort(-shares, kind="stable")[:_MOST_FEATURES].tolist()
    leading = [first, *(at for at in others if shares[at] >= _LEAST_SHARE)]
    return Oddity(copies, neighbours, {at: float(shares[at]) for at in leading if shares[at] > 0})
