"""Whether a file writes its decimals with a point or a comma."""

import re

import numpy as np
import pyarrow as pa

from knncore.data.numbers import NUMBER, matches
from knncore.data.table import MISSING_IN_NUMBERS
from knncore.data.wording import quoted

_NAMES = {".": "point", ",": "comma"}


def file_decimal(samples: list[list[str]], separator: str | None) -> tuple[str, list[str]]:
    """The mark that settles cells such as 1,234, and a note if the file itself doesn't show it."""
    columns = [
        [c.strip() for c in cells if c.strip().lower() not in MISSING_IN_NUMBERS]
        for cells in samples
    ]
    cells = pa.array([cell for column in columns for cell in column], pa.large_string())
    owner = np.repeat(np.arange(len(columns)), [len(column) for column in columns])
    point, comma = (matches(cells, NUMBER[mark]) for mark in ".,")
    shares = np.bincount(owner, point | comma) / np.maximum(np.bincount(owner), 1)
    numeric = (shares >= 0.75)[owner]
    points, commas = (numeric & point & ~comma).sum(), (numeric & comma & ~point).sum()
    if points or commas:
        return "," if commas > points else ".", []

    doubtful = np.flatnonzero(numeric & point & matches(cells, r"\d[.,]\d"))
    if not len(doubtful):
        return ".", []
    example = cells[doubtful[0]].as_py()
    seen, other = (",", ".") if "," in example else (".", ",")
    if seen == "." and separator == ",":
        return ".", []
    # Beside 950, 1.200 is more likely 1200 than 1.2.
    beside_hundreds = any(re.fullmatch(r"\D*\d{3}\D*", c) for c in columns[owner[doubtful[0]]])
    is_decimal = not beside_hundreds and (seen == "." or separator == ";")
    return seen if is_decimal else other, [
        f"{quoted(example)} could hold a decimal {_NAMES[seen]} or a thousands separator, and is "
        f"read with {'the first' if is_decimal else 'the second'}. If that is wrong, set the "
        f"decimal mark to a {_NAMES[other if is_decimal else seen]}."
    ]
