"""The row that is asked about: one of the data's own, or what the visitor made of it.

The form is a component, since Streamlit's own fields send a value only some time after it is
typed, and are rebuilt when the page around them changes.
"""

import re
import secrets
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from pydantic import BaseModel

from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.components import Component
from knn_explorer.ui.curves import QUERY_COLOUR, query_curve, series_in, sparkline
from knn_explorer.ui.drawing_pad import Drawing, draw_picture
from knn_explorer.ui.pictures import pictures_in
from knncore.data.new_rows import edited_row, written_row
from knncore.data.wording import counted, shortened
from knncore.studies.one_row import Query

_FORM = Component("knn_explorer.ui", "form")
_OPEN_LINES = 4
_WIDE_ACROSS = 8
_WORD = re.compile(r".+?(?:[\s_./-]+|(?<=[a-z])(?=[A-Z])|$)", re.DOTALL)
_MOST_FIELDS = 24
_MOST_CHOICES = 500
_LONG_NUMBER = re.compile(r"-?\d+([.,])\d{10,}(e-\d+)?")


@dataclass
class _Draft:
    """The cells that were typed over a row."""

    row: int
    cells: dict[str, str] = field(default_factory=dict)
    drawing: Drawing = field(default_factory=Drawing)
    token: str = field(default_factory=lambda: secrets.token_hex(4))
    """The browser takes `cells` when this changes, and otherwise keeps its own."""


class _Event(BaseModel):
    draft: str
    typed: list[tuple[str, str]]
    isNew: bool = False
    row: int | None = None
    cells: list[tuple[str, str]] | None = None
    """With `target`, a row to add, as it was shown."""
    target: str = ""


@dataclass(frozen=True, eq=False)
class Asked:
    position: int
    """Of the data's row that was picked."""
    number: int
    """That row's number in the table, from 1."""
    own: dict[str, str]
    """That row's cells."""
    typed: dict[str, str]
    """The cells that differ from them."""
    query: Query

    @property
    def is_typed(self) -> bool:
        return bool(self.typed)

    @property
    def key(self) -> Hashable:
        return self.position, *self.typed.items()


@dataclass(frozen=True)
class RowForm:
    """One page's form. The row's number is an option of that page, and typed cells are not."""

    page: str
    offers_added_rows: bool = False
    row_options: tuple[str, ...] = ()
    """The page's options that hold for one row only, and go when another is picked."""

    def asked(self, work: Workspace) -> Asked:
        data, wanted = work.data, dict(work.settings.options).get(self._option)
        # A row that was dropped gives way to the next that wasn't.
        label = wanted - 1 if isinstance(wanted, int) and 0 < wanted < 2**31 else 0
        position = min(int(data.X.index.searchsorted(label)), self._rows(work) - 1)
        number, own = int(data.X.index[position]) + 1, written_row(data, position)
        drafts = session().drafts
        if self._option not in drafts or drafts[self._option].row != number:
            drafts[self._option] = _Draft(number)
        typed = {
            name: cell
            for name, cell in drafts[self._option].cells.items()
            if name in own and cell not in (own[name], rounded(work, name, own[name]))
        }
        query: Query = position
        if typed:
            query = work.private.run("Reading your row", edited_row, data, position, typed)
        return Asked(position, number, own, typed, query)

    def pick(self, number: int) -> None:
        """From a callback: ask about the row of this number, as it is."""
        session().drafts.pop(self._option, None)
        self._turn_to(int(number))

    def draw(
        self,
        work: Workspace,
        asked: Asked,
        add: Callable[[Callable[[], dict[str, str]]], None] | None = None,
        is_wide: bool = False,
    ) -> None:
        """With `add`, it has a field for the target, and a button. `add` gets a function that gives
        the row, to call in its action, by when any drawing that came with the press is known.

        `is_wide` suits the page's whole width, above a picture that shows the row, so its fields
        are folded until something is typed.
        """
        draft: _Draft = session().drafts[self._option]
        numbers = work.data.X.index[: self._rows(work)] + 1

        def drawn(cells: dict[str, str]) -> None:
            draft.cells, draft.token = cells, secrets.token_hex(4)

        def hear(event: _Event) -> None:
            def row() -> dict[str, str]:
                is_newly_drawn = draft.drawing.strokes and event.draft != draft.token
                shown = asked.own | draft.cells if is_newly_drawn else dict(event.cells or ())
                return shown | {work.data.y.name: event.target}

            if event.draft == draft.token:
                draft.cells = dict(event.typed)
            if event.isNew:
                draft.cells, draft.drawing = dict(event.typed), Drawing()
            if event.row is not None:
                # Stepping down must pass over a dropped row, or it would never get by.
                is_down = event.row < draft.row
                at = numbers.searchsorted(event.row, "right" if is_down else "left") - is_down
                draft.row = int(numbers[min(max(at, 0), len(numbers) - 1)])
                self._turn_to(draft.row)
            if event.cells is not None and add is not None:
                add(row)

        if (pictures := pictures_in(work)) is not None:
            draw_picture(work, pictures, asked.query, f"{self.page}-pad", draft.drawing, drawn)
        series = series_in(work)
        if series is not None and not is_wide:
            curve = query_curve(work, series, asked.query)
            st.html(sparkline(curve, "The row as a curve", QUERY_COLOUR, width=330))
        drawn_cells = list(asked.own) if pictures else series.names if series else ()
        data = {
            "isWide": is_wide,
            "draft": draft.token,
            "typed": list(draft.cells.items()),
            "row": asked.number,
            "first": int(numbers[0]),
            "last": int(numbers[-1]),
            "groups": _groups(work, asked.own, drawn_cells, is_wide),
            "target": _target(work) if add else None,
        }
        _FORM.mount(f"{self.page}-form", data, _Event, hear)

    @property
    def _option(self) -> str:
        return f"{self.page}.row"

    def _turn_to(self, number: int) -> None:
        update(**dict.fromkeys(self.row_options), **{self._option: number})

    def _rows(self, work: Workspace) -> int:
        return len(work.data.X) if self.offers_added_rows else work.own_rows


