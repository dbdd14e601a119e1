"""Dates and times of day, in their usual spellings."""

import re
import warnings
from collections.abc import Hashable
from contextlib import suppress
from datetime import tzinfo
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from knncore.arrays import Bools, Floats
from knncore.data.wording import quoted

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DAY = r"(?:[0-2]?\d|3[01])"
_NTH = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_ANY_YEAR = rf"(?:{_YEAR}|\d\d)"
_CLOCK = r"[0-2]?\d(?::[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?|\.[0-5]\d\.[0-5]\d)(?: ?[ap]m)?"
_DAYS = (
    rf"{_YEAR}[-/.][01]?\d[-/.]{_DAY}",
    rf"{_YEAR}[-/](?:0[1-9]|1[0-2])",
    rf"{_YEAR}[- ]?q[1-4]",
    rf"(?:0?[1-9]|1[0-2])/{_YEAR}",
    rf"{_DAY}[-/]{_DAY}[-/]{_ANY_YEAR}",
    rf"{_DAY}\. ?{_DAY}\. ?{_YEAR}",
    r"(?:0[1-9]|[12]\d|3[01])\.(?:0[1-9]|1[0-2])\.\d\d",
    rf"{_NTH}[-/ ]?{_MONTH}[-/, ]*{_ANY_YEAR}",
    rf"{_MONTH}[- ](?:{_NTH}[-, ]+)?{_ANY_YEAR}",
    rf"{_YEAR}[- ]{_MONTH}[- ]{_DAY}",
    rf"{_MONTH} +{_DAY} {_CLOCK}(?: [a-z]{{3,4}}| [+-]\d{{4}})? {_YEAR}",
    rf"{_YEAR}[01]\d[0-3]\dt\d{{6}}z?",
)
DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{'|'.join(_DAYS)})"
    rf"(?:(?:t|,? +){_CLOCK} ?(?:z|utc|gmt)?(?:[+-]\d\d:?(?:\d\d)?)?)?",
    re.IGNORECASE,
)
CLOCK = re.compile(_CLOCK, re.IGNORECASE)
_COMPACT = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_TIME_NAME = re.compile(r"date|time|epoch|created|updated|_at$|^ts$", re.IGNORECASE)
_DATE_NAME = re.compile(r"(?:^|[ _])(?i:date|datum)(?:$|[ _])|[a-z]Date$|^[Dd]ay$")
_NUMERIC_DATE = r"^\s*(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)[-/.] ?(?P<year>\d{2,4})"
_ZONED = r"(?i)\d\d[:.]?\d\d(?: ?[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?\d\d)(?:$|[ +-])|:\d\d[+-]\d\d$"
_OFFSET = re.compile(r"[+-]\d\d:?\d\d\b|[+-]\d\d$")
_EPOCH = pd.Timestamp("1970-01-01")

Count = Literal["days", "spreadsheet", "seconds", "milliseconds", "yyyymmdd", "year"]
"""The ways to write a date as one number. Days, seconds and milliseconds count from 1970."""
_PER_DAY = {"days": 1, "spreadsheet": 1, "seconds": 86_400, "milliseconds": 86_400_000}
_SPREADSHEET_EPOCH = -25_569


def is_date(column: pd.Series) -> bool:
    """Whether a column holds dates: typed, written out, as 20240131, or as named counts of time."""
    # Every way to count a date needs five digits or more.
    if column.dtype.kind in "iuf" and (column.array[:20].to_numpy(float, na_value=1e4) < 1e4).any():
        return False
    sample = _sample(column)
    if sample.empty or has_date_type(sample):
        return not sample.empty
    if sample.dtype.kind in "iuf":
        return count_of(sample) is not None
    return _mostly(DATE, sample)


def has_date_type(column: pd.Series) -> bool:
    return types.infer_dtype(column) in ("datetime64", "datetime", "date", "period")


def is_clock(column: pd.Series) -> bool:
    """Whether a column holds times of day with no date."""
    return column.dtype.kind == "O" and _mostly(CLOCK, _sample(column))


def is_day_first(column: pd.Series, otherwise: bool | None = None) -> bool | None:
    """Whether 01/02/2024 is in February here, or None if nothing shows.

    A day over 12 decides. Failing that, full stops mean day first, then `otherwise` holds, and
    last comes the pattern of a monthly series.
    """
    parts = _numeric_dates(column)
    days, months = (parts[part].gt(12).sum() for part in ("first", "second"))
    if days != months:
        return bool(days > months)
    if parts["mark"].eq(".").any():
        return True
    if otherwise is not None or parts["year"].nunique() < 2:
        return otherwise
    # A series over several years keeps to one day of the month, not to a few days of one month.
    for day, month in (("first", "second"), ("second", "first")):
        usual = parts[parts[day] == parts[day].mode()[0]]
        if len(usual) >= 0.8 * len(parts) and usual[month].nunique() > 1:
            return day == "first"
    return None


