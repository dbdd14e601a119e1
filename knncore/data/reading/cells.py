"""Give each column of strings its type."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa

from knncore.data.reading.decimals import file_decimal
from knncore.data.reading.grid import Grid
from knncore.data.reading.labels import read_labels
from knncore.data.reading.numeric import plain_numbers, written_numbers
from knncore.data.table import Table

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 200_000


def build_table(
    grid: Grid, decimal: str | None, verbatim: bool, separator: str | None = None
) -> Table:
    """A table from a grid that holds only rows of data, under the names of its columns."""
    names = grid.cells.column_names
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
        if verbatim:
            return pd.Series(cells.fill_null(""), dtype="str"), []
        if (numbers := plain_numbers(cells, samples[place], mark)) is not None:
            return numbers, []
        encoded = cells.combine_chunks().dictionary_encode()
        return written_numbers(encoded, names[place], mark, decimal is None, grid) or read_labels(
            encoded, names[place]
        )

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
    )


def _sample(column: pa.ChunkedArray, rows: np.ndarray) -> list[str]:
    # Arrow's take would first join the chunks, which copies the whole column.
    cells, start = [], 0
    for chunk in column.chunks:
        inside = rows[(rows >= start) & (rows < start + len(chunk))]
        cells += chunk.take(inside - start).drop_null().to_pylist()
        start += len(chunk)
    return cells
