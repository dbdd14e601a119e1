"""The rows most like one row: how alike, what they share, and where they differ."""

from contextlib import nullcontext
from functools import partial
from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, curves
from knn_explorer.ui.downloads import csv_bytes, csv_name
from knn_explorer.ui.layout import chart, lead, notes, on_stage
from knn_explorer.ui.pictures import pictures_in, query_picture, thumbnail
from knn_explorer.ui.row_form import Asked, rounded
from knn_explorer.ui.score_sentences import amount
from knn_explorer.ui.shared_words import marked_texts, marks_sentence
from knn_explorer.ui.tabs import fold
from knn_explorer.ui.text import md
from knn_explorer.views.similar import changes, compute, rows, sentences
from knn_explorer.views.similar.compute import Question
from knncore import KNNError
from knncore.arrays import Floats, Ints
from knncore.data.wording import counted, shortened
from knncore.limits import MAX_K
from knncore.studies import similar
from knncore.studies.similar import compare_features, likeness, ranking

_EVERY_ROW = "similar.every row"
_MOST_CELLS = 10
_ROWS_A_PAGE = 5


def show(work: Workspace) -> None:
    asked, top = rows.asked_row(work), st.container()
    rows.target_notice(work)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        with on_stage("control"):
            rows.search_box(work, asked)
        # A picture is described by drawing it, which is worth showing at once.
        if controls.toggle("similar.form", "Describe a row", pictures_in(work) is not None):
            rows.FORM.draw(work, rows.FORM.asked(work))
        else:
            _own_cells(work, asked)
        drawing = st.container()
    with right:
        try:
            said = _neighbours(work, asked, drawing)
        except KNNError as error:
            said = str(error)
        with top:
            lead(md(said))
        _download(work)
    fold("similar.changes", "Other distances", changes.show)


def _own_cells(work: Workspace, asked: Asked) -> None:
    """The row that is asked about, in the features that aren't drawn."""
    if (pictures := pictures_in(work)) is not None:
        st.html(thumbnail(query_picture(work, pictures, asked.query), "The row", 160))
        return
    series = curves.series_in(work)
    cells = {name: rounded(work, name, cell) for name, cell in asked.own.items()} | asked.typed
    names = [n for n, cell in cells.items() if cell and (series is None or n in series.others)]
    lines = "".join(
        f"<tr><th>{escape(shortened(name, 30))}</th>"
        f"<td>{escape(shortened(cells[name], 400))}</td></tr>"
        for name in names[:_MOST_CELLS]
    )
    st.html(f'<table class="own-row">{lines}</table>')
    if len(names) > _MOST_CELLS:
        notes(f"And {counted(len(names) - _MOST_CELLS, 'more feature')}.")


def _neighbours(work: Workspace, asked: Asked, drawing: DeltaGenerator) -> str:
    """Draw the list, with a series' curves in `drawing`, and return the page's lead."""
    question, k = compute.question(work, asked.query), work.settings.k
    found = ranking(question.state, question.query)
    alike = likeness(found.distances, compute.typical_distance(work, question))
    if not isinstance(asked.query, int) and (lost := asked.query.unreadable):
        needed = "a date" if work.data.kinds[lost[0]] == "date" else "a number"
        st.warning(f"{md(lost[0])} needs {needed}, so it is ignored.", icon=":material/flag:")
    listing = partial(_listing, work, question, found.rows, alike)
    if (series := curves.series_in(work)) is not None:
        with drawing:
            figure = curves.neighbours_figure(work, series, asked.query, found.rows[:k])
            chart(figure, "The row's curve over its neighbours'")
    with on_stage("picture") if series is None else nullcontext():
        rows.paged(min(k, len(found.rows)), f"neighbours {hash(asked.key)}", listing, _ROWS_A_PAGE)
    tied = found.tied_beyond(k)
    at_least = "At least " if k + tied >= MAX_K - 1 else ""
    notes(
        "100% is a copy, and 0% a typical pair.",
        marks_sentence(work) if work.start.has_text else "",
        f"{at_least}{counted(tied, 'more row')} would tie with the last." if tied else "",
        sentences.ignored_sentence(question.ignored) if question.ignored else "",
    )
    nearest = compute.names(work).names.iloc[found.rows[0]]
    return sentences.nearest_sentence(rows.called(work, asked), nearest, alike[0])


def _listing(work: Workspace, asked: Question, nearest: Ints, alike: Floats, some: range) -> None:
    data, shown = work.data, nearest[some]
    comparisons = compare_features(asked.state, asked.query.features, shown)
    is_drawn = pictures_in(work) is not None or curves.series_in(work) is not None
    marked = marked_texts(work, asked.cells, shown.tolist())
    for at, row, found, texts in zip(some, shown.tolist(), comparisons, marked, strict=True):
        terms = data, found, asked.cells, data.X.iloc[row]
        said = {
            ":green[Shares]": sentences.shared_text(*terms),
            ":orange[Differs in]": sentences.differing_text(*terms),
        }
        lines = [f"{heading} {md(text)}" for heading, text in said.items() if text]
        if is_drawn:
            # A drawing says it better than a list of pixels or steps.
            lines = []
        if data.has_target:
            value = data.y.iloc[row]
            shown_value = shortened(value, 24) if work.is_classification else amount(work, value)
            target = f"{shortened(data.y.name, 24)}: {shown_value}"
            lines.insert(0, f":gray-badge[{md(target)}] {lines.pop(0) if lines else ''}")
        badge = f":blue-badge[{sentences.percent(alike[at])}]"
        rows.listed_row(work, row, "neighbour", badge, "  \n".join(lines), texts=texts)


def _download(work: Workspace) -> None:
    data, label = work.data, f"Every row's {counted(work.settings.k, 'neighbour')}"
    place = st.empty()
    drafts, wanted = session().drafts, (work.fit_key, work.settings.k)
    if drafts.get(_EVERY_ROW) != wanted:
        ask = partial(drafts.update, {_EVERY_ROW: wanted})
        place.button(f"Find {label.lower()}", icon=":material/table_rows:", on_click=ask)
        return
    search = similar.every_rows_neighbours
    distances, found = work.run("Searching for every row", search, work.finder, data.X, data.y)
    table = partial(similar.neighbours_table, data, compute.names(work).names, distances, found)
    place.download_button(
        f"Download {label.lower()}",
        lambda: csv_bytes(table(), data.table),
        csv_name("neighbours", data.table),
        "text/csv",
        on_click="ignore",
        type="primary",
        icon=":material/download:",
    )
    if found.size > similar.MOST_NAMED_LINES:
        notes(f"At {found.size:,} lines, the file has row numbers and no names.")
