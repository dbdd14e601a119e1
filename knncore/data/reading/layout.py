"""Finds the table in a grid, leaving out titles, totals, and empty rows and columns."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Bools, Ints
from knncore.data.reading.footer import end_of_data, subtotals
from knncore.data.reading.grid import Grid, no_rows
from knncore.data.reading.header import Head
from knncore.data.table import unique_names
from knncore.data.wording import counted, listed, places, quoted
from knncore.limits import check_shape

_HEAD_ROWS = 120


def find_table(grid: Grid, header: bool | None) -> Grid:
    """The rows of data, with their columns named. The notes account for everything else."""
    notes = list(grid.notes)
    empty = _empty_rows(grid.cells)
    empty_lines = grid.lines[empty]
    if len(empty):
        grid = _without(grid, empty)
        notes.append(f"Skipped {counted(len(empty), 'empty row')}.")
    if not len(grid.lines):
        raise no_rows()

    head = Head(grid.rows(0, _HEAD_ROWS), grid.lines[:_HEAD_ROWS])
    names_row, start = head.find(header)
    if len(sums := subtotals(grid, start)):
        notes.append(f"Skipped the subtotals on {places(grid.unit, grid.lines[sums])}.")
        grid = _without(grid, sums)
    stop = end_of_data(grid, head, start)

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
        grid = _without(grid, repeats)
    if not len(grid.lines):
        raise no_rows()
    if len(short := np.intersect1d(grid.short_lines, grid.lines)):
        notes.append(
            f"Too few cells on {places(grid.unit, short)}: the last columns there are read as "
            "missing. Check that no cell was left out further to the left."
        )
    if names_row is not None and start > names_row + 1:
        written = [
            name or under for name, under in zip(written, head.rows[names_row + 1], strict=True)
        ]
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
    uses = Counter(given)
    made = [new for old, new in zip(given, names, strict=True) if not old or uses[old] > 1]
    if any(given) and (made := [name for name in made if name not in uses]):
        notes.append(f"Gave names to columns with none, or with a repeated one: {listed(made)}.")
    return cells.select(kept).rename_columns(names)
