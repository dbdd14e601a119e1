"""Types each column of strings: as numbers, however they are written, or else as labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Bools, Floats, Ints
from knncore.data.columns import as_categories
from knncore.data.kinds import are_long_codes
from knncore.data.numbers import (
    ACCOUNTING_ZERO,
    NUMBER,
    UNIT,
    decimal_votes,
    matches,
    parse_either,
    parse_numbers,
    unqualified,
)
from knncore.data.reading.grid import Grid
from knncore.data.table import MISSING_IN_LABELS, MISSING_IN_NUMBERS, PADDING, Table, casefold, trim
from knncore.data.wording import counted, listed, places, quoted

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 200_000
_MARK_NAMES = {".": "point", ",": "comma"}
_PLAIN = {mark: re.compile(rf"-?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?") for mark in ".,"}
_NO_NUMBER = pa.array(sorted(MISSING_IN_NUMBERS), pa.large_string())
_NO_LABEL = pa.array(sorted(MISSING_IN_LABELS), pa.large_string())
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d ?([A-Za-zµ][A-Za-z/²³]{0,9})")
_CODE_NAME = re.compile(
    r"(?i)(?:^|[^a-z])(?:chr|chrom|chromosome|diag|diagnosis|dx|icd)(?![a-z])|code$"
)
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")
_MOST_CHOICES = 30
# Past this many values a column is names or prose, where case can matter.
_MOST_LABELS = 5_000


@dataclass(frozen=True)
class CellOptions:
    """The options of `read_table` that say how cells are typed."""

    decimal: str | None
    keep_case: bool | None
    verbatim: bool


@dataclass(frozen=True, eq=False)
class _Column:
    values: pd.Series
    unit: str | None = None
    missing_marks: list[str] = field(default_factory=list)
    sign: str | None = None


def build_table(grid: Grid, options: CellOptions, separator: str | None = None) -> Table:
    """A table from a grid that holds only rows of data, under the names of its columns."""
    names, (rows, width) = grid.cells.column_names, grid.cells.shape
    picked = np.linspace(0, rows - 1, min(rows, _SAMPLE_ROWS, _SAMPLE_CELLS // width)).astype(int)
    samples = [_sample(column, picked) for column in grid.cells.columns]
    mark, notes = (options.decimal, []) if options.decimal else _file_decimal(samples, separator)
    if mark == ",":
        notes.insert(0, "The decimal mark is a comma.")

    def read(name: str, cells: pa.ChunkedArray, sample: list[str], said: list[str]) -> _Column:
        if options.verbatim:
            return _Column(pd.Series(cells.fill_null(""), dtype="str"))
        if name in grid.declared:
            return _Column(_declared_labels(cells))
        if (plain := _plain_numbers(cells, sample, mark)) is not None:
            return _Column(plain)
        encoded = cells.combine_chunks().dictionary_encode()
        found = _formatted_numbers(encoded, name, mark, not options.decimal, grid, said)
        return found or _Column(_labels(encoded, name, options.keep_case, said))

    column_notes: list[list[str]] = [[] for _ in names]
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        typed = pool.map(read, names, grid.cells.columns, samples, column_notes)
        columns = dict(zip(names, typed, strict=True))
    return Table(
        pd.DataFrame({name: column.values for name, column in columns.items()}),
        (*grid.notes, *notes, *(note for each in column_notes for note in each)),
        decimal=mark,
        units={name: column.unit for name, column in columns.items() if column.unit},
        missing_marks={name: c.missing_marks for name, c in columns.items() if c.missing_marks},
        signs={name: column.sign for name, column in columns.items() if column.sign},
        separator=separator if width > 1 else None,
        empty_rows=grid.empty_rows,
    )


def _sample(column: pa.ChunkedArray, rows: np.ndarray) -> list[str]:
    # Arrow's take would first join the chunks, which copies the whole column.
    cells, start = [], 0
    for chunk in column.chunks:
        inside = rows[(rows >= start) & (rows < start + len(chunk))]
        cells += chunk.take(inside - start).drop_null().to_pylist()
        start += len(chunk)
    return cells


def _file_decimal(samples: list[list[str]], separator: str | None) -> tuple[str, list[str]]:
    """The mark that settles cells such as 1,234, and a note if the file itself doesn't show it."""
    columns = [
        [c.strip() for c in cells if c.strip().lower() not in MISSING_IN_NUMBERS]
        for cells in samples
    ]
    cells = pa.array([cell for column in columns for cell in column], pa.large_string())
    column_of = np.repeat(np.arange(len(columns)), [len(column) for column in columns])
    point, comma = (matches(cells, NUMBER[mark]) for mark in ".,")
    sizes = np.maximum(np.bincount(column_of), 1)
    numeric = (np.bincount(column_of, point | comma) / sizes >= 0.75)[column_of]
    points, commas = (numeric & point & ~comma).sum(), (numeric & comma & ~point).sum()
    if points or commas:
        return "," if commas > points else ".", []

    ambiguous = np.flatnonzero(numeric & point & matches(cells, r"\d[.,]\d"))
    if not len(ambiguous):
        return ".", []
    example = cells[ambiguous[0]].as_py()
    seen, other = (",", ".") if "," in example else (".", ",")
    if seen == "." and separator == ",":
        return ".", []
    # Beside 950, 1.200 is more likely 1200 than 1.2.
    others = columns[column_of[ambiguous[0]]]
    beside_hundreds = any(re.fullmatch(r"\D*\d{3}\D*", cell) for cell in others)
    is_decimal = not beside_hundreds and (seen == "." or separator == ";")
    return seen if is_decimal else other, [
        f"{quoted(example)} could hold a decimal {_MARK_NAMES[seen]} or a thousands separator, "
        f"and is read with {'the first' if is_decimal else 'the second'}. If that is wrong, set "
        f"the decimal mark to a {_MARK_NAMES[other if is_decimal else seen]}."
    ]


