"""CSV and its relatives, as a grid. Arrow parses what is regular, and Python the rest."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knncore.data.numbers import matches
from knncore.data.reading.grid import Grid, Record, string_schema
from knncore.data.reading.refusals import check_size, no_rows
from knncore.data.wording import counted, places, quoted
from knncore.errors import KNNError
from knncore.limits import MAX_CELLS, MAX_ROWS

_SPACES = " "
"""As a separator: any run of spaces and tabs."""
_WIDE_SPACES = "  "
"""As a separator: a tab, or two spaces or more, so that a cell may hold single spaces."""
_NO_SEPARATOR = "\x1f"
# Of separators that fit equally well, the first is the least likely to be part of a cell.
_SEPARATOR_NAMES = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "vertical bars",
    ",": "commas",
    _SPACES: "spaces",
    _WIDE_SPACES: "runs of spaces",
}

_ANY_SEPARATOR = re.compile(r"[,;|\t]")
_COMMENT_LINE = re.compile(r"#(?:\s|#|$)|```")
_DECLARED = re.compile(r'"?sep=([^"\n])"?[,;\t]*(?=\n)', re.IGNORECASE)
_LINE_IN_QUOTES = re.compile(r'^"((?:[^"\n]|"")*+)"$', re.MULTILINE)
_NUMERIC = re.compile(r"\s*[-+$€£]?(?:\d[\d.,]*\d|\.?\d+)\.?(?:[eE][-+]?\d+)?%?\s*")
_WORD = re.compile(r'"((?:[^"]|"")*+)"(?![^ \t])|\'([^\']*+)\'(?![^ \t])|([^ \t]+)')
_WIDE_SPACE = re.compile(r"[ \t]{2,}|\t")
_LONGEST_LINE = 2**23
_COMMENT = re.compile(r"#|//|```|[-=+|:]{3,}$")
_FOOTNOTE = re.compile(r"(?:sources?|notes?):", re.IGNORECASE)
_MOST_IRREGULAR_LINES = 1_000
_MOST_EMPTY_CELLS = 100_000


def read_delimited(
    text: str, separator: str | None, header: bool | None
) -> tuple[Grid, str | None]:
    """The cells of a text, and the character between them, if there is one."""
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    notes = []
    if _LINE_IN_QUOTES.match(text) and (inner := _unquoted(text)):
        text = inner
        notes.append("Took off the quotes around whole lines.")
    separator = "\t" if separator == r"\t" else separator or _guess_separator(text)
    if separator != _WIDE_SPACES and (len(separator) != 1 or separator in '"\n\r\\'):
        raise KNNError(f"The separator is {separator!r}. Give one character, such as ; or a tab.")
    sample = _first_records(text, separator)
    if not sample:
        raise no_rows()
    width = _width(sample)
    check_size(0, width)
    first = next(line for line, cells in sample if len(cells) == width)
    start = 0
    for _ in range(first - 1):
        start = text.index("\n", start) + 1
    above = list(_records(text[:start], separator))
    names = _uneven_header(above, sample, width, header)

    if separator != _NO_SEPARATOR:
        notes.append(
            f"Columns are separated by {_SEPARATOR_NAMES.get(separator, repr(separator))}."
        )
    if titles := above[: -1 if names else None]:
        notes.append(
            f"Skipped {places('line', [line for line, _ in titles])} above the table: "
            f"{quoted(' '.join(titles[0][1]))}."
        )
    grid = _read_rows(text[start:], separator, width, first)
    if names:
        top = Grid.of([names], width)
        cells, lines = pa.concat_tables([top.cells, grid.cells]), np.append(top.lines, grid.lines)
        grid = replace(grid, cells=cells, lines=lines)
    if "'" in text:
        grid = grid.unescaped()
    is_character = separator not in (_SPACES, _WIDE_SPACES, _NO_SEPARATOR)
    return replace(grid, notes=notes + grid.notes), separator if is_character else None


def _unquoted(text: str) -> str | None:
    """The table in a file that a spreadsheet opened as one column, and saved that way."""
    if _guess_separator(text) != _NO_SEPARATOR:
        return None
    inner = _LINE_IN_QUOTES.sub(lambda line: line[1].replace('""', '"'), text)
    separator = _guess_separator(inner)
    widths = {len(cells) for _, cells in _first_records(inner, separator)}
    return inner if separator in ",;\t" and len(widths) == 1 and min(widths) > 2 else None


def _has_number(cells: list[str]) -> bool:
    return any(_NUMERIC.fullmatch(cell) for cell in cells)


def _width(sample: list[Record]) -> int:
    """The usual width, or the header's if most rows leave off their last, empty cells."""
    width = _usual_width(sample)
    first = next(place for place, (_, cells) in enumerate(sample) if len(cells) == width)
    for place, (_, cells) in enumerate(sample[:first]):
        if len(cells) > width and not _has_number(cells):
            again = any(len(other) == len(cells) for _, other in sample[place + 1 :])
            if again or (place == first - 1 and _has_number(sample[first][1])):
                return len(cells)
    return width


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
    if _COMMENT.match(names[0]) or _has_number(names) or not 1 < len(names) < width:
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


