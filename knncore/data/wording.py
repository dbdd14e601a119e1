"""Small pieces of the sentences in notes and refusals."""

import math
from collections.abc import Collection, Iterable
from itertools import islice


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, digits: int = 3) -> str:
    """To `digits` significant digits, with whole numbers written in full."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def cell_number(value: float, digits: int = 3) -> str:
    """A column's value. A whole one has no separators, since it may be a year or a code."""
    return f"{value:.0f}" if abs(value) < 1e12 and value % 1 == 0 else number(value, digits)


def span(low: float, high: float) -> str:
    """Such as "-121.55 to -120.60", with the digits that it takes to show the gap."""
    size, gap = max(abs(low), abs(high)), high - low
    digits = 3 + (int(math.log10(size / gap)) if 0 < gap < size else 0)
    return f"{cell_number(low, digits)} to {cell_number(high, digits)}"


def quoted(value: object) -> str:
    """A user's value in quotes, on one line, cut short if it is long."""
    text = " ".join(str(value).split())
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def shortened(value: object, most: int) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    text = " ".join(str(value).split())
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def listed(values: Iterable[object], most: int = 5) -> str:
    """The first few values in quotes, and how many more there are."""
    items = list(values)
    shown = ", ".join(quoted(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def places(unit: str, numbers: Collection[int], most: int = 5) -> str:
    """Such as "line 3" or "rows 3, 8, 9"."""
    shown = ", ".join(str(number) for number in islice(numbers, most))
    more = f" and {len(numbers) - most:,} more" if len(numbers) > most else ""
    return f"{unit}{'' if len(numbers) == 1 else 's'} {shown}{more}"