def _plain_numbers(cells: pa.ChunkedArray, sample: list[str], decimal: str) -> pd.Series | None:
    """A column of bare digits and missing, by Arrow's own cast; None if it holds anything else."""
    present = [cell.strip() for cell in sample if cell.strip().lower() not in MISSING_IN_NUMBERS]
    if not present or not all(map(_PLAIN[decimal].fullmatch, present)):
        return None
    if decimal == ",":
        cells = pa.chunked_array(map(_swap_marks, cells.chunks), cells.type)
    whole = all(cell.lstrip("-").isdigit() for cell in present)
    if all(cell == cell.strip() for cell in sample):
        if seen := set(sample) - set(present):
            cells = pc.if_else(pc.is_in(cells, pa.array(seen, cells.type)), None, cells)
        if (numbers := _cast(cells, whole)) is not None:
            return numbers
    cells = pc.ascii_trim_whitespace(cells)
    return _cast(pc.if_else(pc.is_in(pc.ascii_lower(cells), _NO_NUMBER), None, cells), whole)


def _swap_marks(cells: pa.Array) -> pa.Array:
    """Commas for points and points for commas, so that the cast refuses a thousands point."""
    *layout, data = cells.buffers()
    swapped = pa.py_buffer(data.to_pybytes().translate(bytes.maketrans(b".,", b",.")))
    return pa.Array.from_buffers(cells.type, len(cells), [*layout, swapped], offset=cells.offset)


