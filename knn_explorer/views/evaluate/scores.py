"""How good is the model? On the validation's folds, and on a test file."""

import streamlit as st

from knn_explorer.session.project import File
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import notes
from knn_explorer.ui.tabs import headline
from knn_explorer.views.evaluate import compute, sentences
from knn_explorer.views.evaluate.rows import TEST_FILE, scores_and_picture
from knncore.data import Table
from knncore.data.wording import listed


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
    def invite() -> None:
        headline(
            "Upload labelled rows that the model has never seen, to score it on them.",
            "They need these columns, in any order:",
            f"{listed([work.data.y.name, *work.data.X.columns], 6)}.",
        )

    def scored(file: File, table: Table) -> None:
        rows = compute.from_file(work, file)
        assert rows.file is not None
        headline(*sentences.file_headline(work, file.name, rows.file))
        scores_and_picture(work, rows)
        notes(*sentences.file_notes(rows.file), *table.notes[:30])

    TEST_FILE.show(work, invite, scored)
