"""Reading a CSV against pandas.read_csv, and how the time grows with the rows."""

import io
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from knncore.data import Dataset, read_table

ROWS, COLUMNS, REPEATS = 200_000, 20, 5


def numbers(rows: int, columns: int = COLUMNS) -> pd.DataFrame:
    """Measurements with four decimals."""
    values = np.random.default_rng(0).normal(size=(rows, columns)).round(4)
    return pd.DataFrame(values).add_prefix("x")


def mixed(rows: int) -> pd.DataFrame:
    """Four columns each of counts, labels and numbers with gaps, and eight of plain numbers."""
    random = np.random.default_rng(1)
    frame = numbers(rows)
    for place in range(4):
        frame[f"x{place}"] = random.integers(1000, size=rows)
        frame[f"x{place + 4}"] = random.choice(["red", "green", "blue, dark"], size=rows)
        frame[f"x{place + 8}"] = frame[f"x{place + 8}"].mask(random.random(rows) < 0.05)
    return frame


def best_seconds(*calls: Callable[[], object]) -> list[float]:
    """The best time of each call. They take turns, so that a busy moment hits them all."""
    seconds = np.empty((REPEATS, len(calls)))
    for repeat, place in np.ndindex(seconds.shape):
        start = time.perf_counter()
        calls[place]()
        seconds[repeat, place] = time.perf_counter() - start
    return list(seconds.min(axis=0))


def compare(title: str, frame: pd.DataFrame, sep: str = ",", decimal: str = ".") -> bytes:
    """Print both times for one file. Pandas is told the dialect, and read_table is not."""
    data = frame.to_csv(index=False, sep=sep, decimal=decimal, na_rep="NA").encode()

    def with_pandas() -> pd.DataFrame:
        return pd.read_csv(io.BytesIO(data), sep=sep, decimal=decimal)

    pd.testing.assert_frame_equal(read_table(data).frame, with_pandas())
    ours, theirs = best_seconds(partial(read_table, data), with_pandas)
    print(f"{title}: {ours:.3f} s, pandas {theirs:.3f} s, {ours / theirs:.2f} times its time")
    return data


def main() -> None:
    """Print the measured times and ratios."""
    print(f"CSV of {ROWS:,} by {COLUMNS}, best of {REPEATS}")
    large = compare("Numbers", numbers(ROWS))
    compare("Mixed types, quotes and gaps", mixed(ROWS))
    compare("Semicolons and decimal commas", numbers(ROWS), sep=";", decimal=",")

    small = numbers(ROWS // 10).to_csv(index=False).encode()
    few, many = best_seconds(partial(read_table, small), partial(read_table, large))
    print(f"Ten times the rows ({ROWS // 10:,} to {ROWS:,}): {many / few:.1f} times the time")

    (seconds,) = best_seconds(partial(Dataset.from_table, numbers(1_000_000, 10)))
    print(f"Dataset.from_table on 1,000,000 by 10: {seconds:.3f} s")


if __name__ == "__main__":
    main()
