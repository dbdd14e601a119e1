"""Choose a table's features and give each its type."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from knncore.data.columns import as_categories, as_numbers, check_finite
from knncore.data.dates import as_days, as_hours, is_clock, is_date, is_day_first
from knncore.data.exclusions import (
    CHOICE,
    CLOCK,
    DATE,
    NAMES,
    OWNER,
    is_named_as_id,
    is_named_as_name,
    is_target_renamed,
    names_owners,
    reason_to_leave_out,
)
from knncore.data.kinds import kind_of
from knncore.data.orders import as_ordered, own_order
from knncore.data.wording import counted, listed, quoted
from knncore.errors import KNNError


def choose_features(
    frame: pd.DataFrame, y: pd.Series | None, chosen: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The kind of each feature, and the reason for each column that is left out."""
    kinds: dict[str, str] = {}
    left_out: dict[str, str] = {}
    text = set(frame.attrs.get("text", ()))
    has_header = not all(str(name).startswith("column ") for name in frame.columns)
    for name, column in frame.items():
        if name == "column 1" and has_header:
            # pandas and R write no name over their row numbers.
            column = column.rename("index")
        if chosen.get(name) == "left_out":
            left_out[name] = CHOICE
        elif name in chosen:
            kinds[name] = chosen[name]
        elif reason := reason_to_leave_out(
            column, kind := "text" if name in text else kind_of(column)
        ):
            left_out[name] = reason
        elif kind != "text" and names_owners(column):
            left_out[name] = OWNER
        elif y is None and kind == "text" and is_named_as_name(name):
            # Long titles read as prose, but they are what a search for similar rows answers with.
            left_out[name] = NAMES
        elif y is not None and kind != "text" and is_target_renamed(column, y):
            left_out[name] = "The target under another name."
        elif kind == "category" and own_order(column):
            kinds[name] = "ordered"
        else:
            # The few values of a store_id name things; their sizes mean nothing.
            kinds[name] = "category" if kind == "number" and is_named_as_id(name) else str(kind)
    if not kinds:
        # With nothing else to go on, the words of titles or product names are the data.
        for name in [name for name, reason in left_out.items() if reason == NAMES]:
            if frame[name].astype("str").str.contains(" ").mean() > 0.5:
                kinds[name] = "text"
                del left_out[name]
    if not kinds:
        # Failing those, time is: many files are just a date and a value.
        for name in [name for name, reason in left_out.items() if reason in (DATE, CLOCK)]:
            kinds[name] = "date" if left_out.pop(name) == DATE else "number"
    if not kinds:
        reasons = "".join(f" {quoted(name)}: {why}" for name, why in list(left_out.items())[:5])
        purpose = "compare rows by" if y is None else f"predict {quoted(y.name)} from"
        raise KNNError(
            f"No column is left to {purpose}.{reasons} "
            "Add a feature, set a column's kind to bring it back, or check the separator."
        )
    return kinds, left_out


def type_features(
    frame: pd.DataFrame, kinds: Mapping[str, str], orders: Mapping[str, Sequence[Any]], decimal: str
) -> tuple[pd.DataFrame, list[str]]:
    """The features as a model takes them, and notes on what that changed."""
    columns, notes = {}, []
    times: dict[str, str] = {}
    for name, kind in kinds.items():
        column = frame[name]
        if kind == "category":
            columns[name] = as_categories(column)
        elif kind == "ordered":
            columns[name] = as_ordered(column, orders.get(name))
            notes.append(f"{quoted(name)} is ordered: {listed(columns[name].cat.categories, 7)}.")
        elif kind == "text":
            columns[name] = column.astype("str")
        elif kind == "date" and not is_date(column):
            raise KNNError(
                f"Column {quoted(name)} is set to date, but holds "
                f"{listed(column.dropna().unique()[:3]) or 'nothing'}. Choose another kind, or "
                "write the dates as year-month-day."
            )
        else:
            if is_date(column):
                times[name] = "day first" if is_day_first(column) else "month first"
                has_order = column.dtype.kind == "O" and re.match(
                    r"\d\d?[-/.]\d", str(column.dropna().iloc[0])
                )
                order = f", its dates read {times[name]}" if has_order else ""
                reading = (
                    "is compared by its trend and cycles"
                    if kind == "date"
                    else "counts days since the start of 1970"
                )
                notes.append(f"{quoted(name)} {reading}{order}.")
            elif is_clock(column):
                times[name] = "clock"
                notes.append(f"{quoted(name)} counts hours since midnight.")
            columns[name] = number_column(column, times.get(name), decimal)
            notes += _lost_cells(column, columns[name])
            check_finite(name, columns[name])
    X = pd.DataFrame(columns, index=frame.index)
    X.attrs["text"] = [name for name, kind in kinds.items() if kind == "text"]
    if times:
        X.attrs["times"] = times
    if dates := [name for name, kind in kinds.items() if kind == "date"]:
        X.attrs["dates"] = dates
    return X, notes


def number_column(column: pd.Series, time: str | None, decimal: str) -> pd.Series:
    """A column as float64. `time` is None, "clock", "day first" or "month first"."""
    if time is None:
        return as_numbers(column, decimal)
    return as_hours(column) if time == "clock" else as_days(column, time == "day first")


def _lost_cells(written: pd.Series, numbers: pd.Series) -> list[str]:
    if written.dtype.kind in "iuf":
        return []
    lost = written[numbers.isna() & written.notna()]
    if lost.empty:
        return []
    if numbers.isna().all():
        raise KNNError(
            f"Column {quoted(written.name)} is set to number, but holds "
            f"{listed(lost.unique(), 3)}. Set it to category or text, or leave it out."
        )
    return [
        f"In {quoted(written.name)}, read {counted(len(lost), 'cell')} with no number as missing: "
        f"{listed(lost.unique())}."
    ]
