"""A row's input fields, and reading back what they hold.

The browser owns a field's value. Writing one from here would overwrite whatever was typed while
the server was busy, so a field is only given its first value, and a new draft gets new fields.
"""

import re
import secrets
from dataclasses import dataclass, field

import pandas as pd
import streamlit as st

from knn_explorer.state.workspace import Workspace
from knn_explorer.ui.text import md
from knncore.data.wording import counted, shortened

_OPEN_LINES = 4
_MOST_FIELDS = 24
_MOST_CHOICES = 500
_SHEET_HEIGHT = 11 * 35 + 2  # A header and ten whole rows.
_LONG_NUMBER = re.compile(r"-?\d+([.,])\d{10,}(e-\d+)?")


@dataclass
class Draft:
    """The cells that were typed over a row."""

    row: int
    cells: dict[str, str] = field(default_factory=dict)
    token: str = field(default_factory=lambda: secrets.token_hex(4))


@dataclass(frozen=True, eq=False)
class Fields:
    work: Workspace
    own: dict[str, str]
    """The row's cells in the data."""
    draft: Draft

    def cells(self) -> dict[str, str]:
        """The row as it is on screen now, even in a callback that runs before a field's own."""
        held: dict[str, str] = {}
        for names in self._groups():
            if len(names) > _MOST_FIELDS:
                edits = st.session_state.get(self._key(*names), {}).get("edited_rows", {})
                held |= {names[at]: edit["Value"] or "" for at, edit in edits.items()}
            else:
                keys = {name: self._key(name) for name in names}
                held |= {n: st.session_state[k] for n, k in keys.items() if k in st.session_state}
        for name, cell in held.items():
            if cell == self._rounded(name):
                self.draft.cells.pop(name, None)
            else:
                self.draft.cells[name] = cell
        return {name: self.draft.cells.get(name, cell) for name, cell in self.own.items()}

    def draw(self) -> None:
        first, more, unweighted = self._groups()
        self._draw_group(first)
        if more:
            with st.expander(counted(len(more), "more feature")):
                self._draw_group(more)
        if unweighted:
            with st.expander(f"{counted(len(unweighted), 'feature')} of weight 0"):
                self._draw_group(unweighted)

    def _groups(self) -> tuple[list[str], list[str], list[str]]:
        """The features on show, the others that count, and those that don't."""
        weights = dict(self.work.settings.feature_weights)
        weighted = [name for name in self.own if weights.get(name) != 0]
        is_sheet = len(weighted) > _MOST_FIELDS
        shown = len(weighted) if is_sheet else _OPEN_LINES * self._across(weighted)
        return weighted[:shown], weighted[shown:], [n for n in self.own if weights.get(n) == 0]

    def _across(self, names: list[str]) -> int:
        """Fields a line. Only numbers are short enough for three."""
        are_numbers = all(self.work.data.kinds[name] == "number" for name in names)
        return 3 if are_numbers and len(names) > 2 * _OPEN_LINES else 2

    def _key(self, *names: str) -> str:
        """It changes with the data's cells, so that no field shows another table's value."""
        content = tuple((name, self.work.data.kinds[name], self.own[name]) for name in names)
        return f"cells-{self.draft.token}-{hash(content)}"

    def _rounded(self, name: str) -> str:
        """The data's own long numbers are rounded for the eye. The model gets every digit."""
        cell = self.own[name]
        if not (long := _LONG_NUMBER.fullmatch(cell)) or self.work.data.X[name].dtype.kind != "f":
            return cell
        return f"{float(cell.replace(',', '.')):.7g}".replace(".", long[1])

    def _shown(self, name: str) -> str:
        return self.draft.cells.get(name, self._rounded(name))

    def _draw_group(self, names: list[str]) -> None:
        if len(names) > _MOST_FIELDS:
            self._draw_sheet(names)
            return
        texts = [name for name in names if self.work.data.kinds[name] == "text"]
        for name in texts:
            self._draw_field(name)
        narrow, across = [name for name in names if name not in texts], self._across(names)
        for start in range(0, len(narrow), across):
            row = narrow[start : start + across]
            columns = st.columns(across, gap="xsmall", vertical_alignment="bottom")
            for column, name in zip(columns, row, strict=False):
                with column:
                    self._draw_field(name)

    def _draw_field(self, name: str) -> None:
        column, kind = self.work.data.X[name], self.work.data.kinds[name]
        label, cell, key = md(shortened(name, 40)), self._shown(name), self._key(name)
        if kind in ("category", "ordered") and len(column.cat.categories) <= _MOST_CHOICES:
            choices = list(dict.fromkeys(["", *map(str, column.cat.categories), cell]))
            st.selectbox(
                label,
                choices,
                choices.index(cell),
                lambda choice: choice or "(missing)",
                key=key,
                on_change=self._keep,
                accept_new_options=True,
            )
        else:
            widget = st.text_area if kind == "text" else st.text_input
            widget(label, cell, key=key, on_change=self._keep, placeholder="Missing")

    def _draw_sheet(self, names: list[str]) -> None:
        """Too many features for a field each."""
        st.data_editor(
            pd.DataFrame({"Feature": names, "Value": map(self._shown, names)}),
            key=self._key(*names),
            on_change=self._keep,
            disabled=["Feature"],
            hide_index=True,
            height=_SHEET_HEIGHT,
        )

    def _keep(self) -> None:
        """Streamlit forgets a field's value when the page turns."""
        self.cells()
