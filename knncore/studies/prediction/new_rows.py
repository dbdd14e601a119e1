"""Types new rows for a model. An unreadable cell becomes a missing value, and is recorded."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from knncore.arrays import Bools, Floats
from knncore.data import Dataset, Table, conform
from knncore.data.columns import as_numbers
from knncore.data.features import number_column
from knncore.data.table import MISSING_IN_NUMBERS
from knncore.limits import MAX_MAGNITUDE


@dataclass(frozen=True, eq=False)
class NewRows:
    X: pd.DataFrame
    unreadable: pd.DataFrame
    """For the features that have any: the cells that should hold a number, and are missing."""


def typed_rows(table: Table, data: Dataset) -> NewRows:
    """`table` holds cells as written. Its columns are matched to the features by name."""
    return _typed(table, data, data.X)


def typed_targets(table: Table, data: Dataset) -> NewRows:
    """As `typed_rows`, for the target's column alone."""
    return _typed(table, data, target_frame(data))


def target_frame(data: Dataset) -> pd.DataFrame:
    """The target in the form of `data.X`, so that new cells can be conformed to it."""
    target = data.y.astype("category" if data.task == "classification" else float).to_frame()
    target.attrs = {key: of for key, of in data.X.attrs.items() if key != "text"}
    return target


def edited_row(data: Dataset, position: int, cells: dict[str, str]) -> NewRows:
    """One of the data's rows, with some of its cells typed over."""
    edits = _typed(table_of([cells], data), data, data.X.iloc[:0][list(cells)])
    kept = data.X.iloc[[position]].drop(columns=list(cells)).reset_index(drop=True)
    return replace(edits, X=pd.concat([kept, edits.X], axis=1)[data.X.columns])


def _typed(table: Table, data: Dataset, like: pd.DataFrame) -> NewRows:
    numbers = [name for name, dtype in like.dtypes.items() if dtype.kind == "f"]
    X, times = _with_text_in(table, like, numbers), like.attrs.get("times", {})
    columns = dict(X.items())
    unreadable: dict[str, Bools] = {}
    for name in numbers:
        written, time = columns[name], times.get(name)
        # A count of time, such as a Unix time, is known as one only once it is a number.
        is_count = time and data.table.frame[name].dtype.kind in "iuf"
        cells = as_numbers(written, table.decimal) if is_count else written
        values = _numbers(cells, time, table.decimal)
        is_number = np.abs(values) <= MAX_MAGNITUDE
        columns[name] = np.where(is_number, values, np.nan)
        if (lost := ~is_number & ~written.array.isna()).any():
            lost[lost] = ~written[lost].str.lower().isin(MISSING_IN_NUMBERS)
            unreadable |= {name: lost} if lost.any() else {}
    return NewRows(pd.DataFrame(columns, X.index), pd.DataFrame(unreadable, X.index))


def _numbers(cells: pd.Series, time: str | None, decimal: str) -> Floats:
    if time is None and decimal == ".":
        # Most columns are plain numbers, which need no search for other spellings.
        with suppress(pa.ArrowInvalid):
            return pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return number_column(cells, time, decimal).to_numpy()


def written_row(data: Dataset, position: int) -> dict[str, str]:
    """One row's features as cells that `typed_rows` reads back exactly."""
    label, times = data.X.index[position], data.X.attrs.get("times", {})
    row = data.X.iloc[[position]].astype(object).iloc[0].to_dict()
    row |= {name: data.table.frame.at[label, name] for name in times}
    return {name: written_cell(value, data.table.decimal) for name, value in row.items()}


def written_cell(value: Any, decimal: str) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0").replace(".", decimal)
    return str(value)


def table_of(cells: list[dict[str, str]], data: Dataset) -> Table:
    """Typed-in rows, whose numbers have the data's own decimal mark."""
    return Table(pd.DataFrame(cells, dtype="str").fillna(""), decimal=data.table.decimal)


def cells_by_name(table: Table, like: pd.DataFrame) -> pd.DataFrame:
    """The cells of `like`'s columns, matched by name and unpadded, but not typed."""
    return _with_text_in(table, like, list(like.columns))


def _with_text_in(table: Table, like: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """`conform` refuses a bad number, but passes text through once its unit and code are off."""
    others = like.iloc[:0].drop(columns=names)
    empty = pd.concat([others, pd.DataFrame(columns=names, dtype=object)], axis=1)[like.columns]
    empty.attrs = {**like.attrs, "text": [*like.attrs.get("text", ()), *names]}
    rows = conform(table, empty)
    # Pandas would copy these names at every step on every column.
    rows.attrs = {}
    return rows
