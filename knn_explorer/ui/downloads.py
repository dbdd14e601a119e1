"""Tables as CSV files that a spreadsheet opens as data, never as formulas."""

import pandas as pd
import pyarrow as pa

from knncore.data import Table
from knncore.data.formulas import escape_formulas


def csv_bytes(table: pd.DataFrame, like: Table | None = None) -> bytes:
    """UTF-8 with the mark that Excel needs, in the separator and decimal mark of `like`.

    Text that would run gets a leading apostrophe, which `read_table` takes off again.
    """
    safe = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind not in "iufb":
            safe.isetitem(place, _escaped(table.iloc[:, place]))
    return safe.to_csv(
        index=False,
        header=_escaped(pd.Series(table.columns)).tolist(),
        sep=_separator(like),
        decimal=like.decimal if like else ".",
        lineterminator="\r\n",
    ).encode("utf-8-sig")


def csv_name(stem: str, like: Table) -> str:
    """A spreadsheet splits at tabs only in a file that is named for them."""
    return f"{stem}.{'tsv' if _separator(like) == chr(9) else 'csv'}"


def _separator(like: Table | None) -> str:
    if like is None:
        return ","
    return like.separator or (";" if like.decimal == "," else ",")


def _escaped(cells: pd.Series) -> pd.Series:
    text = escape_formulas(pa.array(cells.astype("str"), pa.large_string()))
    return pd.Series(text, dtype="str").set_axis(cells.index)