def _groups(
    work: Workspace, own: dict[str, str], drawn: Sequence[str], is_wide: bool
) -> list[dict[str, Any]]:
    """The features on show, the others that count, those that don't, and those that are `drawn`."""
    weights, kinds = dict(work.settings.feature_weights), work.data.kinds

    def across(names: list[str]) -> int:
        """Fields a line. Only numbers are short enough for three."""
        if is_wide:
            return _WIDE_ACROSS
        are_numbers = all(kinds[name] == "number" for name in names)
        return 3 if are_numbers and len(names) > 2 * _OPEN_LINES else 2

    def cell(name: str) -> dict[str, Any]:
        described: dict[str, Any] = {
            "name": name,
            "words": _WORD.findall(name),
            "own": own[name],
            "isText": kinds[name] == "text",
        }
        if kinds[name] in ("category", "ordered"):
            described["choices"] = _choices(["", *work.data.X[name].cat.categories])
        return described | {"shown": rounded(work, name, own[name])}

    is_drawn = set(drawn)
    weighted = [name for name in own if name not in is_drawn and weights.get(name) != 0]
    unweighted = [name for name in own if name not in is_drawn and weights.get(name) == 0]
    is_whole = is_wide or len(weighted) > _MOST_FIELDS
    count = len(weighted) if is_whole else _OPEN_LINES * across(weighted)
    groups = {
        "Type your own values" if is_wide else None: weighted[:count],
        counted(len(weighted[count:]), "more feature"): weighted[count:],
        f"{counted(len(unweighted), 'feature')} of weight 0": unweighted,
        "As numbers": list(drawn),
    }
    return [
        {
            "title": title,
            "across": across(names),
            "cells": [cell(name) for name in sorted(names, key=lambda n: kinds[n] != "text")],
        }
        for title, names in groups.items()
        if names
    ]


def _target(work: Workspace) -> dict[str, Any]:
    name = work.data.y.name
    return {
        "name": f"Add it with {shortened(name, 40)}",
        "key": f"{name} {work.data.task}",
        "choices": _choices(list(work.classes)) if work.is_classification else None,
    }


def _choices(labels: list[Any]) -> list[str] | None:
    return [str(label) for label in labels] if len(labels) <= _MOST_CHOICES else None


def rounded(work: Workspace, name: str, cell: str) -> str:
    """The data's own long numbers are rounded for the eye. The model gets every digit."""
    if not (long := _LONG_NUMBER.fullmatch(cell)) or work.data.X[name].dtype.kind != "f":
        return cell
    return f"{float(cell.replace(',', '.')):.7g}".replace(".", long[1])
