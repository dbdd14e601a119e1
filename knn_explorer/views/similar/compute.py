"""What the Similar page asks of the engine."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knn_explorer.hosting.jobs import job
from knn_explorer.state.items import kept
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.row_form import Asked
from knncore import KNNError
from knncore.arrays import Ints
from knncore.predict.fitted import FittedState
from knncore.predict.nearest_neighbors import NearestRows, duplicate_groups
from knncore.studies import similar
from knncore.studies.similar import Query, Ranking, RowNames, row_names


@dataclass(frozen=True, eq=False)
class Question:
    """A row to find neighbours for, and the index to find them in."""

    state: FittedState
    query: Query
    cells: pd.Series
    ignored: tuple[str, ...]
    """The features that a described row leaves blank. They have no part in its distances."""
    key: Hashable


def names(work: Workspace) -> RowNames:
    return kept("similar.names", work.key, lambda: _names(work), is_large=True)


def state(work: Workspace) -> FittedState:
    def make() -> FittedState:
        model = work.finder_any_k
        return work.run("Indexing the rows", similar.indexed, model, work.data.X, work.data.y)

    # The shared cache has no room for a big table's index.
    return kept("similar.index", work.fit_key, make, is_large=True) if work.is_big else make()


def question(work: Workspace, asked: Asked) -> Question:
    whole, key = state(work), (work.fit_key, asked.key)
    if isinstance(row := asked.query, int):
        return Question(whole, similar.own_query(whole, row), work.data.X.iloc[row], (), key)
    cells = row.X.iloc[0]
    blank = tuple(name for name, cell in cells.items() if pd.isna(cell) or cell == "")
    if all(whole.space.schema.names[at] in blank for at in whole.space.used):
        raise KNNError("Your row is blank. Fill in a field or two, and the others are ignored.")
    query = Query(whole.training.features.read(row.X))
    weights = _without(blank, dict(work.settings.feature_weights))

    def refit() -> FittedState:
        with job("Indexing the rows", is_heavy=work.is_big):
            return similar.measured_by(whole, work.settings.metric, weights)

    narrowed = kept("similar.described", (work.fit_key, blank), refit, is_large=True)
    return Question(narrowed, query, cells, blank, key)


def typical_distance(work: Workspace, asked: Question) -> float:
    key = work.fit_key, asked.ignored
    return kept("similar.typical", key, lambda: similar.typical_distance(asked.state))


def by_metric(
    work: Workspace, asked: Question, metrics: list[str], weights: Mapping[str, float]
) -> dict[str, Ranking]:
    counted = _without(asked.ignored, weights)

    def make() -> dict[str, Ranking]:
        with job("Trying each metric", is_heavy=work.is_big) as progress:
            return similar.rankings_by_metric(asked.state, asked.query, metrics, counted, progress)

    return kept("similar.metrics", (asked.key, *metrics, *counted.items()), make)


def outliers(work: Workspace) -> similar.Outliers:
    return work.run("Scoring each row", similar.outliers, work.finder, work.data.X, work.data.y)


def nearest(work: Workspace) -> NearestRows:
    model = work.finder_any_k
    return work.run("Finding near rows", similar.nearest, model, work.data.X, work.data.y)


def groups(work: Workspace, share: float) -> list[Ints]:
    """`share` is the radius as a share of the usual distance."""

    def make() -> list[Ints]:
        near, index = nearest(work), state(work)
        with job("Grouping near rows", is_heavy=work.is_big) as progress:
            found = duplicate_groups(index, near, share * near.usual_distance, progress)
        return similar.largest_first(found)

    return kept("similar.groups", (work.fit_key, share), make, is_large=True)


def row_number(work: Workspace, position: int | np.integer) -> int:
    """In the table, from 1."""
    return int(work.data.X.index[position]) + 1


def _without(names: tuple[str, ...], weights: Mapping[str, float]) -> dict[Hashable, float]:
    return dict([*weights.items(), *((name, 0.0) for name in names)])


def _names(work: Workspace) -> RowNames:
    return work.run("Reading the names", row_names, work.data)