def _first_records(text: str, separator: str) -> list[Record]:
    """The first records, without comments."""
    start = text[: text.find("\n", 2**17) + 1 or None]
    found = _records(start, separator)
    # A lone "#" is the name of a column of row numbers, unless spaces split it from its remark.
    kept = (
        (line, cells)
        for line, cells in found
        if not _COMMENT_LINE.match(cells[0])
        or (cells[0] == "#" and cells[1:] and separator != _SPACES)
    )
    return list(islice(kept, 120))


def _usual_width(sample: list[Record]) -> int:
    """The commonest number of cells in a record that is split at all."""
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    return max(widths, key=widths.__getitem__, default=1)


def _guess_separator(text: str) -> str:
    """The separator that gives the most regular table, or _NO_SEPARATOR for a single column."""
    # Tabs of uneven number align columns just as spaces do.
    start = text[: 2**17].replace("\t", "\t ")
    fits = {
        mark: _separator_score(_first_records(text, mark), mark)
        for mark in _SEPARATOR_NAMES
        if mark in start
    }
    best = max(fits, key=fits.__getitem__, default=_NO_SEPARATOR)
    return best if fits.get(best, 0) > 0 else _NO_SEPARATOR


def _separator_score(sample: list[Record], separator: str) -> float:
    """About the share of lines with the usual width, and more where cells are numbers."""
    width = _usual_width(sample)
    by_spaces = separator in (_SPACES, _WIDE_SPACES)
    if width == 1 or _is_one_column(sample, separator):
        return 0
    # Lines with no separator of any kind are titles, which don't count against this one.
    titles = next(
        n for n, (_, row) in enumerate(sample) if row[1:] or _ANY_SEPARATOR.search(row[0])
    )
    penalty = 0.05 if titles and separator != "\t" else 0
    sample = sample[titles:]
    rows = [cells for _, cells in sample if len(cells) == width]
    starts_full = len(sample[0][1]) == width
    cells = [cell for row in rows[:20] for cell in row[:50]]
    words = [cell for cell in cells if not _NUMERIC.fullmatch(cell)]
    numbers = 1 - len(words) / len(cells)
    regular = len(rows) / len(sample)
    if by_spaces and (regular < 0.6 or not (numbers or (starts_full and regular == 1))):
        return 0
    splits_few = sum(len(row) > 1 for _, row in sample) < max(len(sample) / 2, 2)
    if (splits_few and (titles or not starts_full)) or (by_spaces and titles and not numbers):
        return 0
    unsplit = sum(bool(re.search("[,;|]", word)) for word in words) / len(cells) if by_spaces else 0
    return round(
        regular + 0.25 * starts_full + 0.2 * numbers * regular - 0.6 * unsplit - penalty, 6
    )


