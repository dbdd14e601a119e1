"""How good is the model? On the validation's folds, and on a test file."""

from typing import Any

import streamlit as st

from knn_explorer.state.sources import Upload
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.layout import notes
from knn_explorer.ui.reading_controls import Outcome, reading_controls, sheet_picker
from knn_explorer.ui.tabs import headline
from knn_explorer.ui.uploader import file_picker
from knn_explorer.views.evaluate import compute, sentences
from knn_explorer.views.evaluate.compute import TEST_FILE, LabelledFile
from knn_explorer.views.evaluate.rows import scores_and_picture
from knncore import KNNError
from knncore.data.wording import listed

_READING = ("encoding", "separator", "decimal", "header")


def on_folds(work: Workspace) -> None:
    rows = compute.from_folds(work)
    report = rows.report
    headline(*sentences.headline(work, report))
    scores_and_picture(work, rows)
    notes(
        sentences.rare_class_sentence(work, report),
        sentences.method_sentence(work, report),
        *report.notes,
    )
    if report.classes is not None:
        with st.expander("Every class"):
            shares = {
                n: st.column_config.NumberColumn(n.title(), format="%.3f")
                for n in ("recall", "precision", "f1")
            }
            st.dataframe(
                report.per_class.rename_axis("Class").rename(index=str),
                column_config=shares
                | {"rows": st.column_config.NumberColumn("Rows", format="localized")},
                placeholder="–",
                alt="Scores of each class",
            )


def on_test_file(work: Workspace) -> None:
    file, result = TEST_FILE.get(), st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        file_picker("Another test file" if file else "A test file", "test-file", _receive)
        if file is not None:
            st.button("Remove the file", on_click=TEST_FILE.clear)
    if file is None:
        with result:
            headline(
                "Upload labelled rows that the model has never seen, to score it on them.",
                "They need these columns, in any order:",
                f"{listed([work.data.y.name, *work.data.X.columns], 6)}.",
            )
        return

    def read_another_way(**options: Any) -> None:
        TEST_FILE.set(LabelledFile(file.upload, file.options | options))

    outcome: Outcome | None = None
    with result:
        try:
            outcome, is_refused = compute.read(work, file), False
            _scored(work, file)
        except KNNError as error:
            outcome, is_refused = outcome or error, show_error(error)
        sheet_picker("test-file", outcome, read_another_way)
    with st.expander("Read the file another way", expanded=is_refused):
        options = dict.fromkeys(_READING) | file.options
        reading_controls("test-file", options, outcome, read_another_way)


def _receive(name: str, content: bytes) -> None:
    TEST_FILE.set(LabelledFile(Upload.of(name, content)))


def _scored(work: Workspace, file: LabelledFile) -> None:
    with st.container():
        rows = compute.from_file(work, file)
    assert rows.file is not None
    headline(*sentences.file_headline(work, file.upload.name, rows.file))
    scores_and_picture(work, rows)
    notes(*sentences.file_notes(rows.file), *rows.table.notes[:30])
