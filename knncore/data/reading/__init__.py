"""Files as people keep them, read into a Table."""

import io
from pathlib import Path
from typing import Any

import pandas as pd

from knncore.data.table import Table
from knncore.errors import KNNError


def read_table(source: Any, *, verbatim: bool = False, **options: Any) -> Table:
    """Read a plain CSV from a path, bytes or a binary file."""
    if isinstance(source, str | Path):
        source = Path(source).read_bytes()
    data = source if isinstance(source, bytes) else source.read()
    cells: Any = {"dtype": "str", "keep_default_na": False} if verbatim else {}
    try:
        return Table.of(pd.read_csv(io.BytesIO(data), **cells))
    except ValueError as error:
        raise KNNError(f"The file is not a CSV table: {error}. Choose another file.") from error
