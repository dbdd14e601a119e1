"""What ties a table's rows to one another: copies, a person or thing, or time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from knncore.arrays import Ints
from knncore.data import Dataset, date_columns
from knncore.data.exclusions import ID, NAMES, words_of
from knncore.data.identifiers import looks_like_codes, names_owners
from knncore.evaluation import flattery
from knncore.evaluation.copies import Repeats
from knncore.evaluation.folds import Fold, Rows, splits_groups, trains_on_future
from knncore.predict.examples import Examples, read_examples

_MOST_COLUMNS_TRIED = 5
_FEWEST_GROUPS = 3
_LEAST_SHARE_IN_GROUPS = 0.1
# A feature such as a species also sorts the rows into groups, but new rows will share them. So a
# feature counts only if it has many groups, and nearly every row's nearest is of its own.
_FEWEST_GROUPS_OF_A_FEATURE = 10
_NEAREST_IN_GROUP, _NEAREST_IN_GROUP_OF_CODES = 0.9, 0.75
_FEWEST_TIMES = 5
_TIME_NAME = re.compile(r"year|yr|month|week|day|hour|date|time|timestamp|period|step|t")
_BIRTH_NAME = re.compile(r"birth|born|\bdob\b", re.IGNORECASE)
_IN_ORDER = 0.95

_found: "WeakKeyDictionary[Dataset, Dependence]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Dependence:
    """Only what would clearly flatter a score on shuffled folds. A clean table has none."""

    rows: Rows
    """With the groups that must stay whole, copies included, and the times."""
    copies: Repeats | None = None
    group_column: str | None = None
    column_groups: Ints | None = None
    time_column: str | None = None

    def ignored_by(self, folds: Sequence[Fold]) -> list[str]:
        """Which of "copies", "groups" and "time" these folds fail to respect."""
        tests = {
            "copies": (splits_groups, self.copies.groups if self.copies else None),
            "groups": (splits_groups, self.column_groups),
            "time": (trains_on_future, self.rows.times),
        }
        return [
            name
            for name, (breaks, codes) in tests.items()
            if codes is not None and any(breaks(fold, codes) for fold in folds)
        ]


def find_dependence(data: Dataset) -> Dependence:
    """Measured once for each Dataset, with a plain model, so every model gets the same folds."""
    if data not in _found:
        _found[data] = _measured(data)
    return _found[data]


def _measured(data: Dataset) -> Dependence:
    examples = read_examples(data.X, data.y, data.task == "classification")
    rows, copies = Rows.of(examples), flattery.find_copies(examples)
    frame = data.table.frame.loc[data.X.index].drop(columns=data.y.name)
    # Copies agree in every column, so among them any column would seem to matter.
    firsts = np.arange(rows.count) if copies is None else np.unique(copies.groups, True)[1]
    distinct = examples if copies is None else examples.take(firsts)

    group_column, groups = _group_column(frame, data, distinct, firsts)
    if groups is not None:
        distinct = replace(distinct, groups=groups[firsts])
    clocks = _time_columns(frame, data)
    if "dates" in data.X.attrs and {*data.X} == {*data.X.attrs.get("times", ())}:
        # With nothing but time to go on, the job is a forecast, whatever shuffling would claim.
        effects = ((float(name in data.X), name, times) for name, times in clocks)
    else:
        effects = ((flattery.flattery_by_time(distinct, t[firsts]), name, t) for name, t in clocks)
    time_column, times = _strongest(effects)
    rows = replace(rows, groups=_joined(groups, copies.groups if copies else None), times=times)
    return Dependence(rows, copies, group_column, groups, time_column)


def _strongest(effects: Iterator[tuple[float, str, Ints]]) -> tuple[str | None, Ints | None]:
    effect, name, codes = max(effects, key=lambda each: each[0], default=(0, None, None))
    return (name, codes) if effect else (None, None)


def _group_column(
    frame: pd.DataFrame, data: Dataset, examples: Examples, rows: Ints
) -> tuple[str | None, Ints | None]:
    """Identifiers are tried first, and then features that act as one."""
    texts = data.X.attrs.get("text", ())
    identifiers = [
        name
        for name, column in frame.items()
        if data.left_out.get(name) in (ID, NAMES) or (name not in texts and names_owners(column))
    ]
    others = {*identifiers, *data.X.attrs.get("dates", ())}
    features = [n for n in data.X.columns if n not in others and _has_labels(data, n)]
    for names, fewest in ((identifiers, _FEWEST_GROUPS), (features, _FEWEST_GROUPS_OF_A_FEATURE)):
        name, groups = _strongest(
            (flattery.flattery_by_groups(examples, groups[rows]), name, groups)
            for name, groups in _groupings(frame[names], fewest)
            if names is identifiers or _acts_as_identifier(frame[name], examples, groups[rows])
        )
        if name is not None:
            return name, groups
    return None, None


def _has_labels(data: Dataset, name: str) -> bool:
    column = data.X[name]
    if column.dtype.kind == "f":
        return bool((column.iloc[:1_000].dropna() % 1 == 0).all())
    return isinstance(column.dtype, pd.CategoricalDtype)


def _groupings(frame: pd.DataFrame, fewest: int) -> list[tuple[str, Ints]]:
    """Of the columns whose values repeat, those with the most values."""
    found: list[tuple[str, Ints]] = []
    for name, column in frame.items():
        codes, values = pd.factorize(column)
        # A row with no value is a group of its own.
        groups = np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes)
        sizes = np.bincount(groups)[groups] / len(groups)
        is_shared = sizes * len(groups) > 1.5
        if len(values) >= fewest and is_shared.mean() >= _LEAST_SHARE_IN_GROUPS:
            found += [(str(name), groups)] if sizes.mean() <= 2 / fewest else []
            found = sorted(found, key=lambda each: -each[1].max())[:_MOST_COLUMNS_TRIED]
    return found


def _acts_as_identifier(column: pd.Series, examples: Examples, groups: Ints) -> bool:
    if len(examples.features.schema.names) < 2:
        return False
    needed = _NEAREST_IN_GROUP_OF_CODES if looks_like_codes(column) else _NEAREST_IN_GROUP
    return flattery.nearest_in_own_group(examples, groups, str(column.name)) >= needed


def _time_columns(frame: pd.DataFrame, data: Dataset) -> list[tuple[str, Ints]]:
    """Dates in any order, and numbers with the name of a time."""
    clocks = date_columns(frame)
    for name, column in frame.select_dtypes("number").items():
        # A feature such as the year of a car says when the thing was made, unless rows follow it.
        is_named = any(map(_TIME_NAME.fullmatch, words_of(name)))
        if is_named and (name in data.left_out or _is_sorted(column)):
            clocks.setdefault(str(name), column)
    usable = [
        (name, clock.rank(method="dense", na_option="bottom").to_numpy(np.int64))
        for name, clock in clocks.items()
        if clock.nunique() >= _FEWEST_TIMES
        and clock.notna().mean() > 0.5
        and not _BIRTH_NAME.search(" ".join(words_of(name)))
    ]
    return usable[:_MOST_COLUMNS_TRIED]


def _is_sorted(clock: pd.Series) -> bool:
    """Whether nearly every change is in the same direction, oldest first or newest first."""
    steps = np.sign(np.diff(clock.rank().dropna()))
    return bool(max((steps > 0).sum(), (steps < 0).sum()) >= _IN_ORDER * np.abs(steps).sum())


def _joined(groups: Ints | None, copies: Ints | None) -> Ints | None:
    """The smallest groups that split neither."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    size = groups.max() + copies.max() + 2
    links = sparse.coo_array(
        (np.ones(len(groups)), (groups, copies + groups.max() + 1)), (size, size)
    )
    joined = connected_components(links, directed=False)[1][groups]
    # Repeats across groups can chain most of the table into one, which leaves nothing to split.
    return joined if np.bincount(joined).max() <= len(joined) / 2 else groups
