"""The row that is asked about: one of the data's own, or what the visitor made of it."""

import re
import secrets
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.state.items import TabItem
from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.text import md
from knn_explorer.views.predict.compute import kept, own_rows
from knncore.data.wording import shortened
from knncore.studies.prediction.new_rows import edited_row, written_row
from knncore.studies.prediction.one_row import Query

_ROW = "predict.row"
_MOST_FIELDS = 24
_MOST_CHOICES = 500
_HEIGHT = 385
_LONG_NUMBER = re.compile(r"-?\d+([.,])\d{10,}(e-\d+)?")


@dataclass
class _Draft:
    """The cells that were typed over a row. A new token gives fresh widgets."""

    row: int
    cells: dict[str, str] = field(default_factory=dict)
    token: str = field(default_factory=lambda: secrets.token_hex(4))


_DRAFT = TabItem[_Draft]("predict.draft")


@dataclass(frozen=True, eq=False)
class Asked:
    position: int
    """Of the data's row that was picked."""
    number: int
    """That row's number in the table, from 1."""
    cells: dict[str, str]
    is_typed: bool
    query: Query

    @property
    def key(self) -> Hashable:
        return tuple(self.cells.items()) if self.is_typed else self.position


def asked_row(work: Workspace) -> Asked:
    data, wanted = work.data, dict(work.settings.options).get(_ROW)
    # A row that was dropped gives way to the next that wasn't.
    label = wanted - 1 if isinstance(wanted, int) and 0 < wanted < 2**31 else 0
    position = min(int(data.X.index.searchsorted(label)), own_rows(work) - 1)
    number, own = int(data.X.index[position]) + 1, written_row(data, position)
    typed = {
        name: cell for name, cell in _draft(number).cells.items() if own.get(name, cell) != cell
    }
    query: Query = position
    if typed:
        key = work.key, position, *typed.items()
        query = kept("row typed", key, lambda: edited_row(data, position, typed))
    return Asked(position, number, own | typed, bool(typed), query)


def row_form(work: Workspace, asked: Asked) -> None:
    draft, rows = _draft(asked.number), work.data.X.index[: own_rows(work)] + 1

    def pick(number: int) -> None:
        _DRAFT.clear()
        update(**{_ROW: int(number)})

    def stepped() -> None:
        number = st.session_state[_ROW]
        # Stepping down must pass over a dropped row, or it would never get by.
        pick(rows[rows.searchsorted(number, "right") - 1] if number < asked.number else number)

    def clear() -> None:
        _DRAFT.set(_Draft(asked.number, dict.fromkeys(asked.cells, "")))

    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        st.session_state[_ROW] = asked.number
        st.number_input("Start from row", int(rows[0]), int(rows[-1]), key=_ROW, on_change=stepped)
        if asked.is_typed:
            st.button("Reset", on_click=pick, args=(asked.number,))
        else:
            st.button("Random", on_click=lambda: pick(np.random.default_rng().choice(rows)))
        st.button("Clear", on_click=clear)
    if len(asked.cells) > _MOST_FIELDS:
        _sheet(work, asked, draft)
        return
    kinds = work.data.kinds
    with st.container(height=_HEIGHT if len(kinds) > 12 else "content", border=False):
        narrow = [name for name in kinds if kinds[name] != "text"]
        for name in [name for name in kinds if name not in narrow]:
            _field(work, name, asked.cells[name], draft)
        for start in range(0, len(narrow), 2):
            for column, name in zip(st.columns(2), narrow[start : start + 2], strict=False):
                with column:
                    _field(work, name, asked.cells[name], draft)


def _draft(number: int) -> _Draft:
    draft = _DRAFT.get()
    return draft if draft is not None and draft.row == number else _DRAFT.set(_Draft(number))


def _shown(work: Workspace, name: str, cell: str, draft: _Draft) -> str:
    """The data's own long numbers are rounded for the eye. The model still gets every digit."""
    long = _LONG_NUMBER.fullmatch(cell)
    if not long or name in draft.cells or work.data.X[name].dtype.kind != "f":
        return cell
    return f"{float(cell.replace(',', '.')):.7g}".replace(".", long[1])


def _field(work: Workspace, name: str, cell: str, draft: _Draft) -> None:
    column, kind = work.data.X[name], work.data.kinds[name]
    key, label = f"cell-{draft.token}-{work.source.columns.index(name)}", md(shortened(name, 40))

    def typed() -> None:
        draft.cells[name] = st.session_state[key] or ""

    if kind == "category" and len(column.cat.categories) <= _MOST_CHOICES:
        choices = dict.fromkeys([*map(str, column.cat.categories), *filter(None, [cell])])
        st.session_state[key] = cell or None
        open_ended = {"index": None, "placeholder": "Missing", "accept_new_options": True}
        st.selectbox(label, list(choices), key=key, on_change=typed, **open_ended)  # type: ignore[call-overload]
    else:
        st.session_state[key] = _shown(work, name, cell, draft)
        widget = st.text_area if kind == "text" else st.text_input
        widget(label, key=key, on_change=typed, placeholder="Missing")


def _sheet(work: Workspace, asked: Asked, draft: _Draft) -> None:
    """Too many features for a field each."""
    names, key = list(asked.cells), f"cells-{draft.token}"

    def typed() -> None:
        for at, edit in st.session_state[key]["edited_rows"].items():
            draft.cells[names[at]] = edit["Value"] or ""

    values = [_shown(work, name, cell, draft) for name, cell in asked.cells.items()]
    sheet = pd.DataFrame({"Feature": names, "Value": values})
    st.data_editor(
        sheet, key=key, on_change=typed, disabled=["Feature"], hide_index=True, height=_HEIGHT
    )
