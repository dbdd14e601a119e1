"""Finds totals and footnotes under the last row of data."""

import math
import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Floats, Ints
from knncore.data.numbers import decimal_mark, matches, parse_either
from knncore.data.reading.grid import Grid
from knncore.data.reading.header import Head
from knncore.data.table import MISSING_IN_NUMBERS

_MOST_ROWS_BELOW = 10
_TOTAL = re.compile(
    r"(?:grand |sub-?)?(?:totale?s?|sum|summe|gesamt(?:summe)?|average|mean|totaal|合计):?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(?:sources?|notes?|quelle|exported|generated|copyright)\b.*[: ]|[*©]|# |\(\d+ rows?\b",
    re.IGNORECASE,
)


def end_of_data(grid: Grid, head: Head, start: int) -> int:
    """The row after the last row of data."""
    stop = len(grid.lines)
    floor = max(start + 1, stop - _MOST_ROWS_BELOW)
    tail = dict(enumerate(grid.rows(floor, stop), floor))
    lone = [row for row, cells in tail.items() if sum(map(bool, cells)) == 1]
    while stop > floor:
        row = stop - 1
        set_apart = any(
            grid.lines[above] - grid.lines[above - 1] > 1 and set(range(above, stop)) <= set(lone)
            for above in range(floor, stop)
        )
        if not (
            (row in lone and _is_footnote(tail[row], head, set_apart))
            or _is_total(tail[row], head, grid.cells[start:row])
        ):
            break
        stop = row
    return stop


def subtotals(grid: Grid, start: int) -> Ints:
    """The rows such as "North Total" under "North", in a table that ends with one."""
    for cells in grid.rows(max(start, len(grid.lines) - 4), len(grid.lines)):
        for place, cell in enumerate(cells):
            if cell.lower().endswith((" total", "subtotal")):
                labels = grid.cells.column(place)[start:].to_pandas().str.strip().str.lower()
                found = (labels == labels.shift().ffill() + " total") | (labels == "subtotal")
                return start + np.flatnonzero(found)
    return np.array([], np.int64)


def _is_footnote(cells: list[str], head: Head, set_apart: bool) -> bool:
    place, cell = next((place, cell) for place, cell in enumerate(cells) if cell)
    if len(cells) == 1 or cell.lower() in MISSING_IN_NUMBERS or not re.search(r"[^\W\d]{3}", cell):
        return False
    is_sentence = " " in cell and (head.typed[place] or (set_apart and len(cells) > 2))
    among_prose = np.median([row[place].count(" ") for row in head.rows]) >= 2
    return bool(is_sentence or (_FOOTNOTE.match(cell) and (set_apart or not among_prose)))


def _is_total(cells: list[str], head: Head, above: pa.Table) -> bool:
    """Whether a row sums up those above it. A label alone won't do: Total is a company too."""
    labels = [place for place, cell in enumerate(cells) if re.match(r"[^\W\d]", cell)]
    numbers = [p for p, cell in enumerate(cells) if head.typed[p] and re.search(r"\d", cell)]
    if len(labels) == 1 and _TOTAL.fullmatch(cells[labels[0]]) and head.typed.any():
        if head.typed[labels[0]] or not numbers:
            return True
        label = rf"(?i)^\s*{cells[labels[0]]}\s*$"
        return not matches(above.column(labels[0]), label).any() and any(
            _sums_up(above.column(place), cells[place], (np.sum, np.mean), 0.005)
            for place in numbers
        )
    if labels or len(above) < 5 or not numbers or (len(numbers) < 2 and all(cells)):
        return False
    # The start of a column shows at once that most last rows are too small to be its sum.
    for place in numbers:
        values, last = _values(above.column(place)[:20], cells[place])
        if not abs(last) > np.abs(values).max(initial=0):
            return False
    return all(_sums_up(above.column(place), cells[place], (np.sum,), 1e-6) for place in numbers)


def _sums_up(
    column: pa.ChunkedArray, cell: str, summaries: Iterable[Callable[..., float]], tolerance: float
) -> bool:
    values, last = _values(column, cell)
    return len(values) > 1 and any(
        math.isclose(summary(values), last, rel_tol=tolerance) for summary in summaries
    )


def _values(column: pa.ChunkedArray, last: str) -> tuple[Floats, float]:
    cells = pa.concat_arrays([*column.chunks, pa.array([last], column.type)])
    cells = pc.utf8_trim_whitespace(cells)
    values = parse_either(cells, decimal_mark(cells, "."))
    return values[:-1][np.isfinite(values[:-1])], values[-1]
