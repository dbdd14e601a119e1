"""The rows of a delimited text. Arrow parses what is regular, and `records` the rest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knncore.data.numbers import matches
from knncore.data.reading.grid import Grid, Record, check_size, string_schema
from knncore.data.reading.records import GUTTERS, LOOKS_NUMERIC, SPACES, records
from knncore.data.wording import counted, places, quoted
from knncore.errors import KNNError
from knncore.limits import MAX_CELLS, MAX_ROWS

COMMENT = re.compile(r"#|//|```|[-=+|:]{3,}$")
_FOOTNOTE = re.compile(r"(?:sources?|notes?):", re.IGNORECASE)
_MOST_ODD_LINES = 1_000
_MOST_EMPTY_CELLS = 100_000


def read_body(text: str, separator: str, width: int, first: int) -> Grid:
    """The grid of a text that starts on line `first` of its file, with a record of full width."""
    notes = []
    if not text[-_MOST_EMPTY_CELLS:].strip(separator + "\n"):
        # Spreadsheets can write a million empty rows, which must not count towards the limits.
        end = text.find("\n", len(text.rstrip(separator + "\n"))) + 1 or len(text)
        text = text[:end]
        notes.append("Skipped the empty rows at the end.")
    if text.endswith("\n\n"):
        text = text.rstrip("\n")
    body = _Body(separator, width, first)
    grid = body.read_regular(text) or Grid.of(body.even(records(text, separator, width)), width)
    if body.comments:
        notes.append(f"Skipped comments or rules on {places('line', body.comments)}.")
    if body.broken:
        notes.append(f"A quoted cell runs over several lines from {places('line', body.broken)}.")
    return replace(grid, notes=notes, short_lines=body.short)


@dataclass
class _Body:
    separator: str
    width: int
    first: int
    comments: list[int] = field(default_factory=list)
    short: list[int] = field(default_factory=list)
    broken: list[int] = field(default_factory=list)

    def read_regular(self, text: str) -> Grid | None:
        """Arrow's quick parse, where it must agree with `records`: sound quotes, few odd lines."""
        if self.separator == GUTTERS or not self.separator.isascii():
            return None
        if self.separator == SPACES:
            written, text = text, _single_spaced(text)
            if "'" in text or ('"' in text and text != written):
                return None
        data = pa.array([text], pa.large_string())
        mark = f"\\x{ord(self.separator):02x}"
        one_line, any_lines = (
            rf"^{cell}(?:[\n{mark}]{cell})*$"
            for cell in (rf'(?:"(?:[^"{banned}]|"")*"|[^"\n{mark}]*)' for banned in ("\n", ""))
        )
        if '"' in text and not matches(data, one_line)[0]:
            is_sound = self.separator != SPACES and matches(data, any_lines)[0]
            return self._read_broken(text, data.buffers()[2]) if is_sound else None
        check_size(text.count("\n"), self.width)
        odd: dict[int, str] = {}
        # Only on one thread does Arrow know the numbers of the lines that it sets aside.
        for aside in (None, odd):
            if (cells := self._parse(data.buffers()[2], aside)) is not None:
                return self._with_odd_lines(cells, odd)
        return None

    def _read_broken(self, text: str, data: pa.Buffer) -> Grid | None:
        """Rows with line breaks inside quotes, unless those could be strays around whole rows."""
        # Lines outnumber rows here, so only `records` can tell when a limit is really passed.
        if text.count("\n") > min(MAX_ROWS, MAX_CELLS // self.width):
            return None
        if (cells := self._parse(data, None, broken=True)) is None:
            return None
        breaks = np.zeros(len(cells), np.int64)
        for column in cells.columns:
            if (counts := pc.count_substring(column, "\n").fill_null(0).to_numpy()).any():
                marks = pc.count_substring(column.filter(counts > 0), self.separator)
                if pc.max(marks).as_py() >= self.width - 1:
                    return None
                breaks += counts
        lines = self.first + np.arange(len(cells)) + np.cumsum(breaks) - breaks
        self.broken = lines[breaks > 0].tolist()
        return Grid(cells, lines)

    def _parse(
        self, data: pa.Buffer, aside: dict[int, str] | None, broken: bool = False
    ) -> pa.Table | None:
        def set_aside(row: csv.InvalidRow) -> str:
            assert aside is not None
            aside[row.number] = row.text
            return "skip" if len(aside) < _MOST_ODD_LINES else "error"

        schema = string_schema(self.width)
        reading = csv.ReadOptions(
            column_names=schema.names,
            block_size=max(2**21, 4096 * self.width),
            use_threads=aside is None,
        )
        parsing = csv.ParseOptions(
            delimiter=self.separator,
            ignore_empty_lines=False,
            newlines_in_values=broken,
            invalid_row_handler=None if aside is None else set_aside,
        )
        converting = csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True, check_utf8=False
        )
        try:
            return csv.read_csv(data, reading, parsing, converting)
        except pa.ArrowInvalid:
            return None

    def _with_odd_lines(self, cells: pa.Table, odd: dict[int, str]) -> Grid:
        lines = np.delete(np.arange(len(cells) + len(odd)), [n - 1 for n in odd]) + self.first
        found = (
            (line, split)
            for line, written in odd.items()
            for _, split in records(written, self.separator, self.width)
        )
        mended = Grid.of(self.even(found), self.width)
        if not len(mended.lines):
            return Grid(cells, lines)
        lines = np.append(lines, mended.lines)
        order = np.argsort(lines, kind="stable")
        return Grid(pa.concat_tables([cells, mended.cells]).take(order), lines[order])

    def even(self, found: Iterable[Record]) -> Iterator[Record]:
        """Records of the full width. Short ones are filled up, and long ones refused."""
        for line, cells in found:
            line += self.first - 1
            if len(cells) != self.width:
                is_comment = COMMENT.match(cells[0]) and (not cells[1:] or cells[0][1:2] in "# ")
                is_ragged = self._is_ragged(cells)
                if is_comment or (is_ragged and _FOOTNOTE.match(cells[0])):
                    self.comments.append(line)
                    continue
                if is_ragged:
                    raise self._refusal(line, cells)
                if len(cells) < self.width:
                    self.short.append(line)
                cells = (cells + [""] * self.width)[: self.width]
            if "\n" in "".join(cells):
                self.broken.append(line)
            yield line, cells

    def _is_ragged(self, cells: list[str]) -> bool:
        if len(cells) > self.width:
            return any(cell.strip() for cell in cells[self.width :])
        # Between spaces an empty cell leaves no trace, so any of them may be the missing one.
        is_row = len(cells) > 1 or bool(LOOKS_NUMERIC.fullmatch(cells[0]))
        return is_row and self.separator in (SPACES, GUTTERS)

    def _refusal(self, line: int, cells: list[str]) -> KNNError:
        remedy = "Put double quotes around a cell that holds the separator"
        if len(cells) < self.width:
            remedy = "Write NA for a missing value"
        return KNNError(
            f"Line {line:,} has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(self.width, 'column')}: {quoted(' | '.join(cells[:30]))}. "
            f"{remedy}, or set the separator."
        )


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
