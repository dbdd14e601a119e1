"""Each column's kind and distribution, a page at a time."""

import math
from dataclasses import replace

import pandas as pd
import streamlit as st

from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.layout import chart, lead, notes
from knn_explorer.ui.text import md
from knn_explorer.views.data import compute, sentences
from knn_explorer.views.data.figures import ACROSS, distributions_figure
from knncore.data.dates import is_clock, is_date
from knncore.data.kinds import kind_of
from knncore.data.orders import sorted_labels
from knncore.data.wording import shortened
from knncore.studies.distributions import summaries

KINDS = {
    "number": "Number",
    "category": "Category",
    "ordered": "Ordered",
    "date": "Date",
    "text": "Text",
    "left_out": "Left out",
}
_PER_PAGE = 12
_MOST_TO_ORDER = 50


def columns(work: Workspace) -> None:
    data, kinds = work.data, work.data.kinds
    lead(md(sentences.shape_sentence(data)))
    # Those left out by default come first, and keep their place when they are brought back.
    first = session().drafts.setdefault(f"data.first {data.target}", set(data.left_out))
    names = [name for name in work.source.columns if name != data.target]
    names = _one_page(sorted(names, key=lambda name: name not in first), "columns")
    about = summaries(work.source.table.frame[names]) if names else None
    for name in names:
        title, kind, reason, back = st.columns([4, 2, 3, 1.7], vertical_alignment="center")
        summary = md(sentences.column_sentence(about.loc[name])) if about is not None else ""
        title.markdown(f"**{md(shortened(name, 60))}**  \n:small[:gray[{summary}]]")
        key = f"kind-{work.source.columns.index(name)}"
        st.session_state[key] = kinds.get(name, "left_out")
        kind.selectbox(
            f"Kind of {md(name)}",
            KINDS,
            format_func=KINDS.__getitem__,
            key=key,
            label_visibility="collapsed",
            on_change=_kind_chosen,
            args=(name, key),
        )
        if name in data.left_out:
            reason.markdown(md(data.left_out[name]))
            usual = natural_kind(work.source.table.frame[name])
            back.button("Bring back", key=f"back-{key}", on_click=_set_kind, args=(name, usual))
        elif kinds[name] == "ordered":
            with reason:
                _order_picker(work, name, f"order-{key}")
        elif kinds[name] == "date":
            reason.caption(sentences.date_sentence(data.X[name]))
    if data.notes:
        notes(*data.notes[:30])


def distributions(work: Workspace) -> None:
    lead(md(sentences.shape_sentence(work.data)))
    if names := _one_page(list(work.data.X.columns), "distributions"):
        found = compute.distributions(work, names)
        # Two charts, so that a narrow window can put one under the other.
        half = ACROSS * math.ceil(len(names) / (2 * ACROSS))
        halves = [some for some in (found.columns[:half], found.columns[half:]) if some]
        for side, some in zip(st.container(key="halves").columns(len(halves)), halves, strict=True):
            with side:
                figure = distributions_figure(replace(found, columns=some))
                chart(figure, "Distribution of each feature")
        if found.rows_used < len(work.data.X):
            notes(f"From a sample of {found.rows_used:,} of the {len(work.data.X):,} rows.")


def natural_kind(column: pd.Series) -> str:
    """The kind to bring a column back as. A time of day counts hours."""
    if is_date(column):
        return "date"
    return "number" if is_clock(column) else kind_of(column) or "category"


def _order_picker(work: Workspace, name: str, key: str) -> None:
    labels = sorted_labels(work.source.table.frame[name])
    order = work.data.orders[name]
    shown = md(shortened(" < ".join(map(str, order)), 34))
    if len(labels) > _MOST_TO_ORDER:
        st.caption(shown)
        return
    # Settings hold places among the sorted labels, since a link to an upload holds no labels.
    places = [labels.index(label) for label in order if label in labels]

    def reorder() -> None:
        picked = st.session_state[key]
        whole = (*picked, *(place for place in places if place not in picked))
        update(orders=tuple((dict(session().settings.orders) | {name: whole}).items()))

    with st.popover(shown, key=f"{key}-popover", width="stretch"):
        st.multiselect(
            "Pick the labels from lowest to highest",
            range(len(labels)),
            format_func=lambda place: str(labels[place]),
            key=key,
            on_change=reorder,
            placeholder="Start with the lowest",
        )


def _kind_chosen(name: str, key: str) -> None:
    _set_kind(name, st.session_state[key])


def _set_kind(name: str, kind: str) -> None:
    update(kinds=tuple((dict(session().settings.kinds) | {name: kind}).items()))


def _one_page(names: list[str], key: str) -> list[str]:
    if len(names) <= _PER_PAGE:
        return names
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.text_input(
            "Find a column",
            key=f"{key}-find",
            placeholder=f"Find among {len(names):,} columns",
            label_visibility="collapsed",
            width=260,
        )
        names = [name for name in names if wanted.strip().casefold() in name.casefold()]
        pages = -(-len(names) // _PER_PAGE)
        page = st.pagination(pages, key=f"{key}-page-of-{pages}") if pages > 1 else 1
    if not names:
        st.info("No column has that in its name.")
    return names[(page - 1) * _PER_PAGE : page * _PER_PAGE]
