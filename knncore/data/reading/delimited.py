"""CSV and its relatives, as a grid of strings."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from knncore.data.reading.body import COMMENT, read_body
from knncore.data.reading.grid import Grid, Record, check_size, no_rows
from knncore.data.reading.records import GUTTERS, LOOKS_NUMERIC, records
from knncore.data.reading.separators import (
    NO_SEPARATOR,
    SEPARATOR_NAMES,
    guess_separator,
    head,
    usual_width,
)
from knncore.data.wording import places, quoted
from knncore.errors import KNNError

_DECLARED = re.compile(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', re.IGNORECASE)
_LINE_IN_QUOTES = re.compile(r'^"((?:[^"\n]|"")*+)"$', re.MULTILINE)


def read_delimited(text: str, separator: str | None, header: bool | None) -> tuple[Grid, str]:
    """The cells of a text, and the separator that was used."""
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    notes = []
    if _LINE_IN_QUOTES.match(text) and (inner := _unquoted(text)):
        text = inner
        notes.append("Took off the quotes around whole lines.")
    separator = "\t" if separator == r"\t" else separator or guess_separator(text)
    if separator != GUTTERS and (len(separator) != 1 or separator in '"\n\r\\'):
        raise KNNError(f"The separator is {separator!r}. Give one character, such as ; or a tab.")
    sample = head(text, separator)
    if not sample:
        raise no_rows()
    width = _width(sample)
    check_size(0, width)
    first = next(line for line, cells in sample if len(cells) == width)
    start = _line_start(text, first)
    above = list(records(text[:start], separator))
    names = _uneven_header(above, sample, width, header)

    if separator != NO_SEPARATOR:
        notes.append(f"Columns are separated by {SEPARATOR_NAMES.get(separator, repr(separator))}.")
    if titles := above[: -1 if names else None]:
        notes.append(
            f"Skipped {places('line', [line for line, _ in titles])} above the table: "
            f"{quoted(' '.join(titles[0][1]))}."
        )
    grid = read_body(text[start:], separator, width, first)
    if names:
        top = Grid.of([names], width)
        cells, lines = pa.concat_tables([top.cells, grid.cells]), np.append(top.lines, grid.lines)
        grid = replace(grid, cells=cells, lines=lines)
    if "'" in text:
        grid = grid.unescaped()
    return replace(grid, notes=notes + grid.notes), separator


def _unquoted(text: str) -> str | None:
    """The table in a file that a spreadsheet opened as one column, and saved that way."""
    if guess_separator(text) != NO_SEPARATOR:
        return None
    inner = _LINE_IN_QUOTES.sub(lambda line: line[1].replace('""', '"'), text)
    separator = guess_separator(inner)
    widths = {len(cells) for _, cells in head(inner, separator)}
    return inner if separator in ",;\t" and len(widths) == 1 and min(widths) > 2 else None


def _has_number(cells: list[str]) -> bool:
    return any(LOOKS_NUMERIC.fullmatch(cell) for cell in cells)


def _width(sample: list[Record]) -> int:
    """The usual width, or the header's if most rows leave off their last, empty cells."""
    width = usual_width(sample)
    first = next(place for place, (_, cells) in enumerate(sample) if len(cells) == width)
    for place, (_, cells) in enumerate(sample[:first]):
        if len(cells) > width and not _has_number(cells):
            again = any(len(other) == len(cells) for _, other in sample[place + 1 :])
            if again or (place == first - 1 and _has_number(sample[first][1])):
                return len(cells)
    return width


def _line_start(text: str, line: int) -> int:
    start = 0
    for _ in range(line - 1):
        start = text.index("\n", start) + 1
    return start


def _uneven_header(
    above: list[Record], sample: list[Record], width: int, header: bool | None
) -> Record | None:
    """The line above the first full one, made as wide as the rows, if it holds their names."""
    if not above or header is False:
        return None
    line, names = above[-1]
    rows = [cells for _, cells in sample if len(cells) == width]
    if names[0] == "#" and len(names) == width + 1 and _has_number(rows[0]):
        return line, names[1:]
    if names[0].startswith("#") and len(names) == width:
        return (line, [names[0].lstrip("# "), *names[1:]]) if _has_number(rows[0]) else None
    if COMMENT.match(names[0]) or _has_number(names) or not 1 < len(names) < width:
        return None
    if not any(cell.strip() for row in rows for cell in row[len(names) :]):
        return line, names + [""] * (width - len(names))
    if not _has_number(rows[0]) or (line + 1, rows[0]) not in sample:
        return None
    # R writes no name over its row names.
    if len(names) == width - 1 and len({row[0] for row in rows}) == len(rows):
        return line, ["", *names]
    if header:
        return None
    raise KNNError(
        f"Line {line:,} names {len(names)} columns, but the rows under it have {width} cells. "
        "Name every column, and put quotes around cells that hold the separator. "
        "If that line is a title, say whether the file has a header."
    )
