"""What is like this row, and which rows are odd or near-duplicates?"""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from knncore.arrays import Floats, Ints
from knncore.data import Dataset, naming_columns
from knncore.data.exclusions import ROW_NUMBER
from knncore.data.schema import MISSING_CATEGORY
from knncore.data.table import as_strings, unique_names
from knncore.errors import KNNError
from knncore.limits import MAX_K
from knncore.predict.estimators import NeighborsBase
from knncore.predict.fitted import FittedState
from knncore.predict.nearest_neighbors import NearestRows, nearest_rows
from knncore.predict.outliers import local_outlier_factors
from knncore.progress import Progress, silent
from knncore.sampling import ESTIMATE_ROWS, TRIAL_ROWS, sample
from knncore.search import index_points
from knncore.space.features import Features
from knncore.space.geometry import TIE_TOLERANCE
from knncore.space.metrics import METRICS, why_unsuited
from knncore.space.text.characters import plain_spelling

# A category with more values than this, such as an artist, helps to tell which row is meant.
_FEW_LEVELS = 20
_MOST_COLUMNS = 6
_MOST_WORDS = 12


CLOSE = 0.1
"""Two numbers count as shared within this many standard deviations."""

ODD = 2.0
"""From this factor up, a row is called odd: its neighbours are twice as densely packed."""
_LEAST_SHARE = 0.15
_MOST_FEATURES = 3
_MOST_NEIGHBOURS = 500

MOST_LINES = 5_000_000
MOST_NAMED_LINES = 1_000_000
_LONGEST_NAME = 120


def label_columns(data: Dataset) -> list[str]:
    """The columns that tell rows apart: names in words, then text and many-valued categories."""
    frame, kinds, naming = data.table.frame, data.kinds, naming_columns(data)
    texts = [name for name, kind in kinds.items() if kind == "text"]
    varied = [n for n in kinds if kinds[n] == "category" and frame[n].nunique() > _FEW_LEVELS]
    worded = [name for name in naming if frame[name].dtype.kind not in "iuf"]
    # A saved index says no more than the row's own number does.
    numbered = [n for n in naming if n not in worded and data.left_out.get(n) != ROW_NUMBER]
    leading = [*worded, *texts, *numbered][:1]
    others = dict.fromkeys([*leading, *varied, *worded, *texts, *numbered])
    return list(others)[:_MOST_COLUMNS]


@dataclass(frozen=True, eq=False)
class RowNames:
    """One entry for each of the data's rows."""

    names: pd.Series
    details: pd.Series
    """The second of the label columns, or empty."""
    columns: tuple[str, ...]
    folded_names: pd.Series
    folded_labels: pd.Series
    """All the label columns together."""

    def find(self, typed: str) -> Ints:
        """The rows whose labels hold every word, the best matches first."""
        wanted = plain_spelling(typed)
        labels = self.folded_labels.iloc[: None if wanted else 0]
        for word in wanted.split()[:_MOST_WORDS]:
            labels = labels[labels.str.contains(word, regex=False)]
        names = self.folded_names[labels.index]
        ranks = (~names.str.contains(wanted, regex=False), ~names.str.startswith(wanted))
        return np.asarray(names.index)[np.lexsort((names.str.len(), *reversed(ranks)))]


def row_names(data: Dataset) -> RowNames:
    """A row with no name of its own is called by its number in the table, from 1."""
    frame, columns = data.table.frame.loc[data.X.index], label_columns(data)
    cells = [_as_name(frame[name]) for name in columns]
    names = "Row " + pd.Series(data.X.index + 1).astype("str")
    # A category that many rows share is a detail, and not a name.
    if columns and data.kinds.get(columns[0]) != "category":
        own = cells.pop(0)
        names = own.where(own != "", names)
    details = cells[0] if cells else pd.Series("", names.index, dtype="str")
    folded = labels = _searchable(names)
    for each in cells:
        labels = labels + " " + _searchable(each)
    return RowNames(names, details, tuple(columns), folded, labels)


def _as_name(column: pd.Series) -> pd.Series:
    """A bare number says nothing without its column's name."""
    cells = pd.Series(as_strings(column, "."), dtype="str")
    if column.dtype.kind in "iuf":
        cells = f"{column.name} " + cells
    return cells.fillna("")


