"""A file of new rows, and its download with predictions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.state.final_model import fitted, model_key
from knn_explorer.state.items import TableItem, kept
from knn_explorer.state.sources import Upload
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.layout import lead, notes
from knn_explorer.ui.reading_controls import (
    Outcome,
    encoding_picker,
    reading_controls,
    sheet_picker,
)
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import md
from knn_explorer.ui.uploader import file_picker
from knn_explorer.views.predict import sentences
from knncore import KNNError
from knncore.data import EncodingError, Table
from knncore.data.new_rows import identifying_columns, read_new_rows
from knncore.data.wording import counted, listed
from knncore.evaluation.report import NoTargetsError, Report, score_file
from knncore.predict.files import FilePredictions, predict_table

_PREVIEW_ROWS = 200
_MOST_IDENTIFIERS = 10
_OPTIONS = ("encoding", "separator", "decimal", "header")


@dataclass(frozen=True, eq=False)
class _File:
    upload: Upload
    options: dict[str, Any] = field(default_factory=dict)


_FILE = TableItem[_File]("predict.file")


def batch(work: Workspace) -> None:
    file = _FILE.get()
    result = st.container()
    file_picker("Another file of new rows" if file else "A file of new rows", "new-rows", _receive)
    if file is None:
        with result:
            _invitation(work)
        return

    def read_another_way(**options: Any) -> None:
        _FILE.set(_File(file.upload, file.options | options))

    outcome: Outcome | None = None
    with result:
        sheets = st.container()
        try:
            outcome = table = _read(work, file)
            _result(work, file, table)
            is_refused = False
        except KNNError as error:
            outcome, is_refused = outcome or error, show_error(error)
        with sheets:
            sheet_picker("new-rows", outcome, read_another_way)
        if isinstance(outcome, EncodingError):
            encoding_picker("new-rows", file.options.get("encoding"), read_another_way)
            return
    with st.expander("Read the file another way", expanded=is_refused):
        options = dict.fromkeys(_OPTIONS) | file.options
        reading_controls("new-rows", options, outcome, read_another_way)


def _receive(name: str, content: bytes) -> None:
    _FILE.set(_File(Upload.of(name, content)))


def _invitation(work: Workspace) -> None:
    data = work.data
    order = ", in any order," * (len(data.X.columns) > 1)
    lead(
        f"Upload rows with {md(listed(data.X.columns, 8))}{order} to get them back with "
        f"**{md(data.y.name)}** predicted."
    )
    example = data.table.frame.loc[data.X.index[:5], list(data.X.columns)]
    show_table(example, "Rows in the shape that is needed", 5)
    st.download_button(
        "These rows as a template",
        lambda: csv_bytes(example, data.table),
        csv_name("new-rows", data.table),
        "text/csv",
        on_click="ignore",
    )


def _read(work: Workspace, file: _File) -> Table:
    def read() -> Table:
        with work.job("Reading the new rows", read_new_rows):
            upload, data = file.upload, work.data
            return read_new_rows(
                upload.content, data.schema, data.target, upload.name, **file.options
            )

    return kept(
        "predict.new rows", (work.key, file.upload.fingerprint, *file.options.items()), read
    )


def _result(work: Workspace, file: _File, table: Table) -> None:
    def predict() -> FilePredictions:
        model = fitted(work)
        with work.job(f"Predicting {counted(len(table.frame), 'row')}", predict_table) as extras:
            return predict_table(model.at_k(work.settings.k), table, **extras)

    key = model_key(work), work.settings.k, file.upload.fingerprint, *file.options.items()
    with st.container():
        found = kept("predict.predictions", key, predict)
        report, refusal = kept("predict.score", (key, work.scoring), lambda: _score(work, table))
    verdict = sentences.score_sentence(report) if report else ""
    lead(
        f"**Predicted {counted(len(found.own), 'row')}** of “{md(file.upload.name)}” at "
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
    model = fitted(work).at_k(work.settings.k)
    try:
        with work.job("Scoring the file", score_file) as extras:
            return score_file(model, table, work.scoring, work.settings.seed, **extras).report, []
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
