"""Turn a table's column into the kind that a model takes."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Floats
from knncore.data.numbers import decimal_mark, parse_either
from knncore.data.table import MISSING_IN_NUMBERS, PADDING
from knncore.data.wording import quoted
from knncore.errors import KNNError
from knncore.limits import MAX_MAGNITUDE

_MISSING = pa.array(sorted(MISSING_IN_NUMBERS), pa.string())


def as_numbers(column: pd.Series, decimal: str) -> pd.Series:
    """A column as float64, with NaN wherever a cell is not a number."""
    if column.dtype.kind in "iufb":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    elif column.dtype.kind == "m":
        values = column.dt.total_seconds().to_numpy()
    else:
        codes, distinct = pd.factorize(column)
        cells = pa.array([str(cell).strip(PADDING) for cell in distinct.tolist()], pa.string())
        values = np.append(_parsed(cells, decimal), np.nan)[codes]
    return pd.Series(values, index=column.index, name=column.name)


def _parsed(cells: pa.Array, decimal: str) -> Floats:
    if decimal == ".":
        # The patterns take milliseconds a column to compile, which plain digits can be spared.
        with suppress(pa.ArrowInvalid):
            plain = pc.if_else(pc.is_in(pc.ascii_lower(cells), _MISSING), None, cells)
            return np.asarray(plain.cast(pa.float64()))
    return parse_either(cells, decimal_mark(cells, decimal))


def as_categories(column: pd.Series) -> pd.Series:
    """A column in the `category` dtype, with plain, sorted labels: 1 and not 1.0."""
    codes, distinct = pd.factorize(column)
    labels = pd.Index(distinct.tolist(), tupleize_cols=False)
    if labels.dtype.kind == "f" and ((labels % 1 == 0) & (abs(labels) < 2**53)).all():
        labels = labels.astype("int64")
    elif labels.dtype.kind not in "iufb":
        labels = labels.astype("str")
    places, categories = pd.factorize(labels, sort=True)
    values = pd.Categorical.from_codes(np.append(places, -1)[codes], categories)
    return pd.Series(values, index=column.index, name=column.name)


def as_classes(column: pd.Series) -> pd.Series:
    """A complete target as plain labels. Fractions become strings, as classifiers demand."""
    labels = as_categories(column)
    dtype = labels.cat.categories.dtype
    return labels.astype("str" if dtype.kind == "f" else dtype)


def without_code(column: pd.Series, code: Any, decimal: str) -> pd.Series:
    """A column with every cell that holds the code made missing."""
    number = as_numbers(pd.Series([code]), ".").iloc[0]
    if np.isnan(number):
        return column.mask(column.astype("str") == str(code))
    return column.mask(as_numbers(column, decimal) == number)


def check_finite(name: Hashable, column: pd.Series) -> None:
    """Refuse numbers that no distance can be taken from. The index holds row positions."""
    too_large = np.flatnonzero(np.abs(column.to_numpy()) > MAX_MAGNITUDE)
    if len(too_large):
        value, row = column.iloc[too_large[0]], column.index[too_large[0]] + 1
        what = "an infinite value" if np.isinf(value) else f"a value past {MAX_MAGNITUDE:g}"
        raise KNNError(
            f"Column {quoted(name)} has {what} ({value:g}) in row {row:,}. "
            "Correct or empty that cell, or leave the column out."
        )
