"""Round dates for an axis that counts days since 1970."""

import pandas as pd

from knncore.data.dates import as_days, as_moment

# About how many days each step is, its pandas frequency, and how a tick is written.
_STEPS = (
    *((hours / 24, f"{hours}h", "%d %b %H:%M") for hours in (1, 3, 6, 12)),
    *((days, f"{days}D", "%d %b %Y") for days in (1, 2, 7, 14)),
    *((30.4 * months, f"{months}MS", "%b %Y") for months in (1, 3, 6)),
    *((365.2 * years, f"{years}YS", "%Y") for years in (1, 2, 5, 10, 20, 50, 100, 2_000)),
)


def date_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """At most about `most` counts of days in a range, with their text."""
    step, frequency, style = next(each for each in _STEPS if (high - low) / each[0] <= most)
    first = as_moment(low).ceil("h" if step < 1 else "D")
    moments = pd.date_range(first, as_moment(high), freq=frequency)
    days = as_days(moments.to_series(), day_first=False)
    return list(zip(days.tolist(), moments.strftime(style), strict=True))


def plotly_date_ticks(low: float, high: float, most: int) -> dict[str, list[float] | list[str]]:
    ticks = date_ticks(low, high, most)
    return {"tickvals": [day for day, _ in ticks], "ticktext": [text for _, text in ticks]}
