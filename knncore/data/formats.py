"""How a table's cells are written, and how a cell so written becomes a number or a label."""

import json
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from numbers import Number
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from knncore.arrays import Bools, Floats, Ints
from knncore.caching import cached_property
from knncore.data import dates
from knncore.data.columns import as_numbers, without_code
from knncore.data.kinds import Kind
from knncore.data.numbers import decimal_votes, parse_numbers, unqualified
from knncore.data.table import MISSING_IN_LABELS, MISSING_IN_NUMBERS, YES_AND_NO, casefold, tidy

Range = tuple[float, float]
"""The least and the greatest training value of a column."""

_ATTRS_KEY = "knncore"
_ANSWERS = {word: 1.0 - place for pair in YES_AND_NO for place, word in enumerate(pair)}
# Half the gap between a spreadsheet's day numbers and days since 1970.
_FAR_DAYS = 35 * 365


@dataclass(frozen=True)
class ColumnFormat:
    """What a column's typed values no longer show of the cells that they came from."""

    kind: Kind | None = None
    """None where the dtype says."""
    is_name: bool = False
    """A text of names or addresses, which is always compared by its spelling."""
    unit: str | None = None
    missing_marks: tuple[str, ...] = ()
    missing_code: float | str | None = None
    time: Literal["date", "clock"] | None = None
    """The numbers are days since 1970, or hours since midnight."""
    day_first: bool | None = None
    """None where the training dates never showed their order."""
    zone: str | None = None
    count: dates.Count | None = None
    """How the dates were counted, if they were written as numbers."""

    def with_times(self, column: pd.Series) -> "ColumnFormat":
        """With what the column shows of its dates or times of day, if it holds any."""
        if not dates.is_date(column):
            return replace(self, time="clock") if dates.is_clock(column) else self
        order, zone = dates.is_day_first(column), dates.zone_of(column)
        return replace(self, time="date", day_first=order, zone=zone, count=dates.count_of(column))

    def cleaned(self, column: pd.Series, decimal: str) -> pd.Series:
        """The cells without their unit, and with this column's marks and code made missing."""
        if column.dtype.kind == "O" and (self.unit or self.missing_marks):
            written = column.astype("str").str.strip()
            bare = written.str.removesuffix(self.unit or "")
            column = (
                bare
                if column.dtype == "str"
                else column.astype(object).where(bare == written, bare)
            )
            column = column.mask(bare.str.strip().isin(self.missing_marks))
        if self.missing_code is None:
            return column
        return without_code(column, self.missing_code, decimal)

    def numbers(self, column: pd.Series, decimal: str, known: Range | None = None) -> Floats:
        """Cleaned cells as float64, with NaN wherever none can be read.

        A cell that could be read two ways takes the reading that suits `known`.
        """
        if self.time == "date":
            return self._days(column, decimal, known)
        values = _plain_numbers(column, decimal, known)
        if self.time == "clock" and column.dtype.kind == "O":
            return np.where(np.isnan(values), dates.as_hours(column), values)
        return values

    def ambiguous(self, column: pd.Series) -> Bools | None:
        """The dates whose order neither the column nor the training rows show, if there are any."""
        if self.time != "date" or dates.is_day_first(column, self.day_first) is not None:
            return None
        return found if (found := dates.ambiguous_dates(column)).any() else None

    def _days(self, column: pd.Series, decimal: str, known: Range | None) -> Floats:
        if column.dtype.kind == "M":
            return dates.as_days(column, None, self.zone).to_numpy()
        is_number = column.dtype.kind in "iuf" or column.astype("str").str.fullmatch(
            r"\s*-?\d+(?:[.,]\d+)?\s*"
        ).to_numpy(bool)
        days = np.full(len(column), np.nan)
        if not np.all(is_number):
            order = dates.is_day_first(column, self.day_first)
            days = dates.as_days(column.mask(is_number), order, self.zone).to_numpy()
        if np.any(is_number):
            numbers = as_numbers(column if is_number is True else column.where(is_number), decimal)
            days = np.where(is_number, self._counted(numbers.to_numpy(), known), days)
        return days

    def _counted(self, numbers: Floats, known: Range | None) -> Floats:
        """As the training dates were counted, or else as days, unless that is decades out."""
        days = dates.counted_days(numbers, self.count or "days")
        if known is None:
            return days
        for count in get_args(dates.Count):
            if not (is_far := ~(_beyond(days, known) <= _FAR_DAYS) & ~np.isnan(numbers)).any():
                break
            other = dates.counted_days(numbers, count)
            days = np.where(is_far & (_beyond(other, known) <= _FAR_DAYS), other, days)
        return days


