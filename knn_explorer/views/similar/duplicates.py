"""Near-duplicates as groups, with the cells that differ marked."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import lead, notes
from knn_explorer.ui.tables import MOST_COLUMNS
from knn_explorer.ui.text import md
from knn_explorer.ui.theme import GREY, ORANGE, faded
from knn_explorer.views.similar import compute, rows, sentences
from knncore.arrays import Ints
from knncore.data.wording import number
from knncore.predict.nearest_neighbors import DEFAULT_SHARE
from knncore.studies.similar import differing_cells, groups_table

_OPTION = "similar.near"
_SHARES = (0.0, 0.01, 0.02, 0.05, DEFAULT_SHARE, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75)
_GROUPS_A_PAGE = 20
_ROWS_A_GROUP = 6


def chosen_share(work: Workspace) -> float:
    """The slider's value, wherever it is asked for."""
    given = dict(work.settings.options).get(_OPTION)
    return next((share for share in _SHARES if share == given), DEFAULT_SHARE)


def show(work: Workspace) -> None:
    data, top = work.data, st.container()
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        label = "How near, as a share of the usual distance between neighbours"
        share = controls.steps(_OPTION, label, _SHARES, DEFAULT_SHARE, format_func=_share_text)
        groups = compute.groups(work, share)
        st.download_button(
            "The groups",
            lambda: csv_bytes(groups_table(data, groups), data.table),
            csv_name("near-duplicates", data.table),
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
            disabled=not groups,
        )
    with top:
        lead(md(sentences.groups_sentence(groups, len(data.X), share)))
    if not groups:
        st.info("Move the slider to the right to take in rows that are less alike.")
        return
    rows.paged(len(groups), "groups", partial(_table, work, groups), _GROUPS_A_PAGE)
    is_cut = len(groups[0]) > _ROWS_A_GROUP
    notes(
        "Marked cells differ from their group's first row. Each row is within a distance of "
        f"{number(share * compute.nearest(work).usual_distance)} of another in its group.",
        "Columns that are left out don't count." if data.left_out else "",
        f"A group shows {_ROWS_A_GROUP} rows at most, and the download has all." if is_cut else "",
    )


def _table(work: Workspace, groups: list[Ints], some: range) -> None:
    shown = [groups[at][:_ROWS_A_GROUP] for at in some]
    table = groups_table(work.data, shown, some.start + 1)
    differs = differing_cells(work.data, shown)
    # The name, then the features that differ most often, so that the marks need no scrolling.
    name, counts = compute.names(work).columns[:1], differs.sum()
    order = sorted(differs, key=lambda n: (n not in name, n not in work.data.X, -counts[n]))
    places = differs.columns.get_indexer(order[:MOST_COLUMNS])
    numbers = table.iloc[:, 0].to_numpy()
    cells = table.iloc[:, [0, 1, *(places + 2)]].astype("str").fillna("")
    cells.isetitem(0, [f"{n:,} ({len(groups[n - 1]):,} rows)" for n in numbers])

    band = np.where(numbers % 2, "", f"background-color: {faded(GREY, 0.15)}")[:, None]
    is_marked = np.pad(differs.to_numpy(bool)[:, places], ((0, 0), (2, 0)))
    styles = np.where(is_marked, f"background-color: {faded(ORANGE, 0.4)}", band)
    st.dataframe(
        cells.style.apply(lambda _: pd.DataFrame(styles, columns=cells.columns), axis=None),
        hide_index=True,
        height=min(len(cells) + 1, 10) * 35 + 3,
        alt="The groups' rows, with the cells that differ marked",
    )


def _share_text(share: float) -> str:
    return f"{share:.0%}" if share else "Copies"
