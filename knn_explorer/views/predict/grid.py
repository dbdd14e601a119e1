"""A number's comparables as a valuer's grid, in which one can strike a comparable out."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from pydantic import BaseModel

from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.components import Component
from knn_explorer.ui.curves import series_in
from knn_explorer.ui.layout import notes, on_stage
from knn_explorer.ui.pictures import pictures_in
from knn_explorer.ui.row_form import Asked
from knn_explorer.views.predict.sentences import answer_writer, tie_note
from knncore.arrays import Ints
from knncore.data import naming_columns
from knncore.data.wording import counted, number, shortened
from knncore.predict.adjusting import why_not_adjusted
from knncore.studies.comparables import WHOLE_WEIGHT, Grid, display_unit, valuers_grid
from knncore.studies.one_row import ExplainedRow, Places

STRUCK = "predict.struck"
"""The numbers of the rows that are struck out."""
_GRID = Component("knn_explorer.views.predict", "grid")
_LISTED = "predict.comparables"
_FIRST_ROWS, _MORE_ROWS, _MOST_ROWS = 5, 10, 205
_MOST_COLUMNS = 6
_MOST_STRUCK = 100


class _Event(BaseModel):
    strike: int | None = None
    restore: int | None = None
    more: bool = False


def struck_rows(work: Workspace, asked: Asked) -> list[int]:
    """As positions. Any that this table lacks are passed over, and one row always stays."""
    if work.is_classification:
        return []
    found = work.data.X.index.get_indexer([row - 1 for row in _struck_numbers()])
    rows = [row for row in found.tolist() if row >= 0 and (asked.is_typed or row != asked.position)]
    return rows[: _most_struck(work)]


def comparables(
    work: Workspace,
    asked: Asked,
    found: ExplainedRow,
    own: ExplainedRow,
    struck: list[int],
    places: Places | None,
    is_main: bool,
) -> Ints:
    """Returns the rows that it lists. `found` is the answer without the `struck` rows, and `own`
    the model's."""
    drafts, aggregate = session().drafts, work.settings.aggregate
    listed = drafts.get(_LISTED, _FIRST_ROWS)
    unit = display_unit(work.data.y.to_numpy(float))
    grid = valuers_grid(found.explanation, unit, listed, _MOST_COLUMNS, aggregate == "median")
    can_strike = len(struck) < _most_struck(work)

    def hear(event: _Event) -> None:
        if event.more:
            drafts[_LISTED] = min(listed + _MORE_ROWS, _MOST_ROWS)
            return
        numbers = [row for row in _struck_numbers() if row not in (event.restore, event.strike)]
        if event.strike is not None and 0 < event.strike < 2**31:
            numbers.append(event.strike)
        update(**{STRUCK: tuple(numbers) or None})

    data = _Lines(work, grid).all(asked, found, own, struck, places)
    data |= {"canStrike": can_strike, "hasMore": listed < _MOST_ROWS}
    with on_stage("picture") if is_main else nullcontext():
        _GRID.mount("predict-grid", data, _Event, hear)
    state = work.fitted().trained_
    with st.container(horizontal=True, vertical_alignment="center"):
        if aggregate != "adjusted" and not why_not_adjusted(state.params, state.training.features):
            st.button(
                "Adjust for the differences",
                help="Corrects each comparable for how it differs, on every page.",
                on_click=session().adopt,
                args=("adjusting the comparables",),
                kwargs={"aggregate": "adjusted"},
            )
        if len(struck) > 1:
            st.button("Put all back", on_click=update, kwargs={STRUCK: None})
        if said := [*tie_note(found, len(found.explanation.rows)), *found.notes]:
            notes(*said)
    return grid.rows


def _struck_numbers() -> list[int]:
    given = dict(session().settings.options).get(STRUCK)
    numbers = given if isinstance(given, tuple) else ()
    return [row for row in dict.fromkeys(numbers) if type(row) is int and 0 < row < 2**31]


def _most_struck(work: Workspace) -> int:
    return min(_MOST_STRUCK, len(work.data.X) - 2)


