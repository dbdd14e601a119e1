"""Each column's kind and distribution, a page at a time."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import controls, curves
from knn_explorer.ui.layout import chart, lead, notes, on_stage
from knn_explorer.ui.tabs import fold
from knn_explorer.ui.text import md
from knn_explorer.views.data import compute, sentences
from knn_explorer.views.data.figures import distribution_figure, legend_html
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
    data, series = work.data, curves.series_in(work)
    if work.settings.present and series is None:
        _one_column(work)
        return
    lead(md(sentences.shape_sentence(data, series)))
    # Those left out by default come first, and keep their place when they are brought back.
    first = session().drafts.setdefault(f"data.first {data.target}", set(data.left_out))
    steps = set(series.names if series else ())
    names = [name for name in work.source.columns if name != data.target and name not in steps]
    if series is not None:
        chart(curves.classes_figure(work, series), "Some of the series, by class")
    _rows(work, sorted(names, key=lambda name: name not in first), "columns")
    if series is not None:
        fold("data.steps", "Each step as a column", partial(_rows, names=series.names, key="steps"))


def _one_column(work: Workspace) -> None:
    """For the stage, which has room for one picture."""
    names, top = dict(enumerate(work.data.X.columns)), st.container()
    with on_stage("control"):
        at = controls.select("data.column", "Column", names, 0, label_visibility="collapsed")
    about = summaries(work.source.table.frame[[name := names[at]]]).loc[name]
    found = compute.distributions(work, [name])
    with top:
        lead(f"**{md(shortened(name, 60))}:** {md(sentences.column_sentence(about))}")
        figure = distribution_figure(found.columns[0], found.classes)
        legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
        figure.update_layout(showlegend=bool(found.classes), legend=legend, yaxis_visible=True)
        chart(figure, f"Distribution of {shortened(name, 60)}")


def _rows(work: Workspace, names: Sequence[str], key: str) -> None:
    """A line for each column: what it holds, its distribution, and its kind."""
    data, frame = work.data, work.source.table.frame
    if not (names := _one_page(list(names), key)):
        return
    about, found = (
        summaries(frame[names]),
        compute.distributions(work, [n for n in names if n in data.X]),
    )
    drawn = {column.name: column for column in found.columns}
    if drawn and found.classes:
        st.html(legend_html(data.target, found.classes))
    for name in names:
        title, picture, kind = st.columns([2.5, 4.75, 2.75], vertical_alignment="center")
        summary = md(sentences.column_sentence(about.loc[name]))
        title.markdown(f"**{md(shortened(name, 60))}**  \n:small[:gray[{summary}]]")
        with picture:
            if name in drawn:
                figure = distribution_figure(drawn[name], found.classes)
                chart(figure, f"Distribution of {shortened(name, 60)}", key=f"bars-{name}")
            else:
                _left_out(work, name)
        with kind:
            _kind_picker(work, name)
    if found.rows_used < len(data.X):
        notes(f"The bars are of a sample of {found.rows_used:,} of the {len(data.X):,} rows.")


def _left_out(work: Workspace, name: str) -> None:
    key = f"back-kind-{work.source.columns.index(name)}"
    usual = natural_kind(work.source.table.frame[name])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(md(work.data.left_out[name]), width="stretch")
        st.button("Bring back", key, on_click=_set_kind, args=(name, usual))


def _kind_picker(work: Workspace, name: str) -> None:
    data, key = work.data, f"kind-{work.source.columns.index(name)}"
    st.session_state[key] = kind = data.kinds.get(name, "left_out")
    st.selectbox(
        f"Kind of {md(name)}",
        KINDS,
        format_func=KINDS.__getitem__,
        key=key,
        label_visibility="collapsed",
        on_change=_kind_chosen,
        args=(name, key),
    )
    if kind == "ordered":
        _order_picker(work, name, f"order-{key}")
    elif kind == "date":
        st.caption(sentences.date_sentence(data.X[name]))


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
