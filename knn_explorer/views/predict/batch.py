"""A file of new rows, and its download with predictions."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.session.project import File
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import lead, notes
from knn_explorer.ui.other_files import OtherFile
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import md
from knn_explorer.views.predict import compute, sentences
from knncore import KNNError
from knncore.data import Table
from knncore.data.new_rows import identifying_columns
from knncore.data.wording import counted, listed
from knncore.evaluation.report import NoTargetsError, Report, score_file
from knncore.predict.files import FilePredictions, predict_table

_PREVIEW_ROWS = 200
_MOST_IDENTIFIERS = 10
NEW_ROWS = OtherFile("new-rows", "file of new rows")


def batch(work: Workspace) -> None:
    NEW_ROWS.show(work, partial(_invitation, work), partial(_result, work))


def _invitation(work: Workspace) -> None:
    data = work.data
    order = ", in any order," * (len(data.X.columns) > 1)
    lead(
        f"Upload rows with {md(listed(data.X.columns, 8))}{order} to get them back with "
        f"**{md(data.y.name)}** predicted."
    )
    example = data.X.index[:5], list(data.X.columns)
    show_table(data.table.frame.loc[example], "Rows in the shape that is needed", 5)
    st.download_button(
        "These rows as a template",
        lambda: csv_bytes(data.table.written.loc[example], data.table),
        csv_name("new-rows", data.table),
        "text/csv",
        on_click="ignore",
    )


def _result(work: Workspace, file: File, table: Table) -> None:
    label = f"Predicting {counted(len(table.frame), 'row')}"
    found = work.private.run(label, predict_table, compute.calibrated(work), table)
    report, refusal = _score(work, table)
    verdict = sentences.score_sentence(report) if report else ""
    lead(
        f"**Predicted {counted(len(found.own), 'row')}** of “{md(file.name)}” at "
        f"K={work.settings.k}. {md(verdict)} {md(sentences.file_sentence(found))}"
    )
    if report is not None and (said := [*report.notes, *sentences.coverage_note(found, report)]):
        notes(*said)
    with st.container(horizontal=True, vertical_alignment="center"):
        _download(work, table, found)
        only_flagged = bool(found.flag_counts) and st.toggle("Show flagged rows only")
    # On screen the answer and its flags come first, where they need no scrolling.
    added, first = found.added, 1 if found.level is None else 3
    shown = pd.concat(
        [added.iloc[:, [*range(first), -1]], found.own, added.iloc[:, first:-1]], axis=1
    )
    if found.level is not None:
        width = (added.iloc[:, 2] - added.iloc[:, 1]).median() or 1
        shown = shown.round(dict.fromkeys(added.columns[:3], max(0, 3 - int(np.log10(width)))))
    shown = shown[found.is_flagged] if only_flagged else shown
    wide_flags = {first + 1: st.column_config.TextColumn(width=260)} if found.flag_counts else None
    alt = "The new rows with their predictions"
    show_table(shown, alt, _PREVIEW_ROWS, height=250, column_config=wide_flags)
    is_weighted = work.model.params().rule == "class_weight"
    notes(
        *refusal,
        *([] if report else sentences.matches_note(found)),
        *[sentences.WEIGHTED_SHARES] * is_weighted,
        *found.notes,
        *table.notes[:30],
    )


def _score(work: Workspace, table: Table) -> tuple[Report | None, list[str]]:
    """The report or else why there is none, since a bad target must not cost the predictions."""
    terms = work.fitted(), table, work.scoring, work.settings.seed
    try:
        return work.private.run("Scoring the file", score_file, *terms).report, []
    except NoTargetsError:
        return None, []
    except KNNError as error:
        return None, [f"The file has no score. {error}"]


def _download(work: Workspace, table: Table, found: FilePredictions) -> None:
    names = [*identifying_columns(table, work.data)[:_MOST_IDENTIFIERS], None]
    briefs = {f"{name or 'Row number'} and the prediction": name for name in names}
    button = st.container(width="content")
    choice = st.selectbox(
        "Columns to download", ["Every column", *briefs], label_visibility="collapsed", width=300
    )

    def content() -> bytes:
        is_brief = choice in briefs
        return csv_bytes(
            found.brief(briefs[choice], work.data.y.name) if is_brief else found.table(), table
        )

    name = csv_name("predictions", table)
    button.download_button(
        "Download predictions", content, name, "text/csv", type="primary", on_click="ignore"
    )
