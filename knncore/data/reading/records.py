"""Split text into records, forgiving the quotes that people leave in free text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from knncore.data.reading.grid import Record
from knncore.errors import KNNError

SPACES = " "
"""As a separator: any run of spaces and tabs."""
GUTTERS = "  "
"""As a separator: a tab, or two spaces or more, so that a cell may hold single spaces."""

LOOKS_NUMERIC = re.compile(r"\s*[-+$€£]?(?:\d[\d.,]*\d|\.?\d+)\.?(?:[eE][-+]?\d+)?%?\s*")
_WORD = re.compile(r'"((?:[^"]|"")*+)"(?![^ \t])|\'([^\']*+)\'(?![^ \t])|([^ \t]+)')
_GUTTER = re.compile(r"[ \t]{2,}|\t")
_LONGEST_LINE = 2**23


def records(text: str, separator: str, width: int | None = None) -> Iterator[Record]:
    """Every record that is not a blank line. A known `width` settles doubtful quotes."""
    start, line = 0, 1
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        if end - start > _LONGEST_LINE:
            raise KNNError(
                f"Line {line:,} has {end - start:,} characters, and the limit is "
                f"{_LONGEST_LINE:,}. Save the table with one row a line."
            )
        written = text[start:end]
        breaks = 1
        if written and not written.isspace():
            cells = _split(written, separator, width)
            if (
                '"' in written
                and separator not in (SPACES, GUTTERS)
                and _ends_open(written, separator)
            ):
                whole = _patterns(separator)[0].match(text, start)
                if whole and whole.end() > end:
                    joined = _split(whole[0], separator, width)
                    if not _are_rows(whole[0], len(joined), separator, width):
                        cells, end, breaks = joined, whole.end(), whole[0].count("\n") + 1
            yield line, cells
        start, line = end + 1, line + breaks


def _ends_open(written: str, separator: str) -> bool:
    before, quote, _ = written.replace('""', "").rpartition('"')
    return bool(quote) and before.rstrip(" ")[-1:] in ("", separator)


@lru_cache(maxsize=16)
def _patterns(separator: str) -> tuple[re.Pattern[str], ...]:
    """A whole record; then a cell with doubled, backslashed and bare quotes inside its quotes."""
    mark = re.escape(separator)
    doubled, bare = r'(?:[^"]++|"")*+', rf"[^{mark}\n]*+"
    cell = rf'(?> *+"{doubled}" *+(?=[{mark}\n]|\Z)|{bare})'
    insides = (doubled, r'(?:[^"\\]++|\\.)*+', r"[^\n]{0,5000}?")
    return (
        re.compile(rf"{cell}(?:{mark}{cell})*+"),
        *(re.compile(rf'(?: *+"({inside})" *+|({bare})){mark}') for inside in insides),
    )


def _split(written: str, separator: str, width: int | None) -> list[str]:
    if separator == SPACES:
        return ["".join(parts).replace('""', '"') for parts in _WORD.findall(written)]
    if separator == GUTTERS:
        return [cell.strip('"') for cell in _GUTTER.split(written.strip())]
    if '"' not in written:
        return written.split(separator)
    _, doubled, backslashed, bare = _patterns(separator)

    def by(pattern: re.Pattern[str], quote: str) -> list[str]:
        found = pattern.findall(written + separator)
        return [inside.replace(quote, '"') or plain for inside, plain in found]

    cells = by(doubled, '""')
    if '\\"' in written and any(cell.startswith('"') for cell in cells):
        other = by(backslashed, '\\"')
        if width in (None, len(other)) and not any(cell.startswith('"') for cell in other):
            return other
    if width is not None and 0 < abs(len(cells) - width) < 100:
        for other in (by(bare, '""'), written.split(separator)):
            # Splitting inside sound quotes would only disguise a short row.
            if len(other) == width and any('"' in cell for cell in cells):
                return other
    return cells


def _are_rows(written: str, joined_width: int, separator: str, width: int | None) -> bool:
    """Whether lines between two quotes are rows of their own, and the quotes only strays."""
    lines = [line for line in written.split("\n") if line.strip()]
    if any(
        line.count(separator) < max(min(joined_width, width or joined_width) - 1, 1)
        for line in lines
    ):
        return False
    rows = [_split(line, separator, width) for line in lines]
    own_width = len(rows[0])
    if own_width < max(joined_width, 2) or any(len(row) != own_width for row in rows):
        return False
    if width is not None and joined_width != width:
        return own_width == width
    numbers = {tuple(bool(LOOKS_NUMERIC.fullmatch(cell)) for cell in row) for row in rows}
    if len(numbers) == 1 and any(*numbers):
        return True
    # In prose, a space follows a comma, and there are no tabs.
    return separator == "\t" or (len(rows) > 2 and f"{separator} " not in written)
