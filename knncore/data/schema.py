"""The fitted schema: all that is known of the columns, and the one reader of rows.

A fitted model, a loaded one, a file, the command and the forms all read their cells through
`Schema.read`, so the same cells give the same answer everywhere.
"""

import re
import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from scipy import sparse
from sklearn.utils import check_array

from knncore.arrays import Bools, Floats, Ints
from knncore.caching import cached_property
from knncore.data.dates import ambiguous_dates_note, has_date_type, zone_of
from knncore.data.formats import PLAIN, Labels, Range, TableFormat, unreadable
from knncore.data.kinds import Kind, kind_of
from knncore.data.table import MISSING_IN_LABELS, Table, casefold
from knncore.data.wording import listed, quoted
from knncore.errors import KNNError
from knncore.limits import MAX_MAGNITUDE, check_shape

MISSING_CATEGORY = -1
UNSEEN_CATEGORY = -2

_WORD = re.compile(r"\w\w")


@dataclass(frozen=True, eq=False)
class Schema:
    """The training columns. The dicts are by a column's position.

    An ordered category is measured as its label's place in the order, so its kind here is "number".
    """

    names: tuple[Hashable, ...]
    kinds: tuple[str, ...]
    format: TableFormat = field(default_factory=TableFormat)
    categories: dict[int, pd.Index] = field(default_factory=dict)
    """The labels of each category, ordered or not, as its dtype declares them."""
    levels: dict[int, pd.Index] = field(default_factory=dict)
    """The labels that occur in each unordered category. A label's place here is its code."""
    ranges: dict[int, Range] = field(default_factory=dict)
    """Of each number and date that has any value."""

    @classmethod
    def of(cls, X: Any) -> "Schema":
        """The schema of training rows."""
        return read_training_rows(X).schema

    @property
    def orders(self) -> dict[int, pd.Index]:
        """The labels of each ordered category, from lowest to highest."""
        return {at: labels for at, labels in self.categories.items() if at not in self.levels}

    @property
    def has_names(self) -> bool:
        return _are_names(self.names)

    def for_target(self, name: Hashable, classes: np.ndarray | None) -> "Schema":
        """The schema of the target's column, which holds these classes, or numbers."""
        if classes is None:
            return Schema((name,), ("number",), self.format)
        labels = {0: pd.Index(classes.tolist())}
        return Schema((name,), ("category",), self.format, labels, labels)

    def read(self, rows: Any, strict: bool = True, reader: str = "the model") -> "TypedRows":
        """Type new rows as the training rows were.

        Parameters
        ----------
        rows : Table, pandas, polars or Arrow frame, or array of shape (n_rows, n_features)
            Columns are matched by name, whatever their order, case or padding, and others are
            ignored. Where either side has no names, they are matched by position.
        strict : bool
            Whether a cell that can't be read is refused. Otherwise it is missing, and recorded.
        reader : str
            Who asks, for a refusal.
        """
        is_table = isinstance(rows, Table)
        frame = rows.frame if is_table else as_table(rows)
        frame = pd.DataFrame(frame.toarray()) if sparse.issparse(frame) else frame
        places = self.match(frame.columns, reader, by_label=isinstance(rows, pd.DataFrame))
        decimal = rows.decimal if is_table else self.format.decimal
        return self._read(frame, places, decimal, strict)

    def match(self, given: pd.Index, reader: str = "the model", by_label: bool = True) -> list[int]:
        """The position among `given` of each of these columns."""
        labels = given.tolist()
        place = {name: at for at, name in enumerate(labels)}
        if self.has_names and _are_names(labels):
            found = matching_columns(self.names, labels)
            if missing := [name for name in self.names if name not in found]:
                raise KNNError(
                    f"The new rows lack {'the column' if len(missing) == 1 else 'the columns'} "
                    f"{listed(missing, 20)}. They have {listed(labels, 20)}. "
                    "Add or rename what is missing; its cells may be empty."
                )
            return [place[found[name]] for name in self.names]
        check_width(len(labels), len(self.names), reader)
        if by_label and place.keys() == set(self.names):
            return [place[name] for name in self.names]
        return list(range(len(labels)))

    def _read(
        self, frame: pd.DataFrame, places: Sequence[int], decimal: str, strict: bool
    ) -> "TypedRows":
        typed = TypedRows(self, np.zeros((len(frame), len(places)), order="F"), frame.index)
        own_format, dtypes = TableFormat.of(frame), frame.dtypes.tolist()
        # Pandas would copy them for every column taken.
        frame = frame.copy(deep=False)
        frame.attrs = {}
        # Plain numbers are taken in one go, since a column at a time is slow on a wide table.
        plain = [
            at
            for at, place in enumerate(places)
            if self._is_plain[at] and isinstance(dtypes[place], np.dtype)
            if dtypes[place].kind in "iufb"
        ]
        if plain:
            taken = [places[at] for at in plain]
            is_whole = taken == list(range(frame.shape[1]))
            typed.values[:, plain] = (frame if is_whole else frame.iloc[:, taken]).to_numpy(float)
        if len(plain) < len(places):
            columns = [column for _, column in frame.items()]
            for at in sorted(set(range(len(places))).difference(plain)):
                column = columns[places[at]]
                is_days = own_format[column.name].time == "date" and column.dtype.kind == "f"
                self._read_column(typed, at, column, decimal, is_days)
        ends = (each.reduce(typed.values, axis=None, initial=0) for each in (np.fmin, np.fmax))
        if max(map(abs, ends)) > MAX_MAGNITUDE:
            is_vast = np.abs(typed.values) > MAX_MAGNITUDE
            for at in np.flatnonzero(is_vast.any(axis=0)).tolist():
                typed.unreadable[at] = is_vast[:, at] | typed.unreadable.get(at, False)
                if strict:
                    raise self._vast_value(at, typed.values[:, at], int(is_vast[:, at].argmax()))
            typed.values[is_vast] = np.nan
        if strict:
            for at, cells in typed.unreadable.items():
                raise self._bad_cell(at, frame.iloc[:, places[at]], int(cells.argmax()))
            for note in typed.notes:
                warnings.warn(note, stacklevel=2)
        return typed

    def _read_column(
        self, typed: "TypedRows", at: int, column: pd.Series, decimal: str, is_days: bool
    ) -> None:
        spelling = self.format[self.names[at]]
        if is_days:
            typed.values[:, at] = column.to_numpy(float, na_value=np.nan)
            return
        column = spelling.cleaned(column, decimal)
        if self.kinds[at] == "text":
            text = column.astype("str").str.strip()
            typed.texts[at] = text.mask(text.isin(MISSING_IN_LABELS))
        elif at in self.categories:
            labels, codes = self._labels[at]
            typed.labels[at] = places, unseen = labels.places(column, decimal)
            lacking = (UNSEEN_CATEGORY, MISSING_CATEGORY) if at in self.levels else (np.nan, np.nan)
            typed.values[:, at] = np.r_[codes, [lacking[0]] * len(unseen), lacking[1]][places]
        else:
            typed.values[:, at] = spelling.numbers(column, decimal, self.ranges.get(at))
            if (lost := unreadable(column, typed.values[:, at])).any():
                typed.unreadable[at] = lost
            if (ambiguous := spelling.ambiguous(column)) is not None:
                typed.ambiguous[at] = ambiguous
                typed.notes.append(ambiguous_dates_note(self.names[at], column[ambiguous].iloc[0]))

    @cached_property
    def _is_plain(self) -> list[bool]:
        """Whether each column's numbers are taken just as they come."""
        formats = (self.format[name] for name in self.names)
        return [
            kind == "number" and at not in self.categories and each.missing_code is None
            and each.time != "date"
            for at, (kind, each) in enumerate(zip(self.kinds, formats, strict=True))
        ]  # fmt: skip

    @cached_property
    def _labels(self) -> dict[int, tuple[Labels, Ints]]:
        """Each category's spellings, and the code of each of its declared labels."""
        found: dict[int, tuple[Labels, Ints]] = {}
        for at, declared in self.categories.items():
            labels, codes = Labels(declared), np.arange(len(declared))
            if at in self.levels:
                places = labels.places(pd.Series(self.levels[at]), ".")[0]
                codes[:] = UNSEEN_CATEGORY
                codes[places[::-1]] = np.arange(len(places))[::-1]
            found[at] = labels, codes
        return found

    def _bad_cell(self, at: int, column: pd.Series, row: int) -> KNNError:
        needs = "dates" if self.format[self.names[at]].time == "date" else "numbers"
        return KNNError(
            f"Column {quoted(self.names[at])} needs {needs}, but row {row + 1:,} holds "
            f"{quoted(column.iloc[row])}. Correct that cell, or empty it to have it filled."
        )

    def _vast_value(self, at: int, values: Floats, row: int) -> KNNError:
        cause = "an infinite value" if np.isinf(values[row]) else f"a value over {MAX_MAGNITUDE:g}"
        return KNNError(
            f"Column {self.names[at]!r} has {cause} in row {row + 1} ({values[row]}). "
            "Correct it, or empty the cell."
        )


