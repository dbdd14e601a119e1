"""The controls that correct a row's target or drop the row, and the list of what was corrected."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from knn_explorer.session.corrections import (
    corrected,
    corrected_cells,
    corrections,
    with_corrections,
    without_corrections,
)
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import md
from knn_explorer.views.evaluate.tables import correction_text
from knncore.data.wording import counted

_MOST_LISTED = 500


def row_control(work: Workspace, row: int) -> None:
    """For a horizontal container. `row` is a position in the table."""
    own, name = work.data.y.loc[row], f"row {row + 1:,}"
    now, key = corrections(work).get(row, own), f"correct-{work.key}-{row}"

    def correct(target: Any) -> None:
        label = f"{'dropping' if target is None else 'correcting'} {name}"
        session().act(label, partial(with_corrections, work, {row: target}))

    st.markdown(f"Row **{row + 1:,}** should be", width="content")
    if work.classes:
        targets = [*work.classes, None]
        controls.hold(key, at := targets.index(now))
        st.selectbox(
            f"What {name} should be",
            range(len(targets)),
            at,
            lambda at: correction_text(targets[at]),
            key,
            on_change=lambda: correct(targets[st.session_state[key]]),
            label_visibility="collapsed",
            width=260,
        )
        return
    with st.popover(md(correction_text(now)), icon=":material/edit:", key=key):
        # A box in a closed popover misses a value that is set for it, so each value has its own.
        box = f"{key}-{now}"
        st.number_input(
            md(work.data.y.name),
            value=float(own if now is None else now),
            step=1.0,
            format="%g",
            key=box,
            on_change=lambda: correct(st.session_state[box]),
        )
        with st.container(horizontal=True):
            st.button("Drop the row", on_click=correct, args=(None,), disabled=now is None)
            st.button("As it came", on_click=correct, args=(own,), disabled=bool(now == own))


def corrections_list(work: Workspace) -> None:
    if not (targets := corrections(work)):
        return
    with st.popover(counted(len(targets), "correction"), icon=":material/edit_note:"):
        st.caption(
            "Predict, a test file, the project file and the script use them. Scores and the other "
            "pages keep the table as it came, since correcting mistakes would only flatter them."
        )
        before = work.data.y.loc[list(targets)]
        listed = {
            "Row": before.index + 1,
            "Was": [correction_text(each) for each in before],
            "Now": [correction_text(each) for each in targets.values()],
        }
        show_table(pd.DataFrame(listed), "The corrections", _MOST_LISTED, height=210)
        with st.container(horizontal=True):
            clear = "removing the corrections", partial(without_corrections, work)
            st.button("Remove all", on_click=session().act, args=clear)
            data = corrected(work).data
            st.download_button(
                "Download the corrected table",
                lambda: csv_bytes(corrected_cells(data), data.table),
                csv_name("corrected", data.table),
                "text/csv",
                icon=":material/download:",
                on_click="ignore",
            )
