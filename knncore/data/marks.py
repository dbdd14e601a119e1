"""The spellings of a missing value, and of yes and no."""

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV"}

MISSING_IN_LABELS = frozenset(
    {"", "?", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", r"\N"}
    | _SPREADSHEET_ERRORS
)
"""Missing in any column, as spelled. "None" and "-" can be labels, and "NA" a country."""

MISSING_IN_NUMBERS = frozenset(
    {mark.lower() for mark in MISSING_IN_LABELS}
    | {"na", "n.a.", "n.a", "n.d.", "nd", "k.a.", "none", "nil", "missing", "unknown", "(null)"}
    | {"-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "*", "??", "-nan", "(blank)"}
)
"""Missing among numbers, in lower case."""

PADDING = " \t\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
"""What surrounds a cell's value unseen."""

YES_AND_NO = (
    ("yes", "no"),
    ("y", "n"),
    ("true", "false"),
    ("t", "f"),
    ("1", "0"),
    ("present", "absent"),
)
