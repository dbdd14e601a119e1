"""New rows as people write them, typed for a model. A bad cell costs only itself."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from knncore.data import Dataset, Table, conform, read_table
from knncore.data.columns import as_numbers
from knncore.data.features import number_column
from knncore.data.marks import NUMBER_GAPS
from knncore.errors import KNNError
from knncore.limits import MAX_MAGNITUDE


@dataclass(frozen=True, eq=False)
class NewRows:
    X: pd.DataFrame
    unreadable: pd.DataFrame
    """For the features that have any: the cells that should hold a number, and became gaps."""


def read_new_rows(content: bytes, name: str, data: Dataset, **options: Any) -> Table:
    """A file's cells as written. One with no header takes the names of the data's columns."""
    columns = list(data.table.frame.columns)
    if options.get("header") is None and not _is_unnamed(columns):
        # A header of labels over a few rows of labels can't be told from data, except by name.
        with_header: dict[str, Any] = options | {"header": True}
        headed = read_table(content, name=name, verbatim=True, **with_header)
        if {n.casefold() for n in headed.frame.columns} & {n.casefold() for n in columns}:
            return headed
    table = read_table(content, name=name, verbatim=True, **options)
    if not _is_unnamed(list(table.frame.columns)):
        return table
    layouts = {
        "the data's columns": columns,
        "the data's columns without the target": [n for n in columns if n != data.y.name],
        "the features": list(data.X.columns),
    }
    for layout, names in layouts.items():
        if len(names) == table.frame.shape[1]:
            notes = (*table.notes, f"Took its columns to be {layout}, in order.")
            return replace(table, frame=table.frame.set_axis(names, axis="columns"), notes=notes)
    raise KNNError(
        f"The new rows have no header, and their {table.frame.shape[1]:,} columns match neither "
        f"the data's {len(columns):,} nor its {data.X.shape[1]:,} features. Add a header row."
    )


def typed_rows(table: Table, data: Dataset) -> NewRows:
    """`table` holds cells as written. Its columns are matched to the features by name."""
    numbers = [name for name, kind in data.kinds.items() if kind == "number"]
    X = conform(table, _with_text_in(data.X, numbers))
    columns, unreadable = dict(X.items()), {}
    for name in numbers:
        written, time = X[name], data.X.attrs.get("times", {}).get(name)
        # A count of time, such as a Unix time, is known as one only once it is a number.
        is_count = time and data.table.frame[name].dtype.kind in "iuf"
        cells = as_numbers(written, table.decimal) if is_count else written
        values = number_column(cells, time, table.decimal)
        columns[name] = values = values.where(np.abs(values) <= MAX_MAGNITUDE)
        lost = written[values.isna()].dropna()
        if len(lost := lost[~lost.str.lower().isin(NUMBER_GAPS)]):
            unreadable[name] = X.index.isin(lost.index)
    typed = pd.DataFrame(columns)
    typed.attrs = data.X.attrs
    return NewRows(typed, pd.DataFrame(unreadable, index=X.index))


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
    return conform(table, _with_text_in(like, list(like.columns)))


def _with_text_in(like: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """`conform` refuses a bad number, but passes text through once its unit and code are off."""
    empty = like.iloc[:0].astype(dict.fromkeys(names, "str"))
    empty.attrs = {**like.attrs, "text": [*like.attrs.get("text", ()), *names]}
    return empty


def _is_unnamed(names: list[str]) -> bool:
    return names == [f"column {place}" for place in range(1, len(names) + 1)]
