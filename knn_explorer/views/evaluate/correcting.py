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
from knn_explorer.views.evaluate.tables import correction_text
from knncore.data.wording import counted

_MOST_LISTED = 500


def row_controls(work: Workspace, row: int) -> None:
    """For a horizontal container. `row` is a position in the table."""
    own, name = work.data.y.loc[row], f"row {row + 1:,}"
    now = corrections(work).get(row, own)
    shown, key = own if now is None else now, f"correct-{work.key}-{row}"

    def correct(label: str, target: Any) -> None:
        session().act(f"{label} {name}", partial(with_corrections, work, {row: target}))

    def typed() -> None:
        value = st.session_state[key]
        correct("correcting", work.classes[value] if work.classes else value)

    st.markdown(f"Row **{row + 1:,}** should be", width="content")
    label = f"What {name} should be"
    look: dict[str, Any] = {"label_visibility": "collapsed", "disabled": now is None}
    if work.classes:
        names, at = dict(enumerate(map(str, work.classes))), work.classes.index(shown)
        controls.hold(key, at)
        st.selectbox(label, names, at, names.__getitem__, key, on_change=typed, width=230, **look)
    else:
        controls.hold(key, value := float(shown))
        st.number_input(
            label, value=value, step=1.0, format="%g", key=key, on_change=typed, width=115, **look
        )
    if now is None:
        st.button("Restore it", f"{key}-restore", on_click=correct, args=("restoring", own))
    else:
        st.button("Drop it", f"{key}-drop", on_click=correct, args=("dropping", None))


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
