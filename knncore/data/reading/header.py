"""Finds the header row among titles, units and the first rows of data."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from knncore.arrays import Floats, Ints
from knncore.data.dates import DATE
from knncore.data.numbers import NUMBER, matches, parse_numbers
from knncore.data.table import MISSING_IN_NUMBERS

_MISSING, _WORD, _NUMBER, _DATE = range(4)
_MOST_ROWS_ABOVE = 50
_NO_LABEL = re.compile(r"[-–=:]*|[(\[].*[)\]]")


class Head:
    """The first rows of a grid, each compared with what its columns hold further down."""

    def __init__(self, rows: list[list[str]], lines: Ints) -> None:
        self.rows = rows
        self.after_blank = np.flatnonzero(np.diff(lines[:10]) > 1) + 1
        types = _cell_types(rows)
        self.filled = np.array([sum(map(bool, row)) for row in rows])
        body = slice(len(rows) // 2, None)
        self.usual_fill = float(np.median(self.filled[body]))

        present = (types[body] != _MISSING).sum(axis=0)
        usual = np.full(types.shape[1], _WORD)
        for kind in (_NUMBER, _DATE):
            count = (types[body] == kind).sum(axis=0)
            usual[count >= np.maximum(0.75 * present, 1)] = kind
        self.typed = usual != _WORD
        """Which columns hold numbers or dates."""
        self.values = ((types == usual) & self.typed).sum(axis=1)
        """For each row, how many cells of those columns are what they should be."""
        self.words = ((types != usual) & (types != _MISSING) & self.typed).sum(axis=1)
        """And how many are something else."""

    def find(self, header: bool | None) -> tuple[int | None, int]:
        """The row of column names, if there is one, and the first row of data."""
        last = min(len(self.rows) - 1, _MOST_ROWS_ABOVE)
        top = 0 if header is False else self._after_details()
        first = next((row for row in range(top, last) if not self._is_heading(row)), last)
        if header is False:
            return None, self._after_titles(first)
        first += first < last and self._is_over_names(first)
        candidates = [
            row
            for row in range(top, first)
            if self.words[row] > self.values[row] and self.filled[row] >= self.usual_fill / 2
        ]
        names = max(candidates, key=self._header_score, default=None)
        outdoes = (
            names is None
            or (
                self.filled[first] > self.filled[names]
                # pandas and R write no name over their row numbers.
                and not (all(self.rows[names][1:]) and self.rows[first][0].isdigit())
            )
        )
        if outdoes and (self._is_names(first, names is None) or (header and names is None)):
            names = first
        if names is None:
            return None, self._after_titles(first)
        start = names + 1
        while start < min(last, names + 4) and self._is_units(start):
            start += 1
        return names, start

    def _after_details(self) -> int:
        """Where column names follow an empty line, with only an export's details above it."""
        for row in self.after_blank[::-1]:
            is_names = (
                self.words[row] > self.values[row] == 0 and self.filled[row] >= self.usual_fill
            )
            if is_names and not (self.values[:row] > self.words[:row]).any():
                return int(row)
        return 0

    def _is_heading(self, row: int) -> bool:
        sparse = self.filled[row] < self.usual_fill and self.filled[row] <= self.usual_fill / 2
        return bool(sparse or self._is_remark(row) or self.words[row] > self.values[row])

    def _is_over_names(self, row: int) -> bool:
        """Whether a row groups the names of a table of labels, with some merged down into them."""
        upper, lower = self.rows[row : row + 2]
        is_merged = any(a == b for a, b in zip(upper, lower, strict=True))
        below = {cell for other in self.rows[row + 2 :] for cell in other}
        are_names = all(lower) and not below.intersection(lower)
        return is_merged and not all(upper) and are_names and not self.typed.any()

    def _is_remark(self, row: int) -> bool:
        return self.rows[row][0].startswith("# ") or self.rows[row][0].endswith(":")

    def _after_titles(self, first: int) -> int:
        def is_title(row: int) -> bool:
            alone = self.filled[row] == 1 < self.usual_fill and not self.values[row]
            return bool(alone or self._is_remark(row))

        return next((row for row in range(first) if not is_title(row)), first)

    def _header_score(self, row: int) -> tuple[bool, int]:
        names = sum(not _NO_LABEL.fullmatch(cell) for cell in self.rows[row])
        return not self._is_remark(row) or self.filled[row] > 2, names

    def _is_names(self, row: int, is_only_candidate: bool) -> bool:
        """Whether a row that could be data holds names all the same."""
        if self.values[row]:
            return self._is_numbered(row)
        if self.words[row]:
            return True
        # Labels come up again in their column. Names don't.
        cells = self.rows[row]
        below = [other for other in self.rows[row + 1 :] if other != cells]
        again = Counter(
            any(other[place] == cell for other in below) for place, cell in enumerate(cells) if cell
        )
        return is_only_candidate and again[True] < again[False]

    def _is_numbered(self, row: int) -> bool:
        """Whether a row's numbers name columns: years, wavelengths, or 0, 1, 2."""
        further = np.flatnonzero(self.values[row + 1 :])
        if not len(further):
            return False
        ours, below = self._numbers(row), self._numbers(row + 1 + further[0])
        if not len(ours) or (ours[1:] <= ours[:-1]).any():
            return False
        if self.words[row] and (len(ours) > 4 or (ours % 1 == 0).all()):
            return bool(self.words[row + 1 :].sum() == 0)
        if _are_years(ours):
            return len(ours) > 1 and not _are_years(below)
        from_zero = ours[0] == 0 and (ours % 1 == 0).all()
        counts = len(ours) >= 5 or (from_zero and (len(ours) >= 3 or (below % 1 > 0).any()))
        return bool(counts and _steps_evenly(ours) and not _steps_evenly(below, len(ours) > 2))

    def _numbers(self, row: int) -> Floats:
        values = parse_numbers(pa.array(self.rows[row]).filter(self.typed), ".")
        return values[np.isfinite(values)]

    def _is_units(self, row: int) -> bool:
        cells = self.rows[row]
        if all(re.fullmatch(r"[-=:+]{3,}|", cell) for cell in cells):
            return True
        if self.values[row]:
            return False
        # A second line of names fills in where a name above spans several columns.
        fills_in = any(
            cell and not name for name, cell in zip(self.rows[row - 1][1:], cells[1:], strict=True)
        )
        if fills_in and self.typed.sum() > 1 and not self.values[row - 1] and not cells[0]:
            return True
        if not self.words[row]:
            return self.typed.sum() > 1 and all(_NO_LABEL.fullmatch(cell) for cell in cells)
        labels = [cell for cell, typed in zip(cells, self.typed, strict=True) if not typed]
        if all(_NO_LABEL.fullmatch(cell) for cell in labels):
            return True
        # Stray words in a real row come with labels that other rows have too.
        below = {cell for other in self.rows[row + 1 :] for cell in other if cell}
        return bool(self.words[row] > 1) and not below.intersection(labels)


def _cell_types(rows: list[list[str]]) -> Ints:
    cells = [cell for row in rows for cell in row]
    flat = pa.array(cells, pa.large_string())
    numeric = matches(flat, NUMBER["."]) | matches(flat, NUMBER[","])
    types = np.where(numeric | matches(flat, "^(?i:[+-]?inf(?:inity)?)$"), _NUMBER, _WORD)
    for place in np.flatnonzero(types == _WORD):
        if cells[place].lower() in MISSING_IN_NUMBERS:
            types[place] = _MISSING
        elif DATE.fullmatch(cells[place]):
            types[place] = _DATE
    return types.reshape(len(rows), -1)


def _are_years(values: Floats) -> bool:
    return bool(((values >= 1800) & (values <= 2100) & (values % 1 == 0)).all())


def _steps_evenly(values: Floats, telling: bool = True) -> bool:
    return telling and len(set(np.diff(values).round(9))) == 1 and values[1] > values[0]
