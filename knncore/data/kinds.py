"""Whether a column is a number, a category, an ordered one, a date or free text."""

import re
import unicodedata
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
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
_NAME_OR_ADDRESS = re.compile(r"(?i)(?:name|title|address|street|company)[ _-]?\d?$")
_WORD = r"[\pL\pM]{3}|\p{Han}|\p{Hangul}"
# One word with a digit in it, such as CUST-0042 or a hash.
_CODE = r"^[^\s@]*\d[^\s@]*$"

UNSPACED_SCRIPTS = {
    "Han": (((0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3134A)), 1.5),
    "kana": (((0x3041, 0x30FF), (0x31F0, 0x31FF), (0xFF66, 0xFF9D)), 2.5),
    "Hangul": (((0xAC00, 0xD7A3),), 2.0),
    "Thai, Lao, Burmese and Khmer": (((0x0E01, 0x0EDF), (0x1000, 0x109F), (0x1780, 0x17DC)), 4.0),
}
"""The scripts in which spaces don't mark each word: their code points, and letters to a word.

Korean has spaces, but writes its particles and endings onto the word.
"""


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


def holds_names(column: pd.Series) -> bool:
    """Whether a column is names or addresses: words that few rows share, and not codes or prose."""
    if types.infer_dtype(column) != "string" or (kind := kind_of(column)) == "number":
        return False
    present, is_called_so = column.dropna(), bool(_NAME_OR_ADDRESS.search(str(column.name)))
    distinct = pa.array(present.unique(), pa.large_string())
    is_varied = len(distinct) >= max(0.6 * len(present), 5)
    if not (is_varied and kind != "text") and not (
        is_called_so and (is_varied or len(distinct) > 20)
    ):
        return False
    has_word, has_code = (
        pc.mean(pc.match_substring_regex(distinct[:1_000], each)).as_py() for each in (_WORD, _CODE)
    )
    return bool(has_word >= 0.8 and has_code < 0.5)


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
    texts = [text.replace("\u00a0", " ").replace("\u3000", " ") for text in distinct.tolist()]
    spaces = np.array([text.count(" ") for text in texts])
    words = spaces.mean() + 1
    if words >= 8:
        return True
    if not all(map(str.isascii, texts)) and (caseless := _caseless_words(texts, words)):
        # With no capitals to go by, a given name and a family name show by their one space.
        return caseless >= (6 if np.mean(spaces == 1) > 0.9 else 4)
    if words < 3:
        return False
    in_lower_case = pc.count_substring_regex(pa.array(texts), r" \p{Ll}\p{M}*\p{Ll}")
    return bool(pc.mean(in_lower_case).as_py() >= max(2, (words - 1) / 2))


def _caseless_words(texts: list[str], spaced_words: float) -> float | None:
    """About how many words a text has, or None if most letters are of scripts with capitals."""
    joined = unicodedata.normalize("NFC", " ".join(texts))
    counts = np.bincount(np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32))
    points = np.flatnonzero(counts)
    categories = np.array([unicodedata.category(chr(point)) for point in points])
    cased = counts[points[np.isin(categories, ("Ll", "Lu"))]].sum()
    counts[points[categories != "Lo"]] = 0
    # One Chinese character says as much as several Latin letters.
    if 3 * counts.sum() <= cased:
        return None
    unspaced = sum(
        counts[first : last + 1].sum() / letters_a_word
        for ranges, letters_a_word in UNSPACED_SCRIPTS.values()
        for first, last in ranges
    )
    return float(max(spaced_words, unspaced / len(texts)))
