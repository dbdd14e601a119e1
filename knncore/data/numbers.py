"""Parses formatted numbers, such as 1.234,5 or $1,200 or (12) or 45%."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncore.arrays import Bools, Floats

SPACES = " \u00a0\u202f\u2009"
_MINUS = "−–-"
_SYMBOLS = "$€£¥₹₩₽₺₪₫₱₦฿¢"
_CURRENCIES = ("USD", "EUR", "GBP", "CHF", "JPY", "INR", "CAD", "AUD", "kr", "zł", "Kč")
_MONEY = f"(?:(?:US|R|C|A)\\$|[{_SYMBOLS}]|{'|'.join(_CURRENCIES)})"
UNIT = f"(?:{_MONEY}|%|°[CF]?)"
_AROUND_DIGITS = SPACES + _MINUS + _SYMBOLS + "".join(_CURRENCIES) + "+()%°"
ACCOUNTING_ZERO = f"^(?:{_MONEY}[{SPACES}]*-|-[{SPACES}]*{_MONEY})$"
_QUALIFIER = r"^[<>≤≥]=? ?|[*+]$| [bcdepu]{1,3}$"
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    point, other, space = f"[{decimal}]", f"[{_OTHER_MARK[decimal]}]", f"[{SPACES}]*"
    thousands = rf"[1-9]\d{{0,2}}(?:(?:{other}|['’{SPACES}])\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    digits = rf"(?:(?:\d+|{thousands}|{lakhs})(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"
    sign, before, after = f"[+{_MINUS}]?", f"(?:{_MONEY}{space})?", f"(?:{space}{UNIT})?"
    spellings = (
        f"{sign}{before}{digits}{after}",
        f"{before}{sign}{digits}",
        rf"{before}\({before}{digits}{after}\){after}",
        f"{digits}-",
    )
    return f"^(?:{'|'.join(spellings)})$"


NUMBER = {decimal: _pattern(decimal) for decimal in _OTHER_MARK}


def matches(cells: pa.Array, pattern: str) -> Bools:
    """Which cells hold a regular expression; a null never does."""
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def parse_numbers(cells: pa.Array, decimal: str) -> Floats:
    """The value of each unpadded cell, or NaN. A percentage keeps its figure: 45% is 45."""
    values = np.full(len(cells), np.nan)
    if (wide := matches(cells, "[０-９]")).any():
        cells = pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells)
    valid = matches(cells, NUMBER[decimal])
    digits = pc.utf8_trim(cells.filter(valid), _AROUND_DIGITS)
    for mark in _OTHER_MARK[decimal] + "'’" + SPACES:
        digits = pc.replace_substring(digits, mark, "")
    values[valid] = pc.replace_substring(digits, decimal, ".").cast(pa.float64()).to_numpy()
    values[matches(cells, "^(?i:[+-]?(?:inf|infinity|∞))$")] = np.inf
    values[matches(cells, rf"^[^\d]*[({_MINUS}]|-$")] *= -1
    values[matches(cells, ACCOUNTING_ZERO)] = 0
    return values


def unqualified(cells: pa.Array) -> pa.Array:
    """Cells without the sign of a bound, as in <0.5 or 90+, or a statistician's flag: 12.5 p."""
    return pc.replace_substring_regex(cells, _QUALIFIER, "")


def parse_either(cells: pa.Array, decimal: str) -> Floats:
    """As `parse_numbers`, but a cell that makes sense only with the other mark is read with it."""
    values = parse_numbers(cells, decimal)
    if (unread := np.isnan(values)).any():
        values[unread] = parse_numbers(cells.filter(unread), _OTHER_MARK[decimal])
    return values


def decimal_votes(cells: pa.Array) -> dict[str, int]:
    """For each decimal mark, how many cells are numbers with that mark alone."""
    point, comma = (matches(cells, NUMBER[mark]) for mark in ".,")
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def decimal_mark(cells: pa.Array, otherwise: str) -> str:
    """The decimal mark that the cells show, or `otherwise` if both suit them as well."""
    votes = decimal_votes(cells)
    return otherwise if votes["."] == votes[","] else max(votes, key=votes.__getitem__)