def _cast(cells: pa.ChunkedArray, whole: bool) -> pd.Series | None:
    if whole:
        padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
        if pc.any(padded).as_py():
            return None
    try:
        values = cells.cast(pa.int64() if whole else pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    # Beside a missing value, whole numbers have become floats.
    if whole and cells.null_count and are_long_codes(values[~np.isnan(values)]):
        return None
    return pd.Series(values, copy=False)


def _formatted_numbers(
    encoded: pa.DictionaryArray,
    name: str,
    decimal: str,
    may_guess: bool,
    grid: Grid,
    notes: list[str],
) -> _Column | None:
    """A column that is all or nearly all numbers, or else None. Adds to `notes`."""
    cells = pc.utf8_trim(encoded.dictionary, PADDING)
    codes = encoded.indices.fill_null(len(cells)).to_numpy()
    counts = np.bincount(codes, minlength=len(cells) + 1)[:-1]
    missing = np.asarray(pc.is_in(pc.utf8_lower(cells), _NO_NUMBER))
    if missing.all():
        # With no number among them, "None" and "-" are labels.
        is_empty = set(cells.to_pylist()) <= MISSING_IN_LABELS | {"NA"}
        return _Column(pd.Series(np.full(len(codes), np.nan))) if is_empty else None
    has_digit = matches(cells, rf"[\d０-９∞]|(?i:inf)|{ACCOUNTING_ZERO}")
    if counts[has_digit].sum() < counts[~missing].sum() / 2:
        return None

    if unit := _shared_unit(cells.filter(~missing)):
        cells = pc.replace_substring_regex(cells, rf"\s*{unit}$", "")
    votes = decimal_votes(cells)
    if may_guess and votes["."] != votes[","]:
        decimal = max(votes, key=votes.__getitem__)
    values = (parse_either if may_guess else parse_numbers)(cells, decimal)
    qualified = cells[:0]
    if (unread := np.isnan(values) & ~missing).any() and _are_measurements(values, counts):
        values[unread] = parse_numbers(unqualified(cells.filter(unread)), decimal)
        qualified = cells.filter(unread & ~np.isnan(values))
    is_word = np.isnan(values) & ~missing
    if not _are_errors(is_word, counts, values) or _are_digit_codes(cells, values):
        return None

    numbers = cells.filter(~np.isnan(values))
    if is_word.any() and _are_lettered_codes(name, words := cells.filter(is_word), numbers):
        notes.append(
            f"{quoted(name)} holds codes, not numbers: it has {listed(words.to_pylist())}."
        )
        return None
    signed = numbers.filter(matches(numbers, UNIT))
    signs = pc.extract_regex(signed, f"(?P<sign>{UNIT})").field("sign").unique().to_pylist()
    if len(signs) > 1:
        notes.append(f"{quoted(name)} mixes {listed(signs)}, so it is not read as numbers.")
        return None
    if len(grouped := numbers.filter(matches(numbers, rf"\d[^\d{decimal}eE]\d{{3}}(?:\D|$)"))):
        value = parse_either(grouped[:1], decimal)[0]
        notes.append(f"In {quoted(name)}, {quoted(grouped[0].as_py())} is read as {value:.15g}.")
    if signs or unit:
        notes.append(f"Read {quoted(name)} as numbers, without {quoted(unit or signs[0])}.")
    if may_guess and all(votes.values()):
        notes.append(f"{quoted(name)} mixes decimal points and commas. Both are read as decimals.")
    if len(qualified):
        notes.append(
            f"In {quoted(name)}, read as the number alone: {listed(qualified.to_pylist())}."
        )
    if is_word.any():
        lines = grid.lines[np.append(is_word, False)[codes]]
        notes.append(
            f"{quoted(name)} holds numbers but for {counted(len(lines), 'cell')}, read as missing: "
            f"{listed(cells.filter(is_word).to_pylist())} on {places(grid.unit, lines)}."
        )
    column = np.append(values, np.nan)[codes]
    fractions = matches(cells, rf"[{decimal}](?:\d|$)|\d[eE]").any()
    whole = not fractions and (np.abs(column) < 2**53).all() and (column % 1 == 0).all()
    marks = cells.filter(is_word & (counts > 1))[:2].to_pylist()
    typed = pd.Series(column.astype(np.int64) if whole else column)
    return _Column(typed, unit, marks, next(iter(signs), None))


def _are_measurements(values: Floats, counts: Ints) -> bool:
    """Whether the numbers are too many or too varied to be choices, such as 1, 2, 3+."""
    finite = np.isfinite(values)
    distinct = finite.sum()
    is_varied = distinct > counts[finite].sum() / 2 or (values[finite] % 1 != 0).any()
    return bool(distinct > _MOST_CHOICES or (distinct >= 5 and is_varied))


def _are_errors(is_word: Bools, counts: Ints, values: Floats) -> bool:
    """Whether the words are errors in a column of numbers, not labels such as 3+ beside 1, 2."""
    numeric = ~np.isnan(values)
    words, numbers = counts[is_word].sum(), counts[numeric].sum()
    # Among measurements, one or two distinct words are the file's marks for a missing value.
    are_marks = is_word.sum() <= 2 and numeric.sum() > 10 and _are_measurements(values, counts)
    if words == 0 or are_marks:
        return True
    if numeric.sum() > 10:
        return bool(words <= max(numbers / 9, 2))
    varied = numeric.sum() > max(numbers / 2, 2)
    return bool(words <= numbers / 100 or (varied and words <= max(numbers / 4, 1)))


def _are_digit_codes(cells: pa.Array, values: Floats) -> bool:
    """Whole numbers with leading zeros, as in 007, or with more digits than a float holds."""
    numeric = ~np.isnan(values)
    is_code = matches(cells, r"^0\d+$").any() or are_long_codes(values[numeric])
    return bool(is_code and matches(cells, r"^\d+$")[numeric].all())


def _are_lettered_codes(name: str, words: pa.Array, numbers: pa.Array) -> bool:
    """Whether the words and numbers are codes of one system: V57 beside 428, or X after 22."""
    is_whole = matches(numbers, r"^\d+$")
    if is_whole.mean() < 0.5 or not matches(numbers, r"^\d+(?:[.,]\d+)?$").all():
        return False
    if _CODE_NAME.search(name) and matches(words, r"^(?:[A-Z]{1,2}|\w*\d[\w.]*)$").any():
        return True
    # O and I are typos for 0 and 1, and the letter of 5K or 25C is a unit.
    if matches(words, r"^(?:[A-HJ-NP-Z]\d+(?:\.\d+)?|\d{4,}[A-Z])$").mean() >= 0.5:
        return True
    if not is_whole.all() or not 10 < len(numbers) <= 40:
        return False
    counts_from_one = {*numbers.to_pylist()} == {*map(str, range(1, len(numbers) + 1))}
    letters = {word.upper() for word in words.to_pylist() if len(word) == 1 and word.isalpha()}
    return counts_from_one and (len(letters) > 1 or (letters == {"X"} and len(numbers) == 22))


def _shared_unit(cells: pa.Array) -> str | None:
    """The "kg" of 12.5 kg, if every cell ends in it. A few like "36 months" are labels."""
    found = _WITH_UNIT.fullmatch(cells[0].as_py())
    if not found or not pc.all(pc.ends_with(cells, found[1])).as_py():
        return None
    return found[1] if len(cells) > 10 or matches(cells, r"\d[.,]\d").any() else None


def _declared_labels(cells: pa.ChunkedArray) -> pd.Series:
    """A category with exactly the labels that a file declares. Plain digits become integers."""
    is_whole = pc.all(pc.match_substring_regex(cells, r"^(?:0|-?[1-9][0-9]{0,14})$")).as_py()
    return as_categories(cells.cast(pa.int64() if is_whole else cells.type).to_pandas())


def _labels(
    encoded: pa.DictionaryArray, name: str, keep_case: bool | None, notes: list[str]
) -> pd.Series:
    """A column as strings. Adds to `notes` which spellings were merged."""
    labels = pc.utf8_trim(encoded.dictionary, PADDING)
    labels = pc.if_else(pc.is_in(labels, _NO_LABEL), None, labels)
    if len(labels) > _MOST_LABELS or not _na_is_a_code(labels.to_pylist()):
        labels = pc.if_else(pc.equal(labels, "NA"), None, labels)
    if len(labels) <= _MOST_LABELS:
        counts = np.bincount(encoded.indices.drop_null().to_numpy(), minlength=len(labels))
        merged = _merge_spellings(labels.to_pylist(), counts, keep_case)
        notes += _merge_notes(name, encoded.dictionary.to_pylist(), merged)
        labels = pa.array(merged, pa.large_string())
    return pd.Series(labels.take(encoded.indices), dtype="str")


def _merge_notes(name: str, written: list[str], merged: list[str | None]) -> list[str]:
    spellings = Counter(merged)
    pairs = zip(written, merged, strict=True)
    changed = [
        (cell, label) for cell, label in pairs if label and spellings[label] > 1 and cell != label
    ]
    examples: dict[str, str] = {}
    for cell, label in changed:
        examples.setdefault(label, f"{cell[:60]!r} as {quoted(label)}")
    if not examples:
        return []
    shown = ", ".join(list(examples.values())[:3]) + (", and others" if len(examples) > 3 else "")
    said = f"padding or a final full stop are one: read {shown}."
    if any(trim(cell) != trim(label) for cell, label in changed):
        said = f"case, {said} If case matters, set letter case to be kept."
    return [f"In {quoted(name)}, labels that differ only in {said}"]


def _na_is_a_code(labels: list[str | None]) -> bool:
    """Beside DE and FR, or EU and APAC, NA is Namibia or North America."""
    others = {label for label in labels if label} - {"NA"}
    codes = {label for label in others if re.fullmatch(r"[A-Z]{2,5}", label)}
    is_answer = bool(codes & {"YES", "TRUE", "FALSE", "MALE", "LOW", "HIGH", "POS", "BAD"})
    return bool(codes) and len(codes) >= len(others) / 2 and not is_answer


def _merge_spellings(
    labels: list[str | None], counts: Ints, keep_case: bool | None
) -> list[str | None]:
    """Give each label its commonest spelling."""
    uses: Counter[str] = Counter()
    composed = [label and unicodedata.normalize("NFC", label) for label in labels]
    for label, count in zip(composed, counts.tolist(), strict=True):
        if label is not None:
            uses[label] += count
    if keep_case is None:
        keep_case = _case_is_meaning(uses)
    groups = defaultdict(list)
    for label in sorted(uses, key=lambda label: (-uses[label], label)):
        groups[trim(label) if keep_case else casefold(label)].append(label)
    usual = {label: label for label in uses}
    for group in (group for group in groups.values() if len(group) > 1):
        # Turkish kır and kir are two words, though `casefold` gives them one key.
        lower = {s: s.replace("I", "ı").replace("İ", "i").casefold() for s in group}
        are_two = len({trim(lower[s]) for s in group if "I" not in s}) > 1
        first: dict[str, str] = {}
        usual |= {s: first.setdefault(trim(lower[s]) if are_two else "", s) for s in group}
    return [None if label is None else usual[label] for label in composed]


def _case_is_meaning(uses: Counter[str]) -> bool:
    """Whether case is what tells the labels apart, as in AA, Aa and aa."""
    rows: Counter[str] = Counter()
    for label, count in uses.items():
        rows[casefold(label)] += count
    answers = Counter({key: count for key, count in rows.items() if key not in MISSING_IN_NUMBERS})
    if len(rows) == 1 and max(uses.values()) < 0.9 * uses.total():
        return True
    if not answers:
        return False
    ((key, count),) = answers.most_common(1)
    if _GENOTYPE.fullmatch(key):
        return count > 0.8 * answers.total()
    is_tick = key in ("y", "n", "t", "f", "x", "no", "ok", "ja", "si")
    return len(answers) == 1 and len(key) <= 2 and not is_tick