@dataclass(frozen=True, eq=False)
class TypedRows:
    """What `Schema.read` made of some rows. The dicts are by a column's position."""

    schema: Schema
    values: Floats
    """Numbers, days since 1970 and places in an order, NaN where missing; and categories' codes."""
    index: pd.Index
    texts: dict[int, pd.Series] = field(default_factory=dict)
    labels: dict[int, tuple[Ints, list[Any]]] = field(default_factory=dict)
    """As `Labels.places` gives them."""
    unreadable: dict[int, Bools] = field(default_factory=dict)
    """The cells that should hold a number or a date, and are missing because they don't."""
    ambiguous: dict[int, Bools] = field(default_factory=dict)
    """The dates that could be day first, and are read month first."""
    notes: list[str] = field(default_factory=list)

    @property
    def unseen(self) -> dict[int, Bools]:
        """The cells whose label no training row has."""
        return {
            at: (places >= len(self.schema.categories[at]))
            | ((self.values[:, at] == UNSEEN_CATEGORY) & (at in self.schema.levels))
            for at, (places, _) in self.labels.items()
        }

    def take(self, rows: slice | Ints) -> "TypedRows":
        return replace(
            self,
            values=self.values[rows],
            index=self.index[rows],
            texts={at: text.iloc[rows] for at, text in self.texts.items()},
            labels={at: (places[rows], unseen) for at, (places, unseen) in self.labels.items()},
            unreadable={at: cells[rows] for at, cells in self.unreadable.items()},
            ambiguous={at: cells[rows] for at, cells in self.ambiguous.items()},
        )

    def frame(self) -> pd.DataFrame:
        """In the form of a Dataset's X. An unseen label is a category of its own."""
        columns: dict[int, Any] = dict(enumerate(self.values.T))
        columns |= {at: text.array for at, text in self.texts.items()}
        for at, (places, unseen) in self.labels.items():
            known = self.schema.categories[at]
            is_ordered = at not in self.schema.levels and not unseen
            categories = pd.Index([*known, *unseen], tupleize_cols=False) if unseen else known
            columns[at] = pd.Categorical.from_codes(places, categories, is_ordered)
        names = pd.Index(self.schema.names, tupleize_cols=False)
        return self.schema.format.attach(pd.DataFrame(columns, self.index).set_axis(names, axis=1))


