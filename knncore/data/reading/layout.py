"""Finds the table in a grid: its header, and its rows without titles, units, totals and notes."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Bools, Floats, Ints
from knncore.data.dates import DATE
from knncore.data.numbers import NUMBER, decimal_mark, matches, parse_either, parse_numbers
from knncore.data.reading.grid import Grid
from knncore.data.reading.refusals import no_rows
from knncore.data.table import MISSING_IN_NUMBERS, unique_names
from knncore.data.wording import counted, listed, places, quoted
from knncore.limits import check_shape

_HEAD_ROWS = 120
_MISSING, _WORD, _NUMBER, _DATE = range(4)
_MOST_ROWS_ABOVE = 50
_PLACEHOLDER = re.compile(r"[-–=:]*|[(\[].*[)\]]")
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time|basket|\S+ .+|")
_ORANGE_ROLE = re.compile(r"(?:(?:[cmiw]|class|meta|ignore|weight|multiclass|\w+=\S*)(?: +|$))*+")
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
    empty = _empty_rows(grid.cells)
    empty_lines = grid.lines[empty]
    if len(empty):
        grid = grid.without(empty)
        notes.append(f"Skipped {counted(len(empty), 'empty row')}.")
    if not len(grid.lines):
        raise no_rows()

    head = _Head(grid.rows(0, _HEAD_ROWS), grid.lines[:_HEAD_ROWS])
    names_row, start = head.find(header)
    if len(sums := _subtotals(grid, start)):
        notes.append(f"Skipped the subtotals on {places(grid.unit, grid.lines[sums])}.")
        grid = grid.without(sums)
    stop = _end_of_data(grid, head, start)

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
    is_inside = empty_lines > grid.lines[start - 1 if names_row is not None else start]
    if stop < len(grid.lines):
        is_inside &= empty_lines < grid.lines[stop - 1]
    grid = replace(grid, cells=grid.cells[start:stop], lines=grid.lines[start:stop])

    if len(repeats := _rows_equal_to(grid.cells, written)):
        notes.append(f"Skipped the header again on {places(grid.unit, grid.lines[repeats])}.")
        grid = grid.without(repeats)
    if not len(grid.lines):
        raise no_rows()
    if len(short := np.intersect1d(grid.short_lines, grid.lines)):
        notes.append(
            f"Too few cells on {places(grid.unit, short)}: the last columns there are read as "
            "missing. Check that no cell was left out further to the left."
        )
    if names_row is not None and start > names_row + 1:
        second = head.rows[names_row + 1]
        written = [name or under for name, under in zip(written, second, strict=True)]
    cells = _named(grid.cells, written, notes)
    check_shape(*cells.shape)
    empty_rows = tuple(np.searchsorted(grid.lines, empty_lines[is_inside]).tolist())
    return replace(grid, cells=cells, notes=notes, empty_rows=empty_rows)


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


def _named(cells: pa.Table, written: list[str], notes: list[str]) -> pa.Table:
    kept = [p for p, name in enumerate(written) if name or not _is_blank(cells.column(p)).all()]
    if dropped := len(written) - len(kept):
        notes.append(f"Skipped {counted(dropped, 'empty column')}.")
    given = [written[place] for place in kept]
    names = unique_names(given)
    uses = Counter(given)
    made = [new for old, new in zip(given, names, strict=True) if not old or uses[old] > 1]
    if any(given) and (made := [name for name in made if name not in uses]):
        notes.append(f"Gave names to columns with none, or with a repeated one: {listed(made)}.")
    return cells.select(kept).rename_columns(names)


class _Head:
    """The first rows of a grid, each compared with what its columns hold further down."""

    def __init__(self, rows: list[list[str]], lines: Ints) -> None:
        self.rows = rows
        self.after_blank = np.flatnonzero(np.diff(lines[:10]) > 1) + 1
        types = _cell_types(rows)
        self.filled = np.array([sum(map(bool, row)) for row in rows])
        body = slice(len(rows) // 2, None)
        self.usual_fill = float(np.median(self.filled[body]))

        present = (types[body] != _MISSING).sum(axis=0)
        usual = np.full(types.shape[1], _WORD)
        for kind in (_NUMBER, _DATE):
            count = (types[body] == kind).sum(axis=0)
            usual[count >= np.maximum(0.75 * present, 1)] = kind
        self.is_typed = usual != _WORD
        """Which columns hold numbers or dates."""
        self.matching = ((types == usual) & self.is_typed).sum(axis=1)
        """For each row, how many of its cells in those columns have their column's type."""
        self.mismatching = ((types != usual) & (types != _MISSING) & self.is_typed).sum(axis=1)
        """And how many have another type, as a column's name does."""

    def find(self, header: bool | None) -> tuple[int | None, int]:
        """The row of column names, if there is one, and the first row of data."""
        if header is not False and (start := self._after_orange_header()):
            return 0, start
        last = min(len(self.rows) - 1, _MOST_ROWS_ABOVE)
        top = 0 if header is False else self._after_metadata()
        first = next((row for row in range(top, last) if not self._is_heading(row)), last)
        if header is False:
            return None, self._after_titles(first)
        first += first < last and self._is_group_header(first)
        candidates = [
            row
            for row in range(top, first)
            if self.mismatching[row] > self.matching[row]
            and self.filled[row] >= self.usual_fill / 2
        ]
        names = max(candidates, key=self._header_score, default=None)
        # pandas and R write no name over their row numbers, so their header is one cell short.
        is_better = names is None or (
            self.filled[first] > self.filled[names]
            and not (all(self.rows[names][1:]) and self.rows[first][0].isdigit())
        )
        if is_better and (self._is_names(first, names is None) or (header and names is None)):
            names = first
        if names is None:
            return None, self._after_titles(first)
        start = names + 1
        while start < min(last, names + 4) and self._is_units(start):
            start += 1
        return names, start

    def _after_orange_header(self) -> int:
        """The first row of data under Orange's rows of names, types and roles, or else 0."""
        if len(self.rows) < 4:
            return 0
        # A row of roles that is all empty has been skipped.
        start = 2 if 2 in self.after_blank else 3
        types, roles = self.rows[1], self.rows[2] if start == 3 else [""]
        if not all([*map(_ORANGE_TYPE.fullmatch, types), *map(_ORANGE_ROLE.fullmatch, roles)]):
            return 0
        # A type can also be a list of labels. In a row of data, the keywords would repeat below.
        keywords = [place for place, cell in enumerate(types) if cell and " " not in cell]
        repeats = [any(row[at] == types[at] for row in self.rows[start:]) for at in keywords]
        is_declared = "class" in roles or ("" in roles and 2 * len(keywords) >= len(types))
        return start if is_declared and 2 * sum(repeats) <= len(repeats) else 0

    def _after_metadata(self) -> int:
        """The row of names under an export's metadata and an empty line, or else 0."""
        for row in self.after_blank[::-1]:
            is_full = self.filled[row] >= self.usual_fill
            is_names = is_full and self.mismatching[row] > self.matching[row] == 0
            if is_names and not (self.matching[:row] > self.mismatching[:row]).any():
                return int(row)
        return 0

    def _is_heading(self, row: int) -> bool:
        sparse = self.filled[row] < self.usual_fill and self.filled[row] <= self.usual_fill / 2
        return bool(sparse or self._is_remark(row) or self.mismatching[row] > self.matching[row])

    def _is_group_header(self, row: int) -> bool:
        """Whether a row is the upper of two header rows that share cells, with no typed column."""
        upper, lower = self.rows[row : row + 2]
        is_merged = any(a == b for a, b in zip(upper, lower, strict=True))
        below = {cell for other in self.rows[row + 2 :] for cell in other}
        are_names = all(lower) and not below.intersection(lower)
        return is_merged and not all(upper) and are_names and not self.is_typed.any()

    def _is_remark(self, row: int) -> bool:
        return self.rows[row][0].startswith("# ") or self.rows[row][0].endswith(":")

    def _after_titles(self, first: int) -> int:
        def is_title(row: int) -> bool:
            alone = self.filled[row] == 1 < self.usual_fill and not self.matching[row]
            return bool(alone or self._is_remark(row))

        return next((row for row in range(first) if not is_title(row)), first)

    def _header_score(self, row: int) -> tuple[bool, int]:
        names = sum(not _PLACEHOLDER.fullmatch(cell) for cell in self.rows[row])
        return not self._is_remark(row) or self.filled[row] > 2, names

    def _is_names(self, row: int, is_only_candidate: bool) -> bool:
        """Whether a row that looks like data is the header."""
        if self.matching[row]:
            return self._is_numbered(row)
        if self.mismatching[row]:
            return True
        # A label repeats further down its column, and a column's name does not.
        cells = self.rows[row]
        below = [other for other in self.rows[row + 1 :] if other != cells]
        again = Counter(
            any(other[place] == cell for other in below) for place, cell in enumerate(cells) if cell
        )
        return is_only_candidate and again[True] < again[False]

    def _is_numbered(self, row: int) -> bool:
        """Whether a row's numbers name columns: years, wavelengths, or 0, 1, 2."""
        further = np.flatnonzero(self.matching[row + 1 :])
        if not len(further):
            return False
        ours, below = self._numbers(row), self._numbers(row + 1 + further[0])
        if not len(ours) or (ours[1:] <= ours[:-1]).any():
            return False
        if self.mismatching[row] and (len(ours) > 4 or (ours % 1 == 0).all()):
            return bool(self.mismatching[row + 1 :].sum() == 0)
        if _are_years(ours):
            return len(ours) > 1 and not _are_years(below)
        from_zero = ours[0] == 0 and (ours % 1 == 0).all()
        counts = len(ours) >= 5 or (from_zero and (len(ours) >= 3 or (below % 1 > 0).any()))
        return bool(counts and _steps_evenly(ours) and not _steps_evenly(below, len(ours) > 2))

    def _numbers(self, row: int) -> Floats:
        values = parse_numbers(pa.array(self.rows[row]).filter(self.is_typed), ".")
        return values[np.isfinite(values)]

    def _is_units(self, row: int) -> bool:
        cells = self.rows[row]
        if all(re.fullmatch(r"[-=:+]{3,}|", cell) for cell in cells):
            return True
        if self.matching[row]:
            return False
        # A second line of names fills in where a name above spans several columns.
        pairs = zip(self.rows[row - 1][1:], cells[1:], strict=True)
        fills_in = any(cell and not name for name, cell in pairs)
        if fills_in and self.is_typed.sum() > 1 and not self.matching[row - 1] and not cells[0]:
            return True
        if not self.mismatching[row]:
            return self.is_typed.sum() > 1 and all(_PLACEHOLDER.fullmatch(cell) for cell in cells)
        labels = [cell for cell, typed in zip(cells, self.is_typed, strict=True) if not typed]
        if all(_PLACEHOLDER.fullmatch(cell) for cell in labels):
            return True
        # A row of data with words among its numbers still shares its labels with other rows.
        below = {cell for other in self.rows[row + 1 :] for cell in other if cell}
        return bool(self.mismatching[row] > 1) and not below.intersection(labels)


