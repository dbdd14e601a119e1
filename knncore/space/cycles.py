"""A date's places in the year, the week and the day. Dates are counts of days since 1970."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from knncore.arrays import Floats

Cycle: TypeAlias = Callable[[Floats], Floats]
"""From dates to turns of a circle."""

_DAYS_A_YEAR = 365.2425
_SHORTEST_MONTH = 28
_SECONDS_A_DAY = 86_400


def of_year(days: Floats) -> Floats:
    return days / _DAYS_A_YEAR % 1


def of_week(days: Floats) -> Floats:
    return np.floor(days) % 7 / 7


def of_day(days: Floats) -> Floats:
    return days % 1


CYCLE_NAMES: dict[Cycle, str] = {of_year: "month", of_week: "weekday", of_day: "hour"}


def varying_cycles(days: Floats) -> list[Cycle]:
    """Those of the month, the weekday and the hour that differ among some dates."""
    moments = np.rint(days[~np.isnan(days)] * _SECONDS_A_DAY).astype(np.int64)
    dates = np.unique(moments // _SECONDS_A_DAY)
    months = dates.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    # In a monthly or yearly series, the weekday is an accident of the calendar.
    has_weeks = (np.diff(dates) < _SHORTEST_MONTH).any()
    parts = {
        of_year: months % 12,
        of_week: dates % 7 * has_weeks,
        of_day: moments // 3_600 % 24,
    }
    return [cycle for cycle, values in parts.items() if (values != values[:1]).any()]


def trend_and_cycles(days: Floats, cycles: Sequence[Cycle]) -> Floats:
    """Columns by rows: the days, then a sine and a cosine for each cycle."""
    angles = [2 * np.pi * cycle(days) for cycle in cycles]
    return np.array([days, *(wave(angle) for angle in angles for wave in (np.sin, np.cos))])