def read_training_rows(X: Any) -> TypedRows:
    """Fit a schema to a table or an array, and read it."""
    frame = as_table(X)
    check_shape(*frame.shape)
    given, kinds = TableFormat.of(frame), column_kinds(frame)
    formats, categories, levels = dict(given.columns), {}, {}
    for at, ((name, kind), dtype) in enumerate(zip(kinds.items(), frame.dtypes, strict=True)):
        if kind == "number" and dtype.kind in "iuf":
            continue
        column = frame.iloc[:, at]
        if kind == "date" and given[name].time is None:
            formats[name] = replace(given[name], time="date", zone=zone_of(column))
        if (dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype)) or kind == "date":
            formats[name] = replace(formats.get(name, PLAIN), kind=kind)
        if kind == "category":
            levels[at] = pd.Index(np.asarray(column.dropna().unique(), object), dtype=object)
            categories[at] = pd.Index(levels[at].tolist(), tupleize_cols=False)
        if isinstance(dtype, pd.CategoricalDtype):
            categories[at] = dtype.categories
    measured = tuple("number" if kind == "ordered" else kind for kind in kinds.values())
    schema = Schema(tuple(kinds), measured, replace(given, columns=formats), categories, levels)
    # Numbers that a frame holds as strings were written with a point, or they would be labels.
    typed = schema._read(frame, range(len(kinds)), ".", strict=True)
    lows, highs = np.fmin.reduce(typed.values).tolist(), np.fmax.reduce(typed.values).tolist()
    for at, kind in enumerate(kinds.values()):
        if kind in ("number", "date") and lows[at] <= highs[at]:
            schema.ranges[at] = lows[at], highs[at]
    return typed


