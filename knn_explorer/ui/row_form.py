"""The row that is asked about: one of the data's own, or what the visitor made of it."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import streamlit as st

from knn_explorer.state.items import TabItem, kept
from knn_explorer.state.visitor import update
from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.controls import hold
from knn_explorer.ui.drawing_pad import drawing_pad
from knn_explorer.ui.pictures import pictures_in, query_picture, thumbnail
from knn_explorer.ui.row_fields import Draft, Fields
from knncore.data.new_rows import edited_row, written_row
from knncore.studies.one_row import Query
from knncore.studies.pictures import Pictures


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


def own_rows(work: Workspace) -> int:
    """How many of the data's rows are the table's own. Added rows follow them."""
    return int(work.data.X.index.searchsorted(len(work.source.table.frame)))


@dataclass(frozen=True)
class RowForm:
    """One page's form. The row's number is an option of that page, and typed cells are not."""

    page: str
    offers_added_rows: bool = False

    def asked(self, work: Workspace) -> Asked:
        data, wanted = work.data, dict(work.settings.options).get(self._option)
        # A row that was dropped gives way to the next that wasn't.
        label = wanted - 1 if isinstance(wanted, int) and 0 < wanted < 2**31 else 0
        position = min(int(data.X.index.searchsorted(label)), self._rows(work) - 1)
        number, own = int(data.X.index[position]) + 1, written_row(data, position)
        draft = self._draft.get()
        if draft is None or draft.row != number:
            draft = self._draft.set(Draft(number))
        fields = Fields(work, own, draft)
        typed = {name: cell for name, cell in fields.cells().items() if cell != own[name]}
        query: Query = position
        if typed:
            key = work.key, position, *typed.items()
            query = kept(f"{self.page}.typed", key, lambda: edited_row(data, position, typed))
        return Asked(position, number, fields, typed, query)

    def pick(self, number: int) -> None:
        """From a callback: ask about the row of this number, as it is."""
        self._draft.clear()
        update(**{self._option: int(number)})

    def draw(self, work: Workspace, asked: Asked) -> None:
        rows, key = work.data.X.index[: self._rows(work)] + 1, self._option

        def stepped() -> None:
            number = st.session_state[key]
            # Stepping down must pass over a dropped row, or it would never get by.
            is_down = number < asked.number
            self.pick(rows[rows.searchsorted(number, "right") - 1] if is_down else number)

        def clear() -> None:
            self._draft.set(Draft(asked.number, dict.fromkeys(asked.fields.own, "")))

        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            hold(key, asked.number)
            first, last = int(rows[0]), int(rows[-1])
            st.number_input("Start from row", first, last, asked.number, key=key, on_change=stepped)
            if asked.is_typed:
                st.button("Reset", on_click=self.pick, args=(asked.number,))
            else:
                random = np.random.default_rng()
                st.button("Random", on_click=lambda: self.pick(random.choice(rows)))
            st.button("Clear", on_click=clear)
        if (pictures := pictures_in(work)) is None:
            asked.fields.draw()
        else:
            self._draw_picture(work, asked, pictures)

    def _draw_picture(self, work: Workspace, asked: Asked, pictures: Pictures) -> None:
        def start_draft(cells: dict[str, str]) -> str:
            return self._draft.set(Draft(asked.number, cells)).token

        picture, draft = query_picture(work, pictures, asked.query), asked.fields.draft.token
        if pictures.has_background:
            drawing_pad(work, pictures, picture, f"{self.page}-pad", draft, start_draft)
        else:
            st.html(thumbnail(picture, "What the model gets", 220))
        with st.expander("As numbers"):
            asked.fields.draw()

    @property
    def _option(self) -> str:
        return f"{self.page}.row"

    @property
    def _draft(self) -> TabItem[Draft]:
        return TabItem[Draft](f"{self.page}.draft")

    def _rows(self, work: Workspace) -> int:
        return len(work.data.X) if self.offers_added_rows else own_rows(work)
