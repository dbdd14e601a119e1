"""Whether a column is a number, a category, an ordered one, a date or free text."""

import re
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from knncore.arrays import Floats

Kind = Literal["number", "category", "ordered", "date", "text"]

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_LABELS = {"string", "boolean", "mixed", "mixed-integer", "bytes"}
# A leading zero, as in 007, marks a code.
_PLAIN_NUMBER = r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
POSTAL_NAME = re.compile(
    r"(?i:zip|post|postal)[ _-]?(?i:code)$|(?:^|[ _.-])(?i:zip5?|plz)$|[a-z]Z(?:ip|IP)$"
)


def kind_of(column: pd.Series) -> Kind | None:
    """The kind that a column's own values suggest; None for dates and the like."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column.dtype.kind in "iuf":
        return "category" if _are_codes(column) else "number"
    present = column.dropna()
    holds = types.infer_dtype(present)
    if holds in _NUMBERS:
        return (
            "category" if holds == "integer" and _are_codes(present.infer_objects()) else "number"
        )
    if holds not in _LABELS:
        return None
    distinct = pd.Series(present.astype("str").unique())
    if distinct.str.fullmatch(_PLAIN_NUMBER).all():
        is_code = distinct.str.isdigit().all() and _are_codes(distinct.rename(column.name))
        return "number" if len(distinct) and not is_code else "category"
    return "text" if _is_prose(distinct, len(present)) else "category"


def are_long_codes(whole_numbers: Floats) -> bool:
    """Whether most have 16 digits or more, as account numbers do. A float could merge those."""
    return bool(2 * np.count_nonzero(whole_numbers >= 1e15) > len(whole_numbers))


def _are_codes(numbers: pd.Series) -> bool:
    """Whether numbers name things: postal codes by the column's name, others by their length."""
    is_postal = POSTAL_NAME.search(str(numbers.name))
    if numbers.dtype.kind == "f" and not is_postal:
        return False
    values = numbers.dropna().astype(float).to_numpy()
    if is_postal and len(values) and ((values >= 100) & (values < 1e9) & (values % 1 == 0)).all():
        return True
    return numbers.dtype.kind != "f" and are_long_codes(values)


def _is_prose(distinct: pd.Series, rows: int) -> bool:
    """Sentences vary and run long. Names are short, or mostly start their words with a capital."""
    if len(distinct) <= min(rows / 2, 100):
        return False
    # `Series.str.count` would run a regular expression, which is slow on long texts.
    words = np.mean([text.count(" ") for text in distinct.tolist()]) + 1
    if not 3 <= words < 8:
        return bool(words >= 8)
    in_lower_case = distinct.str.count(" [a-zß-ÿа-я]{2}").mean()
    return bool(in_lower_case >= max(2, (words - 1) / 2))
