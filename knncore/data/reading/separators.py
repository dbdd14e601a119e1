"""Work out what separates a text's cells, and how many make a row."""

import re
from collections import Counter
from itertools import islice

from knncore.data.reading.grid import Record
from knncore.data.reading.records import GUTTERS, LOOKS_NUMERIC, SPACES, records

NO_SEPARATOR = "\x1f"
# Of separators that fit equally well, the first is the least likely to be part of a cell.
SEPARATOR_NAMES = {
    "\t": "tabs",
    ";": "semicolons",
    "|": "vertical bars",
    ",": "commas",
    SPACES: "spaces",
    GUTTERS: "runs of spaces",
}
_ANY = re.compile(r"[,;|\t]")
_REMARK = re.compile(r"#(?:\s|#|$)|```")


def head(text: str, separator: str) -> list[Record]:
    """The first records, comments aside."""
    start = text[: text.find("\n", 2**17) + 1 or None]
    found = records(start, separator)
    # A lone "#" is the name of a column of row numbers, unless spaces split it from its remark.
    kept = (
        (line, cells)
        for line, cells in found
        if not _REMARK.match(cells[0]) or (cells[0] == "#" and cells[1:] and separator != SPACES)
    )
    return list(islice(kept, 120))


def usual_width(sample: list[Record]) -> int:
    """The commonest number of cells in a record that is split at all."""
    widths = Counter(len(cells) for _, cells in sample if len(cells) > 1)
    return max(widths, key=widths.__getitem__, default=1)


def guess_separator(text: str) -> str:
    """The separator that gives the most regular table, or NO_SEPARATOR for a single column."""
    # Tabs of uneven number align columns just as spaces do.
    start = text[: 2**17].replace("\t", "\t ")
    fits = {mark: _fit(head(text, mark), mark) for mark in SEPARATOR_NAMES if mark in start}
    best = max(fits, key=fits.__getitem__, default=NO_SEPARATOR)
    return best if fits.get(best, 0) > 0 else NO_SEPARATOR


def _fit(sample: list[Record], separator: str) -> float:
    width = usual_width(sample)
    by_spaces = separator in (SPACES, GUTTERS)
    if width == 1 or _is_one_column(sample, separator):
        return 0
    # Lines with no separator of any kind are titles, and say nothing against this one.
    titles = next(n for n, (_, row) in enumerate(sample) if row[1:] or _ANY.search(row[0]))
    doubt = 0.05 if titles and separator != "\t" else 0
    sample = sample[titles:]
    rows = [cells for _, cells in sample if len(cells) == width]
    starts_full = len(sample[0][1]) == width
    cells = [cell for row in rows[:20] for cell in row[:50]]
    words = [cell for cell in cells if not LOOKS_NUMERIC.fullmatch(cell)]
    numbers = 1 - len(words) / len(cells)
    regular = len(rows) / len(sample)
    if by_spaces and (regular < 0.6 or not (numbers or (starts_full and regular == 1))):
        return 0
    if (titles or not starts_full) and sum(len(row) > 1 for _, row in sample) < max(
        len(sample) / 2, 2
    ):
        return 0
    if by_spaces and titles and not numbers:
        return 0
    unsplit = sum(bool(re.search("[,;|]", word)) for word in words) / len(cells) if by_spaces else 0
    return round(regular + 0.25 * starts_full + 0.2 * numbers * regular - 0.6 * unsplit - doubt, 6)


def _is_one_column(sample: list[Record], separator: str) -> bool:
    """Whether the commas under a lone name are those of numbers, or of sentences."""
    if separator != "," or len(sample[0][1]) > 1:
        return False
    lines = [",".join(cells) for _, cells in sample[1:]]
    if all(re.fullmatch(r"-?[\d.]+(?:,\d+)?", line) for line in lines):
        return True
    irregular = len({len(cells) for _, cells in sample[len(sample) // 2 :]}) > 1
    return irregular and not any(re.search(r",\S|, [-\d.]+(?:,|$)", line) for line in lines)
