"""What the tabs share: which held-out rows are on show, their scores, and their download."""

import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import chart
from knn_explorer.ui.other_files import OtherFile
from knn_explorer.views.evaluate import compute, figures, tables
from knn_explorer.views.evaluate.compute import HeldOut

TEST_FILE = OtherFile("test-file", "test file")
_SOURCES = {"folds": "Held-out folds", "file": "Test file"}


def chosen_rows(work: Workspace) -> HeldOut:
    """The folds' rows or, by a control that is there once there is a test file, the file's."""
    with st.container():
        if (file := TEST_FILE.of(work)) is not None:
            source = controls.segments(
                "evaluate.rows", "Rows", _SOURCES, "folds", label_visibility="collapsed"
            )
            if source == "file":
                return compute.from_file(work, file)
    return compute.from_folds(work)


def scores_and_picture(work: Workspace, rows: HeldOut) -> None:
    report, (left, right) = rows.report, st.columns([6, 5], gap="medium")
    with left:
        names = {
            "Score": st.column_config.TextColumn(width=205 if work.is_classification else None)
        }
        alt = "Each score of the model and of the baseline"
        st.dataframe(tables.scores_table(report), hide_index=True, column_config=names, alt=alt)
        download(rows)
    with right:
        if report.classes is None:
            chart(figures.predicted_figure(report, work.data.y.name), "Predicted against actual")
        else:
            chart(figures.per_class_figure(report), "Each class's recall and precision")


def download(rows: HeldOut) -> None:
    st.download_button(
        "All held-out predictions",
        lambda: csv_bytes(tables.all_predictions(rows), rows.table),
        csv_name("held-out-predictions", rows.table),
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
    )
