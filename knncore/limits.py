"""The sizes past which the engine refuses, before it spends the memory."""

from numbers import Integral

from knncore.errors import KNNError

MAX_FILE_BYTES = 200 * 2**20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 50_000_000
MAX_CLASSES = 100
MAX_K = 500
# Squares of larger values overflow float64.
MAX_MAGNITUDE = 1e150


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table past the limits on rows, columns or cells."""
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise KNNError(
                f"The table has {count:,} {unit}, and the limit is {limit:,}. "
                "Use a sample of the rows, or fewer columns."
            )


def check_k(k: object, rows: int) -> int:
    """K as an int, if it is a whole number that `rows` training rows and the limit allow."""
    if isinstance(k, bool) or not isinstance(k, Integral) or int(k) < 1:
        raise KNNError(f"K is {k!r}. It must be a whole number, 1 or more.")
    if int(k) > MAX_K:
        raise KNNError(f"K is {k}, and the limit is {MAX_K}. Lower K.")
    if int(k) > rows:
        raise KNNError(
            f"K is {k}, but there {'is only 1 row' if rows == 1 else f'are only {rows} rows'} "
            "to learn from. Lower K, or add rows."
        )
    return int(k)