class _Lines:
    """The grid as text. A cell is what it says, and under that any small print."""

    def __init__(self, work: Workspace, grid: Grid) -> None:
        self._work, self._grid, self._written = work, grid, answer_writer(work)
        self._is_adjusted = grid.adjustments is not None
        self._features = list(grid.features)
        if not self._is_adjusted and (series_in(work) or pictures_in(work)):
            self._features = []
        self._has_others = self._is_adjusted and grid.others > 0

    def all(
        self,
        asked: Asked,
        found: ExplainedRow,
        own: ExplainedRow,
        struck: list[int],
        places: Places | None,
    ) -> dict[str, Any]:
        grid, explanation = self._grid, found.explanation
        # A struck row keeps its place, so that the next click doesn't strike another.
        distances = dict(zip(own.explanation.rows, own.explanation.distances, strict=True))
        lines = [((distances.get(row, np.inf), row), self._struck(row)) for row in struck]
        for at, row in enumerate(grid.rows.tolist()):
            away = f"distance {explanation.distances[at]:.3g}"
            if places is not None and np.isfinite(places.kilometres[at]):
                away = f"{number(places.kilometres[at], 2)} km away"
            name, cells = f"{at + 1}. {self._name(row)}", self._figures(at, self._values(row))
            line = {"kind": "listed", "row": self._number(row), "cells": [[name, away], *cells]}
            lines.append(((explanation.distances[at], row), line))
        body = [line for _, line in sorted(lines, key=lambda each: each[0][0])]
        if grid.rest:
            name = f"The other {grid.rest:,}"
            body.append({"kind": "rest", "cells": [[name, "their mean"], *self._figures(-1)]})
        return {"head": self._head(), "lines": [self._subject(asked), *body, self._total(struck)]}

    def _head(self) -> list[str]:
        head = ["Comparable", *(str(name) for name in [self._work.data.y.name, *self._features])]
        if self._has_others:
            head.append(counted(self._grid.others, "other"))
        if self._is_adjusted:
            head.append("Adjusted")
        return [*head, "Weight"] if self._grid.parts is None else [*head, "Weight", "Adds"]

    def _subject(self, asked: Asked) -> dict[str, Any]:
        values = self._values(asked.query)
        name = "Your row" if asked.is_typed else self._name(asked.position)
        return {"kind": "subject", "cells": [[name], [""], *([value] for value in values)]}

    def _struck(self, row: int) -> dict[str, Any]:
        target = self._written(self._work.data.y.iloc[row])
        cells = [[self._name(row), "struck out"], [target], *([each] for each in self._values(row))]
        return {"kind": "struck", "row": self._number(row), "cells": cells}

    def _total(self, struck: list[int]) -> dict[str, Any]:
        grid = self._grid
        name = "The answer" if grid.parts is not None else "Their weighted median"
        last = [[self._amount(grid.answer)]]
        if grid.parts is not None:
            last.insert(0, ["100%"])
        title = f"{name}, changed by hand" if struck else name
        return {"kind": "total", "cells": [[title], *last]}

    def _figures(self, at: int, values: list[str] | None = None) -> list[list[str]]:
        """A line's cells after its name. `values` are its features'."""
        grid, values = self._grid, values or [""] * len(self._features)
        cells = [[self._amount(grid.targets[at])]]
        if grid.adjustments is None:
            cells += [[value] for value in values]
        else:
            signed = [self._signed(each) for each in grid.adjustments[at]]
            cells += [list(pair) for pair in zip(signed, [*values, ""], strict=False)]
            cells.append([self._amount(grid.adjusted[at])])
        cells.append([f"{grid.weights[at] / WHOLE_WEIGHT:.2%}"])
        return cells if grid.parts is None else [*cells, [self._amount(grid.parts[at])]]

    def _amount(self, units: float) -> str:
        return self._written(units * self._grid.unit).replace("-", "−", int(units < 0))

    def _signed(self, units: float) -> str:
        return (
            "0" if units == 0 else f"+{self._amount(units)}" if units > 0 else self._amount(units)
        )

    def _values(self, row: Any) -> list[str]:
        """Of the row at a position, or of a typed one."""
        data, values = self._work.data, []
        for name in self._features:
            value = data.X[name].iloc[row] if isinstance(row, int) else row.X[name].iloc[0]
            if data.format[name].time and not pd.isna(value):
                is_own = isinstance(row, int)
                frame, label = (
                    (data.table.frame, data.X.index[row]) if is_own else (row.cells.frame, 0)
                )
                value = str(frame.at[label, name]).removesuffix(" 00:00:00")
            elif isinstance(value, float | np.floating) and np.isfinite(value):
                value = f"{value:.{min(12, max(5, len(f'{value:.0f}')))}g}"
            values.append("missing" if pd.isna(value) else shortened(value, 20))
        return values

    def _name(self, row: int) -> str:
        data, columns = self._work.data, naming_columns(self._work.data)
        if columns and not pd.isna(name := data.table.frame.at[data.X.index[row], columns[0]]):
            return shortened(name, 24)
        return f"Row {self._number(row):,}"

    def _number(self, row: int) -> int:
        return int(self._work.data.X.index[row]) + 1
