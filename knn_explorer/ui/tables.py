"""Users' tables on screen, cut to a size that a browser takes."""

from typing import Any

import pandas as pd
import streamlit as st
from pandas.api.types import is_object_dtype

from knn_explorer.ui.curves import with_curve_column
from knncore.studies.series import Series

MOST_COLUMNS = 100


def show_table(
    frame: pd.DataFrame,
    alt: str,
    most_rows: int,
    series: Series | None = None,
    decimal: str = ".",
    **more: Any,
) -> Any:
    """The first rows and columns, and a line that says so if there are more.

    The steps of `series` become one column of curves, and `decimal` is the mark of any that are
    still as written. `more` goes to `st.dataframe`, whose result is returned.
    """
    rows, curves = frame.iloc[:most_rows], dict[str, Any]()
    if series is not None:
        rows, curves = with_curve_column(rows, series, decimal)
        more["column_config"] = curves | (more.get("column_config") or {})
    shown = rows.iloc[:, :MOST_COLUMNS]
    # Arrow takes no column of mixed types.
    mixed = [name for name, dtype in shown.dtypes.items() if is_object_dtype(dtype)]
    shown = shown.astype({name: "str" for name in mixed if name not in curves})
    if len(shown) < 6:
        more.pop("height", None)
    chosen = st.dataframe(shown, hide_index=True, placeholder="", alt=alt, **more)
    sizes = zip(shown.shape, (len(frame), rows.shape[1]), ("rows", "columns"), strict=True)
    if cuts := [f"{some:,} of {every:,} {unit}" for some, every, unit in sizes if some < every]:
        st.caption(f"The first {' and '.join(cuts)}.")
    return chosen
