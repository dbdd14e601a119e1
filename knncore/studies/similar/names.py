"""What to call each row, and finding rows by part of that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from knncore.arrays import Ints
from knncore.data import Dataset, naming_columns

# A category with more values than this, such as an artist, helps to tell which row is meant.
_FEW_LEVELS = 20
_MOST_COLUMNS = 6
_MOST_WORDS = 12


def label_columns(data: Dataset) -> list[str]:
    """The columns that tell rows apart: names in words, then text and many-valued categories."""
    frame, kinds, naming = data.table.frame, data.kinds, naming_columns(data)
    texts = [name for name, kind in kinds.items() if kind == "text"]
    varied = [n for n in kinds if kinds[n] == "category" and frame[n].nunique() > _FEW_LEVELS]
    numbered = [name for name in naming if frame[name].dtype.kind in "iuf"]
    worded = [name for name in naming if name not in numbered]
    leading = [*worded, *texts, *numbered][:1]
    others = dict.fromkeys([*leading, *varied, *worded, *texts, *numbered])
    return list(others)[:_MOST_COLUMNS]


@dataclass(frozen=True, eq=False)
class RowNames:
    """One entry for each of the data's rows."""

    names: pd.Series
    details: pd.Series
    """The second of the label columns, or empty."""
    columns: tuple[str, ...]
    folded_names: pd.Series
    folded_labels: pd.Series
    """All the label columns together."""

    def find(self, typed: str) -> Ints:
        """The rows whose labels hold every word, in any case and accents. Best matches first."""
        wanted = _folded(pd.Series([" ".join(typed.split())], dtype="str")).iloc[0]
        labels = self.folded_labels.iloc[: None if wanted else 0]
        for word in wanted.split()[:_MOST_WORDS]:
            labels = labels[labels.str.contains(word, regex=False)]
        names = self.folded_names[labels.index]
        ranks = (~names.str.contains(wanted, regex=False), ~names.str.startswith(wanted))
        return np.asarray(names.index)[np.lexsort((names.str.len(), *reversed(ranks)))]


def row_names(data: Dataset) -> RowNames:
    """A row with no name of its own is called by its number in the table, from 1."""
    frame, columns = data.table.frame.loc[data.X.index], label_columns(data)
    cells = [_written(frame[name]).reset_index(drop=True) for name in columns]
    names = "Row " + pd.Series(data.X.index + 1).astype("str")
    # A category that many rows share is a detail, and not a name.
    if columns and data.kinds.get(columns[0]) != "category":
        own = cells.pop(0)
        names = own.where(own != "", names)
    details = cells[0] if cells else pd.Series("", names.index, dtype="str")
    folded = labels = _folded(names)
    for each in cells:
        labels = labels + " " + _folded(each)
    return RowNames(names, details, tuple(columns), folded, labels)


def _written(column: pd.Series) -> pd.Series:
    """A bare number says nothing without its column's name."""
    cells = column.astype("str")
    if column.dtype.kind in "iuf":
        cells = f"{column.name} " + cells.str.removesuffix(".0")
    return cells.fillna("")


def _folded(cells: pd.Series) -> pd.Series:
    plain = cells.str.normalize("NFKD").str.replace("[\u0300-\u036f]", "", regex=True)
    return plain.str.lower().str.replace("\u2019", "'")
