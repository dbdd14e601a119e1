"""A table as read from a file, and how its names, labels and missing values are spelled."""

import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncore.caching import cached_property
from knncore.errors import KNNError

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV"}

MISSING_IN_LABELS = frozenset(
    {"", "?", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", r"\N"}
    | _SPREADSHEET_ERRORS
)
"""Missing in any column, as spelled. "None" and "-" can be labels, and "NA" a country."""

MISSING_IN_NUMBERS = frozenset(
    {mark.lower() for mark in MISSING_IN_LABELS}
    | {"na", "n.a.", "n.a", "n.d.", "nd", "k.a.", "none", "nil", "missing", "unknown", "(null)"}
    | {"-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "*", "??", "-nan", "(blank)"}
)
"""Missing among numbers, in lower case."""

PADDING = " \t\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
"""The invisible characters that are trimmed from both ends of a cell."""

YES_AND_NO = (
    ("yes", "no"),
    ("y", "n"),
    ("true", "false"),
    ("t", "f"),
    ("1", "0"),
    ("present", "absent"),
)


@dataclass(frozen=True, eq=False)
class Origin:
    """The file that a table was read from."""

    read: Callable[..., "Table"]
    """`read_table`, bound to that file and its options."""
    rows: int


@dataclass(frozen=True, eq=False)
class Table:
    """A file's rows with their columns typed, and how the file was read.

    Attributes
    ----------
    frame : DataFrame
        Column names are unique, non-empty strings, and rows are counted from 0.
    written : DataFrame
        The same rows and columns as strings, each cell as the file had it.
    notes : tuple of str
        How the file was read and what was skipped, in sentences.
    sheets, sheet : tuple of str, and str or None
        A workbook's sheets, and the one that was read.
    decimal : "." or ","
        The mark that settles a cell such as 1,234, for cells that are typed later.
    units : dict of column to str
        The unit, such as "kg", that was taken off every cell of a column.
    missing_marks : dict of column to list of str
        The words, such as "MM", that a column of numbers repeatedly has for a missing value.
    separator : str or None
        The character between a text file's cells. None for spaces, one column or another format.
    empty_rows : tuple of int
        For each empty row that was skipped under the header, how many rows of data lie above it.
    index_columns : tuple of str
        The columns that were the index of a saved DataFrame.
    encoding : str or None
        The Python codec that a text file was read with, such as "utf-8" or "cp1251".
    encoding_sample : tuple of str
        A few words as read, from which a person can tell whether `encoding` is right.
        Empty for Unicode, and for a file that is all ASCII.
    signs : dict of column to str
        The currency, percent or degree sign that a column's numbers were written with.
    origin : Origin or None
        Where `written` comes from. Without it, cells are written from their values.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    decimal: str = "."
    units: dict[str, str] = field(default_factory=dict)
    missing_marks: dict[str, list[str]] = field(default_factory=dict)
    separator: str | None = None
    empty_rows: tuple[int, ...] = ()
    index_columns: tuple[str, ...] = ()
    encoding: str | None = None
    encoding_sample: tuple[str, ...] = ()
    signs: dict[str, str] = field(default_factory=dict)
    origin: Origin | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # A table that was cut down must not carry the rows that were taken out.
        if self.origin and len(self.frame) < self.origin.rows:
            object.__setattr__(self, "origin", None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "written"}

    @cached_property
    def written(self) -> pd.DataFrame:
        """The cells for a download: `19.90`, `007` and `$1,200` as they came, and a blank as "".

        The first use reads the file again. A cell that is not the file's, because its row was
        appended or its value was changed, is written from its value.
        """
        typed = verbatim = pd.DataFrame()
        if self.origin:
            # A large file is known only by its path, and may be gone.
            with suppress(KNNError):
                typed = self.origin.read().frame
                verbatim = self.origin.read(verbatim=True, decimal=self.decimal).frame
        columns = {}
        for name, column in self.frame.items():
            if name not in verbatim or len(verbatim) > len(column):
                columns[name] = self._from_values(column)
                continue
            own, appended = column.iloc[: len(verbatim)], column.iloc[len(verbatim) :]
            cells = verbatim[name]
            if not own.equals(typed[name]):
                now = self._from_values(own)
                cells = cells.where(now == self._from_values(typed[name]), now)
            columns[name] = pd.concat([cells, self._from_values(appended)], ignore_index=True)
        return pd.DataFrame(columns).set_axis(self.frame.index)

    def _from_values(self, column: pd.Series) -> pd.Series:
        cells = pd.Series(as_strings(column, self.decimal), dtype="str")
        if column.dtype.kind in "iuf" and column.name in self.units:
            cells += f" {self.units[column.name]}"
        return cells.fillna("")

    @classmethod
    def of(cls, source: "Table | pd.DataFrame") -> "Table":
        """A table as it is, or a DataFrame with its columns named and its rows counted from 0."""
        if isinstance(source, Table):
            return source
        if not isinstance(source, pd.DataFrame):
            raise KNNError(
                f"The table is a {type(source).__name__}. "
                "Give a DataFrame, or what read_table returns."
            )
        frame = source.reset_index(drop=True)
        frame.columns = pd.Index(unique_names(source.columns))
        return cls(frame)


def as_strings(column: pd.Series, decimal: str) -> pa.Array:
    """Values as a person would write them: 12 and not 12.0. A missing value is null."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        labels = as_strings(pd.Series(column.cat.categories), decimal)
        return labels.take(pa.array(codes, mask=codes < 0))
    if column.dtype.kind != "f":
        return pa.array(column.astype("str"), pa.large_string())
    values = column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan)
    cells = pa.array(values, from_pandas=True).cast(pa.large_string())
    # Arrow would give whole numbers of over ten digits an exponent.
    is_long = (values == np.rint(values)) & (np.abs(values) >= 1e10) & (np.abs(values) < 2**53)
    if is_long.any():
        whole = pa.array(values[is_long].astype(np.int64)).cast(cells.type)
        cells = pc.replace_with_mask(cells, pa.array(is_long), whole)
    return cells if decimal == "." else pc.replace_substring(cells, ".", decimal)


def tidy(value: object) -> str:
    """A name or label with its padding gone and single spaces between its words."""
    return " ".join(unicodedata.normalize("NFC", str(value)).strip(PADDING).split())


def trim(value: object) -> str:
    """As `tidy`, in Unicode's compatibility form and without a final full stop."""
    return unicodedata.normalize("NFKC", tidy(value)).removesuffix(".")


def casefold(value: object) -> str:
    """As `trim`, and equal for spellings that differ only in case."""
    return plain_i(trim(value).casefold())


def plain_i(lower: str) -> str:
    """Lower-case text with one i. Turkish pairs I with ı and İ with i, which Python does not."""
    return lower.replace("ı", "i").replace("i\u0307", "i")


def unique_names(written: Iterable[object]) -> list[str]:
    """Column names: an empty one becomes "column 3", and a second "x" becomes "x (2)"."""
    names = [tidy(name) or f"column {place}" for place, name in enumerate(written, 1)]
    taken = set(names)
    copies: dict[str, int] = {}
    for place, name in enumerate(names):
        if name in copies:
            while names[place] in taken:
                copies[name] += 1
                names[place] = f"{name} ({copies[name]})"
            taken.add(names[place])
        else:
            copies[name] = 1
    return names
