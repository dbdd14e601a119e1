"""Pairs of rows, one above the other, with the cells and the letters that differ marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from knn_explorer.session.workspace import Workspace
from knn_explorer.ui import curves
from knn_explorer.ui.layout import notes
from knn_explorer.ui.row_form import rounded
from knn_explorer.ui.shared_words import marked_letters
from knn_explorer.views.similar import compute, rows, sentences
from knncore.arrays import Ints
from knncore.data import Table
from knncore.data.wording import counted, shortened
from knncore.studies.matching import MatchedFile, NearPairs, Pairs, differing_cells, paired_cells

_MOST_COLUMNS = 8
_ROWS_A_GROUP = 6
_LONGEST_CELL = 90
_LONGEST_NUMBER = 12


@dataclass(frozen=True, eq=False)
class _Side:
    """The upper or the lower row of each pair."""

    labels: Sequence[str]
    cells: pd.DataFrame
    decimal: str


def of_table(work: Workspace, found: NearPairs, some: Ints, cut: float) -> None:
    sides = _own_side(work, found.own[some]), _own_side(work, found.rows[some])
    _show(work, *sides, _verdicts(found, some, cut), _line(found, some, cut))


def of_file(
    work: Workspace, found: MatchedFile, some: Ints, cut: float, with_line: bool = True
) -> None:
    own, theirs = paired_cells(found, work.data, some)
    upper = _Side([f"File {row + 1:,}" for row in some], own, found.file.decimal)
    lower = _Side(
        [f"Table {row + 1:,}" for row in found.rows[some]], theirs, work.data.table.decimal
    )
    leads = (f"<small>leads by {lead:.0%}</small>" for lead in found.lead[some])
    verdicts = [
        "Nothing alike" if is_blank else verdict + lead
        for verdict, lead, is_blank in zip(
            _verdicts(found, some, cut), leads, found.is_blank[some], strict=True
        )
    ]
    _show(work, upper, lower, verdicts, _line(found, some, cut) if with_line else None)


def of_groups(work: Workspace, groups: list[Ints]) -> None:
    """Each group's rows under its first."""

    def page(some: range) -> None:
        firsts, others, sizes = [], [], []
        for group in (groups[at] for at in some):
            for place, row in enumerate(group[1:_ROWS_A_GROUP]):
                firsts.append(group[0])
                others.append(row)
                sizes.append("" if place else counted(len(group), "row"))
        _show(work, _own_side(work, np.array(firsts)), _own_side(work, np.array(others)), sizes)

    rows.paged(len(groups), "groups", page)
    if len(groups[0]) > _ROWS_A_GROUP:
        notes(f"A group shows {_ROWS_A_GROUP} rows at most, and the download has all.")


def _own_side(work: Workspace, positions: Ints) -> _Side:
    labels, table = work.data.X.index[positions], work.data.table
    return _Side([f"Row {at + 1:,}" for at in labels], table.written.loc[labels], table.decimal)


def _verdicts(found: Pairs, some: Ints, cut: float) -> list[str]:
    return [
        f'<b class="{"match" if is_match else "none"}">{sentences.percent(likeness)} alike</b>'
        for likeness, is_match in zip(found.likeness[some], found.is_match(cut)[some], strict=True)
    ]


def _line(found: Pairs, some: Ints, cut: float) -> int:
    return int(found.is_match(cut)[some].sum())


def _show(
    work: Workspace, upper: _Side, lower: _Side, verdicts: list[str], line: int | None = None
) -> None:
    """`verdicts` are HTML, and a pair with none goes on under the upper row of the one before.
    The cut is drawn after `line` pairs."""
    differs, series = differing_cells(upper.cells, lower.cells), curves.series_in(work)
    if series is not None and not set(series.names) <= set(differs):
        series = None
    # The name, then the features that differ most often, so that the marks need no scrolling.
    named, counts = compute.names(work).columns[:1], differs.sum()
    names = [name for name in differs if series is None or name not in series.names]
    names.sort(key=lambda name: (name not in named, name not in work.data.X, -counts[name]))
    names = names[:_MOST_COLUMNS]

    def lines(side: _Side, other: _Side) -> list[str]:
        columns = [[f"<td><small>{label}</small></td>" for label in side.labels]]
        if series is not None:
            drawn = series.of(Table(side.cells.reset_index(drop=True), decimal=side.decimal))
            columns.append(
                [f"<td>{curves.sparkline(c, 'Its series', width=90)}</td>" for c in drawn]
            )
        for name in names:
            is_number = work.data.table.frame[name].dtype.kind in "iuf"
            own = side.cells[name]
            if name in work.data.X:
                own = [rounded(work, name, str(cell)) for cell in own]
            cells = zip(own, other.cells[name], differs[name], strict=True)
            columns.append([_cell(*each, is_number) for each in cells])
        return ["".join(cells) for cells in zip(*columns, strict=True)]

    headings = ["", "", *([] if series is None else ["Series"]), *names]
    body = [
        f'<tr class="first"><td rowspan="2">{verdict}</td>{first}</tr><tr>{second}</tr>'
        if verdict
        else f"<tr><td></td>{second}</tr>"
        for verdict, first, second in zip(
            verdicts, lines(upper, lower), lines(lower, upper), strict=True
        )
    ]
    if line is not None:
        said = "The cut: pairs below it don't match"
        body.insert(line, f'<tr class="cut"><td colspan="{len(headings)}">{said}</td></tr>')
    head = "".join(f"<th>{escape(shortened(name, 20))}</th>" for name in headings)
    st.html(
        '<div class="pairs" tabindex="0" aria-label="Pairs of rows, with what differs marked">'
        f"<table><tr>{head}</tr>{''.join(body)}</table></div>"
    )


def _cell(own: str, other: str, differs: bool, is_number: bool) -> str:
    own, other = (
        shortened(c, _LONGEST_NUMBER if is_number else _LONGEST_CELL) for c in (own, other)
    )
    if not differs:
        return f"<td>{escape(own)}</td>"
    return f'<td class="differs">{escape(own) if is_number else marked_letters(own, other)}</td>'
