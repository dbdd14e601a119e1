"""New rows as written: from a file, from a form, or to be added to a table."""

import os
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from knncore.data.columns import as_numbers
from knncore.data.dataset import Dataset, naming_columns, typed_columns
from knncore.data.dates import as_count, as_moments, is_date
from knncore.data.formats import ColumnFormat
from knncore.data.kinds import are_long_codes
from knncore.data.numbers import decimal_votes
from knncore.data.reading import read_table
from knncore.data.reading.source import Source, load
from knncore.data.schema import Schema, matching_columns
from knncore.data.table import Table, casefold
from knncore.data.wording import quoted
from knncore.errors import KNNError

_NUMBERED = re.compile(r"column \d+")


def read_new_rows(
    source: Source, schema: Schema, target: Hashable, name: str | None = None, **options: Any
) -> Table:
    """A file's cells as written. The training columns help to find its header, or stand in for it.

    `options` are the overrides of `read_table`.
    """
    name = Path(source).name if isinstance(source, str | os.PathLike) else name
    content = source if isinstance(source, bytes) else load(source, name)[0]
    given = {option: value for option, value in options.items() if value is not None}
    table, trained = _read(content, name, schema, target, given), schema.format
    is_same_dialect = table.separator is not None and table.separator == trained.separator
    if is_same_dialect and "decimal" not in given and table.decimal != trained.decimal:
        # A few rows may not show their decimal mark, as with 1,234 or only whole numbers.
        sample = table.frame.iloc[:: len(table.frame) // 200 + 1].to_numpy().ravel()
        if not any(decimal_votes(pa.array([cell.strip() for cell in sample])).values()):
            return _read(content, name, schema, target, given | {"decimal": trained.decimal})
    return table


def _read(
    content: bytes, name: str | None, schema: Schema, target: Hashable, given: dict[str, Any]
) -> Table:
    read = partial(read_table, content, name=name, verbatim=True, **given)
    if not schema.has_names:
        return read()
    header: Sequence[Hashable] = schema.format.header or (*schema.names, target)

    def with_header(**options: Any) -> Table | None:
        """A header of labels over a few rows of labels can't be told from data, except by name."""
        with suppress(KNNError):
            names = set(map(casefold, (table := read(header=True, **options)).frame.columns))
            # An empty cell in a first row of data would be numbered too, so that alone is no sign.
            known = {casefold(each) for each in header if not _NUMBERED.fullmatch(str(each))}
            if names & known or names >= set(map(casefold, schema.names)):
                return table
        return None

    if "header" not in given and (table := with_header()):
        return table
    if schema.kinds != ("text",) or given.keys() & {"header", "separator"}:
        return _named(read(), header, target, schema)
    with suppress(KNNError):
        if _has_fields((table := read()).frame):
            return _named(table, header, target, schema)
    # One text a line, in which a comma is only a comma.
    return with_header(separator="\t") or _named(
        read(header=False, separator="\t"), header, target, schema
    )


def _has_fields(frame: pd.DataFrame) -> bool:
    """Whether beside the text stands a column of single words, such as IDs or labels."""
    is_single = [cells.str.fullmatch(r"\s*\S+\s*").all() for _, cells in frame.items()]
    return any(is_single) and not all(is_single)


def _named(table: Table, header: Sequence[Hashable], target: Hashable, schema: Schema) -> Table:
    """A table that came without a header takes the names of the training columns."""
    width = table.frame.shape[1]
    if list(table.frame.columns) != [f"column {place}" for place in range(1, width + 1)]:
        return table
    layouts = {
        "the data's columns": list(header),
        "the data's columns without the target": [name for name in header if name != target],
        "the features": list(schema.names),
    }
    for layout, names in layouts.items():
        if len(names) == width:
            notes = (*table.notes, f"Took its columns to be {layout}, in order.")
            return replace(table, frame=table.frame.set_axis(names, axis="columns"), notes=notes)
    raise KNNError(
        f"The new rows have no header, and their {width:,} columns match neither the data's "
        f"{len(header):,} nor its {len(schema.names):,} features. Add a header row."
    )


def identifying_columns(table: Table, data: Dataset) -> list[str]:
    """The data's IDs, then its names, then other columns of the file that differ in every row."""
    given = {casefold(name): name for name in table.frame.columns}
    known = [given[key] for key in map(casefold, naming_columns(data)[::-1]) if key in given]
    known.sort(key=lambda name: not table.frame[name].is_unique)
    of_data = set(map(casefold, [*data.X.columns, data.target, *known]))
    own = [name for key, name in given.items() if key not in of_data]
    return known + [name for name in own if table.frame[name].is_unique]


def table_of(cells: Sequence[Mapping[str, str]], data: Dataset) -> Table:
    """Typed-in rows, whose numbers have the data's own decimal mark."""
    return Table(pd.DataFrame(cells, dtype="str").fillna(""), decimal=data.table.decimal)


def written_row(data: Dataset, position: int) -> dict[str, str]:
    """One row's features as cells for a form, which the schema reads back exactly."""
    label, spelling = data.X.index[position], data.format
    row = data.X.iloc[[position]].astype(object).iloc[0].to_dict()
    row |= {name: data.table.frame.at[label, name] for name in row if spelling[name].time}
    return {name: written_cell(value, spelling.decimal) for name, value in row.items()}


def written_cell(value: Any, decimal: str) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0").replace(".", decimal)
    return str(value)


@dataclass(frozen=True, eq=False)
class FormRow:
    """One row from a form. A model reads `cells`, and the rest is the data's reading of them."""

    cells: Table
    X: pd.DataFrame
    unreadable: tuple[Any, ...]


def edited_row(data: Dataset, position: int, cells: Mapping[str, str]) -> FormRow:
    """One of the data's rows, with some of its cells typed over."""
    table = table_of([written_row(data, position) | dict(cells)], data)
    typed = data.schema.read(table, strict=False)
    return FormRow(table, typed.frame(), tuple(data.schema.names[at] for at in typed.unreadable))


def labelled_rows(table: Table, data: Dataset, like: pd.DataFrame) -> pd.DataFrame:
    """Rows to append to the table `like`, with each of its columns that they have, typed as it is.

    They will be learned from, so a bad feature or target is refused rather than filled.
    """
    classes = None if data.task == "regression" else data.y.unique()
    schemas = [data.schema, data.schema.for_target(data.target, classes)]
    given = matching_columns(like.columns, list(table.frame.columns))
    if others := [name for name in given if name not in data.X and name != data.target]:
        kinds = {name: _natural_kind(like[name]) for name in others}
        schemas.append(Schema.of(typed_columns(like, kinds, data.format, {}, [])))
    columns = {}
    for schema in schemas:
        typed = schema.read(table, strict=False)
        for at, (name, cells) in enumerate(typed.frame().items()):
            spelling = schema.format[name]
            if name == data.target and at not in typed.unreadable:
                _refuse(cells.isna(), name, "is empty", "Give every added row one.")
            if at in typed.unreadable and name not in others:
                fault = "holds no date" if spelling.time == "date" else "holds no number"
                _refuse(typed.unreadable[at], name, fault, "Correct that cell, or empty it.")
            if spelling.time == "clock":
                cells = table.frame[given[name]].str.strip().where(cells.notna())
            columns[name] = as_in_column(like[name], cells, spelling, table.decimal)
    return pd.DataFrame({name: columns[name] for name in given})


def _natural_kind(column: pd.Series) -> str:
    if is_date(column):
        return "date"
    is_number = column.dtype.kind in "iuf" and np.isfinite(column.dropna()).all()
    return "number" if is_number and not _is_long_codes(column) else "category"


def _is_long_codes(column: pd.Series) -> bool:
    return column.dtype.kind in "iu" and are_long_codes(column.dropna().to_numpy(float))


def as_in_column(
    column: pd.Series, cells: pd.Series, spelling: ColumnFormat, decimal: str
) -> pd.Series:
    """Typed cells in the form of the table's own column."""
    if spelling.time == "date":
        if spelling.count is None and column.dtype.kind in "iuf":
            return cells
        if spelling.count is not None:
            return pd.Series(as_count(cells.to_numpy(), spelling.count), cells.index)
        moments = pd.Series(as_moments(cells.to_numpy()), cells.index)
        if spelling.zone is not None:
            moments = moments.dt.tz_localize("UTC").dt.tz_convert(spelling.zone)
        # With the year first, an added date can't change how the column's own are read.
        return moments.astype(column.dtype if column.dtype.kind == "M" else "str")
    if _is_long_codes(column):
        return cells.astype(object)
    if column.dtype.kind not in "iuf":
        return cells.astype(object).infer_objects()
    numbers = as_numbers(cells, decimal)
    is_word = numbers.isna() & cells.notna()
    _refuse(is_word, column.name, "holds no number", "Use one, as the data does.")
    return numbers


def _refuse(is_bad: Any, name: object, fault: str, advice: str) -> None:
    if is_bad.any():
        raise KNNError(f"In added row {is_bad.argmax() + 1:,}, {quoted(name)} {fault}. {advice}")
