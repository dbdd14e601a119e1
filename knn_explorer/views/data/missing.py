"""The table with its gaps filled from the nearest rows, and how well each column fills."""

from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import notes, on_stage
from knn_explorer.ui.tables import MOST_COLUMNS
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.theme import ORANGE, faded
from knn_explorer.views.data import compute
from knncore.data.wording import counted, number, quoted
from knncore.studies.filling import ColumnFilling, Filling

_MOST_ROWS = 100
_ROW_HEIGHT = 30
_MOST_COLUMNS_IN_VIEW = 5
_MARK = f"background-color: {faded(ORANGE, 0.35)}; font-weight: bold"


def missing_values(work: Workspace) -> None:
    filling, table = compute.filling(work), work.data.table
    if not filling.columns:
        headline(
            "Nothing here can be filled.", "A gap needs other columns to find similar rows by."
        )
        return
    headline(*_sentences(filling))
    low: dict[str, Any] = {
        "height": 38 + _ROW_HEIGHT * min(len(filling.columns), _MOST_COLUMNS_IN_VIEW),
        "row_height": _ROW_HEIGHT,
    }
    with on_stage("picture"):
        st.dataframe(
            pd.DataFrame(_line(work, column) for column in filling.columns),
            hide_index=True,
            column_config={"Filled": st.column_config.NumberColumn(format="localized")},
            alt="How well each column is filled, on cells that were hidden",
            **({} if work.settings.present else low),
        )
    rows = np.flatnonzero(filling.is_filled.any(axis=1))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button(
            "Download the filled table",
            partial(csv_bytes, filling.table, table),
            csv_name(f"{PurePath(work.source.title).name.partition('.')[0]}-filled", table),
            "text/csv",
            on_click="ignore",
            type="primary",
            icon=":material/download:",
        )
        some = f"The first {_MOST_ROWS} of the" if len(rows) > _MOST_ROWS else "The"
        notes(f"{some} {counted(len(rows), 'row')} with a gap, with the filled cells marked:")
    _marked_rows(filling, rows[:_MOST_ROWS])
    notes("The target is neither used nor filled. The model and its scores don't use these values.")


def _sentences(filling: Filling) -> tuple[str, str]:
    columns = filling.columns
    where = quoted(columns[0].name) if len(columns) == 1 else counted(len(columns), "column")
    cells = counted(sum(column.filled for column in columns), "cell")
    claim = f"Filled {cells} in {where} from the nearest rows."
    if not (tested := [column for column in columns if column.error is not None]):
        return claim, "There are too few known cells to test that on."
    better = sum(column.beats_baseline for column in tested)
    plain = " or ".join(dict.fromkeys(map(_plain_value, tested)))
    verdict = f"{'clearly beats' if better else 'does not clearly beat'} the {plain}"
    if 0 < better < len(columns):
        verdict += f" in {better} of them"
    return claim, f"On known cells that were hidden for the purpose, that {verdict}."


def _plain_value(column: ColumnFilling) -> str:
    return "commonest value" if column.is_category else "mean"


def _line(work: Workspace, column: ColumnFilling) -> dict[str, object]:
    def error(size: float | None) -> str:
        if size is None:
            return ""
        if column.is_category:
            return f"{size:.0%} wrong"
        is_date = work.data.kinds[column.name] == "date"
        unit = "days" if is_date else work.data.table.units.get(column.name, "")
        return f"off by {number(size)} {unit}".strip()

    verdict = "Better" if column.beats_baseline else "No clear gain"
    return {
        "Column": column.name,
        "Filled": column.filled,
        "Neighbours": error(column.error),
        "Mean or commonest": error(column.baseline_error),
        "Verdict": verdict if column.hidden else "Too few to test",
        "Tested on": counted(column.hidden, "cell"),
    }


def _marked_rows(filling: Filling, rows: np.ndarray) -> None:
    """The columns with filled cells come first, so that the marks are in view."""
    names = list(dict.fromkeys([*filling.is_filled, *filling.table]))[:MOST_COLUMNS]
    shown = filling.table.iloc[rows][names].set_axis(pd.Index(rows + 1, name="Row"))
    is_filled = filling.is_filled.iloc[rows].reindex(columns=names, fill_value=False)
    marked = shown.style.apply(lambda _: np.where(is_filled, _MARK, ""), axis=None)
    st.dataframe(
        marked,
        height=38 + _ROW_HEIGHT * min(len(rows), 8),
        row_height=_ROW_HEIGHT,
        alt="The rows that had a gap, with the filled cells marked",
    )
