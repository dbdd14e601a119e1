"""Columns of labels or text: missing values, and spellings of one label."""

import re
import unicodedata
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncore.data.columns import as_categories
from knncore.data.table import MISSING_IN_LABELS, PADDING, casefold, trim
from knncore.data.wording import quoted

# Past this many values a column is names or prose, where case can matter.
_MOST_LABELS = 5_000
_MISSING = pa.array(sorted(MISSING_IN_LABELS), pa.large_string())


def declared_labels(cells: pa.ChunkedArray) -> pd.Series:
    """A category with exactly the labels that a file declares. Plain digits become integers."""
    is_whole = pc.all(pc.match_substring_regex(cells, r"^(?:0|-?[1-9][0-9]{0,14})$")).as_py()
    return as_categories(cells.cast(pa.int64() if is_whole else cells.type).to_pandas())


def read_labels(
    encoded: pa.DictionaryArray, name: str, keep_case: bool | None
) -> tuple[pd.Series, list[str]]:
    """A column as strings, and notes on the labels that were merged."""
    labels = pc.utf8_trim(encoded.dictionary, PADDING)
    labels = pc.if_else(pc.is_in(labels, _MISSING), None, labels)
    notes: list[str] = []
    if len(labels) <= _MOST_LABELS:
        written = labels.to_pylist()
        if not _na_is_a_code(written):
            written = [None if label == "NA" else label for label in written]
        counts = np.bincount(encoded.indices.drop_null().to_numpy(), minlength=len(written))
        merged, notes = _merge(written, counts, encoded.dictionary, name, keep_case)
        labels = pa.array(merged, pa.large_string())
    else:
        labels = pc.if_else(pc.equal(labels, "NA"), None, labels)
    return pd.Series(labels.take(encoded.indices), dtype="str"), notes


def _na_is_a_code(labels: list[str | None]) -> bool:
    """Beside DE and FR, or EU and APAC, NA is Namibia or North America."""
    others = {label for label in labels if label} - {"NA"}
    codes = {label for label in others if re.fullmatch(r"[A-Z]{2,5}", label)}
    is_answer = bool(codes & {"YES", "TRUE", "FALSE", "MALE", "LOW", "HIGH", "POS", "BAD"})
    return bool(codes) and len(codes) >= len(others) / 2 and not is_answer


def _merge(
    labels: list[str | None],
    counts: np.ndarray,
    padded: pa.Array,
    name: str,
    keep_case: bool | None,
) -> tuple[list[str | None], list[str]]:
    """Give each label its commonest spelling."""
    if keep_case is None:
        # Where only case tells the labels apart, as in AA, Aa and aa, it is their meaning.
        keep_case = len({casefold(label) for label in labels if label is not None}) == 1
    key = trim if keep_case else casefold
    groups = defaultdict(list)
    for place, label in enumerate(labels):
        if label is not None:
            groups[key(label)].append(place)
    merged, examples = list(labels), []
    for group in groups.values():
        uses: dict[str, int] = defaultdict(int)
        for place in group:
            uses[unicodedata.normalize("NFC", str(labels[place]))] += counts[place]
        usual = max(sorted(uses), key=uses.__getitem__)
        for place in group:
            merged[place] = usual
        if len(group) > 1:
            odd = next(cell for place in group if (cell := padded[place].as_py()) != usual)
            examples.append(f"{odd[:60]!r} as {quoted(usual)}")
    if not examples:
        return merged, []
    has_case = len(groups) < len({trim(label) for label in labels if label is not None})
    return merged, [
        f"In {quoted(name)}, labels that differ only in {'case, ' * has_case}padding or a final "
        f"full stop are one: read {', '.join(examples[:3])}{', and others' * bool(examples[3:])}."
        + " If case matters, set letter case to be kept."
        * has_case
    ]
