"""Dates and times of day, in their usual spellings."""

import re
import warnings

import pandas as pd
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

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
_EPOCH = pd.Timestamp("1970-01-01")


def is_date(column: pd.Series) -> bool:
    """Whether a column holds dates: typed, written out, as 20240131, or as named counts of time."""
    # Every way to count a date needs five digits or more.
    if column.dtype.kind in "iuf" and (column.array[:20].to_numpy(float, na_value=1e4) < 1e4).any():
        return False
    sample = _sample(column)
    if sample.empty or has_date_type(sample):
        return not sample.empty
    if sample.dtype.kind in "iuf":
        return _is_compact(sample) or _count_of_time(sample) is not None
    return _mostly(DATE, sample)


def has_date_type(column: pd.Series) -> bool:
    return types.infer_dtype(column) in ("datetime64", "datetime", "date", "period")


def is_clock(column: pd.Series) -> bool:
    """Whether a column holds times of day with no date."""
    return column.dtype.kind == "O" and _mostly(CLOCK, _sample(column))


def is_day_first(column: pd.Series) -> bool:
    """Whether 01/02/2024 is in February here. Where the column doesn't show, it is in January."""
    return bool(_shown_order(_written_dates(column)))


def open_order_note(column: pd.Series) -> str | None:
    """A note for dates that could be day first or month first, with different results."""
    written = _written_dates(column)
    parts = _parts(written)
    differing = written[parts.index[parts["first"] != parts["second"]]]
    if differing.empty or _shown_order(written) is not None:
        return None
    return (
        f"In {quoted(column.name)}, {quoted(differing.iloc[0])} could be day first or month first, "
        "and is read month first. If that is wrong, write the dates as year-month-day."
    )


def _written_dates(column: pd.Series) -> pd.Series:
    """The distinct cells that start with a day or a month in digits."""
    cells = column.dropna().unique() if column.dtype.kind == "O" else []
    written = pd.Series(cells).astype("str")
    return written[written.str.match(r"\d\d?[-/.]")]


def _parts(written: pd.Series) -> pd.DataFrame:
    """The three numbers of each distinct day."""
    days = written.str.replace(r"[ T].*", "", regex=True).drop_duplicates()
    pattern = r"^(?P<first>[0-9]{1,2})[-/](?P<second>[0-9]{1,2})[-/](?P<year>[0-9]{2,4})"
    return days.str.extract(pattern).dropna().astype(int)


def _shown_order(written: pd.Series) -> bool | None:
    """Whether the day comes first; None if the dates don't show."""
    if written.str.match(r"(?:1[3-9]|[23]\d)[-/.]|\d\d?\.").any():
        return True
    parts = _parts(written)
    if (parts["second"] > 12).any():
        return False
    # A series over several years keeps to one day of the month, not to a few days of one month.
    if parts["year"].nunique() > 1:
        for day, month in (("first", "second"), ("second", "first")):
            usual = parts[parts[day] == parts[day].mode()[0]]
            if len(usual) >= 0.8 * len(parts) and usual[month].nunique() > 1:
                return day == "first"
    return None


def parse_dates(column: pd.Series, day_first: bool) -> pd.Series:
    """A column as datetimes without a zone; NaT where a cell is not a date."""
    if column.dtype.kind in "iuf" and (count := _count_of_time(_sample(column))):
        return pd.to_datetime(column, unit=count[0], origin=count[1], errors="coerce")
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    codes, distinct = pd.factorize(column)
    written = pd.Series(distinct.astype("str")).str.replace(r"^(\d{8})\.0$", r"\1", regex=True)
    written = written.str.replace(r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3", regex=True)
    year_first = written.str.match(r"\d{4}")
    parsed = pd.concat(
        [_parse(written[year_first], False), _parse(written[~year_first], day_first)]
    )
    return parsed.reindex(codes).set_axis(column.index).rename(column.name)


def date_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Every column of dates, as datetimes."""
    return {
        str(name): parse_dates(column, is_day_first(column))
        for name, column in frame.items()
        if is_date(column)
    }


def as_days(column: pd.Series, day_first: bool) -> pd.Series:
    """Dates as days since the start of 1970."""
    return (parse_dates(column, day_first) - _EPOCH) / pd.Timedelta(days=1)


def as_moment(days: float) -> pd.Timestamp:
    """The inverse of `as_days`, to the second."""
    return pd.Timestamp(round(days * 86_400), unit="s")


def date_text(days: float) -> str:
    """Such as 2024-01-31, with the time unless it is midnight."""
    return str(as_moment(days)).removesuffix(" 00:00:00")


def as_hours(column: pd.Series) -> pd.Series:
    """Times of day as hours since midnight."""
    return as_days("1970-01-01 " + column.astype("str"), False) * 24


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


def _is_compact(sample: pd.Series) -> bool:
    return all(cell % 1 == 0 and _COMPACT.fullmatch(f"{cell:.0f}") for cell in sample.tolist())


def _count_of_time(sample: pd.Series) -> tuple[str, str] | None:
    """The unit and origin of a spreadsheet's day numbers or Unix times, if the name agrees."""
    if _DATE_NAME.search(str(sample.name)) and sample.between(10_000, 60_000).all():
        return "D", "1899-12-30"
    if _TIME_NAME.search(str(sample.name)):
        for unit, scale in (("s", 1), ("ms", 1000)):
            if sample.between(6e8 * scale, 2.5e9 * scale).all():
                return unit, "unix"
    return None
