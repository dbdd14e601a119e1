"""Find the table in a grid: below its titles, above its totals, without its empty parts."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Bools, Ints
from knncore.data.marks import NUMBER_GAPS
from knncore.data.numbers import decimal_mark, matches, parse_numbers
from knncore.data.reading.grid import Grid, no_rows
from knncore.data.reading.header import Head
from knncore.data.table import unique_names
from knncore.data.wording import counted, listed, places, quoted
from knncore.limits import check_shape

_HEAD_ROWS = 120
_MOST_ROWS_BELOW = 10
_TOTAL = re.compile(
    r"(?:grand |sub-?)?(?:totale?s?|sum|summe|gesamt(?:summe)?|average|mean|totaal|合计):?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(
    r"(?:sources?|notes?|quelle|exported|generated|copyright)\b.*[: ]|[*©]|# |\(\d+ rows?\b",
    re.IGNORECASE,
)


def find_table(grid: Grid, header: bool | None) -> Grid:
    """The rows of data, with their columns named. The notes account for everything else."""
    notes = list(grid.notes)
    if len(empty := _empty_rows(grid.cells)):
        grid = _without(grid, empty)
        notes.append(f"Skipped {counted(len(empty), 'empty row')}.")
    if not len(grid.lines):
        raise no_rows()

    head = Head(grid.rows(0, _HEAD_ROWS))
    names_row, start = head.find(header)
    stop = _end(grid, head, start)

    def skipped(rows: range, where: str) -> None:
        if rows:
            first = " ".join(grid.rows(rows.start, rows.start + 1)[0])
            notes.append(f"Skipped {places(grid.unit, grid.lines[rows])} {where}: {quoted(first)}.")

    skipped(range(start if names_row is None else names_row), "above the table")
    if names_row is None:
        written = [""] * grid.cells.num_columns
        notes.append("There is no header, so the columns are numbered.")
    else:
        written = head.rows[names_row]
        notes.append(f"The column names are on {places(grid.unit, [grid.lines[names_row]])}.")
        skipped(range(names_row + 1, start), "of units or remarks under the header")
    skipped(range(stop, len(grid.lines)), "of totals or remarks under the table")
    grid = replace(grid, cells=grid.cells[start:stop], lines=grid.lines[start:stop])

    if len(repeats := _rows_equal_to(grid.cells, written)):
        notes.append(f"Skipped the header again on {places(grid.unit, grid.lines[repeats])}.")
        grid = _without(grid, repeats)
    if not len(grid.lines):
        raise no_rows()
    if len(short := np.intersect1d(grid.short_lines, grid.lines)):
        notes.append(
            f"Too few cells on {places(grid.unit, short)}: the last columns there are read as "
            "missing. Check that no cell was left out further to the left."
        )
    cells = _named(grid.cells, written, notes)
    check_shape(*cells.shape)
    return replace(grid, cells=cells, notes=notes)


def _is_blank(cells: pa.ChunkedArray) -> Bools:
    return np.asarray(pc.utf8_is_space(cells).fill_null(True).to_numpy())


def _empty_rows(cells: pa.Table) -> Ints:
    rows = np.flatnonzero(_is_blank(cells.column(0)))
    for column in cells.columns[1:]:
        if len(rows):
            rows = rows[_is_blank(column)[rows]]
    return rows


def _rows_equal_to(cells: pa.Table, names: list[str]) -> Ints:
    named = [(cells.column(place), name) for place, name in enumerate(names) if name]
    same = np.full(len(cells), len(named) > 1)
    for column, name in named:
        if same.any():
            same &= pc.equal(pc.ascii_trim_whitespace(column), name).fill_null(False).to_numpy()
    return np.flatnonzero(same)


def _without(grid: Grid, rows: Ints) -> Grid:
    kept = np.ones(len(grid.lines), bool)
    kept[rows] = False
    return replace(grid, cells=grid.cells.filter(kept), lines=grid.lines[kept])


def _named(cells: pa.Table, written: list[str], notes: list[str]) -> pa.Table:
    kept = [p for p, name in enumerate(written) if name or not _is_blank(cells.column(p)).all()]
    if dropped := len(written) - len(kept):
        notes.append(f"Skipped {counted(dropped, 'empty column')}.")
    given = [written[place] for place in kept]
    names = unique_names(given)
    made = [new for old, new in zip(given, names, strict=True) if not old or given.count(old) > 1]
    if any(given) and (made := [name for name in made if name not in given]):
        notes.append(f"Gave names to columns with none, or with a repeated one: {listed(made)}.")
    return cells.select(kept).rename_columns(names)


def _end(grid: Grid, head: Head, start: int) -> int:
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


def _is_footnote(cells: list[str], head: Head, set_apart: bool) -> bool:
    place, cell = next((place, cell) for place, cell in enumerate(cells) if cell)
    if len(cells) == 1 or cell.lower() in NUMBER_GAPS or not re.search(r"[^\W\d]{3}", cell):
        return False
    is_sentence = " " in cell and (head.typed[place] or (set_apart and len(cells) > 2))
    return bool(is_sentence or _FOOTNOTE.match(cell))


def _is_total(cells: list[str], head: Head, above: pa.Table) -> bool:
    """Whether a row is labelled as a total, or its numbers are the sums of their columns."""
    labels = [(p, cell) for p, cell in enumerate(cells) if re.match(r"[^\W\d]", cell)]
    if len(labels) == 1 and _TOTAL.fullmatch(labels[0][1]) and head.typed.any():
        place, label = labels[0]
        is_first = not any(cells[:place])
        return is_first and not matches(above.column(place), rf"(?i)^\s*{label}\s*$").any()
    numbers = [place for place, cell in enumerate(cells) if cell and head.typed[place]]
    if labels or len(above) < 5 or not numbers or (len(numbers) < 2 and all(cells)):
        return False
    # The start of a column shows at once that most last rows are too small to be its sum.
    return all(
        test(*_values(above.column(place)[:rows], cells[place]))
        for rows, test in ((20, _exceeds), (None, _adds_up))
        for place in numbers
    )


def _values(column: pa.ChunkedArray, last: str) -> tuple[np.ndarray, float]:
    cells = pa.concat_arrays([*column.chunks, pa.array([last], column.type)])
    cells = pc.utf8_trim_whitespace(cells)
    values = parse_numbers(cells, decimal_mark(cells, "."))
    return values[:-1][np.isfinite(values[:-1])], values[-1]


def _exceeds(values: np.ndarray, total: float) -> bool:
    return bool(len(values) and abs(total) > np.median(np.abs(values)))


def _adds_up(values: np.ndarray, total: float) -> bool:
    return np.count_nonzero(values) > 2 and bool(np.isclose(values.sum(), total, rtol=1e-6))