def _cell_types(rows: list[list[str]]) -> Ints:
    cells = [cell for row in rows for cell in row]
    flat = pa.array(cells, pa.large_string())
    numeric = matches(flat, NUMBER["."]) | matches(flat, NUMBER[","])
    types = np.where(numeric | matches(flat, "^(?i:[+-]?inf(?:inity)?)$"), _NUMBER, _WORD)
    for place in np.flatnonzero(types == _WORD):
        if cells[place].lower() in MISSING_IN_NUMBERS:
            types[place] = _MISSING
        elif DATE.fullmatch(cells[place]):
            types[place] = _DATE
    return types.reshape(len(rows), -1)


def _are_years(values: Floats) -> bool:
    return bool(((values >= 1800) & (values <= 2100) & (values % 1 == 0)).all())


def _steps_evenly(values: Floats, is_long_enough: bool = True) -> bool:
    return is_long_enough and len(set(np.diff(values).round(9))) == 1 and values[1] > values[0]


def _end_of_data(grid: Grid, head: _Head, start: int) -> int:
    """The row after the last row of data."""
    stop = len(grid.lines)
    lowest = max(start + 1, stop - _MOST_ROWS_BELOW)
    tail = dict(enumerate(grid.rows(lowest, stop), lowest))
    single_cell = [row for row, cells in tail.items() if sum(map(bool, cells)) == 1]
    while stop > lowest:
        row = stop - 1
        set_apart = any(
            grid.lines[above] - grid.lines[above - 1] > 1
            and set(range(above, stop)) <= set(single_cell)
            for above in range(lowest, stop)
        )
        if not (
            (row in single_cell and _is_footnote(tail[row], head, set_apart))
            or _is_total(tail[row], head, grid.cells[start:row])
        ):
            break
        stop = row
    return stop


