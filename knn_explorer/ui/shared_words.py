"""Neighbours' texts, marked by the words that they share with the query, or the letters that
differ from it."""

from collections.abc import Sequence
from html import escape

import pandas as pd
import streamlit as st

from knn_explorer.session.texts import common_words_of
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import notes
from knncore.data.wording import shortened
from knncore.space.text.characters import differing_letters
from knncore.space.text.column import strings
from knncore.space.text.words import Passage, passages

MOST_MARKED = 50
_LONGEST = 600
_LEAD_IN = 80


def marked_texts(work: Workspace, query: pd.Series, rows: Sequence[int]) -> list[str]:
    """As HTML, the texts of each of `rows`, which are positions in `work.data.X`."""
    if not work.start.has_text:
        return [""] * len(rows)
    common = work.run("Counting words", common_words_of, work.data)
    marked = [""] * len(rows)
    for (name, words), own in zip(common.items(), strings(query[list(common)]), strict=True):
        label = f"<b>{escape(shortened(name, 30))}:</b> " if len(common) > 1 else ""
        for at, text in enumerate(strings(work.data.X[name].iloc[list(rows)])):
            if is_by_spelling(work, name):
                html = _against_query(text, own)
            else:
                html = marked_html(passages(text, own, words))
            marked[at] += f'<p class="marked-text">{label}{html}</p>'
    return marked


def is_by_spelling(work: Workspace, column: str) -> bool:
    return work.settings.text == "characters" or work.data.format[column].is_name


def compared_by(work: Workspace) -> list[str]:
    """The ways in force, named as the setting `text` names them. Names always go by spelling."""
    texts = [name for name, kind in work.data.kinds.items() if kind == "text"]
    ways = {"characters" if is_by_spelling(work, name) else work.settings.text for name in texts}
    return sorted(ways, reverse=True)


def marks_sentence(work: Workspace) -> str:
    ways, said = compared_by(work), []
    if "characters" in ways:
        said.append("Letters that differ are marked.")
    if "words" in ways or "meaning" in ways:
        said.append("Shared words are marked, and common ones only underlined.")
        if work.settings.text == "meaning":
            said.append("By meaning, a neighbour need share none.")
    return " ".join(said)


def shared_words(
    work: Workspace, query: pd.Series, rows: Sequence[int], headings: Sequence[str]
) -> None:
    """A list of the first rows' marked texts, each under its plain heading."""
    items = "".join(
        f"<li><small>{escape(heading)}</small>{texts}</li>"
        for heading, texts in zip(
            headings, marked_texts(work, query, rows[:MOST_MARKED]), strict=True
        )
    )
    about = 'tabindex="0" aria-label="The neighbours\' texts"'
    st.html(f'<ol class="shared-words" {about}>{items}</ol>')
    notes(marks_sentence(work), f"These are the nearest {MOST_MARKED}." * (len(rows) > MOST_MARKED))


def marked_html(parts: Sequence[Passage]) -> str:
    """Of a long text, the stretch that starts shortly before its first rare shared word."""
    first = next((at for at, part in enumerate(parts) if part.shared == "rare"), 0)
    length = sum(len(part.text) for part in parts)
    before = sum(len(part.text) for part in parts[:first])
    start = max(0, min(before - _LEAD_IN, length - _LONGEST))
    pieces, at = [], 0
    for part in parts:
        if shown := escape(part.text[max(0, start - at) : max(0, start + _LONGEST - at)]):
            pieces.append(f'<mark class="{part.shared}">{shown}</mark>' if part.shared else shown)
        at += len(part.text)
    return "…" * (start > 0) + "".join(pieces) + "…" * (start + _LONGEST < length)


def marked_letters(text: str, other: str) -> str:
    """`text` as HTML, with the letters marked that `other` lacks. Of a long text, the start."""
    html = "".join(
        f'<mark class="differs">{escape(run.text)}</mark>' if run.differs else escape(run.text)
        for run in differing_letters(text[:_LONGEST], other[:_LONGEST])
    )
    return f"{html}…" if len(text) > _LONGEST else html


def _against_query(text: str, own: str) -> str:
    """A dropped letter can be marked only in the query, so a short one follows if it has any."""
    html = marked_letters(text, own or text)
    if len(own) <= _LEAD_IN and any(run.differs for run in differing_letters(own, text[:_LONGEST])):
        return f"{html} <small>for {marked_letters(own, text)}</small>"
    return html
