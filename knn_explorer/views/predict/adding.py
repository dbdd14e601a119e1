"""Labelled rows added to the data, and the answer before and after."""

import pandas as pd
import streamlit as st

from knn_explorer.state.visitor import visitor
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.layout import chart, lead, notes
from knn_explorer.ui.pictures import pictures_in
from knn_explorer.ui.row_form import Asked, own_rows
from knn_explorer.ui.tables import show_table
from knn_explorer.ui.text import joined, md
from knn_explorer.ui.uploader import file_picker
from knn_explorer.views.predict import compute, sentences
from knn_explorer.views.predict.figures import answer_figure
from knn_explorer.views.predict.single import answer_sentence, neighbours
from knn_explorer.views.predict.thumbnails import neighbour_pictures
from knncore import KNNError
from knncore.data import Table
from knncore.data.new_rows import labelled_rows, read_new_rows, table_of
from knncore.data.wording import counted, shortened

_LISTED_ROWS = 200


def adding(work: Workspace) -> None:
    asked, top, added = compute.FORM.asked(work), st.container(), _added()
    left, right = st.columns([2, 3], gap="medium")
    with left:
        compute.FORM.draw(work, asked)
    own = own_rows(work)
    after = compute.explained_row(work, asked.query)
    answers = {"Now": after}
    learned = len(work.data.y) - own
    dropped = "" if added is None else md(_dropped_sentence(work, len(added), learned))
    with top:
        if not learned:
            lead(dropped or answer_sentence(work, asked, after))
        else:
            before = compute.explained_row(work, asked.query, own)
            answers = {"Before": before, "After": after}
            lead(f"{md(sentences.change_sentence(before, after, learned, own))} {dropped}")
    with right:
        _label_and_add(work, asked)
        for column, (title, found) in zip(st.columns(len(answers)), answers.items(), strict=True):
            with column:
                st.markdown(f"**{title}**")
                figure = answer_figure(found, work.data.y.name)
                chart(figure, f"The answer {title.lower()}", key=f"answer-{title}")
        if added is not None:
            _added_rows(work, added)

    def receive(name: str, content: bytes) -> None:
        _add(work, read_new_rows(content, work.data.schema, work.data.target, name))

    if (pictures := pictures_in(work)) is None:
        neighbours(work, asked, after)
    else:
        neighbour_pictures(work, pictures, after)
    file_picker("Or add a file of labelled rows", "labelled-rows", receive)


def _added() -> pd.DataFrame | None:
    added = visitor().added
    return added.rows if added else None


def _dropped_sentence(work: Workspace, added: int, learned: int) -> str:
    if added == learned:
        return ""
    settings, data = work.settings, work.data
    rules = {
        "repeated rows": settings.drop_repeats,
        f"classes with fewer than {settings.min_class_rows} rows": settings.min_class_rows,
        "rows whose target is a missing code": data.y.name in data.missing_codes,
    }
    dropped = joined(rule for rule, is_on in rules.items() if is_on)
    return (
        f"{counted(added - learned, 'added row')} {'is' if added - learned == 1 else 'are'} not "
        f"learned, since {dropped} are dropped. You can undo that on the Data page."
    )


def _label_and_add(work: Workspace, asked: Asked) -> None:
    y = work.data.y
    label = f"Add the row in the form, with {md(shortened(y.name, 40))}"
    key = f"label-{work.source.columns.index(y.name)}-{work.data.task}"

    def add() -> None:
        cells = asked.fields.cells() | {y.name: st.session_state[key] or ""}
        try:
            _add(work, table_of([cells], work.data))
        except KNNError as error:
            visitor().notices = [str(error)]

    with st.container(horizontal=True, vertical_alignment="bottom"):
        if work.is_classification:
            classes = [str(each) for each in y.drop_duplicates().sort_values()]
            st.selectbox(label, classes, key=key, accept_new_options=True)
        else:
            st.text_input(label, key=key, placeholder="A number")
        st.button("Add row", type="primary", on_click=add)


def _add(work: Workspace, table: Table) -> None:
    person = visitor()
    person.add_rows(labelled_rows(table, work.data, work.source.table.frame))
    person.notices = []


def _added_rows(work: Workspace, added: pd.DataFrame) -> None:
    remove, target = visitor().remove_added, work.data.y.name
    shown = added[sorted(added.columns, key=lambda name: name != target)]
    show_table(shown, "The added rows", _LISTED_ROWS, height=160)
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(added) > 1:
            st.button("Remove the last", on_click=remove, kwargs={"is_last_only": True})
        st.button("Remove all" if len(added) > 1 else "Remove it", on_click=remove)
        notes("Added rows count on every page, and are not in the link.")
