"""Labelled rows added to the data, and the answer before and after."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from knn_explorer.session.project import File, Project
from knn_explorer.session.session import Change
from knn_explorer.session.tab import session
from knn_explorer.session.tables import with_rows, without_last_row, without_rows
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.curves import series_in
from knn_explorer.ui.layout import chart, lead, notes
from knn_explorer.ui.pictures import pictures_in
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import md
from knn_explorer.ui.uploader import file_picker
from knn_explorer.views.predict import compute, sentences
from knn_explorer.views.predict.figures import answer_figure
from knn_explorer.views.predict.single import FORM, answer_sentence, leads_with_grid, neighbours
from knn_explorer.views.predict.thumbnails import neighbour_pictures
from knncore.data import Table
from knncore.data.new_rows import table_of

_LISTED_ROWS = 200


def adding(work: Workspace) -> None:
    def add_typed(cells: Callable[[], dict[str, str]]) -> None:
        session().act("adding the row", with_table(work, lambda: table_of([cells()], work.data)))

    def add_file(file: File) -> None:
        session().act(f"adding {file.name}", with_table(work, lambda: work.new_rows(file)))

    asked, top, added = FORM.asked(work), st.container(), work.loader.added
    # The form lies as it does on One row.
    is_wide = leads_with_grid(work)
    form, beside = (st.container(), st.container()) if is_wide else st.columns([2, 3], gap="medium")
    with form:
        FORM.draw(work, asked, add_typed, is_wide)
    own = work.own_rows
    after = compute.explained_row(work, asked.query)
    answers = {"Now": after}
    learned = len(work.data.y) - own
    dropped = ""
    if added is not None:
        dropped = md(sentences.unlearned_sentence(work, compute.unlearned(work, added)))
    with top:
        if not learned:
            lead(dropped or answer_sentence(work, asked, after))
        else:
            before = compute.explained_row(work, asked.query, own)
            answers = {"Before": before, "After": after}
            lead(f"{md(sentences.change_sentence(work, before, after))} {dropped}")
    figures = {title: answer_figure(found, work.data.y.name) for title, found in answers.items()}
    if not work.is_classification:
        # On scales of their own, an answer that moved might seem to have stayed.
        marks = [
            value
            for found in answers.values()
            for value in (*found.explanation.targets, *(found.interval or ()))
        ]
        for figure in figures.values():
            figure.update_xaxes(autorangeoptions_include=[min(marks), max(marks)])
    with beside:
        for column, (title, figure) in zip(st.columns(len(figures)), figures.items(), strict=True):
            with column:
                st.markdown(f"**{title}**")
                chart(figure, f"The answer {title.lower()}", key=f"answer-{title}")
        if added is not None:
            _added_rows(work, added)

    if (pictures := pictures_in(work)) is None:
        neighbours(work, asked, after)
    else:
        neighbour_pictures(work, pictures, after)
    file_picker("Or add a file of labelled rows", "labelled-rows", add_file)


def with_table(work: Workspace, table: Callable[[], Table]) -> Change:
    """The action that adds a table's labelled rows. It reads them only when its turn comes."""

    def change(project: Project) -> Project:
        terms = table(), work.data, work.source.table
        return with_rows(
            project, work.private.run("Checking the rows", compute.rows_to_add, *terms)
        )

    return change


def _added_rows(work: Workspace, added: pd.DataFrame) -> None:
    act, target = session().act, work.data.y.name
    shown = added[sorted(added.columns, key=lambda name: name != target)]
    show_table(shown, "The added rows", _LISTED_ROWS, series_in(work), height=160)
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(added) > 1:
            st.button("Remove the last", on_click=act, args=("removing a row", without_last_row))
        label = "Remove all" if len(added) > 1 else "Remove it"
        st.button(label, on_click=act, args=("removing the added rows", without_rows))
        notes("Added rows count on every page, and are not in the link.")
