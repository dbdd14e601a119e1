"""The row that is asked about: one of the data's own, or what the visitor made of it."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import streamlit as st

from knn_explorer.state.items import TabItem
from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace
from knn_explorer.views.predict.compute import kept, own_rows
from knn_explorer.views.predict.fields import Draft, Fields
from knncore.studies.prediction.new_rows import edited_row, written_row
from knncore.studies.prediction.one_row import Query

_ROW = "predict.row"
_DRAFT = TabItem[Draft]("predict.draft")


@dataclass(frozen=True, eq=False)
class Asked:
    position: int
    """Of the data's row that was picked."""
    number: int
    """That row's number in the table, from 1."""
    fields: Fields
    typed: dict[str, str]
    """The cells that differ from that row's."""
    query: Query

    @property
    def is_typed(self) -> bool:
        return bool(self.typed)

    @property
    def key(self) -> Hashable:
        return self.position, *self.typed.items()


def asked_row(work: Workspace) -> Asked:
    data, wanted = work.data, dict(work.settings.options).get(_ROW)
    # A row that was dropped gives way to the next that wasn't.
    label = wanted - 1 if isinstance(wanted, int) and 0 < wanted < 2**31 else 0
    position = min(int(data.X.index.searchsorted(label)), own_rows(work) - 1)
    number, own = int(data.X.index[position]) + 1, written_row(data, position)
    fields = Fields(work, own, _draft(number))
    typed = {name: cell for name, cell in fields.cells().items() if cell != own[name]}
    query: Query = position
    if typed:
        key = work.key, position, *typed.items()
        query = kept("row typed", key, lambda: edited_row(data, position, typed))
    return Asked(position, number, fields, typed, query)


def row_form(work: Workspace, asked: Asked) -> None:
    rows = work.data.X.index[: own_rows(work)] + 1

    def pick(number: int) -> None:
        _DRAFT.clear()
        update(**{_ROW: int(number)})

    def stepped() -> None:
        number = st.session_state[_ROW]
        # Stepping down must pass over a dropped row, or it would never get by.
        pick(rows[rows.searchsorted(number, "right") - 1] if number < asked.number else number)

    def clear() -> None:
        _DRAFT.set(Draft(asked.number, dict.fromkeys(asked.fields.own, "")))

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        # Writing only on a difference leaves alone a number that is being typed.
        if st.session_state.get(_ROW) != asked.number:
            st.session_state[_ROW] = asked.number
        st.number_input("Start from row", int(rows[0]), int(rows[-1]), key=_ROW, on_change=stepped)
        if asked.is_typed:
            st.button("Reset", on_click=pick, args=(asked.number,))
        else:
            st.button("Random", on_click=lambda: pick(np.random.default_rng().choice(rows)))
        st.button("Clear", on_click=clear)
    asked.fields.draw()


def _draft(number: int) -> Draft:
    draft = _DRAFT.get()
    return draft if draft is not None and draft.row == number else _DRAFT.set(Draft(number))
