"""Reads columns of numbers: plain ones by a fast cast, formatted ones by patterns."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Bools, Floats, Ints
from knncore.data.kinds import are_long_codes
from knncore.data.numbers import (
    ACCOUNTING_ZERO,
    UNIT,
    decimal_votes,
    matches,
    parse_either,
    parse_numbers,
    unqualified,
)
from knncore.data.reading.grid import Grid
from knncore.data.table import MISSING_IN_LABELS, MISSING_IN_NUMBERS, PADDING
from knncore.data.wording import counted, listed, places, quoted

_PLAIN = {mark: re.compile(rf"-?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?") for mark in ".,"}
_MISSING = pa.array(sorted(MISSING_IN_NUMBERS), pa.large_string())
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d ?([A-Za-zµ][A-Za-z/²³]{0,9})")
_EXACT = 2**53
_MOST_CHOICES = 30


def plain_numbers(cells: pa.ChunkedArray, sample: list[str], decimal: str) -> pd.Series | None:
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
    return _cast(pc.if_else(pc.is_in(pc.ascii_lower(cells), _MISSING), None, cells), whole)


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


def written_numbers(
    encoded: pa.DictionaryArray, name: str, decimal: str, guessed: bool, grid: Grid
) -> tuple[pd.Series | None, list[str]]:
    """A column that is numbers, or nearly all numbers, or else None; and notes on it."""
    cells = pc.utf8_trim(encoded.dictionary, PADDING)
    codes = encoded.indices.fill_null(len(cells)).to_numpy()
    counts = np.bincount(codes, minlength=len(cells) + 1)[:-1]
    missing = np.asarray(pc.is_in(pc.utf8_lower(cells), _MISSING))
    if missing.all():
        # With no number among them, "None" and "-" are labels.
        is_empty = set(cells.to_pylist()) <= MISSING_IN_LABELS | {"NA"}
        return pd.Series(np.full(len(codes), np.nan)) if is_empty else None, []
    if (
        counts[matches(cells, rf"[\d０-９∞]|(?i:inf)|{ACCOUNTING_ZERO}")].sum()
        < counts[~missing].sum() / 2
    ):
        return None, []

    if unit := _shared_unit(cells.filter(~missing)):
        cells = pc.replace_substring_regex(cells, rf"\s*{unit}$", "")
    votes = decimal_votes(cells)
    if guessed and votes["."] != votes[","]:
        decimal = max(votes, key=votes.__getitem__)
    values = (parse_either if guessed else parse_numbers)(cells, decimal)
    qualified = cells[:0]
    if (unread := np.isnan(values) & ~missing).any() and _are_measurements(values, counts):
        values[unread] = parse_numbers(unqualified(cells.filter(unread)), decimal)
        qualified = cells.filter(unread & ~np.isnan(values))
    stray = np.isnan(values) & ~missing
    if not _are_few(stray, counts, values) or _are_codes(cells, values):
        return None, []

    numbers = cells.filter(~np.isnan(values))
    signs = _signs(numbers)
    if len(signs) > 1:
        return None, [f"{quoted(name)} mixes {listed(signs)}, so it is not read as numbers."]
    notes = _grouping_notes(numbers, name, decimal)
    if signs or unit:
        notes.append(f"Read {quoted(name)} as numbers, without {quoted(unit or signs[0])}.")
    if guessed and all(votes.values()):
        notes.append(f"{quoted(name)} mixes decimal points and commas. Both are read as decimals.")
    if len(qualified):
        notes.append(
            f"In {quoted(name)}, read as the number alone: {listed(qualified.to_pylist())}."
        )
    if stray.any():
        lines = grid.lines[np.append(stray, False)[codes]]
        notes.append(
            f"{quoted(name)} holds numbers but for {counted(len(lines), 'cell')}, read as missing: "
            f"{listed(cells.filter(stray).to_pylist())} on {places(grid.unit, lines)}."
        )
    column = np.append(values, np.nan)[codes]
    fractions = matches(cells, rf"[{decimal}](?:\d|$)|\d[eE]").any()
    whole = not fractions and (np.abs(column) < _EXACT).all() and (column % 1 == 0).all()
    series = pd.Series(column.astype(np.int64) if whole else column)
    if unit:
        series.attrs["unit"] = unit
    if marks := cells.filter(stray & (counts > 1))[:2].to_pylist():
        series.attrs["missing_marks"] = marks
    return series, notes


def _are_measurements(values: Floats, counts: Ints) -> bool:
    """Whether a column's distinct numbers are no list of choices, such as 1, 2, 3+."""
    finite = np.isfinite(values)
    distinct = finite.sum()
    is_varied = distinct > counts[finite].sum() / 2 or (values[finite] % 1 != 0).any()
    return bool(distinct > _MOST_CHOICES or (distinct >= 5 and is_varied))


def _are_few(stray: Bools, counts: Ints, values: Floats) -> bool:
    """Whether the words are slips in a column of numbers, and not labels such as 3+ beside 1, 2."""
    numeric = ~np.isnan(values)
    words, numbers = counts[stray].sum(), counts[numeric].sum()
    # One or two words, however often they come, are this file's own marks for "no value".
    if words == 0 or (
        stray.sum() <= 2 and numeric.sum() > 10 and _are_measurements(values, counts)
    ):
        return True
    if numeric.sum() > 10:
        return bool(words <= max(numbers / 9, 2))
    varied = numeric.sum() > max(numbers / 2, 2)
    return bool(words <= numbers / 100 or (varied and words <= max(numbers / 4, 1)))


def _are_codes(cells: pa.Array, values: Floats) -> bool:
    """Whole numbers with leading zeros, as in 007, or with more digits than a float holds."""
    numeric = ~np.isnan(values)
    is_code = matches(cells, r"^0\d+$").any() or are_long_codes(values[numeric])
    return bool(is_code and matches(cells, r"^\d+$")[numeric].all())


def _shared_unit(cells: pa.Array) -> str | None:
    """The "kg" of 12.5 kg, if every cell ends in it. A few like "36 months" are labels."""
    found = _WITH_UNIT.fullmatch(cells[0].as_py())
    if not found or not pc.all(pc.ends_with(cells, found[1])).as_py():
        return None
    return found[1] if len(cells) > 10 or matches(cells, r"\d[.,]\d").any() else None


def _signs(numbers: pa.Array) -> list[str]:
    signed = numbers.filter(matches(numbers, UNIT))
    return list(pc.extract_regex(signed, f"(?P<sign>{UNIT})").field("sign").unique().to_pylist())


def _grouping_notes(numbers: pa.Array, name: str, decimal: str) -> list[str]:
    grouped = numbers.filter(matches(numbers, rf"\d[^\d{decimal}eE]\d{{3}}(?:\D|$)"))
    if not len(grouped):
        return []
    value = parse_either(grouped[:1], decimal)[0]
    return [f"In {quoted(name)}, {quoted(grouped[0].as_py())} is read as {value:.15g}."]
