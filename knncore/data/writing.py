"""Writes tables as CSV files that a spreadsheet opens as data, never as formulas."""

from typing import IO

import pandas as pd
import pyarrow as pa

from knncore.data.formulas import escape_formulas
from knncore.data.table import Table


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
