"""Picking the row that is asked about: by part of its name, or by a click in a list."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from knn_explorer.session.tab import update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.pictures import pictures_in, query_picture, thumbnail
from knn_explorer.ui.row_form import Asked, RowForm
from knn_explorer.ui.text import md
from knn_explorer.views.similar import compute, sentences
from knncore.data.wording import shortened

FORM = RowForm("similar", offers_added_rows=True)
PART = "similar.part"
_TYPED = "similar-find"
_MOST_MATCHES = 4
_LONGEST_NAME = 160
_ROWS_A_PAGE = 10


def called(work: Workspace, asked: Asked) -> str:
    """The row in a sentence."""
    if asked.is_typed:
        return "your row"
    return sentences.titled(compute.names(work).names.iloc[asked.position])


def search_box(work: Workspace, asked: Asked) -> None:
    """The best match becomes the row at once, and the next few are offered."""
    names = compute.names(work)

    def typed() -> None:
        if len(found := names.find(st.session_state[_TYPED])):
            FORM.pick(compute.row_number(work, found[0]))

    about = shortened(names.columns[0], 24) if names.columns else "row number"
    text = st.text_input(
        "Find a row",
        key=_TYPED,
        type="search",
        live=True,
        on_change=typed,
        placeholder=f"Find by {about}",
        label_visibility="collapsed",
    )
    found = names.find(text)
    with st.container(key="rows-matches", gap=None):
        if text.strip() and not len(found):
            st.caption(f":orange[No row has {md(sentences.titled(text))} in its name.]")
        if len(found) > 1:
            for row in found[:_MOST_MATCHES].tolist():
                is_chosen = row == asked.position and not asked.is_typed
                icon = f":material/{'check' if is_chosen else 'search'}:"
                name_button(work, row, f"match-{row}", icon=icon, wrap=False)
        if len(found) > _MOST_MATCHES:
            st.caption(f"And {len(found) - _MOST_MATCHES:,} more. Type on to narrow them down.")


def name_button(
    work: Workspace, row: int, key: str, opens: bool = False, with_text: bool = True, **more: Any
) -> None:
    """A row's name. A click makes it the query, and with `opens` turns to its neighbours.

    Without `with_text`, a row that is named by its text is called by its number.
    """
    names = compute.names(work)

    def clicked() -> None:
        FORM.pick(compute.row_number(work, row))
        if opens:
            update(**{PART: None})

    name = names.names.iloc[row]
    if not with_text and names.columns and work.data.kinds.get(names.columns[0]) == "text":
        name = f"Row {compute.row_number(work, row):,}"
    label = f"**{md(shortened(name, _LONGEST_NAME))}**"
    if detail := names.details.iloc[row]:
        label += f" :gray[{md(shortened(detail, 30))}]"
    more = {"wrap": True, "width": "stretch", **more}
    st.button(label, key, on_click=clicked, type="tertiary", **more)


def listed_row(
    work: Workspace,
    row: int,
    key: str,
    badge: str,
    about: str = "",
    opens: bool = False,
    texts: str = "",
) -> None:
    """One entry of a list. `badge` and `about` are Markdown, and `texts` is HTML."""
    pictures = pictures_in(work)
    entry = st.container(horizontal=pictures is not None, gap="xsmall")
    if pictures is not None:
        alt = f"Row {compute.row_number(work, row):,}"
        entry.html(thumbnail(query_picture(work, pictures, row), alt, 64), width=64)
    with entry.container(gap=None):
        with st.container(horizontal=True, wrap=False, gap="xsmall"):
            st.markdown(badge, width="content")
            name_button(work, row, f"{key}-{row}", opens, with_text=not texts)
        if texts:
            st.html(texts)
        if about:
            st.caption(about)


def paged(count: int, key: str, draw: Callable[[range], None], size: int = _ROWS_A_PAGE) -> None:
    """Draw one page of `count` entries, with the way to the others below it."""
    pages, place = -(-count // size), st.container(key=f"rows-{key.partition(' ')[0]}")
    page = st.pagination(pages, key=f"{key}-of-{pages}") if pages > 1 else 1
    with place:
        draw(range((page - 1) * size, min(page * size, count)))