def column_kinds(X: pd.DataFrame) -> dict[Hashable, Kind]:
    """The kind of every column, whatever the order of the rows.

    The `category` dtype and booleans are categories, and the dtype says whether they are ordered.
    Datetimes are dates. Strings are numbers if each is a plain one, text if they read as prose, and
    otherwise categories. A Dataset's X also says which strings are text, and which numbers dates.
    """
    given = TableFormat.of(X)
    kinds: dict[Hashable, Kind] = {}
    for place, (name, dtype) in enumerate(X.dtypes.items()):
        kind = given[name].kind
        if dtype.kind in "iuf":
            kind = "date" if kind == "date" else "number"
        elif isinstance(dtype, pd.CategoricalDtype):
            kind = "ordered" if dtype.ordered else "category"
        elif kind is None or dtype.kind != "O":
            column = X.iloc[:, place]
            kind = "date" if has_date_type(column) else kind_of(column)
        if kind is None:
            raise KNNError(
                f"Column {quoted(name)} holds {types.infer_dtype(X.iloc[:, place])} values, which "
                "have no distance. Turn it into numbers or labels, or leave it out."
            )
        kinds[name] = kind
    return kinds


def with_strings_as_text(X: Any) -> pd.DataFrame | sparse.csr_array:
    """For a model that goes by spelling: names in plain strings are text, and not categories.

    A column stays a category if it is declared one, is a choice between two labels, or holds
    mostly single letters and signs, such as A+.
    """
    frame = as_table(X)
    if sparse.issparse(frame):
        return frame
    given, formats = TableFormat.of(frame), {}
    for name, column in frame.items():
        is_open = given[name].kind is None and not isinstance(column.dtype, pd.CategoricalDtype)
        if is_open and types.infer_dtype(column) == "string" and kind_of(column) == "category":
            labels = column.dropna().unique().tolist()
            is_choice = len(labels) <= 2 and len(labels) < column.count()
            if not is_choice and 2 * len(list(filter(_WORD.search, labels))) > len(labels):
                formats[name] = replace(given[name], kind="text")
    return replace(given, columns={**given.columns, **formats}).attach(frame)


def conform(rows: Any, like: pd.DataFrame) -> pd.DataFrame:
    """New rows with the columns, types and spellings of a Dataset's X.

    Parameters
    ----------
    rows : Table, or a pandas, polars or Arrow frame
        Columns are matched by name, whatever their order, case or padding. Others are ignored.
    like : DataFrame
        The training rows, such as `data.X`.

    Returns
    -------
    DataFrame with the rows' order and index. An unseen label stays a category of its own.
    """
    return Schema.of(like).read(rows).frame()