def _searchable(cells: pd.Series) -> pd.Series:
    """As people type a search: without case, accents or punctuation."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(
        np.array([*map(plain_spelling, distinct), ""], object)[codes], cells.index, "str"
    )


@dataclass(frozen=True, eq=False)
class Query:
    features: Features
    own_row: int = -1
    """The training row that it is, which is not its own neighbour."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """The nearest rows, as far as the limit on K, the lowest first among ties."""

    rows: Ints
    distances: Floats

    def tied_beyond(self, k: int) -> int:
        """How many rows after the K-th are just as near as it is."""
        reach = self.distances[:k][-1] * (1 + TIE_TOLERANCE)
        return int((self.distances[k:] <= reach).sum())

    def rank_of(self, row: int) -> int | None:
        """From 1, or None if the row is further off than all those listed."""
        found = np.flatnonzero(self.rows == row)
        return int(found[0]) + 1 if len(found) else None

    def kept_in(self, other: "Ranking", k: int) -> int:
        """How many of the K nearest are among the other's too."""
        return len(np.intersect1d(self.rows[:k], other.rows[:k]))


def indexed(model: NeighborsBase, X: Any, y: Any) -> FittedState:
    return clone(model).fit(X, y).trained_


def own_query(state: FittedState, row: int) -> Query:
    return Query(state.training.features.take(np.array([row])), row)


def ranking(state: FittedState, query: Query) -> Ranking:
    point = state.space.transform(query.features)
    distances, rows = state.index.query(point, min(MAX_K, state.index.size))
    is_other = rows[0] != query.own_row
    return Ranking(rows[0, is_other], distances[0, is_other])


def typical_distance(state: FittedState) -> float:
    """The mean distance between two rows, from a sample."""
    space, rows = state.space, sample(state.index.size, TRIAL_ROWS)
    queries = space.transform(state.training.features.take(rows))
    distances, others = index_points(space.points[rows], space.geometry).query(queries, len(rows))
    return float(distances[others != np.arange(len(rows))[:, None]].mean())


def likeness(distances: Floats, typical: float) -> Floats:
    """1 for a copy, falling evenly to 0 at the typical distance."""
    return np.clip(1 - distances / typical, 0, 1) if typical else (distances == 0).astype(float)


def measured_by(state: FittedState, metric: str, weights: Mapping[Hashable, float]) -> FittedState:
    """The same rows under another metric and other feature weights."""
    params = state.params
    if metric == params.metric and weights == (params.feature_weights or {}):
        return state
    algorithm = params.algorithm if metric == params.metric else "auto"
    params = replace(params, metric=metric, feature_weights=weights, algorithm=algorithm)
    return FittedState(params, state.training)


def suited_metrics(state: FittedState, has_target: bool) -> list[str]:
    """The model's own metric, and those that suit its table and need no parameter."""
    return [
        name
        for name, metric in METRICS.items()
        if name == state.params.metric
        or not (
            metric.uses_p
            or (metric.supervised and not has_target)
            or why_unsuited(name, state.training.features)
        )
    ]


def rankings_by_metric(
    state: FittedState,
    query: Query,
    metrics: list[str],
    weights: Mapping[Hashable, float],
    progress: Progress = silent,
) -> dict[str, Ranking]:
    """A metric that refuses these rows or weights has no entry."""
    found = {}
    for done, metric in enumerate(metrics):
        progress(done / len(metrics))
        with suppress(KNNError):
            found[metric] = ranking(measured_by(state, metric, weights), query)
    return found


@dataclass(frozen=True)
class FeatureComparison:
    """Of two rows. Features are named by their positions."""

    shared: tuple[int, ...]
    """Those in which the rows agree, the rarest agreement first."""
    differing: tuple[int, ...]
    """The others that add to the distance, the largest share first."""


def feature_shares(state: FittedState, query: Features, rows: Ints) -> Floats:
    """Rows by features: each feature's share of the distance from the query."""
    others = state.training.features.take(rows)
    return state.space.contributions(query.take(np.zeros_like(rows)), others)