@dataclass(frozen=True)
class TableFormat:
    """The formats of a table's columns, and its layout.

    A Dataset's X carries one, as JSON in `attrs`: that alone survives pandas' selections, and so
    reaches `fit`. Nothing but this class touches it there.
    """

    columns: Mapping[Hashable, ColumnFormat] = field(default_factory=dict)
    header: tuple[str, ...] = ()
    """All the table's columns in order, for a file of new rows that has no header."""
    separator: str | None = None
    decimal: str = "."

    def __getitem__(self, name: Hashable) -> ColumnFormat:
        return self.columns.get(name, PLAIN)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "TableFormat":
        stored = frame.attrs.get(_ATTRS_KEY)
        return _from_json(stored) if isinstance(stored, str) else cls()

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The same frame, which now carries this."""
        frame.attrs[_ATTRS_KEY] = self.json
        return frame

    @cached_property
    def json(self) -> str:
        def changed(column: ColumnFormat) -> dict[str, Any]:
            values = ((each.name, getattr(column, each.name)) for each in fields(column))
            return {name: value for name, value in values if value != getattr(PLAIN, name)}

        columns = [[name, changed(each)] for name, each in self.columns.items() if each != PLAIN]
        layout = {"header": self.header, "separator": self.separator, "decimal": self.decimal}
        return json.dumps({"columns": columns, **layout}, default=str)


PLAIN = ColumnFormat()


@lru_cache(maxsize=32)
def _from_json(text: str) -> TableFormat:
    stored = json.loads(text, object_hook=lambda d: {k: _frozen(v) for k, v in d.items()})
    columns = {name: ColumnFormat(**values) for name, values in stored.pop("columns")}
    return TableFormat(columns, **stored)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _beyond(values: Floats, known: Range) -> Floats:
    """How far each value lies outside the range. NaN stays NaN."""
    return np.maximum(np.maximum(known[0] - values, values - known[1]), 0)


def _plain_numbers(column: pd.Series, decimal: str, known: Range | None) -> Floats:
    if column.dtype.kind != "O":
        return as_numbers(column, decimal).to_numpy()
    if decimal == "." and column.dtype == "str":
        # Most columns are bare digits, which need no search for other spellings.
        with suppress(pa.ArrowInvalid):
            return np.asarray(pa.array(column).cast(pa.float64()), np.float64)
    codes, distinct = pd.factorize(column)
    cells = pd.Series(distinct.tolist(), dtype=object)
    # A number that is already one has no decimal mark to doubt.
    is_typed = cells.map(lambda cell: isinstance(cell, Number | np.bool_)).to_numpy(bool)
    values = np.full(len(cells) + 1, np.nan)
    values[:-1][is_typed] = cells[is_typed].to_numpy(float)
    written = cells[~is_typed].astype("str").str.strip()
    values[:-1][~is_typed] = _written_numbers(written, decimal, known)
    return values[codes]


def _written_numbers(cells: pd.Series, decimal: str, known: Range | None) -> Floats:
    values = as_numbers(cells, decimal).to_numpy(copy=True)
    unread = np.isnan(values) & ~cells.str.lower().isin(MISSING_IN_NUMBERS).to_numpy()
    if unread.any():
        bare = pd.Series(unqualified(pa.array(cells[unread])).to_pylist(), dtype="str")
        answers = bare.str.lower().map(_ANSWERS) if known == (0, 1) else np.nan
        values[unread] = as_numbers(bare, decimal).fillna(answers)
    if known is not None and (is_far := _beyond(values, known) > 10 * np.ptp(known)).any():
        # Among values near 1, 1.025 has a decimal point, though the table's own mark is a comma.
        other = "," if decimal == "." else "."
        if not decimal_votes(pa.array(cells, pa.large_string()))[decimal]:
            fractions = parse_numbers(pa.array(cells, pa.large_string()), other)
            suits = (abs(fractions) < abs(values)) & (_beyond(fractions, known) <= np.ptp(known))
            values = np.where(is_far & suits, fractions, values)
    return values


def unreadable(column: pd.Series, values: Floats) -> Bools:
    """The cells that hold something, and yet gave no number."""
    lost = np.isnan(values) & ~np.asarray(column.array.isna())
    if lost.any():
        lost[lost] = ~column[lost].astype("str").str.strip().str.lower().isin(MISSING_IN_NUMBERS)
    return lost


class Labels:
    """A category's labels, and the other spellings that stand for each."""

    def __init__(self, known: pd.Index) -> None:
        self.known = known
        # 1 and "1" are one label, since no file could tell them apart.
        self._exact: dict[str, int] = {}
        for place, label in enumerate(known.tolist()):
            self._exact.setdefault(_spelling(label), place)

    def places(self, column: pd.Series, decimal: str) -> tuple[Ints, list[Any]]:
        """Each cell's place among the known labels and then the unseen ones, which are returned
        too. A missing cell has -1."""
        codes, distinct = pd.factorize(column.array, use_na_sentinel=True)
        cells = distinct.tolist()
        places = [self._exact.get(_spelling(cell)) for cell in cells]
        unseen: dict[Hashable, tuple[int, Any]] = {}
        if others := [at for at, place in enumerate(places) if place is None]:
            values = _exact_numbers([cells[at] for at in others], decimal)
            for at, value in zip(others, values, strict=True):
                places[at] = self._place(cells[at], value, unseen)
        return np.array([*places, -1])[codes], [label for _, label in unseen.values()]

    def _place(self, cell: object, value: float, unseen: dict[Hashable, tuple[int, Any]]) -> int:
        folded: Any = casefold(cell)
        for place in (self._exact.get(tidy(cell)), *map(self._other.get, (folded, value))):
            if place is not None:
                return place
        are_numbers = self.known.dtype.kind in "iufb"
        if tidy(cell) in MISSING_IN_LABELS | {"NA"} or (
            are_numbers and folded in MISSING_IN_NUMBERS
        ):
            return -1
        label: Any = tidy(cell)
        if are_numbers and np.isfinite(value):
            folded = label = int(value) if value.is_integer() else value
        return unseen.setdefault(folded, (len(self.known) + len(unseen), label))[0]

    @cached_property
    def _other(self) -> dict[Hashable, int]:
        """By letter case, by value as with 007 and 7, and by the words for yes and no."""
        places = list(self._exact.values())
        folded = [casefold(spelling) for spelling in self._exact]
        answers = [_ANSWERS.get(word, np.nan) for word in folded]
        found: dict[Hashable, int] = {}
        if any(set(folded) <= set(pair) for pair in YES_AND_NO) and len(set(folded)) == 2:
            by_answer: dict[Any, int] = dict(zip(answers, places, strict=True))
            found = {word: by_answer[answer] for word, answer in _ANSWERS.items()} | by_answer
        for keys in (folded, _exact_numbers(list(self._exact), ".")):
            # A spelling that could be either of two labels, as aA beside AA and Aa, is neither.
            alone = pd.Series(keys, places, dtype=object).dropna().drop_duplicates(keep=False)
            found |= {key: place for place, key in alone.items()}
        return found


def _spelling(label: object) -> str:
    """A batch that has gaps comes with 2.0 for 2."""
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def _exact_numbers(labels: list[Any], decimal: str) -> list[float]:
    """Labels as numbers, but for those too long for a float to tell apart."""
    numbers = _plain_numbers(pd.Series(labels, dtype=object), decimal, None)
    return np.where(np.abs(numbers) < 2**53, numbers, np.nan).tolist()
