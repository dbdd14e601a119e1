"""Users' tables on screen, cut to a size that a browser takes."""

from typing import Any

import pandas as pd
import streamlit as st
from pandas.api.types import is_object_dtype

MOST_COLUMNS = 100


def show_table(frame: pd.DataFrame, alt: str, most_rows: int, **more: Any) -> None:
    """The first rows and columns, and a line that says so if there are more."""
    shown = frame.iloc[:most_rows, :MOST_COLUMNS]
    # Arrow takes no column of mixed types.
    mixed = [name for name, dtype in shown.dtypes.items() if is_object_dtype(dtype)]
    shown = shown.astype(dict.fromkeys(mixed, "str"))
    if len(shown) < 6:
        more.pop("height", None)
    st.dataframe(shown, hide_index=True, placeholder="", alt=alt, **more)
    sizes = zip(shown.shape, frame.shape, ("rows", "columns"), strict=True)
    if cuts := [f"{some:,} of {every:,} {unit}" for some, every, unit in sizes if some < every]:
        st.caption(f"The first {' and '.join(cuts)}.")
