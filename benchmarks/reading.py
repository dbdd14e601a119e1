"""Reading a CSV against pandas.read_csv, and how the time grows with the rows."""

import io
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.timing import Row, best_of, print_table
from knncore import read_table

ROWS, COLUMNS = 200_000, 20


def numbers(rows: int, columns: int = COLUMNS) -> pd.DataFrame:
    """Measurements with four decimals."""
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    return pd.DataFrame(values).add_prefix("x")


def mixed(rows: int) -> pd.DataFrame:
    """Four columns each of counts, labels and incomplete numbers, and eight of plain numbers."""
    random = np.random.default_rng(1)
    frame = numbers(rows)
    for place in range(4):
        frame[f"x{place}"] = random.integers(1000, size=rows)
        frame[f"x{place + 4}"] = random.choice(["red", "green", "blue, dark"], size=rows)
        frame[f"x{place + 8}"] = frame[f"x{place + 8}"].mask(random.random(rows) < 0.05)
    return frame


def against_pandas(title: str, frame: pd.DataFrame, sep: str = ",", decimal: str = ".") -> Row:
    """Pandas is told the dialect, and read_table is not."""
    data = frame.to_csv(index=False, sep=sep, decimal=decimal, na_rep="NA").encode()
    ours = best_of(lambda: read_table(data).frame)
    peer = best_of(lambda: pd.read_csv(io.BytesIO(data), sep=sep, decimal=decimal))
    pd.testing.assert_frame_equal(ours.result, peer.result)
    ratio = ours.seconds / peer.seconds
    work = f"Read a CSV of {ROWS:,} by {COLUMNS}: {title}"
    return Row(work, "at most 2× the time", f"{ratio:.2f}×", ratio <= 2, f"{ours}; pandas {peer}")


def growth() -> Row:
    files = [numbers(rows).to_csv(index=False).encode() for rows in (ROWS // 2, 5 * ROWS)]
    few, many = (best_of(partial(read_table, data)) for data in files)
    ratio = many.seconds / few.seconds
    work = f"Read {5 * ROWS:,} rows against {ROWS // 2:,}"
    return Row(work, "about 10× the time", f"{ratio:.1f}×", ratio <= 12, f"{many}; {few}")


def rows() -> Iterator[Row]:
    yield against_pandas("numbers", numbers(ROWS))
    yield against_pandas("mixed types, quotes and missing values", mixed(ROWS))
    yield against_pandas("semicolons and decimal commas", numbers(ROWS), sep=";", decimal=",")
    yield growth()


if __name__ == "__main__":
    print_table(rows())
