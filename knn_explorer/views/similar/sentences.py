"""The Similar page's sentences, as plain text."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from knn_explorer.ui.text import joined
from knncore import Dataset
from knncore.arrays import Ints
from knncore.data.dates import date_text
from knncore.data.table import casefold
from knncore.data.wording import cell_number, counted, number, shortened
from knncore.studies.matching import MatchedFile
from knncore.studies.similar import FeatureComparison, Oddity, Outliers

_MOST_FEATURES = 3
_LONGEST_VALUES = 32


def titled(name: str) -> str:
    return f"“{shortened(name, 60)}”"


def percent(likeness: float) -> str:
    """Only a copy is 100%."""
    return f"{likeness if likeness == 1 else min(likeness, 0.99):.0%}"


def nearest_sentence(own: str, nearest: str, likeness: float) -> str:
    if likeness == 0:
        return f"Nothing is much like {own}: no row is nearer than a typical pair."
    return f"The nearest to {own} is {titled(nearest)}, {percent(likeness)} alike."


def shared_text(data: Dataset, found: FeatureComparison, own: pd.Series, other: pd.Series) -> str:
    parts = [
        f"{shortened(name, 24)} {'=' if own[name] == other[name] else '≈'} "
        f"{cell_text(data, name, other[name])}"
        for name in data.X.columns[list(found.shared[:_MOST_FEATURES])]
    ]
    return _with_more(parts, len(found.shared) - len(parts))


def differing_text(
    data: Dataset, found: FeatureComparison, own: pd.Series, other: pd.Series
) -> str:
    kinds = data.kinds
    names = [name for name in data.X.columns[list(found.differing)] if kinds[name] != "text"]
    parts = []
    for name in names[: _MOST_FEATURES - 1]:
        values = f" {_versus(data, name, other[name], own[name])}"
        parts.append(shortened(name, 24) + (values if len(values) <= _LONGEST_VALUES else ""))
    return _with_more(parts, len(names) - len(parts))


def change_sentence(own: str, kept: int, k: int, change: str) -> str:
    if kept == k:
        return f"With {change}, {own} keeps {'its neighbour' if k == 1 else f'all {k} neighbours'}."
    return f"With {change}, {own} keeps {kept} of its {counted(k, 'neighbour')}."


def outliers_sentence(found: Outliers) -> str:
    if not found.odd_rows:
        return "No row stands far apart from its neighbours."
    apart = "stands apart from its" if found.odd_rows == 1 else "stand apart from their"
    return f"{found.odd_rows:,} of the {len(found.scores):,} rows {apart} neighbours."


def oddity_text(data: Dataset, row: int, found: Oddity) -> str:
    parts, kinds = [], data.kinds
    for name in data.X.columns[list(found.shares)]:
        column, label = data.X[name], shortened(name, 24)
        if kinds[name] == "text":
            # Of a table's only feature, that would say nothing.
            if len(kinds) > 1:
                parts.append(f"the text of {label}")
            continue
        around = column.iloc[found.neighbours]
        is_equal = around.isna() if pd.isna(column.iloc[row]) else around == column.iloc[row]
        others = around[~is_equal]
        if others.empty:
            continue
        usual = _usual(others, column.iloc[row])
        if parts and kinds[name] == "category" and 2 * (around == usual).sum() <= len(around):
            # The neighbours differ from each other in it as much as from this row.
            continue
        parts.append(f"{label} {_versus(data, name, column.iloc[row], usual)} nearby")
    return ", ".join(parts)


def _usual(others: pd.Series, own: Any) -> Any:
    """The commonest label, or the median on the side of `own` where most of the difference lies.
    That of both sides could be `own` itself."""
    if others.dtype.kind != "f":
        return others.mode(dropna=False).iloc[0]
    side = others[(others > own) == (others.mean() > own)]
    return side.median()


def cut_text(likeness: float) -> str:
    if likeness == 1:
        return "Copies only"
    shown = round(100 * likeness) if likeness < 0.9949 else min(round(100 * likeness, 2), 99.99)
    return f"At least {shown:g}% alike"


def groups_sentences(groups: Sequence[Ints], rows: int, cut: float) -> list[str]:
    kind = "copies" if cut == 1 else f"near-duplicates, {cut_text(cut).lower()}"
    if not groups:
        return [f"None of the {rows:,} rows are {kind}."]
    members = sum(map(len, groups))
    return [
        f"{members:,} of the {rows:,} rows are {kind}, in {counted(len(groups), 'group')}.",
        f"Keeping one of each would remove {members - len(groups):,}.",
    ]


def matched_sentence(found: MatchedFile, cut: float) -> str:
    matched = int(found.is_match(cut).sum())
    return (
        f"{matched:,} of the file's {counted(len(found.rows), 'row')} "
        f"{'has' if matched == 1 else 'have'} a match in the table."
    )


def columns_sentence(columns: Mapping[str, str]) -> str:
    """`columns` has the file's for each of the table's."""
    if len(columns) > _MOST_FEATURES + 1:
        return f"They are compared in {len(columns):,} columns."
    names = (
        shortened(own, 24)
        + ("" if casefold(own) == casefold(other) else f" ({shortened(other, 24)})")
        for own, other in columns.items()
    )
    return f"They are compared by {joined(names)}."


def ignored_sentence(names: Sequence[str]) -> str:
    if len(names) > _MOST_FEATURES:
        return f"The {len(names):,} blank fields are ignored."
    return f"Left blank, and so ignored: {joined(shortened(name, 24) for name in names)}."


def _with_more(parts: list[str], more: int) -> str:
    return ", ".join(parts) + (f" and {more:,} more" if more else "")


def _versus(data: Dataset, name: str, first: Any, second: Any) -> str:
    """Two numbers get the digits that it takes to tell them apart."""
    if data.kinds[name] == "number" and number(first) == number(second):
        return f"{first:.7g} vs {second:.7g}"
    return f"{cell_text(data, name, first)} vs {cell_text(data, name, second)}"


def cell_text(data: Dataset, name: str, value: Any) -> str:
    if pd.isna(value):
        return "missing"
    if not isinstance(value, float):
        return shortened(value, 30)
    time = data.format[name].time
    if time == "clock":
        return f"{int(value):02}:{int(value % 1 * 60 + 1e-6):02}"
    if time == "date":
        return date_text(value)
    # A median of years is no whole number, and would get a separator.
    return cell_number(round(value) if abs(value) >= 1000 else value)