def _is_one_column(sample: list[Record], separator: str) -> bool:
    """Whether the commas under a single name are inside numbers or sentences."""
    if separator != "," or len(sample[0][1]) > 1:
        return False
    lines = [",".join(cells) for _, cells in sample[1:]]
    if all(re.fullmatch(r"-?[\d.]+(?:,\d+)?", line) for line in lines):
        return True
    irregular = len({len(cells) for _, cells in sample[len(sample) // 2 :]}) > 1
    return irregular and not any(re.search(r",\S|, [-\d.]+(?:,|$)", line) for line in lines)


def _read_rows(text: str, separator: str, width: int, first: int) -> Grid:
    """The grid of a text that starts on line `first` of its file, with a record of full width."""
    notes = []
    if not text[-_MOST_EMPTY_CELLS:].strip(separator + "\n"):
        # Spreadsheets can write a million empty rows, which must not count towards the limits.
        end = text.find("\n", len(text.rstrip(separator + "\n"))) + 1 or len(text)
        text = text[:end]
        notes.append("Skipped the empty rows at the end.")
    if text.endswith("\n\n"):
        text = text.rstrip("\n")
    parser = _RowParser(separator, width, first)
    grid = parser.read_regular(text) or Grid.of(
        parser.full_width(_records(text, separator, width)), width
    )
    if parser.comments:
        notes.append(f"Skipped comments or rules on {places('line', parser.comments)}.")
    if parser.multiline:
        notes.append(
            f"A quoted cell runs over several lines from {places('line', parser.multiline)}."
        )
    return replace(grid, notes=notes, short_lines=parser.short)


@dataclass
class _RowParser:
    """Parses rows from line `first` on, and lists the lines that need a note."""

    separator: str
    width: int
    first: int
    comments: list[int] = field(default_factory=list)
    short: list[int] = field(default_factory=list)
    multiline: list[int] = field(default_factory=list)

    def read_regular(self, text: str) -> Grid | None:
        """Arrow's fast parse, or None if it might differ from that of `_records`."""
        if self.separator == _WIDE_SPACES or not self.separator.isascii():
            return None
        if self.separator == _SPACES:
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
            is_sound = self.separator != _SPACES and matches(data, any_lines)[0]
            return self._read_multiline(text, data.buffers()[2]) if is_sound else None
        check_size(text.count("\n"), self.width)
        irregular: dict[int, str] = {}
        # Only on one thread does Arrow know the numbers of the lines that it skips.
        for skipped in (None, irregular):
            if (cells := self._parse(data.buffers()[2], skipped)) is not None:
                return self._with_irregular_lines(cells, irregular)
        return None

    def _read_multiline(self, text: str, data: pa.Buffer) -> Grid | None:
        """Rows with line breaks inside quotes, unless stray quotes could enclose whole rows."""
        # Lines outnumber rows here, so only `_records` can tell when a limit is really passed.
        if text.count("\n") > min(MAX_ROWS, MAX_CELLS // self.width):
            return None
        if (cells := self._parse(data, None, multiline=True)) is None:
            return None
        breaks = np.zeros(len(cells), np.int64)
        for column in cells.columns:
            if (counts := pc.count_substring(column, "\n").fill_null(0).to_numpy()).any():
                marks = pc.count_substring(column.filter(counts > 0), self.separator)
                if pc.max(marks).as_py() >= self.width - 1:
                    return None
                breaks += counts
        lines = self.first + np.arange(len(cells)) + np.cumsum(breaks) - breaks
        self.multiline = lines[breaks > 0].tolist()
        return Grid(cells, lines)

    def _parse(
        self, data: pa.Buffer, skipped: dict[int, str] | None, multiline: bool = False
    ) -> pa.Table | None:
        def skip(row: csv.InvalidRow) -> str:
            assert skipped is not None
            skipped[row.number] = row.text
            return "skip" if len(skipped) < _MOST_IRREGULAR_LINES else "error"

        schema = string_schema(self.width)
        reading = csv.ReadOptions(
            column_names=schema.names,
            block_size=max(2**21, 4096 * self.width),
            use_threads=skipped is None,
        )
        parsing = csv.ParseOptions(
            delimiter=self.separator,
            ignore_empty_lines=False,
            newlines_in_values=multiline,
            invalid_row_handler=None if skipped is None else skip,
        )
        converting = csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True, check_utf8=False
        )
        try:
            return csv.read_csv(data, reading, parsing, converting)
        except pa.ArrowInvalid:
            return None

    def _with_irregular_lines(self, cells: pa.Table, irregular: dict[int, str]) -> Grid:
        lines = (
            np.delete(np.arange(len(cells) + len(irregular)), [n - 1 for n in irregular])
            + self.first
        )
        found = (
            (line, split)
            for line, written in irregular.items()
            for _, split in _records(written, self.separator, self.width)
        )
        padded = Grid.of(self.full_width(found), self.width)
        if not len(padded.lines):
            return Grid(cells, lines)
        lines = np.append(lines, padded.lines)
        order = np.argsort(lines, kind="stable")
        return Grid(pa.concat_tables([cells, padded.cells]).take(order), lines[order])

    def full_width(self, found: Iterable[Record]) -> Iterator[Record]:
        """Records of the full width. Short ones are filled up, and long ones refused."""
        for line, cells in found:
            line += self.first - 1
            if len(cells) != self.width:
                is_comment = _COMMENT.match(cells[0]) and (not cells[1:] or cells[0][1:2] in "# ")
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
                self.multiline.append(line)
            yield line, cells

    def _is_ragged(self, cells: list[str]) -> bool:
        if len(cells) > self.width:
            return any(cell.strip() for cell in cells[self.width :])
        # Between spaces an empty cell can't be seen, so any column could be the missing one.
        is_row = len(cells) > 1 or bool(_NUMERIC.fullmatch(cells[0]))
        return is_row and self.separator in (_SPACES, _WIDE_SPACES)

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


def _records(text: str, separator: str, width: int | None = None) -> Iterator[Record]:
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
            if '"' in written and not separator.startswith(" ") and _ends_open(written, separator):
                whole = _patterns(separator)[0].match(text, start)
                if whole and whole.end() > end:
                    joined = _split(whole[0], separator, width)
                    if not _are_rows(whole[0], len(joined), separator, width):
                        cells, end, breaks = joined, whole.end(), whole[0].count("\n") + 1
            yield line, cells
        start, line = end + 1, line + breaks


def _ends_open(written: str, separator: str) -> bool:
    """Whether the line's last quote opens a cell."""
    before, quote, _ = written.replace('""', "").rpartition('"')
    return bool(quote) and before.rstrip(" ")[-1:] in ("", separator)


@lru_cache(maxsize=16)
def _patterns(separator: str) -> tuple[re.Pattern[str], ...]:
    """Patterns for a record, and for a cell whose inner quotes are doubled, escaped or bare."""
    mark = re.escape(separator)
    doubled, bare = r'(?:[^"]++|"")*+', rf"[^{mark}\n]*+"
    cell = rf'(?> *+"{doubled}" *+(?=[{mark}\n]|\Z)|{bare})'
    insides = (doubled, r'(?:[^"\\]++|\\.)*+', r"[^\n]{0,5000}?")
    return (
        re.compile(rf"{cell}(?:{mark}{cell})*+"),
        *(re.compile(rf'(?: *+"({inside})" *+|({bare})){mark}') for inside in insides),
    )


def _split(written: str, separator: str, width: int | None) -> list[str]:
    if separator == _SPACES:
        return ["".join(parts).replace('""', '"') for parts in _WORD.findall(written)]
    if separator == _WIDE_SPACES:
        return [cell.strip('"') for cell in _WIDE_SPACE.split(written.strip())]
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
            # Splitting inside valid quotes would hide that the row is short.
            if len(other) == width and any('"' in cell for cell in cells):
                return other
    return cells


def _are_rows(written: str, joined_width: int, separator: str, width: int | None) -> bool:
    """Whether lines between two quotes are separate rows, and not one cell with line breaks."""
    lines = [line for line in written.split("\n") if line.strip()]
    fewest = max(min(joined_width, width or joined_width) - 1, 1)
    if any(line.count(separator) < fewest for line in lines):
        return False
    rows = [_split(line, separator, width) for line in lines]
    own_width = len(rows[0])
    if own_width < max(joined_width, 2) or any(len(row) != own_width for row in rows):
        return False
    if width is not None and joined_width != width:
        return own_width == width
    numbers = {tuple(bool(_NUMERIC.fullmatch(cell)) for cell in row) for row in rows}
    if len(numbers) == 1 and any(*numbers):
        return True
    # In prose, a space follows a comma, and there are no tabs.
    return separator == "\t" or (len(rows) > 2 and f"{separator} " not in written)
