"""Writes tables as CSV files that a spreadsheet opens as data, never as formulas."""

from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncore.data.table import Table

# A spreadsheet runs a cell that starts with one of these, unless the cell is simply a number.
_FORMULA = r"(?:[\t\r]|[\s\pZ]*[=+\-@＝＋－＠])"
_NUMBER = r"\s*[+-]?\s?[$€£¥]?(?:\d[\d., ']*|[.,]\d+)(?:[eE][+-]?\d+)?\s?[%$€£¥]?\s*|\s*[+-]+\s*"


def escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each formula. One that has some already gets one more."""
    escaped = pc.replace_substring_regex(cells, "^", "'", max_replacements=1)
    return pc.if_else(_is_formula(cells), escaped, cells)


def unescape_formulas(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The inverse of `escape_formulas`."""
    has_apostrophe = pc.starts_with(cells, "'")
    if not pc.any(has_apostrophe).as_py():
        return cells
    is_escaped = pc.and_(has_apostrophe, _is_formula(cells))
    return pc.if_else(is_escaped, pc.utf8_slice_codeunits(cells, 1), cells)


def _is_formula(cells: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(cells, f"^'*{_FORMULA}"),
        pc.match_substring_regex(cells, f"^'*(?:{_NUMBER})$"),
    )


def write_csv(table: pd.DataFrame, file: IO[bytes], like: Table | None = None) -> None:
    """UTF-8 with the mark that Excel needs, in the separator and decimal mark of `like`.

    Text that would run gets a leading apostrophe, which `read_table` takes off again.
    """
    safe = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind not in "iufb":
            safe.isetitem(place, _escaped(table.iloc[:, place]))
    safe.to_csv(
        file,
        mode="wb",
        encoding="utf-8-sig",
        compression=None,
        index=False,
        header=_escaped(pd.Series(table.columns)).tolist(),
        sep=csv_separator(like),
        decimal=like.decimal if like else ".",
        lineterminator="\r\n",
    )


def csv_separator(like: Table | None) -> str:
    if like is None:
        return ","
    return like.separator or (";" if like.decimal == "," else ",")


def _escaped(cells: pd.Series) -> pd.Series:
    text = escape_formulas(pa.array(cells.astype("str"), pa.large_string()))
    return pd.Series(text, dtype="str").set_axis(cells.index)
