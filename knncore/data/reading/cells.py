"""Give each column of strings its type."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from knncore.data.reading.decimals import file_decimal
from knncore.data.reading.grid import Grid
from knncore.data.reading.labels import declared_labels, read_labels
from knncore.data.reading.numeric import plain_numbers, written_numbers
from knncore.data.reading.records import GUTTERS, SPACES
from knncore.data.table import Table

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 200_000


@dataclass(frozen=True)
class CellOptions:
    """The options of `read_table` that say how cells are typed."""

    decimal: str | None
    keep_case: bool | None
    verbatim: bool


def build_table(grid: Grid, options: CellOptions, separator: str | None = None) -> Table:
    """A table from a grid that holds only rows of data, under the names of its columns."""
    names, decimal = grid.cells.column_names, options.decimal
    rows = len(grid.cells)
    picked = np.linspace(
        0, rows - 1, min(rows, _SAMPLE_ROWS, _SAMPLE_CELLS // max(len(names), 1))
    ).astype(int)
    samples = [_sample(column, picked) for column in grid.cells.columns]
    mark, notes = (decimal, []) if decimal else file_decimal(samples, separator)
    if mark == ",":
        notes.insert(0, "The decimal mark is a comma.")

    def read(place: int) -> tuple[pd.Series, list[str]]:
        cells = grid.cells.column(place)
        if options.verbatim:
            return pd.Series(cells.fill_null(""), dtype="str"), []
        if names[place] in grid.declared:
            return declared_labels(cells), []
        if (numbers := plain_numbers(cells, samples[place], mark)) is not None:
            return numbers, []
        encoded = cells.combine_chunks().dictionary_encode()
        numbers, notes = written_numbers(encoded, names[place], mark, decimal is None, grid)
        if numbers is not None:
            return numbers, notes
        labels, merged = read_labels(encoded, names[place], options.keep_case)
        return labels, merged + notes

    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        columns = list(pool.map(read, range(len(names))))
    named = {name: column for name, (column, _) in zip(names, columns, strict=True)}
    units, missing_marks = (
        {name: column.attrs[key] for name, column in named.items() if key in column.attrs}
        for key in ("unit", "missing_marks")
    )
    notes += [note for _, column_notes in columns for note in column_notes]
    return Table(
        pd.DataFrame(named),
        (*grid.notes, *notes),
        decimal=mark,
        units=units,
        missing_marks=missing_marks,
        separator=separator if len(names) > 1 and separator not in (SPACES, GUTTERS) else None,
        empty_rows=grid.empty_rows,
    )


def _sample(column: pa.ChunkedArray, rows: np.ndarray) -> list[str]:
    # Arrow's take would first join the chunks, which copies the whole column.
    cells, start = [], 0
    for chunk in column.chunks:
        inside = rows[(rows >= start) & (rows < start + len(chunk))]
        cells += chunk.take(inside - start).drop_null().to_pylist()
        start += len(chunk)
    return cells
