"""A file's cells as strings, before their columns are typed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Ints
from knncore.data.reading.refusals import check_size
from knncore.data.writing import unescape_formulas

Record = tuple[int, list[str]]
"""The line on which a row starts, counted from 1, and its cells."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A rectangle of strings, in which an empty cell is null."""

    cells: pa.Table
    lines: Ints
    """Where each row is in the file."""
    notes: list[str] = field(default_factory=list)
    unit: str = "line"
    """What `lines` counts: lines of a text, or rows of a sheet."""
    short_lines: Sequence[int] = ()
    """The lines that had too few cells, and were filled up with empty ones."""
    empty_rows: tuple[int, ...] = ()
    """As in Table."""
    declared: frozenset[str] = frozenset()
    """The columns whose labels the file declares."""

    @classmethod
    def of(cls, records: Iterable[Record], width: int, unit: str = "line") -> "Grid":
        """Gather records of one width, a batch at a time, so that few Python strings exist."""
        schema, remaining = string_schema(width), iter(records)
        batches, lines = [], list[int]()
        while batch := list(islice(remaining, 200_000 // width + 1)):
            lines += [line for line, _ in batch]
            check_size(len(lines), width)
            flat = pa.array([cell for _, cells in batch for cell in cells], pa.large_string())
            flat = pc.if_else(pc.equal(flat, ""), None, flat)
            starts = np.arange(len(batch)) * width
            batches.append(pa.record_batch([flat.take(starts + i) for i in range(width)], schema))
        return cls(pa.Table.from_batches(batches, schema), np.array(lines, np.int64), unit=unit)

    def unescaped(self) -> "Grid":
        """Without the apostrophes that keep a spreadsheet from running cells as formulas."""
        columns = list(map(unescape_formulas, self.cells.columns))
        return replace(self, cells=pa.table(columns, self.cells.column_names))

    def without(self, rows: Ints) -> "Grid":
        kept = np.ones(len(self.lines), bool)
        kept[rows] = False
        return replace(self, cells=self.cells.filter(kept), lines=self.lines[kept])

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """A few rows, without their padding."""
        columns = [column.to_pylist() for column in self.cells[start:stop].columns]
        return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]


def string_schema(width: int) -> pa.Schema:
    """Columns of strings, named by their places."""
    return pa.schema([(str(place), pa.large_string()) for place in range(width)])
