"""What people write where a value is missing."""

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV"}

LABEL_GAPS = frozenset(
    {"", "?", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", r"\N"}
    | _SPREADSHEET_ERRORS
)
"""Gaps in any column, as spelled. "None" and "-" can be labels, and "NA" can be a country."""

NUMBER_GAPS = frozenset(
    {mark.lower() for mark in LABEL_GAPS}
    | {"na", "n.a.", "n.a", "n.d.", "nd", "k.a.", "none", "nil", "missing", "unknown", "(null)"}
    | {"-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "*", "??", "-nan", "(blank)"}
)
"""Gaps among numbers, in lower case."""

PADDING = " \t\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
"""What surrounds a cell's value unseen."""
