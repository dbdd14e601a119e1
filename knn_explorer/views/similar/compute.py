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
from knncore.predict.duplicates import NearestRows, duplicate_groups
from knncore.predict.trained import Trained
from knncore.studies.similar import duplicates, neighbours, odd_rows
from knncore.studies.similar.names import RowNames, row_names
from knncore.studies.similar.neighbours import Query, Ranking


@dataclass(frozen=True, eq=False)
class Question:
    """A row to find neighbours for, and the index to find them in."""

    trained: Trained
    query: Query
    cells: pd.Series
    ignored: tuple[str, ...]
    """The features that a described row leaves blank. They have no part in its distances."""
    key: Hashable


def names(work: Workspace) -> RowNames:
    return kept("similar.names", work.key, lambda: _names(work), is_large=True)


def trained(work: Workspace) -> Trained:
    def make() -> Trained:
        model = work.finder_any_k
        return work.run("Indexing the rows", neighbours.indexed, model, work.data.X, work.data.y)

    # The shared cache has no room for a big table's index.
    return kept("similar.index", work.fit_key, make, is_large=True) if work.is_big else make()


def question(work: Workspace, asked: Asked) -> Question:
    whole, key = trained(work), (work.fit_key, asked.key)
    if isinstance(row := asked.query, int):
        return Question(whole, neighbours.own_query(whole, row), work.data.X.iloc[row], (), key)
    cells = row.X.iloc[0]
    blank = tuple(name for name, cell in cells.items() if pd.isna(cell) or cell == "")
    if all(whole.space.schema.names[at] in blank for at in whole.space.used):
        raise KNNError("Your row is blank. Fill in a field or two, and the others are ignored.")
    query = Query(whole.space.schema.read(row.X))
    weights = _without(blank, dict(work.settings.feature_weights))

    def refit() -> Trained:
        with job("Indexing the rows", is_heavy=work.is_big):
            return neighbours.measured_by(whole, work.settings.metric, weights)

    narrowed = kept("similar.described", (work.fit_key, blank), refit, is_large=True)
    return Question(narrowed, query, cells, blank, key)


def typical_distance(work: Workspace, asked: Question) -> float:
    key = work.fit_key, asked.ignored
    return kept("similar.typical", key, lambda: neighbours.typical_distance(asked.trained))


def by_metric(
    work: Workspace, asked: Question, metrics: list[str], weights: Mapping[str, float]
) -> dict[str, Ranking]:
    counted = _without(asked.ignored, weights)

    def make() -> dict[str, Ranking]:
        with job("Trying each metric", is_heavy=work.is_big) as progress:
            return neighbours.rankings_by_metric(
                asked.trained, asked.query, metrics, counted, progress
            )

    return kept("similar.metrics", (asked.key, *metrics, *counted.items()), make)


def outliers(work: Workspace) -> odd_rows.Outliers:
    return work.run("Scoring each row", odd_rows.outliers, work.finder, work.data.X, work.data.y)


def nearest(work: Workspace) -> NearestRows:
    model = work.finder_any_k
    return work.run("Finding near rows", duplicates.nearest, model, work.data.X, work.data.y)


def groups(work: Workspace, share: float) -> list[Ints]:
    """`share` is the radius as a share of the usual distance."""

    def make() -> list[Ints]:
        near, index = nearest(work), trained(work)
        with job("Grouping near rows", is_heavy=work.is_big) as progress:
            found = duplicate_groups(index, near, share * near.usual_distance, progress)
        return duplicates.largest_first(found)

    return kept("similar.groups", (work.fit_key, share), make, is_large=True)


def row_number(work: Workspace, position: int | np.integer) -> int:
    """In the table, from 1."""
    return int(work.data.X.index[position]) + 1


def _without(names: tuple[str, ...], weights: Mapping[str, float]) -> dict[Hashable, float]:
    return dict([*weights.items(), *((name, 0.0) for name in names)])


def _names(work: Workspace) -> RowNames:
    return work.run("Reading the names", row_names, work.data)