def compare_features(state: FittedState, query: Features, rows: Ints) -> list[FeatureComparison]:
    """The query against each of some training rows, in the features that count."""
    features = state.training.features
    kinds, own = np.array(features.schema.kinds), query.values[0]
    others = features.values[sample(len(features), ESTIMATE_ROWS)]
    spreads = np.ma.masked_invalid(others).std(axis=0).filled(0)
    is_measured = np.isin(kinds, ("number", "date"))
    margins = np.where(is_measured, CLOSE * spreads, 0)
    commonness = (np.abs(others - own) <= margins).mean(axis=0)
    is_known = is_measured | ((kinds == "category") & (own != MISSING_CATEGORY))
    is_known &= np.isin(np.arange(len(kinds)), state.space.used)
    agrees = (np.abs(features.values[rows] - own) <= margins) & is_known

    by_rarity = np.argsort(commonness, kind="stable")
    found = []
    for agreed, share in zip(agrees, feature_shares(state, query, rows), strict=True):
        by_share = np.argsort(-share, kind="stable")
        differing = by_share[(share[by_share] > 0) & ~agreed[by_share]]
        shared = by_rarity[agreed[by_rarity]]
        found.append(FeatureComparison(tuple(shared.tolist()), tuple(differing.tolist())))
    return found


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
    state = indexed(model, X, y)
    scores = local_outlier_factors(state, model.n_neighbors, progress)
    firsts = state.index.groups.first_rows
    return Outliers(scores, firsts[np.argsort(-scores[firsts], kind="stable")])


def oddity(state: FittedState, row: int, k: int) -> Oddity:
    groups, query = state.index.groups, own_query(state, row).features
    own, point = groups.of_row[row], state.space.transform(query)
    copies = int(groups.counts[own]) - 1
    (found,) = state.index.search(point, min(k + copies + 1, state.index.size))
    neighbours = groups.first_rows[found.groups[found.groups != own][:_MOST_NEIGHBOURS]]
    if not len(neighbours):
        return Oddity(copies, neighbours, {})
    shares = feature_shares(state, query, neighbours).mean(axis=0)
    first, *others = np.argsort(-shares, kind="stable")[:_MOST_FEATURES].tolist()
    leading = [first, *(at for at in others if shares[at] >= _LEAST_SHARE)]
    return Oddity(copies, neighbours, {at: float(shares[at]) for at in leading if shares[at] > 0})


def nearest(model: NeighborsBase, X: Any, y: Any, progress: Progress | None = None) -> NearestRows:
    return nearest_rows(indexed(model, X, y), progress)


def every_rows_neighbours(
    model: NeighborsBase, X: Any, y: Any, progress: Progress | None = None
) -> Any:
    """`kneighbors()`, if a file could hold it."""
    if (lines := len(X) * model.n_neighbors) > MOST_LINES:
        raise KNNError(
            f"K={model.n_neighbors} makes {lines:,} lines, and the limit is {MOST_LINES:,}. "
            f"Lower K to {MOST_LINES // len(X)}, or call kneighbors() from Python."
        )
    return clone(model).fit(X, y).kneighbors(progress=progress)


def neighbours_table(
    data: Dataset, names: pd.Series, distances: Floats, rows: Ints
) -> pd.DataFrame:
    """A line for each row and neighbour. Past `MOST_NAMED_LINES` it has no names."""
    count, k = rows.shape
    numbers, names = np.asarray(data.X.index) + 1, names.str.slice(0, _LONGEST_NAME).array
    own, others = np.arange(count).repeat(k), rows.ravel()
    is_named = rows.size <= MOST_NAMED_LINES
    return pd.DataFrame(
        {
            "Row": numbers[own],
            **({"Name": names[own]} if is_named else {}),
            "Rank": np.tile(np.arange(1, k + 1), count),
            "Neighbour row": numbers[others],
            **({"Neighbour name": names[others]} if is_named else {}),
            "Distance": distances.ravel(),
        }
    )


def outliers_table(data: Dataset, scores: Floats) -> pd.DataFrame:
    """Every row with its cells as they came, the oddest first."""
    rows = np.argsort(-scores, kind="stable")
    return _with_cells(data, rows, {"Outlier factor": scores[rows]})


def groups_table(data: Dataset, groups: list[Ints]) -> pd.DataFrame:
    """The groups' rows with their cells as they came. Groups are numbered from 1."""
    numbers = np.repeat(1 + np.arange(len(groups)), [len(group) for group in groups])
    return _with_cells(data, np.concatenate(groups), {"Group": numbers})


def _with_cells(data: Dataset, rows: Ints, leading: dict[str, np.ndarray]) -> pd.DataFrame:
    labels = data.X.index[rows]
    cells = data.table.written.loc[labels].reset_index(drop=True)
    table = pd.concat([pd.DataFrame({**leading, "Row": labels + 1}), cells], axis=1)
    return table.set_axis(unique_names(table.columns), axis="columns")