def ambiguous_dates(column: pd.Series) -> Bools:
    """The cells that are one date if the day comes first, and another if the month does."""
    if column.dtype.kind != "O":
        return np.zeros(len(column), bool)
    codes, distinct = pd.factorize(column)
    parts = _date_parts(pd.Series(distinct.astype("str")))[["first", "second"]]
    is_open = parts.le(12).all(axis=1) & (parts["first"] != parts["second"])
    return np.append(is_open, False)[codes]


def ambiguous_dates_note(name: Hashable, cell: object) -> str:
    return (
        f"In {quoted(name)}, {quoted(cell)} could be day first or month first, and is read month "
        "first. If that is wrong, write the dates as year-month-day."
    )


def _numeric_dates(column: pd.Series) -> pd.DataFrame:
    """The parts of each distinct day that starts with a day or a month in digits."""
    written = pd.Series(column.dropna().unique() if column.dtype.kind == "O" else []).astype("str")
    days = written.str.strip().str.replace(r"[ T]\d\d?[:.]\d\d.*", "", regex=True)
    return _date_parts(days.drop_duplicates()).dropna()


def _date_parts(written: pd.Series) -> pd.DataFrame:
    """NaN for a cell that is spelled another way."""
    found = pc.extract_regex(pa.array(written, pa.large_string()), _NUMERIC_DATE)
    parts = pa.Table.from_arrays(found.flatten(), ["first", "mark", "second", "year"]).to_pandas()
    return parts.astype(dict.fromkeys(["first", "second", "year"], float))


def zone_of(column: pd.Series) -> str | None:
    """The time zone of a column, or its commonest offset such as +09:00. None if it has none."""
    if column.dtype.kind != "O":
        return None if (zone := getattr(column.dtype, "tz", None)) is None else zone_name(zone)
    written = _sample(column).astype("str")
    zoned = written[written.str.contains(_ZONED)]
    # Parsing is slow, so one cell stands for all that have the same offset written.
    keys = [tuple(_OFFSET.findall(cell)) for cell in zoned]
    moments = {key: _moment(cell) for key, cell in dict(zip(keys, zoned, strict=True)).items()}
    offsets = [moments[key].strftime("%z") for key in keys if moments[key] is not pd.NaT]
    if not offsets or 2 * len(zoned) < len(written):
        return None
    usual = max(sorted(set(offsets)), key=offsets.count) or "+0000"
    return f"{usual[:3]}:{usual[3:5]}"


def zone_name(zone: tzinfo) -> str:
    """A name that pandas can read back, whichever library made the zone."""
    with suppress(pa.ArrowException, LookupError, TypeError, ValueError):
        return str(pa.timestamp("s", pd.Timestamp(0, tz=pa.timestamp("s", zone).tz).tz).tz)
    offset = pd.Timestamp(0, tz=zone).strftime("%z")
    return f"{offset[:3]}:{offset[3:5]}"


def _moment(cell: str) -> pd.Timestamp:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return pd.to_datetime(cell, errors="coerce")


def count_of(column: pd.Series) -> Count | None:
    """How a column of numbers counts time, if its values and its name show that it does."""
    if column.dtype.kind not in "iuf" or (sample := _sample(column)).empty:
        return None
    if all(cell % 1 == 0 and _COMPACT.fullmatch(f"{cell:.0f}") for cell in sample.tolist()):
        return "yyyymmdd"
    if _DATE_NAME.search(str(column.name)) and sample.between(10_000, 60_000).all():
        return "spreadsheet"
    for count in ("seconds", "milliseconds") if _TIME_NAME.search(str(column.name)) else ():
        if (sample / _PER_DAY[count]).between(7_000, 29_000).all():
            return count
    return None


def counted_days(numbers: Floats, count: Count) -> Floats:
    """Counts of time as days since 1970. NaN where a number is no such count."""
    if count in _PER_DAY:
        return numbers / _PER_DAY[count] + (_SPREADSHEET_EPOCH if count == "spreadsheet" else 0)
    digits = pd.Series(numbers * 10_000 + 101 if count == "year" else numbers)
    digits = digits.where(digits.between(1e7, 1e8) & (numbers % 1 == 0)).astype("Int64")
    return _days(pd.to_datetime(digits.astype("str"), format="%Y%m%d", errors="coerce"))


