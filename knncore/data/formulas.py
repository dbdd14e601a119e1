"""Escapes text that a spreadsheet would run as a formula, and undoes that on reading."""

import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet runs a cell that starts with one of these, unless the cell is simply a number.
_FORMULA = r"(?:[\t\r]|[\s\pZ]*[=+\-@＝＋－＠])"
_NUMBER = r"\s*[+-]?\s?[$€£¥]?(?:\d[\d., ']*|[.,]\d+)(?:[eE][+-]?\d+)?\s?[%$€£¥]?\s*|\s*[+-]+\s*"


def escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each formula. One that has some already gets one more."""
    escaped = pc.replace_substring_regex(cells, "^", "'", max_replacements=1)
    return pc.if_else(_is_formula(cells), escaped, cells)


def unescape_formulas(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The inverse of `escape_formulas`."""
    has_apostrophe = pc.starts_with(cells, "'")
    if not pc.any(has_apostrophe).as_py():
        return cells
    is_escaped = pc.and_(has_apostrophe, _is_formula(cells))
    return pc.if_else(is_escaped, pc.utf8_slice_codeunits(cells, 1), cells)


def _is_formula(cells: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(cells, f"^'*{_FORMULA}"),
        pc.match_substring_regex(cells, f"^'*(?:{_NUMBER})$"),
    )
