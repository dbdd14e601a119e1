"""How good is the model? On the validation's folds, or on a test file."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.session.project import File
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import chart, notes
from knn_explorer.ui.score_notices import score_notices
from knn_explorer.ui.score_sentences import expectation
from knn_explorer.ui.tabs import fold, headline
from knn_explorer.ui.text import md
from knn_explorer.views.evaluate import compute, figures, sentences, tables
from knn_explorer.views.evaluate.compute import HeldOut
from knn_explorer.views.evaluate.rows import TEST_FILE, chosen_source
from knncore.data import Table
from knncore.data.wording import listed
from knncore.evaluation.report import Report


def scores(work: Workspace) -> None:
    top = st.container()
    with (bar := st.container(horizontal=True, vertical_alignment="center")):
        source = chosen_source()
    (_on_file if source == "file" else _on_folds)(work, top, bar)


def _on_folds(work: Workspace, top: DeltaGenerator, bar: DeltaGenerator) -> None:
    with top:
        found, rows = work.headline(), compute.from_folds(work)
        headline(expectation(work, found))
    method = sentences.method_sentence(work, rows.report)
    _show(work, rows, bar, found.explanation, method, *rows.report.notes)
    with top:
        score_notices(work)


def _on_file(work: Workspace, top: DeltaGenerator, bar: DeltaGenerator) -> None:
    def invite() -> None:
        with top:
            headline(
                "Upload labelled rows that the model has never seen, to score it on them.",
                "They need these columns, in any order:",
                f"{listed([work.data.y.name, *work.data.X.columns], 6)}.",
            )

    def scored(file: File, table: Table) -> None:
        rows = compute.from_file(work, file)
        assert rows.file is not None
        with top:
            headline(*sentences.file_headline(work, file.name, compute.file_test(rows.file)))
        _show(work, rows, bar, *sentences.file_notes(rows.file))

    TEST_FILE.show(work, invite, scored)


def _show(work: Workspace, rows: HeldOut, bar: DeltaGenerator, *said: str) -> None:
    report, (left, right) = rows.report, st.columns(2, gap="medium")
    bar.download_button(
        "Download the predictions",
        lambda: csv_bytes(tables.all_predictions(rows), rows.table),
        csv_name("held-out-predictions", rows.table),
        "text/csv",
        icon=":material/download:",
        type="tertiary",
        on_click="ignore",
    )
    with left:
        if report.classes is None:
            chart(figures.predicted_figure(report, work.data.y.name), "Predicted against actual")
        else:
            chart(figures.per_class_figure(report), "Each class's recall and precision")
    with right:
        table, alt = tables.scores_table(work, report).map(md), "Each score, and the baseline's"
        st.table(table, border="horizontal", hide_index=True, alt=alt)
    if any(said):
        notes(*said)
    if report.classes is not None and len(report.classes) > figures.MOST_CLASSES_DRAWN:
        fold("evaluate.classes", "Every class", lambda _: _every_class(report))


def _every_class(report: Report) -> None:
    number = st.column_config.NumberColumn
    shares = {name: number(name.title(), format="%.3f") for name in ("recall", "precision", "f1")}
    st.dataframe(
        report.per_class.rename_axis("Class").rename(index=str),
        column_config=shares | {"rows": number("Rows", format="localized")},
        placeholder="–",
        alt="Scores of each class",
    )