def as_count(days: Floats, count: Count) -> Floats:
    """The inverse of `counted_days`."""
    if count in _PER_DAY:
        since = days - (_SPREADSHEET_EPOCH if count == "spreadsheet" else 0)
        return np.round(since * _PER_DAY[count], 9 if _PER_DAY[count] == 1 else 3)
    return as_moments(days).strftime("%Y" if count == "year" else "%Y%m%d").astype(float).to_numpy()


def parse_dates(column: pd.Series, day_first: bool | None, zone: str | None = None) -> pd.Series:
    """A column as datetimes in UTC, without a zone; NaT where a cell is not a date.

    A time that names no zone of its own is in `zone`.
    """
    if count := count_of(column):
        days = counted_days(column.to_numpy(float, na_value=np.nan), count)
        return pd.Series(as_moments(days), column.index, name=column.name)
    if column.dtype.kind == "M":
        return _in_utc(column, zone)
    codes, distinct = pd.factorize(column)
    written = pd.Series(distinct.astype("str")).str.strip()
    written = written.str.replace(r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3", regex=True)
    # Left to itself, the parser would make a date of "May", and swap an impossible month and day.
    is_dated = written.str.contains(r"\d{4}|\d.*[-/. ]\d\d(?:$|[ ,T])")
    is_dated &= ~_date_parts(written)["second" if day_first else "first"].gt(12)
    year_first = written.str.match(r"\d{4}")
    parsed = pd.concat(
        [
            _parse(written[is_dated & year_first], False),
            _parse(written[is_dated & ~year_first], bool(day_first)),
        ]
    )
    if zone is not None:
        parsed = parsed.where(written.str.contains(_ZONED), _in_utc(parsed, zone))
    return parsed.reindex(codes).set_axis(column.index).rename(column.name)


def _in_utc(moments: pd.Series, zone: str | None) -> pd.Series:
    if moments.dt.tz is None and zone is not None:
        # When the clocks go back, an hour comes twice, and the first is taken.
        is_summer = np.ones(len(moments), bool)
        moments = moments.dt.tz_localize(zone, ambiguous=is_summer, nonexistent="shift_forward")
    return moments if moments.dt.tz is None else moments.dt.tz_convert(None)


def date_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Every column of dates, as datetimes."""
    return {
        str(name): parse_dates(column, is_day_first(column), zone_of(column))
        for name, column in frame.items()
        if is_date(column)
    }


def as_days(column: pd.Series, day_first: bool | None, zone: str | None = None) -> pd.Series:
    """Dates as days since the start of 1970."""
    days = _days(parse_dates(column, day_first, zone))
    return pd.Series(days, column.index, name=column.name)


def _days(moments: pd.Series) -> Floats:
    # Through one unit, so that a date is the same number whatever unit it came in.
    return ((moments.dt.as_unit("us") - _EPOCH) / pd.Timedelta(days=1)).to_numpy(np.float64)


def as_moments(days: Floats) -> pd.DatetimeIndex:
    """The inverse of `as_days`, to the millisecond."""
    return pd.to_datetime(np.round(days * _PER_DAY["milliseconds"]), unit="ms", errors="coerce")


def as_moment(days: float) -> pd.Timestamp:
    """The inverse of `as_days`, to the second."""
    return pd.Timestamp(round(days * 86_400), unit="s")


def date_text(days: float) -> str:
    """Such as 2024-01-31, with the time unless it is midnight."""
    return str(as_moment(days)).removesuffix(" 00:00:00")


def as_hours(column: pd.Series) -> pd.Series:
    """Times of day as hours since midnight."""
    return as_days("1970-01-01 " + column.astype("str").str.strip(), False) * 24


def _parse(written: pd.Series, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # One format for all is quick. Only the cells that it misses are parsed one by one.
        usual = guess_datetime_format(written.iloc[0], day_first) if len(written) else None
        if usual and "%d" in usual and usual.startswith("%d" if not day_first else "%m"):
            usual = None
        options = {"errors": "coerce", "utc": True, "dayfirst": day_first}
        parsed = pd.to_datetime(written, format=usual or "mixed", **options).dt.as_unit("us")
        missed = written[parsed.isna()]
        parsed = parsed.fillna(pd.to_datetime(missed, format="mixed", **options).dt.as_unit("us"))
    return parsed.dt.tz_localize(None)


def _sample(column: pd.Series) -> pd.Series:
    present = column.dropna()
    return present.iloc[:: len(present) // 200 + 1]


def _mostly(pattern: re.Pattern[str], sample: pd.Series) -> bool:
    return sum(bool(pattern.fullmatch(str(cell).strip())) for cell in sample) > 0.8 * len(sample)
