"""Picking the row that is asked about: by part of its name, or from a list."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import curves
from knn_explorer.ui.pictures import pictures_in, query_picture, thumbnail
from knn_explorer.ui.row_form import Asked, RowForm
from knn_explorer.ui.target_picker import NO_TARGET
from knn_explorer.ui.text import md
from knn_explorer.views.similar import compute, sentences
from knncore.data import BUILT_IN
from knncore.data.new_rows import edited_row
from knncore.data.wording import shortened

FORM = RowForm("similar", offers_added_rows=True)
_TYPED = "similar-find"
_SPELLED = "similar.spelled"
_MOST_MATCHES = 4
_LONGEST_NAME = 160
_ROWS_A_PAGE = 10


def asked_row(work: Workspace) -> Asked:
    """The form's row or, after a search that no name held, a row of that name alone."""
    asked, name = FORM.asked(work), _text_name(work)
    number, text = session().drafts.get(_SPELLED, (0, ""))
    if asked.is_typed or number != asked.number or name is None:
        return asked
    cells = dict.fromkeys(asked.own, "") | {name: text}
    query = work.private.run("Reading your row", edited_row, work.data, asked.position, cells)
    return replace(asked, typed=cells, query=query)


def pick(work: Workspace, row: int) -> None:
    """From a callback: ask about the row at this position."""
    if session().drafts.pop(_SPELLED, None):
        st.session_state[_TYPED] = ""
    FORM.pick(compute.row_number(work, row))


def target_notice(work: Workspace) -> None:
    """A guessed target takes a column out of the comparison, and the names with it."""
    asked = work.project.settings
    if asked.data in BUILT_IN or asked.target is not None or not work.data.has_target:
        return
    with st.container(key="score-notice-target", horizontal=True, vertical_alignment="center"):
        said = (
            f"{sentences.titled(work.data.y.name)} was taken as the target, so it isn't compared."
        )
        st.caption(md(said), width="content")
        st.button("Compare with no target", on_click=update, kwargs=NO_TARGET, type="tertiary")


def _text_name(work: Workspace) -> str | None:
    """The column that names the rows, if it is a text that counts in the distance."""
    named = compute.names(work).columns[:1]
    return next((name for name in named if work.data.kinds.get(name) == "text"), None)


def called(work: Workspace, asked: Asked) -> str:
    """The row in a sentence."""
    if asked.is_typed:
        filled = {name: cell for name, cell in (asked.own | asked.typed).items() if cell}
        is_name = list(filled) == [_text_name(work)]
        return sentences.titled(*filled.values()) if is_name else "your row"
    return sentences.titled(compute.names(work).names.iloc[asked.position])


def search_box(work: Workspace, asked: Asked) -> None:
    """The best match becomes the row at once, and the next few are offered."""
    names = compute.names(work)

    def typed() -> None:
        text, drafts = st.session_state[_TYPED], session().drafts
        drafts.pop(_SPELLED, None)
        if len(found := names.find(text)):
            pick(work, found[0])
        elif text.strip() and _text_name(work) is not None:
            FORM.pick(asked.number)
            drafts[_SPELLED] = asked.number, text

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
        if text.strip() and not len(found) and _text_name(work) is None:
            st.caption(f":orange[No row has {md(sentences.titled(text))} in its name.]")
        if len(found) > 1:
            for row in found[:_MOST_MATCHES].tolist():
                is_chosen = row == asked.position and not asked.is_typed
                icon = f":material/{'check' if is_chosen else 'search'}:"
                _pick_button(work, row, _label(work, row), "match", icon=icon, width="stretch")
        if len(found) > _MOST_MATCHES:
            st.caption(f"And {len(found) - _MOST_MATCHES:,} more. Type on to narrow them down.")


def _pick_button(work: Workspace, row: int, label: str, key: str, **more: Any) -> None:
    pressed = partial(pick, work, row)
    st.button(label, f"{key}-{row}", on_click=pressed, type="tertiary", wrap=False, **more)


def _label(work: Workspace, row: int, with_text: bool = True) -> str:
    """As Markdown. Without `with_text`, a row that is named by its text is called by its number."""
    names = compute.names(work)
    name = names.names.iloc[row]
    if not with_text and _text_name(work) is not None:
        name = f"Row {compute.row_number(work, row):,}"
    label = f"**{md(shortened(name, _LONGEST_NAME))}**"
    is_text = any(work.data.kinds.get(column) == "text" for column in names.columns[1:2])
    if (detail := names.details.iloc[row]) and (with_text or not is_text):
        label += f" :gray[{md(shortened(detail, 30))}]"
    return label


def listed_row(
    work: Workspace,
    row: int,
    key: str,
    badge: str,
    about: str = "",
    texts: str = "",
) -> None:
    """One entry of a list. `badge` and `about` are Markdown, and `texts` is HTML."""
    drawing = row_drawing(work, row)
    entry = st.container(
        key=f"entry-{key}-{row}", horizontal=bool(drawing), gap="xsmall", wrap=not drawing
    )
    if drawing:
        entry.html(drawing, width="content")
    with entry.container(gap=None):
        with st.container(horizontal=True, wrap=False, gap="xsmall"):
            st.markdown(f"{badge} {_label(work, row, with_text=not texts)}")
            _pick_button(work, row, "Start here", key)
        if texts:
            st.html(texts)
        if about:
            st.caption(about)


def row_drawing(work: Workspace, row: int) -> str:
    """As HTML, the thumbnail of a picture or the curve of a series. Empty for any other row."""
    alt = f"Row {compute.row_number(work, row):,}"
    if (pictures := pictures_in(work)) is not None:
        return thumbnail(query_picture(work, pictures, row), alt, 64)
    if (series := curves.series_in(work)) is not None:
        (curve,), (colour,) = (
            curves.row_curves(work, series, [row]),
            curves.row_colours(work, [row]),
        )
        return curves.sparkline(curve, alt, colour, width=135)
    return ""


def paged(count: int, key: str, draw: Callable[[range], None], size: int = _ROWS_A_PAGE) -> None:
    """Draw one page of `count` entries, with the way to the others below it."""
    pages, place = -(-count // size), st.container(key=f"rows-{key.partition(' ')[0]}")
    page = st.pagination(pages, max_visible_pages=1, key=f"{key}-of-{pages}") if pages > 1 else 1
    with place:
        draw(range((page - 1) * size, min(page * size, count)))
