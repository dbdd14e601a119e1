"""The columns that may group, date or order the rows, whether or not they are features."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knncore.arrays import Floats, Ints
from knncore.caching import cached_property
from knncore.data import Dataset, date_columns
from knncore.data.exclusions import (
    CHOICE,
    CLOCK,
    ID,
    MANY_LABELS,
    NAMES,
    OWNER,
    ROW_NUMBER,
    default_reason,
    names_owners,
    words_of,
)
from knncore.data.kinds import kind_of
from knncore.evaluation.series import is_sorted

MOST_TRIED = 5
_FEWEST_GROUPS = 3
# A column such as a species also sorts the rows into groups, but new rows will share them.
_FEWEST_LABELS = 10
_LEAST_SHARE_IN_GROUPS = 0.1
_NAMING = (ID, NAMES, MANY_LABELS, OWNER)

_FEWEST_TIMES = 5
_TIME_NAME = re.compile(r"year|yr|month|week|day|hour|date|time|timestamp|period|step|t")
_BIRTH_NAME = re.compile(r"birth|born|\bdob\b")
# Each part of a date by its name's words, with the hours that it is worth at most.
_DATE_PARTS = (
    (re.compile(r"\b(?:year|yr)\b"), 12 * 31 * 24),
    (re.compile(r"(?<!of )\bmonth\b"), 31 * 24),
    (re.compile(r"\b(?:date|day) of month\b|\bday\b(?! of)"), 24),
    (re.compile(r"\bhour\b"), 1),
)


@dataclass(frozen=True, eq=False)
class Grouping:
    column: str
    groups: Ints
    is_identifier: bool
    """Its name or its values say so. Otherwise it is only a column of many labels."""


@dataclass(frozen=True, eq=False)
class Clock:
    columns: tuple[str, ...]
    times: Ints


class Columns:
    """Every column but the target, for the rows of a Dataset."""

    def __init__(self, data: Dataset) -> None:
        self.frame = data.table.frame.loc[data.X.index].drop(columns=data.y.name)
        self._kinds, self._dates_in_parts = data.kinds, _dates_in_parts(self.frame)
        # A column does the same here whether it was left out by default or by choice.
        self._reasons = {
            name: default_reason(self.frame[name], kind_of(self.frame[name]))
            if reason == CHOICE
            else reason
            for name, reason in data.left_out.items()
        }

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Of the columns whose values repeat, those with the most values first."""
        found, of_dates = [], [name for names in self._dates_in_parts for name in names]
        for name, column in self.frame.items():
            is_identifier = self._reasons.get(name) in _NAMING or names_owners(column)
            if (
                name in of_dates
                or self._kinds.get(name) in ("text", "date")
                or not (is_identifier or self._has_labels(column))
            ):
                continue
            groups = _repeating(column, _FEWEST_GROUPS if is_identifier else _FEWEST_LABELS)
            if groups is not None:
                found.append(Grouping(str(name), groups, is_identifier))
        return sorted(found, key=lambda each: -each.groups.max())

    def clocks(self, has_groups: bool) -> list[Clock]:
        """Dates in any order, whole or in parts, and numbers with the name of a time."""
        found = dict(self._dates_in_parts)
        found |= {(name,): dates for name, dates in date_columns(self.frame).items()}
        taken = {name for names in found for name in names}
        for name, column in self.frame.select_dtypes("number").items():
            if name in taken or not any(map(_TIME_NAME.fullmatch, words_of(name))):
                continue
            # A feature such as a car's year says when the thing was made, unless rows follow it.
            if name in self._reasons or _is_followed(column, has_groups):
                found[str(name),] = column
        usable = [
            Clock(names, clock.rank(method="dense", na_option="bottom").to_numpy(np.int64))
            for names, clock in found.items()
            if clock.nunique() >= _FEWEST_TIMES
            and clock.notna().mean() > 0.5
            and not _BIRTH_NAME.search(" ".join(words_of(names[0])))
        ]
        return usable[:MOST_TRIED]

    def orders(self) -> Iterator[pd.Series]:
        """The left-out columns that may keep an order which the file has lost."""
        reasons = (ROW_NUMBER, CLOCK, *_NAMING, None)
        names = [name for name, reason in self._reasons.items() if reason in reasons]
        return (self.frame[name] for name in names[:MOST_TRIED])

    def _has_labels(self, column: pd.Series) -> bool:
        kind = self._kinds.get(str(column.name))
        if self._reasons.get(str(column.name)) is not None:
            return False
        if column.dtype.kind == "f":
            first = column.array[:1_000].to_numpy(float, na_value=0)
            return bool((first == np.rint(first)).all())
        return column.dtype.kind in "iu" or (kind or kind_of(column)) in ("category", "ordered")


def natural_places(column: pd.Series) -> Floats:
    """Each cell's rank, with the numbers within words read as numbers: take9 before take10."""
    if column.dtype.kind not in "iuf":
        column = column.astype("str").str.replace(r"(\d+)", r"0000000000\1", regex=True)
        column = column.str.replace(r"\d*(\d{11})", r"\1", regex=True)
    return column.rank(na_option="bottom").to_numpy(float)


def _repeating(column: pd.Series, fewest: int) -> Ints | None:
    codes, values = pd.factorize(column)
    if len(values) < fewest:
        return None
    # A row with no value is a group of its own.
    groups: Ints = np.where(codes < 0, len(values) + np.cumsum(codes < 0) - 1, codes)
    sizes = np.bincount(groups)[groups]
    are_even = sizes.mean() <= 2 * len(groups) / fewest
    return groups if are_even and (sizes > 1).mean() >= _LEAST_SHARE_IN_GROUPS else None


def _is_followed(clock: pd.Series, has_groups: bool) -> bool:
    """It may start again for each group. Otherwise one that does is a cycle, as the hour is."""
    values = clock.to_numpy(float, na_value=np.nan)
    if not is_sorted(values):
        return False
    ranks = clock.rank().dropna()
    return has_groups or (
        ranks.nunique() > 1 and abs(np.corrcoef(ranks, range(len(ranks)))[0, 1]) > 0.9
    )


def _dates_in_parts(frame: pd.DataFrame) -> dict[tuple[str, ...], pd.Series]:
    """A year and a month, with any day and hour, whose names are otherwise the same."""
    stems: dict[tuple[str, ...], dict[int, str]] = {}
    for name in frame.columns:
        words = " ".join(words_of(name))
        for pattern, hours in reversed(_DATE_PARTS):
            if pattern.search(words):
                stems.setdefault(tuple(pattern.sub("", words).split()), {})[hours] = name
                break
    found = {}
    for parts in stems.values():
        names, total = [], 0
        for _, hours in _DATE_PARTS:
            if hours not in parts or (numbers := _as_numbers(frame[parts[hours]])).isna().all():
                break
            names.append(parts[hours])
            total += hours * numbers
        if len(names) > 1:
            found[tuple(names)] = pd.Series(total)
    return found


def _as_numbers(part: pd.Series) -> pd.Series:
    if part.dtype.kind in "iuf":
        return part.astype(float)
    months = pd.to_datetime(part.astype("str").str[:3], format="%b", errors="coerce").dt.month
    return months.fillna(pd.to_numeric(part.astype("str"), errors="coerce"))