def _subtotals(grid: Grid, start: int) -> Ints:
    """The rows such as "North Total" under "North", in a table that ends with one."""
    for cells in grid.rows(max(start, len(grid.lines) - 4), len(grid.lines)):
        for place, cell in enumerate(cells):
            if cell.lower().endswith((" total", "subtotal")):
                labels = grid.cells.column(place)[start:].to_pandas().str.strip().str.lower()
                found = (labels == labels.shift().ffill() + " total") | (labels == "subtotal")
                return start + np.flatnonzero(found)
    return np.array([], np.int64)


def _is_footnote(cells: list[str], head: _Head, set_apart: bool) -> bool:
    place, cell = next((place, cell) for place, cell in enumerate(cells) if cell)
    if len(cells) == 1 or cell.lower() in MISSING_IN_NUMBERS or not re.search(r"[^\W\d]{3}", cell):
        return False
    is_sentence = " " in cell and (head.is_typed[place] or (set_apart and len(cells) > 2))
    among_prose = np.median([row[place].count(" ") for row in head.rows]) >= 2
    return bool(is_sentence or (_FOOTNOTE.match(cell) and (set_apart or not among_prose)))


def _is_total(cells: list[str], head: _Head, above: pa.Table) -> bool:
    """Whether a row sums those above it. Its numbers must agree, as Total is also a company."""
    labels = [place for place, cell in enumerate(cells) if re.match(r"[^\W\d]", cell)]
    numbers = [p for p, cell in enumerate(cells) if head.is_typed[p] and re.search(r"\d", cell)]
    if len(labels) == 1 and _TOTAL.fullmatch(cells[labels[0]]) and head.is_typed.any():
        if head.is_typed[labels[0]] or not numbers:
            return True
        label = rf"(?i)^\s*{cells[labels[0]]}\s*$"
        return not matches(above.column(labels[0]), label).any() and any(
            _sums_up(above.column(place), cells[place], (np.sum, np.mean), 0.005)
            for place in numbers
        )
    if labels or len(above) < 5 or not numbers or (len(numbers) < 2 and all(cells)):
        return False
    # A quick test first: a sum is larger than its column's first values.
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
