"""A table as read from a file, and how its names, labels and missing values are spelled."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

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
"""What surrounds a cell's value unseen."""

YES_AND_NO = (
    ("yes", "no"),
    ("y", "n"),
    ("true", "false"),
    ("t", "f"),
    ("1", "0"),
    ("present", "absent"),
)


@dataclass(frozen=True, eq=False)
class Table:
    """What `read_table` found. Column names are unique, non-empty strings."""

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    """How the file was read, in sentences."""
    sheets: tuple[str, ...] = ()
    sheet: str | None = None
    decimal: str = "."
    """The mark that settles a cell such as 1,234, for cells that are typed later."""
    units: dict[str, str] = field(default_factory=dict)
    """The unit, such as "kg", that was taken off every cell of a column."""
    missing_marks: dict[str, list[str]] = field(default_factory=dict)
    """The words, such as "MM", that a column of numbers has again and again for "no value"."""
    separator: str | None = None
    """The character between a text file's cells. None for spaces, one column or another format."""
    empty_rows: tuple[int, ...] = ()
    """For each empty row that was skipped under the header, how many rows of data lie above it."""
    index_columns: tuple[str, ...] = ()
    """The columns that were the index of a saved DataFrame."""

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
        frame.attrs["text"] = [tidy(name) for name in source.attrs.get("text", ())]
        return cls(frame)


def tidy(value: object) -> str:
    """A name or label with its padding gone and single spaces between its words."""
    return " ".join(unicodedata.normalize("NFC", str(value)).strip(PADDING).split())


def trim(value: object) -> str:
    """What is left of a name or label when padding and a final full stop don't count."""
    return unicodedata.normalize("NFKC", tidy(value)).removesuffix(".")


def casefold(value: object) -> str:
    """As `trim`, and case doesn't count either."""
    return trim(value).casefold()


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