def matching_columns(wanted: Iterable[Any], given: Sequence[str]) -> dict[Any, str]:
    """For each wanted name that is among `given`, whatever its case or padding, that column."""
    exact, wanted = set(given), list(wanted)
    found = {name: name for name in wanted if name in exact}
    if len(found) < len(wanted):
        spare: dict[str, list[str]] = {}
        for name in sorted(exact - found.keys()):
            spare.setdefault(casefold(name), []).append(name)
        for name in wanted:
            if name in found or not (sources := spare.get(casefold(name))):
                continue
            if len(sources) > 1:
                raise KNNError(f"{listed(sources)} could each be {quoted(name)}. Keep one of them.")
            found[name] = sources[0]
    return found


def check_width(given: int, expected: int, reader: str) -> None:
    if given != expected:
        raise KNNError(
            f"X has {given} features, but {reader} is expecting {expected} features as input. "
            "Give the columns that it was fitted on."
        )


def as_table(X: Any) -> pd.DataFrame | sparse.csr_array:
    """Whatever an estimator is given, as a pandas frame or a sparse matrix of its own."""
    X = as_pandas(X.frame if isinstance(X, Table) else X)
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise KNNError(f"X has {len(X)} rows and {X.shape[1]} columns. Give at least one.")
        if not X.columns.is_unique:
            repeated = X.columns[X.columns.duplicated()][0]
            raise KNNError(f"Two columns are named {repeated!r}. Rename one.")
        return X.copy(deep=False)
    if isinstance(X, list | tuple):
        # Left to numpy, one word in a row would turn its numbers into words too.
        X = np.array(X, dtype=object)
    try:
        array = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    except ValueError as error:
        raise KNNError(str(error)) from error
    if sparse.issparse(array):
        return sparse.csr_array(array, dtype=np.float64, copy=True)
    return pd.DataFrame(array).infer_objects()


def as_pandas(X: Any) -> Any:
    """A polars or Arrow frame or column as pandas', in its usual dtypes. All else is unchanged."""
    if isinstance(X, pd.Series):
        return _from_arrow(pa.array(X), X) if isinstance(X.dtype, pd.ArrowDtype) else X
    if isinstance(X, pd.DataFrame):
        backed = [at for at, dtype in enumerate(X.dtypes) if isinstance(dtype, pd.ArrowDtype)]
        X = X.copy(deep=False) if backed else X
        for at in backed:
            X.isetitem(at, as_pandas(X.iloc[:, at]).array)
        return X
    if isinstance(X, pa.Array | pa.RecordBatch):
        X = pa.chunked_array([X]) if isinstance(X, pa.Array) else pa.table(X)
    other = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(other, nw.Series):
        return _from_arrow(other.to_arrow()).rename(other.name or None)
    if not isinstance(other, nw.DataFrame | nw.LazyFrame):
        return X
    table = other.lazy().collect().to_arrow()
    columns = dict(enumerate(map(_from_arrow, table.columns)))
    return pd.DataFrame(columns, pd.RangeIndex(len(table))).set_axis(table.column_names, axis=1)


def _from_arrow(cells: pa.Array | pa.ChunkedArray, like: pd.Series | None = None) -> pd.Series:
    if pa.types.is_dictionary(cells.type):
        # Polars numbers its labels without a sign, which pandas can't take.
        cells = cells.cast(pa.dictionary(pa.int32(), cells.type.value_type, cells.type.ordered))
    # As floats, long whole numbers beside a null would merge.
    whole = pd.Int64Dtype() if pa.types.is_signed_integer(cells.type) and cells.null_count else None
    column = cells.to_pandas(date_as_object=False, types_mapper=lambda _: whole)
    return column if like is None else column.set_axis(like.index).rename(like.name)


def _are_names(labels: Iterable[Hashable]) -> bool:
    return all(isinstance(label, str) for label in labels)
