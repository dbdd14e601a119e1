"""What the Similar page asks of the engine."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knn_explorer.session.workspace import Workspace
from knncore import KNNError
from knncore.arrays import Ints
from knncore.predict.estimators import NeighborsBase
from knncore.predict.fitted import FittedState
from knncore.predict.nearest_neighbors import NearestRows, duplicate_groups
from knncore.progress import Progress, silent
from knncore.studies import one_row, similar
from knncore.studies.similar import Query, Ranking, RowNames, row_names


@dataclass(frozen=True, eq=False)
class Question:
    """A row to find neighbours for, and the index to find them in."""

    state: FittedState
    query: Query
    cells: pd.Series
    ignored: tuple[str, ...]
    """The features that a described row leaves blank. They have no part in its distances."""
    row: one_row.Query


def names(work: Workspace) -> RowNames:
    return work.run("Reading the names", row_names, work.data)


def state(work: Workspace) -> FittedState:
    model = work.finder_any_k
    return work.run("Indexing the rows", similar.indexed, model, work.data.X, work.data.y)


def question(work: Workspace, row: one_row.Query) -> Question:
    whole = state(work)
    if isinstance(row, int):
        return Question(whole, _query(whole, row), work.data.X.iloc[row], (), row)
    cells = row.X.iloc[0]
    blank = tuple(name for name, cell in cells.items() if pd.isna(cell) or cell == "")
    if all(whole.space.schema.names[at] in blank for at in whole.space.used):
        raise KNNError("Your row is blank. Fill in a field or two, and the others are ignored.")
    terms = whole, work.settings.metric, _without(blank, dict(work.settings.feature_weights))
    narrowed = work.run("Indexing the rows", similar.measured_by, *terms)
    return Question(narrowed, _query(whole, row), cells, blank, row)


def typical_distance(work: Workspace, asked: Question) -> float:
    return work.run("Measuring distances", similar.typical_distance, asked.state)


def by_metric(
    work: Workspace, asked: Question, metrics: list[str], weights: Mapping[str, float]
) -> dict[str, Ranking]:
    terms = work.finder_any_k, work.data.X, work.data.y, asked.row
    counted = _without(asked.ignored, weights)
    return work.private.run("Trying each metric", _rankings, *terms, metrics, counted)


def outliers(work: Workspace) -> similar.Outliers:
    return work.run("Scoring each row", similar.outliers, work.finder, work.data.X, work.data.y)


def nearest(work: Workspace) -> NearestRows:
    model = work.finder_any_k
    return work.run("Finding near rows", similar.nearest, model, work.data.X, work.data.y)


def groups(work: Workspace, share: float) -> list[Ints]:
    """`share` is the radius as a share of the usual distance."""
    return work.run("Grouping near rows", _groups, state(work), nearest(work), share)


def row_number(work: Workspace, position: int | np.integer) -> int:
    """In the table, from 1."""
    return int(work.data.X.index[position]) + 1


def _without(names: tuple[str, ...], weights: Mapping[str, float]) -> dict[Hashable, float]:
    return dict([*weights.items(), *((name, 0.0) for name in names)])


def _query(whole: FittedState, row: one_row.Query) -> Query:
    if isinstance(row, int):
        return similar.own_query(whole, row)
    return Query(whole.training.features.read(row.X))


def _rankings(
    model: NeighborsBase,
    X: pd.DataFrame,
    y: Any,
    row: one_row.Query,
    metrics: list[str],
    weights: Mapping[Hashable, float],
    progress: Progress = silent,
) -> dict[str, Ranking]:
    """From the rows, since an index that has crossed between processes has lost its texts."""
    whole = similar.indexed(model, X, y)
    return similar.rankings_by_metric(whole, _query(whole, row), metrics, weights, progress)


def _groups(
    whole: FittedState, near: NearestRows, share: float, progress: Progress = silent
) -> list[Ints]:
    return similar.largest_first(
        duplicate_groups(whole, near, share * near.usual_distance, progress)
    )
