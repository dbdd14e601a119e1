"""What the Similar page asks of the engine."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from knn_explorer.session.changes import after_change
from knn_explorer.session.workspace import Workspace
from knncore import KNNError
from knncore.arrays import Ints
from knncore.data import Table
from knncore.predict.estimators import NeighborsBase
from knncore.predict.fitted import FittedState
from knncore.predict.nearest_neighbors import NearestRows, duplicate_groups
from knncore.progress import Progress, silent
from knncore.studies import matching, one_row, similar
from knncore.studies.similar import Query, Ranking, RowNames, row_names

NEAR = "similar.near"
"""The option of the cut within the table, as a share of the usual distance between neighbours."""
CUT = "similar.cut"
"""That of the cut for a second file, as a likeness."""
PAIRED = "similar.paired_"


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


def near_pairs(work: Workspace) -> matching.NearPairs:
    return work.run("Proposing a cut", matching.near_pairs, state(work), nearest(work))


def near_share(work: Workspace) -> float:
    """The cut within the table that was chosen, or else the proposed one."""
    given = _chosen_share(work)
    return near_pairs(work).proposed_share if given is None else given


def chosen_radius(work: Workspace) -> float | None:
    """None for the proposed cut."""
    given = _chosen_share(work)
    return None if given is None else given * nearest(work).usual_distance


def groups(work: Workspace) -> list[Ints]:
    """The near-duplicates, the largest group first."""
    terms = state(work), nearest(work), chosen_radius(work)
    return sorted(work.run("Grouping near rows", duplicate_groups, *terms), key=len, reverse=True)


def without_target(work: Workspace) -> Workspace:
    """For matching a file, in which the target is a column like any other, and names count."""
    if not work.data.has_target:
        return work
    no_target = {"target": None, "task": "similarity"}
    return work.with_dataset(after_change(work.project.settings, no_target))


def likely_places(work: Workspace, file: Table) -> dict[str, int]:
    """For the features that the file seems to have, the places of its columns."""
    found = work.private.run("Pairing the columns", matching.likely_columns, work.data, file)
    return {name: list(file.frame.columns).index(theirs) for name, theirs in found.items()}


def paired_option(work: Workspace, name: str) -> str:
    return f"{PAIRED}{work.source.columns.index(name)}"


def paired_columns(work: Workspace, file: Table) -> dict[str, str]:
    """The file's column for each feature that is compared, as chosen or else as is likely."""
    options, likely = dict(work.settings.options), likely_places(work, file)
    places = {n: options.get(paired_option(work, n), likely.get(n)) for n in work.data.X}
    theirs = dict(enumerate(file.frame.columns))
    return {name: theirs[place] for name, place in places.items() if place in theirs}


def matched_file(work: Workspace, file: Table, columns: dict[str, str]) -> matching.MatchedFile:
    calls = replace(work.private, cells=work.private.cells + file.frame.size)
    finder = work.settings.finder().set_params(n_neighbors=1)
    return calls.run("Matching", matching.match_file, finder, work.data, file, columns)


def is_number(given: object, most: float) -> bool:
    return type(given) in (int, float) and 0 <= cast(float, given) <= most


def _chosen_share(work: Workspace) -> float | None:
    given = dict(work.settings.options).get(NEAR)
    return cast(float, given) if is_number(given, 1e12) else None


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
